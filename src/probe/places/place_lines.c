/*
 * A line is probed in every copy of its function, at the points that dwarf/points finds. This file chooses the routines
 * to ask, drops the points that would count a run of the line twice, and marks the count where a copy has lost the
 * line.
 *
 *     10 static int clamp(int n)    clamp:0, a.c:10 and a.c:11 all mean the entry of each copy
 *     11 {
 *     12     if (n < 0)             clamp:2 has a point in the routine clamp, and one in each inlined copy
 *     13         n = 0;             clamp:3 is "count unsure" if a copy made it a conditional move
 */
#include "probe/places/place_lines.h"

#include "base/notebook.h"
#include "dwarf/go/lines.h"
#include "dwarf/names/folding.h"
#include "dwarf/names/wrappers.h"
#include "dwarf/optimised.h"
#include "dwarf/points/anchor.h"
#include "dwarf/points/lost_calls.h"
#include "dwarf/rows.h"
#include "dwarf/source_text.h"
#include "probe/places/advice.h"
#include "probe/places/line_patterns.h"
#include "probe/places/next_line.h"

/* Where no copy has code for the brace, only the source shows that the line is one. */
static uint64_t decl_line_above_bare_brace(const struct line_set *set, uint64_t line)
{
	const struct line_index *index = line_set_index(set);
	const struct ranked_line *found = NULL;
	/* Upwards, until another brace lies in between. */
	for (size_t i = COUNT_UP_TO(&index->decl_lines, line); i-- > 0;) {
		const struct ranked_line *above = &index->decl_lines.items[i];
		struct source_position declared = { .file = set->file, .line = (unsigned)above->line };
		if (!source_opens_body(set->routines.items[0]->image, declared, line))
			break;
		if (!found || above->rank < found->rank)
			found = above;
	}
	return found ? found->line : line;
}

/* The line of a function's opening brace has code only where the function is not inlined, so it means the entry. */
static uint64_t decl_line_if_brace(const struct line_set *set, uint64_t line)
{
	if (ends_with(set->file, ".go"))
		return line; /* its brace is on the line of the declaration */
	const struct line_entry *entry = line_index_find(line_set_index(set), line);
	FOR_EACH(routine, &entry->routines) {
		const struct routine_rows *rows = routine_rows(*routine);
		size_t first = COUNT_UP_TO(&rows->all, (*routine)->entry - 1);
		const struct row *row = first < rows->all.count ? &rows->all.items[first] : NULL;
		if (!row || row->position.line != line || row->position.file != set->file ||
		    (*routine)->self.is_piece || !routine_is_optimised(*routine))
			continue;
		struct source_position declared = instance_declared(&(*routine)->self);
		bool is_brace = row->position.column <= 1 || rows->marks_statements;
		if (declared.file == set->file && declared.line < line && is_brace)
			return declared.line;
	}
	return decl_line_above_bare_brace(set, line);
}

void note_folded(struct arena *arena, const struct place *place, struct routine *routine, const char *twin)
{
	note_about(
		routine->image->set->notes, NOTE_FOR_RECORDING, arena_printf(arena, "%s (with %s)", place->text, twin),
		": the compiler or the linker merged it with a function whose code is the same, so calls of both are "
		"hits; tell them apart by their callers, with -g%s",
		advice_to_rebuild(arena, routine, REBUILD_NO_MERGING));
}

/*
 * A line that has no point in one copy of its function may have run there all the same. With markers, the sign is
 * code without a marker, as of a branch that became a conditional move, or a jump into another copy.
 */
static bool is_lost_in_a_copy(const struct line_set *set, uint64_t line, const match_list *matches, size_t first)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct line_index *index = line_set_index(set);
	const struct instance *function = matches->items[first].point.instance;
	struct map with_match = { 0 }, with_code = { 0 };
	for (size_t i = first; i < matches->count; i++)
		map_add(&arena, &with_match, POINTER_KEY(matches->items[i].point.instance));
	const struct line_entry *entry = line_index_find(index, line);
	FOR_EACH(code, &entry->code)
		map_add(&arena, &with_code, POINTER_KEY(instance_at(code->routine, code->address)));
	const struct line_entry *declaration = line_index_find(index, instance_declared(function).line);
	FOR_EACH(each, &declaration->declared) {
		const struct instance *copy = *each;
		if (copy->is_piece || map_find(&with_match, POINTER_KEY(copy)))
			continue;
		if (!routine_is_optimised(copy->routine) || !instances_share_source(copy, function))
			continue;
		if (!routine_rows(copy->routine)->marks_statements || map_find(&with_code, POINTER_KEY(copy)) ||
		    instance_shares_code(copy))
			return true;
	}
	return false;
}

static bool is_lost_with_its_function(const match_list *matches, size_t first)
{
	for (size_t i = first; i < matches->count; i++)
		if (matches->items[i].point.instance->parent)
			return false;
	return is_inlined_without_trace(matches->items[first].point.instance->routine);
}

static void add_points(struct arena *arena, const struct line_set *set, const point_list *points, unsigned line,
                       match_list *matches)
{
	FOR_EACH(point, points) {
		struct routine *routine = point->instance->routine;
		point->count_unsure |= !point_is_anchored(point, set->file, line) || routine_has_copy_in_thunk(routine);
		bool is_repeat = (point->is_entry || routine_is_thunk(routine)) && instance_is_wrapper(point->instance);
		if (line_set_has_copy(set, point->instance) && !is_repeat)
			PUSH(arena, matches,
			     { .point = *point,
			       .func = set->name ? set->name : instance_name(arena, point->instance) });
	}
}

/* `defer func() {` means the statement, and not also each call of the function that starts there. */
static void drop_go_literals(match_list *matches, size_t first)
{
	bool has_statement = false;
	for (size_t i = first; i < matches->count; i++)
		has_statement |= !matches->items[i].point.is_entry;
	size_t kept = first;
	for (size_t i = first; i < matches->count; i++)
		if (!has_statement || !go_enters_long_literal(&matches->items[i].point))
			matches->items[kept++] = matches->items[i];
	matches->count = kept;
}

static void add_line(struct arena *arena, const struct line_set *set, const struct place *place, uint64_t line,
                     match_list *matches)
{
	enum { FEW = 16 };
	AUTO_ARENA struct arena scratch = { 0 };
	/* Routines that were folded into one, such as two instances of a template, have one entry. */
	struct map matched_entries = { 0 };
	size_t first = matches->count;
	line = decl_line_if_brace(set, line);
	const struct line_entry *entry = line_index_find(line_set_index(set), line);
	FOR_EACH(routine, &entry->routines) {
		if (map_find(&matched_entries, KEY((*routine)->entry)))
			continue;
		point_list points = { 0 };
		points_at_line(arena, *routine, set->file, (unsigned)line, &points);
		size_t before = matches->count;
		const char *twin = points.count && before - first < FEW ? routine_folded_with(*routine) : NULL;
		if (twin)
			note_folded(arena, place, *routine, twin);
		add_points(arena, set, &points, (unsigned)line, matches);
		if (matches->count > before)
			map_add(&scratch, &matched_entries, KEY((*routine)->entry));
	}
	drop_go_literals(matches, first);
	if (matches->count > first)
		matches->items[first].point.count_unsure |=
			is_lost_in_a_copy(set, line, matches, first) || is_lost_with_its_function(matches, first);
}

static bool has_code_at(const struct line_set *set, uint64_t line)
{
	AUTO_ARENA struct arena scratch = { 0 };
	match_list matches = { 0 };
	line = decl_line_if_brace(set, line);
	FOR_EACH(routine, &line_index_find(line_set_index(set), line)->routines) {
		point_list points = { 0 };
		points_at_line(&scratch, *routine, set->file, (unsigned)line, &points);
		add_points(&scratch, set, &points, (unsigned)line, &matches);
		if (matches.count)
			return true;
	}
	return false;
}

uint64_t line_sets_next_number(const line_sets *sets, uint64_t number)
{
	uint64_t nearest = 0;
	FOR_EACH(set, sets)
		if (has_code_at(set, set->decl_line + number))
			return number;
	FOR_EACH(set, sets) {
		uint64_t line = line_set_next_line(set, set->decl_line + number);
		if (line && has_code_at(set, line) && (!nearest || line - set->decl_line < nearest))
			nearest = line - set->decl_line;
	}
	return nearest ? nearest : number;
}

static struct error *no_code_at(const line_sets *sets, const struct place *place)
{
	const struct line_set *set = &sets->items[0];
	uint64_t line = set->decl_line + place->number;
	number_list usable = *line_set_usable(set);
	size_t after = COUNT_UP_TO(&usable, line);
	AUTO_BUF struct buf nearest = { 0 };
	for (size_t i = after - MIN(after, 2); i < MIN(after + 2, usable.count); i++)
		if (usable.items[i] != line && usable.items[i] >= set->decl_line)
			buf_printf(&nearest, "%s%s:%" PRIu64, nearest.length ? ", " : "",
			           place->function ? place->function : place->file, usable.items[i] - set->decl_line);
	struct error *error = error_new("%s:%" PRIu64 " has no code of its own%s%s", base_name(set->file), line,
	                                set->decl_line ? " in " : "", set->decl_line ? set->name : "");
	if (!nearest.length)
		return error_hint(error, "nor has any other line there");
	uint64_t next = line_sets_next_number(sets, place->number);
	if (next != place->number)
		buf_printf(&nearest, "; --next-line takes %s:%" PRIu64, place->function ? place->function : place->file,
		           next);
	return error_hint(error, "the nearest lines that can be probed are %s", buf_string(&nearest));
}

static struct error *add_pattern(struct arena *arena, const struct line_set *set, const struct place *place,
                                 match_list *matches, size_t *matched)
{
	const char *pattern = place->pattern;
	number_list usable = *line_set_usable(set);
	if (!usable.count)
		return NULL;
	struct image *image = set->routines.items[0]->image;
	struct pattern_source *source;
	TRY(pattern_source_open(image, set->file, &source));
	uint64_t last = set->decl_line ? usable.items[usable.count - 1] : UINT64_MAX;
	number_list lines = pattern_source_match(arena, source, pattern, set->decl_line, last);
	FOR_EACH(line, &lines) {
		size_t before = matches->count;
		add_line(arena, set, place, *line, matches);
		if (matches->count == before)
			note_about(image->set->notes, NOTE_FOR_RECORDING,
			           arena_printf(arena, "%s:%" PRIu64, base_name(set->file), *line),
			           " matches '%s' but has no code of its own, and is skipped", pattern);
	}
	*matched += lines.count;
	return NULL;
}

/* Lines that start at one address fire in the order in which they run. */
static int compare_by_run_order(const void *left, const void *right)
{
	const struct point *a = &((const struct match *)left)->point, *b = &((const struct match *)right)->point;
	int order = compare_u64(a->address, b->address);
	order = order ? order : compare_u64(b->is_entry, a->is_entry);
	order = order ? order : compare_u64(a->view, b->view);
	return order ? order : compare_u64(a->line, b->line);
}

static void add_every_line(struct arena *arena, const struct line_set *set, const struct place *place,
                           match_list *matches)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct map added = { 0 }; /* a declaration and its brace are one place */
	FOR_EACH(usable, line_set_usable(set)) {
		uint64_t line = decl_line_if_brace(set, *usable);
		if (map_add(&scratch, &added, KEY(line)))
			add_line(arena, set, place, line, matches);
	}
}

struct error *line_sets_find(struct arena *arena, const line_sets *sets, const struct place *place, match_list *matches)
{
	size_t matched = 0;
	FOR_EACH(set, sets) {
		if (place->kind == PLACE_PATTERN)
			TRY(add_pattern(arena, set, place, matches, &matched));
		else if (place->kind == PLACE_LINES)
			add_every_line(arena, set, place, matches);
		else
			add_line(arena, set, place, set->decl_line + place->number, matches);
	}
	if (place->kind == PLACE_LINES)
		SORT(matches, compare_by_run_order);
	if (matches->count)
		return NULL;
	if (place->kind == PLACE_LINE)
		return no_code_at(sets, place);
	if (place->kind == PLACE_LINES)
		return error_new("no line of %s has code of its own", place->function ? place->function : place->file);
	return error_hint(error_new("no line %smatches '%s'", matched ? "with code of its own " : "", place->pattern),
	                  "'probectl lines' shows the source, and which lines can be probed");
}

struct error *file_not_found(const image_list *images, const char *file)
{
	struct image *first = images->items[0];
	if (!debug_info_of(first)->dwarf)
		return debug_info_missing(first, "a source line");
	return error_hint(error_new("no code in %s%s comes from a file called '%s'", first->name,
	                            images->count > 1 ? " or its libraries" : "", file),
	                  "check the name; a file that was compiled without -g has no lines");
}
