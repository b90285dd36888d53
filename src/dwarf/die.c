#include "dwarf/die.h"

#include "base/buf.h"

enum { MAX_LINKS = 16 };

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

bool attribute_constant(Dwarf_Attribute *attribute, uint64_t *value)
{
	if (!attribute)
		return false;
	unsigned form = dwarf_whatform(attribute);
	if (form == DW_FORM_sdata || form == DW_FORM_implicit_const)
		return dwarf_formsdata(attribute, (Dwarf_Sword *)value) == 0;
	return dwarf_formudata(attribute, value) == 0;
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t if_absent)
{
	Dwarf_Attribute found;
	uint64_t value;
	return attribute_constant(dwarf_attr_integrate(die, attribute, &found), &value) ? value : if_absent;
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	bool value;
	return dwarf_formflag(dwarf_attr_integrate(die, attribute, &found), &value) == 0 && value;
}

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
	Dwarf_Attribute found;
	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), target) != NULL;
}

const char *die_linkage_name(Dwarf_Die *die)
{
	const char *name = die_string(die, DW_AT_linkage_name);
	return name ? name : die_string(die, DW_AT_MIPS_linkage_name);
}

static bool follow(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Die target;
	if (!dwarf_formref_die(dwarf_attr(die, attribute, &found), &target))
		return false;
	*die = target;
	return true;
}

Dwarf_Die die_origin(Dwarf_Die *die)
{
	Dwarf_Die origin = *die;
	for (int links = 0; links < MAX_LINKS && follow(&origin, DW_AT_abstract_origin);)
		links++;
	return origin;
}

/* dwarf_decl_file misses clang's file 0, and aborts on gcc's split DWARF. */
const char *die_file(struct debug_info *info, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Die unit;
	Dwarf_Files *files;
	Dwarf_Half version;
	uint64_t index;
	size_t count;
	if (!attribute_constant(dwarf_attr_integrate(die, attribute, &found), &index) ||
	    !dwarf_cu_die(found.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL))
		return NULL;
	uint8_t type;
	Dwarf_Die skeleton;
	bool is_split = dwarf_cu_info(found.cu, NULL, &type, NULL, &skeleton, NULL, NULL, NULL) == 0 &&
	                type == DW_UT_split_compile && skeleton.addr;
	if (dwarf_getsrcfiles(&unit, &files, &count) != 0 &&
	    (!is_split || dwarf_getsrcfiles(&skeleton, &files, &count) != 0))
		return NULL;
	if (index >= count || (index == 0 && version < 5))
		return NULL;
	return source_path(info, die_string(&unit, DW_AT_comp_dir), dwarf_filesrc(files, index, NULL, NULL));
}

range_list die_code_ranges(struct arena *arena, const struct image *image, Dwarf_Die *die)
{
	enum { MAX_RANGES = 1 << 20, TOMBSTONES_END = 64 };
	range_list ranges = { 0 };
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; ranges.count < MAX_RANGES && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start >= TOMBSTONES_END && start < end && image_is_code(image, start) &&
		    image_is_code(image, end - 1))
			PUSH(arena, &ranges, { start, end });
	return ranges;
}

bool ranges_contain(const range_list *ranges, uint64_t address)
{
	FOR_EACH(range, ranges)
		if (address >= range->start && address < range->end)
			return true;
	return false;
}

bool die_may_be_qualified(Dwarf_Die *die)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
	return language != DW_LANG_C && language != DW_LANG_C89 && language != DW_LANG_C99 && language != DW_LANG_C11 &&
	       language != DW_LANG_Go && language != DW_LANG_Mips_Assembler;
}

/* DIEs lie in tree order, so the way down is through the last child that starts at or before the target. */
static bool step_towards(Dwarf_Die *parent, const Dwarf_Die *target)
{
	Dwarf_Die way = { 0 };
	FOR_EACH_CHILD(child, parent) {
		if (child.addr > target->addr)
			break;
		way = child;
	}
	*parent = way;
	return way.addr && way.addr != target->addr;
}

const char *die_qualified_name(struct arena *arena, Dwarf_Die *die)
{
	const char *name = die_name(die);
	Dwarf_Die declaration = die_origin(die), scope;
	for (int links = 0; links < MAX_LINKS && follow(&declaration, DW_AT_specification);)
		links++;
	if (!name || !die_may_be_qualified(&declaration) || !dwarf_diecu(&declaration, &scope, NULL, NULL))
		return name;
	AUTO_BUF struct buf path = { 0 };
	for (int depth = 0; depth < DIE_MAX_DEPTH && step_towards(&scope, &declaration); depth++) {
		Dwarf_Die named = scope;
		follow(&named, DW_AT_signature);
		if (die_name(&named))
			buf_printf(&path, "%s::", die_name(&named));
		else if (dwarf_tag(&scope) == DW_TAG_namespace)
			buf_text(&path, "(anonymous namespace)::");
	}
	return path.length ? arena_printf(arena, "%s%s", buf_string(&path), name) : name;
}
