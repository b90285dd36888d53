/*
 * An object's first word points into the vtable of its class, and a symbol names that: "vtable for shop::Circle". The
 * debug info says which classes derive from which, but only upwards. So each unit that mentions a base is walked, once,
 * and its classes are listed under their bases' names.
 */
#include "dwarf/types/dynamic_types.h"

#include "dwarf/names/globals.h"
#include "dwarf/types/definitions.h"
#include "dwarf/types/types.h"
#include "dwarf/unit_filter.h"
#include "image/symbol_names.h"
#include "image/symbols.h"

typedef VEC(const struct symbol *) symbol_list;

struct class
{
	const char *name;
	Dwarf_Die definition; /* if one has been seen */
	VEC(struct class *) derived;
	bool has_namesake, has_vtable_entries, has_family, are_units_walked;
	dynamic_type_list vtable, family; /* the first has one entry, or none */
};

struct dynamic_types {
	struct debug_info *info;
	struct map classes, walked_units;
	struct map vtables; /* from a class's name, as it is demangled, to a symbol_list */
	bool is_all_walked;
};

static void list_vtables(struct dynamic_types *types)
{
	static const char prefix[] = "vtable for ";
	struct arena *arena = types->info->arena;
	FOR_EACH(symbol, &image_symbols(types->info->image)->all) {
		AUTO_FREE char *name = starts_with(symbol->name, "_ZTV") ? symbol_demangle(symbol->name, false) : NULL;
		if (!name || !starts_with(name, prefix) || !symbol->size)
			continue;
		symbol_list *namesakes =
			MAP_ENTER(arena, &types->vtables, TEXT_KEY(name + strlen(prefix)), symbol_list);
		if (!namesakes->count || namesakes->items[0]->address != symbol->address)
			PUSH(arena, namesakes, symbol);
	}
}

static struct dynamic_types *dynamic_types_of(struct debug_info *info)
{
	static const char key[] = "dynamic types";
	void **slot = cache_slot(info, &info->types, key, sizeof(key));
	if (!*slot) {
		struct dynamic_types *types = *slot = ARENA_NEW(info->arena, struct dynamic_types);
		types->info = info;
		list_vtables(types);
	}
	return *slot;
}

static struct class *class_named(struct dynamic_types *types, const char *name)
{
	struct class *class = MAP_ENTER(types->info->arena, &types->classes, TEXT_KEY(name), struct class);
	class->name = class->name ? class->name : arena_strdup(types->info->arena, name);
	return class;
}

static void add_class(struct dynamic_types *types, Dwarf_Die *die)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct class *class = class_named(types, die_qualified_name(&scratch, types->info, die));
	if (class->definition.addr) {
		class->has_namesake |=
			die_number(die, DW_AT_decl_line, 0) != die_number(&class->definition, DW_AT_decl_line, 0) &&
			strstr(class->name, "(anonymous namespace)");
		return;
	}
	class->definition = *die;
	FOR_EACH_CHILD(child, die) {
		Dwarf_Die base;
		if (dwarf_tag(&child) == DW_TAG_inheritance && die_reference(&child, DW_AT_type, &base) &&
		    dwarf_peel_type(&base, &base) == 0 &&
		    (die_name(&base) || die_reference(&base, DW_AT_signature, &base)) && die_name(&base)) {
			struct class *parent = class_named(types, die_qualified_name(&scratch, types->info, &base));
			PUSH(types->info->arena, &parent->derived, class);
		}
	}
}

/* Both compilers say of each class with a vtable which class has the pointer to it. */
static bool is_dynamic_class(Dwarf_Die *die)
{
	return die_is_record(die) && dwarf_hasattr(die, DW_AT_containing_type) &&
	       !dwarf_hasattr(die, DW_AT_declaration);
}

static void add_classes(struct dynamic_types *types, const die_list *found)
{
	FOR_EACH(die, found)
		if (is_dynamic_class(die))
			add_class(types, die);
}

/* Where a class is outside the units that use it, as in a type unit, the whole file is walked. */
static void walk_units_naming(struct dynamic_types *types, struct class *class)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct debug_info *info = types->info;
	const char *last = path_last(class->name);
	if (class->are_units_walked || types->is_all_walked)
		return;
	class->are_units_walked = true;
	unit_list units = { 0 };
	if (!records_are_shared(info))
		units = units_naming(&scratch, info, arena_strndup(&scratch, last, strcspn(last, "<")), false);
	FOR_EACH(unit, &units) {
		if (!map_add(info->arena, &types->walked_units, POINTER_KEY(*unit)))
			continue;
		die_list found =
			globals_in_unit(&scratch, *unit, &(struct global_query){ NULL, is_dynamic_class, SIZE_MAX });
		add_classes(types, &found);
	}
	types->is_all_walked = !class->definition.addr;
	if (types->is_all_walked)
		add_classes(types, all_record_definitions(info));
}

/* The demangler spells a template's arguments in its own way, which the name of any method shows. */
static const char *demangled_name(struct arena *arena, struct class *class)
{
	FOR_EACH_CHILD(child, &class->definition) {
		const char *linked = dwarf_tag(&child) == DW_TAG_subprogram ? die_linkage_name(&child) : NULL;
		AUTO_FREE char *method = linked ? symbol_demangle(linked, false) : NULL;
		if (method && path_last(method) > method + 2)
			return arena_strndup(arena, method, (size_t)(path_last(method) - method) - 2);
	}
	return class->name;
}

/* Classes in anonymous namespaces may share a name, and then none of them is taken. */
static const dynamic_type_list *vtable_of(struct dynamic_types *types, struct class *class)
{
	struct arena *arena = types->info->arena;
	if (class->has_vtable_entries || !class->definition.addr)
		return &class->vtable;
	class->has_vtable_entries = true;
	const char *name = demangled_name(arena, class);
	const symbol_list *symbols = map_find(&types->vtables, TEXT_KEY(name));
	if (!symbols || symbols->count != 1 || class->has_namesake)
		return &class->vtable;
	/* An object points past the table's head, and may point to its very end. */
	const struct symbol *symbol = symbols->items[0];
	PUSH(arena, &class->vtable,
	     { symbol->address + 1, symbol->address + symbol->size + 1, name,
	       type_of_die(types->info, &class->definition) });
	return &class->vtable;
}

/* A linker may fold the vtables of two classes into one, which then says nothing. */
void dynamic_types_sort(dynamic_type_list *list)
{
	SORT(list, compare_leading_u64);
	for (size_t i = 1; i < list->count; i++)
		if (list->items[i].start < list->items[i - 1].end)
			list->items[i].type = list->items[i - 1].type = NULL;
	KEEP_IF(type, list, type->type);
}

const dynamic_type_list *derived_classes(struct debug_info *info, const char *full_name)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct dynamic_types *types = dynamic_types_of(info);
	struct class *base = class_named(types, full_name);
	if (base->has_family)
		return &base->family;
	base->has_family = true;
	struct map seen = { 0 };
	VEC(struct class *) pending = { 0 };
	PUSH(&scratch, &pending, base);
	while (pending.count) {
		struct class *class = pending.items[--pending.count];
		if (!map_add(&scratch, &seen, POINTER_KEY(class)))
			continue;
		walk_units_naming(types, class);
		FOR_EACH(type, vtable_of(types, class))
			PUSH(info->arena, &base->family, *type);
		FOR_EACH(derived, &class->derived)
			PUSH(&scratch, &pending, *derived);
	}
	dynamic_types_sort(&base->family);
	return &base->family;
}
