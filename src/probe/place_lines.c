#include "probe/place_lines.h"

#include "base/notebook.h"
#include "dwarf/anchor.h"
#include "dwarf/rows.h"
#include "dwarf/unit_filter.h"
#include "probe/source.h"

static struct line_set *set_for(struct arena *arena, line_sets *sets, const char *file, unsigned heading)
{
	FOR_EACH(set, sets)
		if (set->file == file && set->heading == heading)
			return set;
	PUSH(arena, sets, { .file = file, .heading = heading });
	return &sets->items[sets->count - 1];
}

static void add_routine(struct arena *arena, struct line_set *set, struct routine *routine)
{
	for (size_t i = set->routines.count; i > 0; i--)
		if (set->routines.items[i - 1] == routine)
			return;
	PUSH(arena, &set->routines, routine);
}

static void add_unit(struct arena *arena, struct unit *unit, struct line_set *set)
{
	struct image *image = unit->info->image;
	struct routine *routine = NULL;
	FOR_EACH(row, &unit_with_rows(unit)->rows) {
		if (row->position.file != set->file || row->ends_sequence || !image_is_code(image, row->address) ||
		    (routine && row->address - routine->entry < routine->self.ranges.items[0].end - routine->entry))
			continue;
		routine = routine_containing(image, row->address);
		if (routine)
			add_routine(arena, set, routine);
	}
}

line_sets line_sets_of_file(struct arena *arena, struct image *image, const char *file)
{
	line_sets sets = { 0 };
	unit_list units = units_listing_file(arena, debug_info_of(image), base_name(file));
	FOR_EACH(unit, &units) {
		string_list paths = unit_files_matching(arena, *unit, file);
		FOR_EACH(path, &paths)
			add_unit(arena, *unit, set_for(arena, &sets, *path, 0));
	}
	return sets;
}

line_sets line_sets_of_copies(struct arena *arena, const copy_list *copies)
{
	line_sets sets = { 0 };
	FOR_EACH(copy, copies) {
		struct source_position declared = instance_declared(copy->instance);
		if (!declared.file || !declared.line)
			continue;
		struct line_set *set = set_for(arena, &sets, declared.file, declared.line);
		set->name = copy->name;
		add_routine(arena, set, copy->instance->routine);
		PUSH(arena, &set->copies, copy->instance);
	}
	return sets;
}

address_list line_set_usable(struct arena *arena, const struct line_set *set)
{
	address_list lines = { 0 };
	FOR_EACH(copy, &set->copies)
		lines_with_points(arena, (*copy)->routine, *copy, set->file, &lines);
	for (size_t i = 0; i < set->routines.count && !set->heading; i++)
		lines_with_points(arena, set->routines.items[i], NULL, set->file, &lines);
	SORT(&lines, compare_leading_u64);
	return lines;
}

static bool is_copy_in(const struct line_set *set, const struct instance *instance)
{
	FOR_EACH(copy, &set->copies)
		if (*copy == instance)
			return true;
	return !set->heading;
}

/* Spares most routines the decoding. */
static bool mentions_line(struct routine *routine, const char *file, unsigned line)
{
	FOR_EACH(row, &routine_rows(routine)->all)
		if (row->position.line == line && row->position.file == file)
			return true;
	FOR_EACH(copy, &routine_with_instances(routine)->instances)
		if (instance_declared(*copy).line == line || instance_called_from(*copy).line == line)
			return true;
	return false;
}

/* The line of a function's opening brace has code only where the function is not inlined, so it means the entry. */
static uint64_t heading_if_brace(const struct line_set *set, uint64_t line)
{
	FOR_EACH(routine, &set->routines) {
		const struct routine_rows *rows = routine_rows(*routine);
		size_t first = COUNT_UP_TO(&rows->all, (*routine)->entry - 1);
		const struct row *row = first < rows->all.count ? &rows->all.items[first] : NULL;
		if (!row || row->position.line != line || row->position.file != set->file ||
		    (*routine)->self.is_piece || !routine_is_optimised(*routine))
			continue;
		struct source_position declared = instance_declared(&(*routine)->self);
		if (declared.file == set->file && declared.line < line && row->position.column <= 1)
			return declared.line;
	}
	return line;
}

static void add_line(struct arena *arena, const struct line_set *set, uint64_t line, spot_list *spots)
{
	line = heading_if_brace(set, line);
	FOR_EACH(routine, &set->routines) {
		point_list points = { 0 };
		if (line <= UINT32_MAX && mentions_line(*routine, set->file, (unsigned)line))
			points_at_line(arena, *routine, set->file, (unsigned)line, &points);
		FOR_EACH(point, &points) {
			point->count_unsure |= !point_is_anchored(point, set->file, (unsigned)line);
			if (is_copy_in(set, point->instance))
				PUSH(arena, spots,
				     { *point, set->name ? set->name : instance_name(arena, point->instance), NULL });
		}
	}
}

static struct error *no_code_at(struct arena *arena, const struct line_set *set, const struct place *place)
{
	uint64_t line = set->heading + place->number;
	address_list usable = line_set_usable(arena, set);
	size_t after = COUNT_UP_TO(&usable, line);
	AUTO_BUF struct buf nearest = { 0 };
	for (size_t i = after - MIN(after, 2); i < MIN(after + 2, usable.count); i++)
		if (usable.items[i] != line && usable.items[i] >= set->heading)
			buf_printf(&nearest, "%s%s:%" PRIu64, nearest.length ? ", " : "",
			           place->function ? place->function : place->file, usable.items[i] - set->heading);
	struct error *error = error_new("%s:%" PRIu64 " has no code of its own%s%s", base_name(set->file), line,
	                                set->heading ? " in " : "", set->heading ? set->name : "");
	if (!nearest.length)
		return error_hint(error, "nor has any other line there");
	return error_hint(error, "the nearest lines that can be probed are %s", buf_string(&nearest));
}

static struct error *add_pattern(struct arena *arena, const struct line_set *set, const char *pattern, spot_list *spots,
                                 size_t *matched)
{
	address_list usable = line_set_usable(arena, set);
	string_list source;
	if (!usable.count)
		return NULL;
	struct image *image = set->routines.items[0]->image;
	TRY(source_read(arena, image, set->file, &source));
	uint64_t last = set->heading ? usable.items[usable.count - 1] : UINT64_MAX;
	address_list lines = source_lines_matching(arena, &source, pattern, set->heading, last);
	FOR_EACH(line, &lines) {
		size_t before = spots->count;
		add_line(arena, set, *line, spots);
		if (spots->count == before)
			note_about(image->set->notes, NOTE_FOR_RECORDING,
			           arena_printf(arena, "%s:%" PRIu64, base_name(set->file), *line),
			           " matches '%s' but has no code of its own, and is skipped", pattern);
	}
	*matched += lines.count;
	return NULL;
}

struct error *line_sets_find(struct arena *arena, const line_sets *sets, const struct place *place, spot_list *spots)
{
	size_t matched = 0;
	FOR_EACH(set, sets) {
		if (place->kind == PLACE_PATTERN)
			TRY(add_pattern(arena, set, place->pattern, spots, &matched));
		else
			add_line(arena, set, set->heading + place->number, spots);
	}
	if (spots->count)
		return NULL;
	if (place->kind == PLACE_LINE)
		return no_code_at(arena, &sets->items[0], place);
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
