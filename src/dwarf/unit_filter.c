/*
 * A DIE gives its name as an offset into .debug_str. So two searches of raw bytes find the units that can have a name:
 *
 *     .debug_str      "vfs_read" is at 0x5e1a2
 *     .debug_info     the bytes a2 e1 05 00 are at three offsets, in two units
 *
 * Those bytes may be something else by chance, which only costs the walk of one more unit. A name can also be reached
 * through .debug_str_offsets, as in clang's DWARF 5, or stand in the DIE itself; both are searched too.
 */
#include "dwarf/unit_filter.h"

#include "base/search.h"
#include "base/text.h"
#include "dwarf/die.h"

static struct haystack section_of(Dwarf *dwarf, const char *name)
{
	Elf_Data *data = debug_section(dwarf, name);
	static const uint8_t nothing[1];
	return data ? (struct haystack){ data->d_buf, data->d_size } : (struct haystack){ nothing, 0 };
}

unit_list units_all(struct arena *arena, struct debug_info *info)
{
	unit_list units = { 0 };
	FOR_EACH(unit, &info->units)
		PUSH(arena, &units, unit);
	return units;
}

/* Names in split files and in dwz's shared file are not in the sections searched here. */
static bool is_searchable(struct debug_info *info)
{
	if (!info->dwarf || !section_of(info->dwarf, ".debug_info").size ||
	    elf_section_named(dwarf_getelf(info->dwarf), ".gnu_debugaltlink"))
		return false;
	uint8_t type;
	FOR_EACH(unit, &info->units)
		if (dwarf_cu_info(unit->skeleton.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0 ||
		    type == DW_UT_skeleton)
			return false;
	return true;
}

/* The linker lets a string share the tail of a longer one, so a match need not follow a NUL. */
static number_list find_name(struct arena *arena, struct haystack strings, const char *name)
{
	number_list found = search_bytes(arena, strings, name, strlen(name)), whole = { 0 };
	FOR_EACH(offset, &found) {
		size_t end = *offset + strlen(name);
		if (end < strings.size &&
		    (!strings.bytes[end] || strings.bytes[end] == '<' || strings.bytes[end] == '[' ||
		     (strings.bytes[end] == ' ' && starts_with(name, "operator"))))
			PUSH(arena, &whole, *offset);
	}
	return whole;
}

enum die_reading { READS_AS_NOTHING, READS_AS_DECLARATION, READS_AS_MORE };

static enum die_reading read_die(struct debug_info *info, uint64_t start, const uint8_t *name)
{
	Dwarf_Die die;
	Dwarf_Attribute attribute;
	if (!dwarf_offdie(info->dwarf, start, &die) || dwarf_tag(&die) != DW_TAG_subprogram ||
	    !dwarf_attr(&die, DW_AT_name, &attribute) || attribute.valp != name)
		return READS_AS_NOTHING;
	return dwarf_hasattr(&die, DW_AT_declaration) ? READS_AS_DECLARATION : READS_AS_MORE;
}

/*
 * Thousands of a kernel's units declare kfree, and have no copy of it. In gcc's C, a function's DIE is an
 * abbreviation code of one or two bytes and then its name, so it can be read without walking up to it.
 */
static bool is_mere_declaration(struct debug_info *info, struct haystack dies, uint64_t offset)
{
	Dwarf_Half version;
	struct unit *unit = unit_at_offset(info, offset);
	if (!unit || offset < unit->offset + 16 || !unit_load(unit)->by_gcc || unit->language != LANGUAGE_C ||
	    dwarf_cu_info(unit->die.cu, &version, NULL, NULL, NULL, NULL, NULL, NULL) != 0 || version < 4)
		return false;
	const uint8_t *name = dies.bytes + offset;
	enum die_reading as_short = read_die(info, offset - 1, name),
			 as_long = name[-2] & 0x80 ? read_die(info, offset - 2, name) : READS_AS_NOTHING;
	if (as_short == READS_AS_MORE || as_long == READS_AS_MORE)
		return false;
	return as_short == READS_AS_DECLARATION || as_long == READS_AS_DECLARATION;
}

static void mark_holders(struct debug_info *info, const number_list *offsets, bool *marks)
{
	FOR_EACH(offset, offsets) {
		const struct unit *unit = unit_at_offset(info, *offset);
		if (unit)
			marks[unit - info->units.items] = true;
	}
}

/* For sections in which each unit has a part that starts where its `attribute` says. */
static void mark_owners(struct arena *arena, struct debug_info *info, unsigned attribute, const number_list *offsets,
                        bool *marks)
{
	struct part {
		uint64_t start;
		size_t unit;
	};
	VEC(struct part) parts = { 0 };
	for (size_t i = 0; i < info->units.count && offsets->count; i++) {
		uint64_t start = die_number(&info->units.items[i].skeleton, attribute, UINT64_MAX);
		if (start != UINT64_MAX)
			PUSH(arena, &parts, { start, i });
	}
	if (!parts.count)
		return;
	SORT(&parts, compare_leading_u64);
	FOR_EACH(offset, offsets) {
		size_t end = COUNT_UP_TO(&parts, *offset);
		for (size_t i = end; i > 0 && parts.items[i - 1].start == parts.items[end - 1].start; i--)
			marks[parts.items[i - 1].unit] = true;
	}
}

static unit_list marked_units(struct arena *arena, struct debug_info *info, const bool *marks)
{
	unit_list units = { 0 };
	for (size_t i = 0; i < info->units.count; i++)
		if (marks[i])
			PUSH(arena, &units, &info->units.items[i]);
	return units;
}

/*
 * As Go's units have, and gcc's under -fno-merge-debug-strings. The producer is such a name.
 * Seen with gcc 12 in test_a_name_is_found_in_a_unit_that_keeps_its_strings_in_its_dies.
 */
static bool has_long_names_in_dies(struct debug_info *info)
{
	static const uint8_t pair[] = { DW_AT_producer, DW_FORM_string };
	AUTO_ARENA struct arena arena = { 0 };
	/* Reading the first DIE of each of a kernel's units would take as long as all the rest. */
	if (!search_bytes(&arena, section_of(info->dwarf, ".debug_abbrev"), pair, sizeof(pair)).count)
		return false;
	Dwarf_Attribute producer;
	FOR_EACH(unit, &info->units)
		if (dwarf_whatform(dwarf_attr(&unit->skeleton, DW_AT_producer, &producer)) == DW_FORM_string)
			return true;
	return false;
}

unit_list units_naming(struct arena *arena, struct debug_info *info, const char *name, bool for_function)
{
	enum { LONGEST_USUALLY_INLINE = 3, MANY_MENTIONS = 8 };
	if (!*name || !is_searchable(info))
		return units_all(arena, info);
	bool *marks = ARENA_ARRAY(arena, bool, info->units.count);
	struct haystack dies = section_of(info->dwarf, ".debug_info");
	number_list strings = find_name(arena, section_of(info->dwarf, ".debug_str"), name);
	number_list direct = search_words(arena, dies, &strings);
	number_list indexed = search_words(arena, section_of(info->dwarf, ".debug_str_offsets"), &strings);
	number_list mentions = { 0 };
	bool drops_declarations = for_function && direct.count > MANY_MENTIONS && !units_share_origins(info);
	FOR_EACH(offset, &direct)
		if (!drops_declarations || !is_mere_declaration(info, dies, *offset))
			PUSH(arena, &mentions, *offset);
	mark_holders(info, &mentions, marks);
	mark_owners(arena, info, DW_AT_str_offsets_base, &indexed, marks);
	if (strlen(name) <= LONGEST_USUALLY_INLINE || (!direct.count && !indexed.count) ||
	    has_long_names_in_dies(info)) {
		number_list in_place = find_name(arena, dies, name);
		mark_holders(info, &in_place, marks);
	}
	return marked_units(arena, info, marks);
}

bool units_share_origins(struct debug_info *info)
{
	static const uint8_t pairs[][2] = { { DW_AT_abstract_origin, DW_FORM_ref_addr },
		                            { DW_AT_specification, DW_FORM_ref_addr } };
	AUTO_ARENA struct arena arena = { 0 };
	for (size_t i = 0; i < COUNT_OF(pairs) && info->dwarf; i++)
		if (search_bytes(&arena, section_of(info->dwarf, ".debug_abbrev"), pairs[i], 2).count)
			return true;
	return false;
}

void units_add_referring(struct arena *arena, struct debug_info *info, const number_list *offsets, unit_list *units)
{
	if (units->count == info->units.count)
		return;
	bool *marks = ARENA_ARRAY(arena, bool, info->units.count);
	number_list references = search_words(arena, section_of(info->dwarf, ".debug_info"), offsets);
	mark_holders(info, &references, marks);
	FOR_EACH(unit, units)
		marks[*unit - info->units.items] = false;
	unit_list more = marked_units(arena, info, marks);
	FOR_EACH(unit, &more)
		PUSH(arena, units, *unit);
}

unit_list units_listing_file(struct arena *arena, struct debug_info *info, const char *file)
{
	struct haystack lines = info->dwarf ? section_of(info->dwarf, ".debug_line") : (struct haystack){ 0 };
	if (!*file || text_is_glob(file) || !lines.size)
		return units_all(arena, info);
	/* A table may list the file with some folders in front. */
	struct haystack strings = section_of(info->dwarf, ".debug_line_str");
	number_list ends = find_name(arena, strings, file), starts = { 0 };
	FOR_EACH(end, &ends) {
		uint64_t start = *end;
		PUSH(arena, &starts, start);
		while (start > 0 && strings.bytes[start - 1] && strings.bytes[*end - 1] == '/')
			PUSH(arena, &starts, --start);
	}
	bool *marks = ARENA_ARRAY(arena, bool, info->units.count);
	number_list referred = search_words(arena, lines, &starts), in_place = find_name(arena, lines, file);
	mark_owners(arena, info, DW_AT_stmt_list, &referred, marks);
	mark_owners(arena, info, DW_AT_stmt_list, &in_place, marks);
	return marked_units(arena, info, marks);
}
