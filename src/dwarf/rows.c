#include "dwarf/rows.h"

#include "dwarf/die.h"

enum { LONGEST_DECLARATION = 100, FAR_FROM_DECLARATION = LONGEST_DECLARATION };

/* How many lines below the function's declaration the row is. */
static unsigned distance_from_decl_line(struct routine *routine, const struct row *row)
{
	struct source_position declared = instance_declared(&routine->self);
	if (!row->is_statement || row->position.file != declared.file)
		return FAR_FROM_DECLARATION;
	return MIN(row->position.line - declared.line, FAR_FROM_DECLARATION);
}

/* The function before may leave rows at this one's first address, and views count from after them. */
static size_t first_row(struct routine *routine, const struct line_sequence *sequence, uint64_t start)
{
	size_t first = COUNT_UP_TO(&sequence->rows, start - 1);
	for (size_t i = first; i < sequence->rows.count && sequence->rows.items[i].address == routine->entry; i++)
		if (start == routine->entry &&
		    distance_from_decl_line(routine, &sequence->rows.items[i]) != FAR_FROM_DECLARATION)
			return i;
	return first;
}

/*
 * Of the sequences of functions that were folded into one, that whose lines follow this one's decl_line most closely.
 */
static const struct line_sequence *own_sequence(struct routine *routine, const struct line_sequence *twins,
                                                size_t count, uint64_t start)
{
	const struct line_sequence *best = twins;
	unsigned nearest = FAR_FROM_DECLARATION;
	for (const struct line_sequence *twin = twins; count > 1 && twin < twins + count; twin++) {
		size_t first = first_row(routine, twin, start);
		unsigned distance = first < twin->rows.count
		                            ? distance_from_decl_line(routine, &twin->rows.items[first])
		                            : FAR_FROM_DECLARATION;
		best = distance < nearest ? twin : best;
		nearest = MIN(nearest, distance);
	}
	return best;
}

static void add_rows(struct routine *routine, const struct line_sequence *sequence, struct range range,
                     struct routine_rows *rows)
{
	uint64_t end = MIN(range.end, sequence->end);
	for (size_t i = first_row(routine, sequence, range.start);
	     i < sequence->rows.count && sequence->rows.items[i].address < end; i++) {
		struct row row = sequence->rows.items[i];
		size_t count = rows->all.count;
		bool shares_address = count && rows->all.items[count - 1].address == row.address;
		row.view = shares_address ? rows->all.items[count - 1].view + 1 : 0;
		PUSH(&routine->image->arena, &rows->all, row);
	}
}

static void add_range(struct routine *routine, struct range range, struct routine_rows *rows)
{
	const struct line_sequence *sequences = routine->unit->sequences.items;
	size_t first = COUNT_UP_TO(&routine->unit->sequences, range.start),
	       end = COUNT_UP_TO(&routine->unit->sequences, range.end - 1);
	first = first ? COUNT_UP_TO(&routine->unit->sequences, sequences[first - 1].start - 1) : 0;
	for (size_t next; first < end; first = next) {
		next = COUNT_UP_TO(&routine->unit->sequences, sequences[first].start);
		add_rows(routine, own_sequence(routine, &sequences[first], next - first, range.start), range, rows);
	}
}

/*
 * gcc drops the markers of some functions under -flto. Then each change of line is a statement, and takes an
 * instruction. Unoptimised code never has markers.
 * No test shows it with gcc 12 or clang 14.
 */
static bool has_markers(const struct routine *routine, const struct routine_rows *rows)
{
	if (!routine->unit->by_gcc || unit_optimisation(routine->unit) == OPTIMISATION_NONE)
		return false;
	for (size_t i = 1; i < rows->all.count; i++) {
		const struct row *row = &rows->all.items[i];
		if ((!row->is_statement && row->position.line != row[-1].position.line) ||
		    row->view > (row->address == routine->described_from))
			return true;
	}
	return false;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	return a->address != b->address ? compare_u64(a->address, b->address) : compare_u64(a->view, b->view);
}

/* Those that the debug info leaves out are on the line that opens the function. */
static void add_row_for_nops(struct routine *routine, struct routine_rows *rows)
{
	size_t first = COUNT_UP_TO(&rows->all, routine->entry);
	if (routine->described_from == routine->entry || first == rows->all.count)
		return;
	struct row opening = rows->all.items[first];
	opening.address = routine->entry;
	opening.is_statement = false;
	PUSH(&routine->image->arena, &rows->all, opening);
	SORT(&rows->all, compare_rows);
}

const struct routine_rows *routine_rows(struct routine *routine)
{
	if (routine->rows)
		return routine->rows;
	struct routine_rows *rows = ARENA_NEW(&routine->image->arena, struct routine_rows);
	if (routine->unit) {
		unit_with_rows(routine->unit);
		FOR_EACH(range, &routine->self.ranges)
			add_range(routine,
			          (struct range){ routine_described_address(routine, range->start), range->end }, rows);
		if (routine->self.ranges.count > 1)
			SORT(&rows->all, compare_rows);
		rows->marks_statements = has_markers(routine, rows);
		add_row_for_nops(routine, rows);
	}
	return routine->rows = rows;
}

row_list routine_rows_of_line(struct routine *routine, const char *file, unsigned line)
{
	struct arena *arena = &routine->image->arena;
	if (!routine->rows_by_line.entries) {
		FOR_EACH(row, &routine_rows(routine)->all) {
			uint64_t key[] = { (uintptr_t)row->position.file, row->position.line };
			row_list *rows = MAP_ENTER(arena, &routine->rows_by_line, KEY(key), row_list);
			PUSH(arena, rows, row);
		}
	}
	uint64_t key[] = { (uintptr_t)file, line };
	const row_list *rows = map_find(&routine->rows_by_line, KEY(key));
	return rows ? *rows : (row_list){ 0 };
}

const struct row *routine_row_at(struct routine *routine, uint64_t address)
{
	const struct routine_rows *rows = routine_rows(routine);
	size_t count = COUNT_UP_TO(&rows->all, address);
	return count ? &rows->all.items[count - 1] : NULL;
}

const struct row *routine_row_at_view(struct routine *routine, uint64_t address, unsigned view)
{
	const struct row *last = routine_row_at(routine, address);
	return last && last->address == address && view <= last->view ? last - last->view + view : NULL;
}

unsigned instance_line_at(const struct instance *copy, uint64_t address)
{
	const struct row *row = routine_row_at(copy->routine, address);
	unsigned line = row ? row->position.line : 0;
	for (const struct instance *inner = instance_at(copy->routine, address); inner && inner != copy;
	     inner = inner->parent)
		line = instance_called_from(inner).line;
	return line;
}

unsigned instance_own_line_at(const struct instance *copy, uint64_t address)
{
	return ranges_contain(&copy->ranges, address) ? instance_line_at(copy, address) : 0;
}

bool rows_start_alike(struct routine *routine, uint64_t left, uint64_t right)
{
	const struct row *a = routine_row_at(routine, left), *b = routine_row_at(routine, right);
	return a && b && a->position.line == b->position.line && a->position.column == b->position.column;
}

string_list unit_files_matching(struct arena *arena, struct unit *unit, const char *wanted)
{
	string_list paths = { 0 };
	Dwarf_Files *files;
	size_t count;
	if (dwarf_getsrcfiles(&unit->skeleton, &files, &count) != 0)
		return paths;
	const char *directory = die_string(&unit->skeleton, DW_AT_comp_dir);
	for (size_t i = 0; i < count; i++) {
		const char *name = dwarf_filesrc(files, i, NULL, NULL);
		if (!name || !source_path_matches(base_name(wanted), base_name(name)))
			continue;
		const char *path = source_path(unit->info, directory, name);
		if (source_path_matches(wanted, path) && !string_list_has(&paths, path))
			PUSH(arena, &paths, path);
	}
	return paths;
}

static size_t shared_tail(const char *left, const char *right)
{
	size_t left_length = strlen(left), right_length = strlen(right), same = 0;
	while (same < MIN(left_length, right_length) && left[left_length - same - 1] == right[right_length - same - 1])
		same++;
	return same;
}

const char *unit_spelling_of(struct unit *unit, const char *path)
{
	const void *key[] = { unit, path };
	void **slot = cache_slot(unit->info, &unit->info->spellings, key, sizeof(key));
	if (*slot)
		return *slot;
	AUTO_ARENA struct arena arena = { 0 };
	string_list namesakes = unit_files_matching(&arena, unit, base_name(path));
	const char *best = path;
	size_t longest = 0;
	for (size_t i = 0; i < namesakes.count && !string_list_has(&namesakes, path); i++) {
		size_t same = shared_tail(path, namesakes.items[i]);
		if (same >= longest)
			best = same > longest ? namesakes.items[i] : path;
		longest = MAX(longest, same);
	}
	return *slot = (void *)best;
}
