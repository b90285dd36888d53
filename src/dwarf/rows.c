#include "dwarf/rows.h"

#include "dwarf/die.h"

struct unit *unit_with_rows(struct unit *unit)
{
	Dwarf_Lines *lines;
	size_t count;
	if (unit->has_rows || dwarf_getsrclines(&unit->skeleton, &lines, &count) != 0)
		return unit;
	unit->has_rows = true;
	unit->rows.items = ARENA_ARRAY(unit->info->arena, struct row, count);
	unit->rows.count = unit->rows.capacity = count;
	const char *directory = die_string(&unit->skeleton, DW_AT_comp_dir), *last_name = NULL, *last_path = NULL;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		struct row *row = &unit->rows.items[i];
		const char *name = dwarf_linesrc(line, NULL, NULL);
		if (name != last_name)
			last_path = source_path(unit->info, directory, last_name = name);
		int number = 0, column = 0;
		dwarf_lineaddr(line, &row->address);
		dwarf_lineno(line, &number);
		dwarf_linecol(line, &column);
		dwarf_linebeginstatement(line, &row->is_statement);
		dwarf_lineprologueend(line, &row->ends_prologue);
		dwarf_lineendsequence(line, &row->ends_sequence);
		row->position = (struct source_position){ last_path, (unsigned)number, (unsigned)column };
	}
	return unit;
}

/* The function before may leave rows at this one's first address, and views count from after them. */
static size_t skip_leftovers(struct routine *routine, size_t first)
{
	enum { LONGEST_HEADING = 100 };
	const struct unit *unit = routine->unit;
	struct source_position declared = instance_declared(&routine->self);
	for (size_t i = first; i < unit->rows.count && unit->rows.items[i].address == routine->entry; i++) {
		const struct row *row = &unit->rows.items[i];
		if (row->is_statement && !row->ends_sequence && row->position.file == declared.file &&
		    row->position.line - declared.line < LONGEST_HEADING)
			return i;
	}
	return first;
}

static void add_range(struct routine *routine, struct range range, struct routine_rows *rows)
{
	const struct unit *unit = routine->unit;
	size_t first = COUNT_UP_TO(&unit->rows, range.start - 1);
	/* Unoptimised code has rows that are no statements too, as in ?: within a macro. */
	bool may_have_markers = unit->by_gcc && unit_optimisation(unit) != OPTIMISATION_NONE;
	if (range.start == routine->entry)
		first = skip_leftovers(routine, first);
	for (size_t i = first; i < unit->rows.count && unit->rows.items[i].address < range.end; i++) {
		struct row row = unit->rows.items[i];
		if (row.ends_sequence)
			continue;
		size_t count = rows->all.count;
		bool shares_address = count && rows->all.items[count - 1].address == row.address;
		row.view = shares_address ? rows->all.items[count - 1].view + 1 : 0;
		rows->marks_statements |= may_have_markers && !row.is_statement;
		PUSH(&routine->image->arena, &rows->all, row);
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	return a->address != b->address ? compare_u64(a->address, b->address) : compare_u64(a->view, b->view);
}

const struct routine_rows *routine_rows(struct routine *routine)
{
	if (routine->rows)
		return routine->rows;
	struct routine_rows *rows = ARENA_NEW(&routine->image->arena, struct routine_rows);
	if (routine->unit) {
		unit_with_rows(routine->unit);
		FOR_EACH(range, &routine->self.ranges)
			add_range(routine, *range, rows);
		if (routine->self.ranges.count > 1)
			SORT(&rows->all, compare_rows);
	}
	return routine->rows = rows;
}

const struct row *routine_row_at(struct routine *routine, uint64_t address)
{
	const struct routine_rows *rows = routine_rows(routine);
	size_t count = COUNT_UP_TO(&rows->all, address);
	return count ? &rows->all.items[count - 1] : NULL;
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
