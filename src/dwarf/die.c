#include "dwarf/die.h"

#include "base/buf.h"
#include "image/symbol_names.h"
#include "image/symbols.h"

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

/*
 * dwarf_decl_file misses clang's file 0, and aborts on gcc's split DWARF.
 * Seen with clang 14: lines.c, with DWARF 5. The variant split of views.c has gcc 12's.
 */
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

bool range_is_live_code(const struct image *image, struct range range)
{
	enum { TOMBSTONES_END = 64 };
	return range.start >= TOMBSTONES_END && range.start < range.end && image_is_code(image, range.start) &&
	       image_is_code(image, range.end - 1);
}

range_list die_code_ranges(struct arena *arena, const struct image *image, Dwarf_Die *die)
{
	enum { MAX_RANGES = 1 << 20 };
	range_list ranges = { 0 };
	Dwarf_Addr base;
	struct range range;
	for (ptrdiff_t at = 0;
	     ranges.count < MAX_RANGES && (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
		if (range_is_live_code(image, range))
			PUSH(arena, &ranges, range);
	return ranges;
}

bool ranges_contain(const range_list *ranges, uint64_t address)
{
	FOR_EACH(range, ranges)
		if (address >= range->start && address < range->end)
			return true;
	return false;
}

uint64_t ranges_end(const range_list *ranges)
{
	uint64_t end = 0;
	FOR_EACH(range, ranges)
		end = MAX(end, range->end);
	return end;
}

static enum language language_of_code(uint64_t code)
{
	/* Newer than some dwarf.h. */
	enum { CXX_17 = 0x2a, CXX_20, C_17, FORTRAN_18, ASSEMBLY = 0x31, CXX_23 = 0x3a, C_23 = 0x3e, FORTRAN_23 };
	static const struct {
		enum language language;
		unsigned codes[8];
	} languages[] = {
		{ LANGUAGE_C, { DW_LANG_C, DW_LANG_C89, DW_LANG_C99, DW_LANG_C11, C_17, C_23 } },
		{ LANGUAGE_CXX,
		  { DW_LANG_C_plus_plus, DW_LANG_C_plus_plus_03, DW_LANG_C_plus_plus_11, DW_LANG_C_plus_plus_14, CXX_17,
		    CXX_20, CXX_23 } },
		{ LANGUAGE_RUST, { DW_LANG_Rust } },
		{ LANGUAGE_GO, { DW_LANG_Go } },
		{ LANGUAGE_FORTRAN,
		  { DW_LANG_Fortran77, DW_LANG_Fortran90, DW_LANG_Fortran95, DW_LANG_Fortran03, DW_LANG_Fortran08,
		    FORTRAN_18, FORTRAN_23 } },
		{ LANGUAGE_ASSEMBLY, { DW_LANG_Mips_Assembler, ASSEMBLY } },
	};
	for (size_t i = 0; i < COUNT_OF(languages); i++)
		for (const unsigned *known = languages[i].codes; *known; known++)
			if (*known == code)
				return languages[i].language;
	return code ? LANGUAGE_OTHER : LANGUAGE_UNSTATED;
}

enum language die_language(Dwarf_Die *die)
{
	Dwarf_Die unit;
	return language_of_code(dwarf_diecu(die, &unit, NULL, NULL) ? die_number(&unit, DW_AT_language, 0) : 0);
}

const char *die_producer(Dwarf_Die *die)
{
	Dwarf_Die unit;
	const char *producer = dwarf_diecu(die, &unit, NULL, NULL) ? die_string(&unit, DW_AT_producer) : NULL;
	return producer ? producer : "";
}

bool die_may_be_qualified(Dwarf_Die *die)
{
	enum language language = die_language(die);
	return language != LANGUAGE_C && language != LANGUAGE_GO && language != LANGUAGE_ASSEMBLY;
}

struct child {
	uint64_t position; /* in memory */
	Dwarf_Die die;
};

/* A unit's or a scope's children, as far as they have been read. */
struct children {
	VEC(struct child) read;
	Dwarf_Die last;
	bool are_all_read;
};

static void read_children_up_to(struct arena *arena, Dwarf_Die *parent, struct children *children, uint64_t position)
{
	while (!children->are_all_read && (uintptr_t)children->last.addr < position) {
		Dwarf_Die *last = &children->last;
		children->are_all_read = (last->addr ? dwarf_siblingof(last, last) : dwarf_child(parent, last)) != 0;
		if (!children->are_all_read)
			PUSH(arena, &children->read, { (uintptr_t)last->addr, *last });
	}
}

/* DIEs lie in tree order, so the way down is through the last child that starts at or before the target. */
static bool step_towards(struct debug_info *info, Dwarf_Die *parent, const Dwarf_Die *target)
{
	struct children *children = MAP_ENTER(info->arena, &info->children, KEY(parent->addr), struct children);
	read_children_up_to(info->arena, parent, children, (uintptr_t)target->addr);
	size_t count = children->read.items ? COUNT_UP_TO(&children->read, (uintptr_t)target->addr) : 0;
	if (!count)
		return false;
	*parent = children->read.items[count - 1].die;
	return parent->addr != target->addr;
}

Dwarf_Die die_declaration(Dwarf_Die *die)
{
	Dwarf_Die declaration = die_origin(die);
	for (int links = 0; links < MAX_LINKS && follow(&declaration, DW_AT_specification);)
		links++;
	return declaration;
}

die_list die_scopes(struct arena *arena, struct debug_info *info, Dwarf_Die *die)
{
	die_list scopes = { 0 };
	Dwarf_Die declaration = die_declaration(die), scope;
	if (dwarf_diecu(&declaration, &scope, NULL, NULL))
		while (scopes.count < DIE_MAX_DEPTH && step_towards(info, &scope, &declaration))
			PUSH(arena, &scopes, scope);
	return scopes;
}

const die_list *die_declarations(struct debug_info *info, Dwarf_Die *scope)
{
	bool is_new;
	die_list *children = map_enter(info->arena, &info->declarations, KEY(scope->addr), sizeof(*children), &is_new);
	if (!is_new)
		return children;
	FOR_EACH_CHILD(child, scope) {
		int tag = dwarf_tag(&child);
		if (tag != DW_TAG_call_site && tag != DW_TAG_GNU_call_site && tag != DW_TAG_inlined_subroutine &&
		    tag != DW_TAG_label)
			PUSH(info->arena, children, child);
	}
	return children;
}

struct body_search {
	bool (*enters)(void *context, Dwarf_Die *scope);
	bool (*visit)(void *context, Dwarf_Die *die);
	void *context;
};

static bool search_scope(const struct body_search *search, Dwarf_Die *scope, unsigned depth)
{
	FOR_EACH_CHILD(child, scope) {
		if (search->visit(search->context, &child))
			return true;
		bool is_scope =
			dwarf_tag(&child) == DW_TAG_lexical_block || dwarf_tag(&child) == DW_TAG_inlined_subroutine;
		if (is_scope && depth < DIE_MAX_DEPTH && (!search->enters || search->enters(search->context, &child)) &&
		    search_scope(search, &child, depth + 1))
			return true;
	}
	return false;
}

bool die_search_body(Dwarf_Die *function, bool (*enters)(void *context, Dwarf_Die *scope),
                     bool (*visit)(void *context, Dwarf_Die *die), void *context)
{
	struct body_search search = { enters, visit, context };
	return search_scope(&search, function, 0);
}

static const char *qualify(struct arena *arena, struct debug_info *info, Dwarf_Die *die, bool with_inline_namespaces)
{
	const char *name = die_name(die);
	Dwarf_Die declaration = die_declaration(die);
	if (!name || !die_may_be_qualified(&declaration))
		return name;
	AUTO_ARENA struct arena scratch = { 0 };
	AUTO_BUF struct buf path = { 0 };
	die_list scopes = die_scopes(&scratch, info, die);
	FOR_EACH(scope, &scopes) {
		follow(scope, DW_AT_signature);
		if (!with_inline_namespaces && dwarf_hasattr(scope, DW_AT_export_symbols))
			continue;
		if (die_name(scope))
			buf_printf(&path, "%s::", die_name(scope));
		else if (dwarf_tag(scope) == DW_TAG_namespace)
			buf_text(&path, "(anonymous namespace)::");
	}
	return path.length ? arena_printf(arena, "%s%s", buf_string(&path), name) : name;
}

const char *die_qualified_name(struct arena *arena, struct debug_info *info, Dwarf_Die *die)
{
	return qualify(arena, info, die, true);
}

const char *die_name_as_written(struct arena *arena, struct debug_info *info, Dwarf_Die *die)
{
	return qualify(arena, info, die, false);
}

bool die_is_of_symbol(struct debug_info *info, Dwarf_Die *die, const char *symbol)
{
	const char *name = die_linkage_name(die) ? die_linkage_name(die) : die_name(die);
	if (die_linkage_name(die) || !name || !starts_with(symbol, "_Z") || !strstr(symbol, name))
		return same_text(name, symbol);
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_FREE char *demangled = symbol_demangle(symbol, false);
	return same_text(demangled, die_qualified_name(&arena, info, die));
}

bool die_is_record(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}
