/* Reading DIEs, around libdw's pitfalls. Attributes are looked for through origins and specifications too. */
#pragma once

#include "dwarf/debug_info.h"

enum { DIE_MAX_DEPTH = 200 };

typedef VEC(Dwarf_Die) die_list;

#define FOR_EACH_CHILD(child, parent) \
	for (Dwarf_Die child, *child##_more = dwarf_child(parent, &child) == 0 ? &child : NULL; child##_more; \
	     child##_more = dwarf_siblingof(&child, &child) == 0 ? &child : NULL)

const char *die_string(Dwarf_Die *die, unsigned attribute);
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t if_absent);
/* Go's own attributes. */
enum {
	AT_GO_KIND = 0x2900,
	AT_GO_KEY,
	AT_GO_ELEMENT,
	AT_GO_EMBEDDED_FIELD,
	AT_GO_RUNTIME_TYPE,
	AT_GO_PACKAGE_NAME,
	AT_GO_CLOSURE_OFFSET = 0x2907,
};

bool die_is_record(Dwarf_Die *die);
bool die_flag(Dwarf_Die *die, unsigned attribute);
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
/* A constant, extended as its form says: only sdata and implicit_const are signed. */
bool attribute_constant(Dwarf_Attribute *attribute, uint64_t *value);

static inline const char *die_name(Dwarf_Die *die)
{
	return die_string(die, DW_AT_name);
}

static inline bool die_is_variable(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_variable || dwarf_tag(die) == DW_TAG_formal_parameter;
}

const char *die_linkage_name(Dwarf_Die *die);
/*
 * Whether a function is linked under this name. gcc gives a static C++ function no linkage name.
 * Seen with gcc 12: cxx_parts.cc, first::run.
 */
bool die_is_of_symbol(struct debug_info *info, Dwarf_Die *die, const char *symbol);
/* The end of its chain of abstract origins. */
Dwarf_Die die_origin(Dwarf_Die *die);
/* The same, and then of its chain of specifications. */
Dwarf_Die die_declaration(Dwarf_Die *die);
/* The file that DW_AT_decl_file or DW_AT_call_file names, or NULL. */
const char *die_file(struct debug_info *info, Dwarf_Die *die, unsigned attribute);
/* In the order listed, without empty ranges and code that the linker dropped. */
range_list die_code_ranges(struct arena *arena, const struct image *image, Dwarf_Die *die);
/* Linkers move dropped code to 0, or just past it, or to -1. */
bool range_is_live_code(const struct image *image, struct range range);
bool ranges_contain(const range_list *ranges, uint64_t address);
/* Of the highest; 0 if there are none. */
uint64_t ranges_end(const range_list *ranges);
/* With its namespaces and classes. */
const char *die_qualified_name(struct arena *arena, struct debug_info *info, Dwarf_Die *die);
/* The same without inline namespaces, which people leave out. */
const char *die_name_as_written(struct arena *arena, struct debug_info *info, Dwarf_Die *die);
/* What its declaration stands in, outermost first, the unit aside. */
die_list die_scopes(struct arena *arena, struct debug_info *info, Dwarf_Die *die);
/*
 * The children of a function or a block, without those that describe only its code: calls, inlined or not, and labels.
 */
const die_list *die_declarations(struct debug_info *info, Dwarf_Die *scope);
/*
 * Visits the DIEs in a function, and in those of its blocks and inlined calls for which `enters` is true or NULL, in
 * order. Stops, and returns true, when `visit` does.
 */
bool die_search_body(Dwarf_Die *function, bool (*enters)(void *context, Dwarf_Die *scope),
                     bool (*visit)(void *context, Dwarf_Die *die), void *context);
/* Of the unit that holds it; the producer is "" if there is none. */
enum language die_language(Dwarf_Die *die);
const char *die_producer(Dwarf_Die *die);
/* The unit that holds it is in a language with namespaces. */
bool die_may_be_qualified(Dwarf_Die *die);
