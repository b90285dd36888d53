#include "dwarf/variables/global_variable.h"

#include "dwarf/locations/locate.h"
#include "dwarf/locations/thread_locals.h"
#include "dwarf/names/globals.h"
#include "dwarf/types/types.h"
#include "dwarf/variables/descriptors.h"
#include "dwarf/variables/name_lookup.h"
#include "dwarf/variables/static_storage.h"
#include "image/relocations.h"
#include "image/symbols.h"
#include "value/value.h"

static bool is_variable_or_constant(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	bool is_static_member = tag == DW_TAG_member && dwarf_hasattr(die, DW_AT_declaration); /* before DWARF 5 */
	return tag == DW_TAG_variable || tag == DW_TAG_enumerator || is_static_member;
}

static bool has_value(Dwarf_Die *die)
{
	return dwarf_hasattr(die, DW_AT_location) || dwarf_hasattr_integrate(die, DW_AT_const_value);
}

static bool is_definition(Dwarf_Die *die)
{
	return is_variable_or_constant(die) && has_value(die);
}

static bool may_be_defined_variable(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_variable && !dwarf_hasattr(die, DW_AT_declaration);
}

static bool may_be_definition(Dwarf_Die *die)
{
	return is_definition(die) || may_be_defined_variable(die);
}

/* Leaves out what was optimised away. */
static die_list with_values(struct arena *arena, struct image *image, die_list found)
{
	KEEP_IF(die, &found, has_value(die) || undescribed_thread_local(arena, image, die));
	return found;
}

static struct object object_of_definition(struct arena *arena, struct image *image, Dwarf_Die *die)
{
	const struct location *location =
		static_storage_of(arena, image, die, locate_stated(arena, image, NULL, die, 0, 0).location);
	if (dwarf_tag(die) != DW_TAG_enumerator)
		return described_object(arena, image, NULL, die,
		                        (struct object){ die_type(debug_info_of(image), die), location, 0 });
	const struct expr *value = location_read(arena, location, 64);
	bool is_negative = location_read(arena, location_part(arena, location, 64, 64), 64)->number != 0;
	bool is_signed = is_negative || value->number <= INT64_MAX;
	bool fits_int = is_signed && sign_extend(value->number, 32) == (int64_t)value->number;
	return (struct object){ type_integer(arena, fits_int ? 4 : 8, is_signed), location, 0 };
}

/* Defined in a file without debug info, or in another image. */
static struct object object_of_declaration(struct arena *arena, struct image *image, Dwarf_Die *die)
{
	const char *name = die_linkage_name(die) ? die_linkage_name(die) : die_name(die);
	const struct location *location = location_missing(arena, &reason_optimized_out);
	if (die_flag(die, DW_AT_external)) {
		const struct symbol *symbol = symbol_named(image, name, NULL);
		uint64_t slot = image_variable_slot(image, 0, name);
		if (slot)
			location = location_memory(arena, expr_load(arena, expr_address(arena, slot), 8, SPACE_OWN),
			                           SPACE_OWN);
		else if (symbol && symbol->is_global)
			location = static_storage_of(
				arena, image, die,
				location_memory(arena, expr_address(arena, symbol->address), SPACE_OWN));
		else if (dwarf_hasattr(die, DW_AT_declaration))
			location = static_storage_of_thread_local(arena, image, name);
	}
	return (struct object){ die_type(debug_info_of(image), die), location, 0 };
}

static size_t shared_scope_length(const char *left, const char *right)
{
	size_t scope = (size_t)(path_last(left) - left);
	return strncmp(left, right, scope) == 0 ? scope + 1 : 0;
}

enum { IN_SCOPE = 4 }; /* the least rank of a variable whose namespace encloses the point */

struct choice {
	Dwarf_Die *die;
	size_t rank;
	bool is_tied;
};

static bool is_same_object(struct arena *arena, struct image *image, Dwarf_Die *left, Dwarf_Die *right)
{
	struct object one = object_of_definition(arena, image, left), other = object_of_definition(arena, image, right);
	uint64_t size = type_size(one.type);
	if (one.location->kind == LOCATION_MEMORY && other.location->kind == LOCATION_MEMORY)
		return expr_equal(location_address(arena, one.location), location_address(arena, other.location));
	for (uint64_t at = 0; at < size; at += sizeof(uint64_t)) {
		unsigned bits = 8 * (unsigned)MIN(size - at, sizeof(uint64_t));
		if (!expr_equal(location_read(arena, location_part(arena, one.location, 8 * at, bits), bits),
		                location_read(arena, location_part(arena, other.location, 8 * at, bits), bits)))
			return false;
	}
	return size == type_size(other.type);
}

/* The point's own namespaces come first, then its own file, then what every file can see. */
static struct choice choose(struct arena *arena, const struct point *point, const die_list *candidates,
                            const char *file)
{
	struct image *image = point->instance->routine->image;
	const char *function = instance_name(arena, point->instance);
	struct debug_info *info = debug_info_of(image);
	Dwarf_Die own = point->instance->die;
	const char *own_file = point->instance->has_die ? die_file(info, &own, DW_AT_decl_file) : NULL;
	struct choice choice = { 0 };
	FOR_EACH(die, candidates) {
		const char *home = die_file(info, die, DW_AT_decl_file);
		if (file && !(home && source_path_matches(file, home)))
			continue;
		size_t rank = shared_scope_length(die_qualified_name(arena, info, die), function) * IN_SCOPE +
		              (home && home == own_file) * 2 + die_flag(die, DW_AT_external);
		if (!choice.die || rank > choice.rank)
			choice = (struct choice){ die, rank, false };
		else if (rank == choice.rank)
			choice.is_tied |= !is_same_object(arena, image, die, choice.die);
	}
	return choice;
}

/* After link-time optimisation, a function's code is in one unit and its source file's names in another. */
static struct unit *home_unit(const struct point *point)
{
	const struct routine *routine = point->instance->routine;
	Dwarf_Die die = point->instance->die, origin = die_origin(&die);
	if (!point->instance->has_die || origin.cu == die.cu ||
	    dwarf_cu_getdwarf(origin.cu) != routine->unit->info->dwarf)
		return routine->unit;
	struct unit *unit = unit_at_offset(routine->unit->info, dwarf_dieoffset(&origin));
	return unit && dwarf_tag(&unit->skeleton) == DW_TAG_compile_unit ? unit : routine->unit;
}

/* The definitions elsewhere that a declaration in the point's own unit can stand for. */
static die_list definitions_of(struct arena *arena, struct debug_info *info, const die_list *all,
                               Dwarf_Die *declaration)
{
	die_list definitions = { 0 };
	const char *name = die_qualified_name(arena, info, declaration);
	FOR_EACH(die, all)
		if (die_origin(die).addr == declaration->addr || die_declaration(die).addr == declaration->addr ||
		    (die_flag(declaration, DW_AT_external) && die_flag(die, DW_AT_external) &&
		     same_text(name, die_qualified_name(arena, info, die))))
			PUSH(arena, &definitions, *die);
	return definitions;
}

/* Each line of FUNC:* at which a local is out of scope asks again, and a search of the kernel takes half a second. */
static die_list copy_of_definitions(struct arena *arena, struct debug_info *info, const struct global_query *query)
{
	bool is_new;
	die_list *known =
		map_enter(info->arena, &info->global_definitions, TEXT_KEY(query->name), sizeof(*known), &is_new);
	if (is_new)
		*known = globals_anywhere(info->arena, info, query);
	die_list copy = { 0 };
	FOR_EACH(die, known)
		PUSH(arena, &copy, *die);
	return copy;
}

struct error *global_object(struct arena *arena, const struct point *point, const char *name, const char *file,
                            struct object *object, bool *found)
{
	struct image *image = point->instance->routine->image;
	struct global_query defined = { name, is_definition, SIZE_MAX };
	if (image->arch->tls.is_undescribed) /* most of those will turn out to be gone */
		defined.accept = may_be_definition;
	struct global_query declared = { name, is_variable_or_constant, SIZE_MAX };
	struct unit *unit = file ? NULL : home_unit(point);
	Dwarf_Die meant, *declaration = NULL;
	enum name_meaning meaning =
		file || path_last(name) != name ? NAME_NOT_FOUND : name_look_up(point, name, &meant);
	if (meaning == NAME_IN_NEAR_SCOPE || meaning == NAME_IN_NAMESPACE)
		declaration = &meant;
	if (declaration && has_value(declaration)) {
		*found = true;
		*object = object_of_definition(arena, image, declaration);
		return NULL;
	}
	die_list candidates =
		unit ? with_values(arena, image, globals_in_unit(arena, unit, &defined)) : (die_list){ 0 };
	die_list declarations = unit && !candidates.count ? globals_in_unit(arena, unit, &declared) : (die_list){ 0 };
	declaration = declaration ? declaration : choose(arena, point, &declarations, NULL).die;
	/*
	 * Failing one in scope, a variable of any namespace will do, but clang does not declare those of other units.
	 * Seen with clang 14: cxx_lookup.cc, add_up.
	 */
	if (declaration ? !definitions_of(arena, debug_info_of(image), &candidates, declaration).count
	                : choose(arena, point, &candidates, file).rank < IN_SCOPE) {
		die_list others = with_values(arena, image, copy_of_definitions(arena, debug_info_of(image), &defined));
		FOR_EACH(other, &others)
			PUSH(arena, &candidates, *other);
	}
	if (declaration)
		candidates = definitions_of(arena, debug_info_of(image), &candidates, declaration);
	struct choice choice = choose(arena, point, &candidates, file);
	*found = choice.die || declaration;
	if (choice.is_tied)
		return error_hint(error_new("%s has several variables called '%s'", image->name, name),
		                  "add its namespace, or its file: %s@FILE.c", name);
	if (*found)
		*object = choice.die ? object_of_definition(arena, image, choice.die)
		                     : object_of_declaration(arena, image, declaration);
	return NULL;
}

string_list global_names(struct arena *arena, const struct point *point)
{
	string_list names = { 0 };
	struct unit *unit = home_unit(point);
	struct global_query query = { NULL, may_be_defined_variable, SIZE_MAX };
	die_list found = unit ? globals_in_unit(arena, unit, &query) : (die_list){ 0 };
	FOR_EACH(die, &found)
		if (dwarf_hasattr(die, DW_AT_location) || undescribed_thread_local(arena, unit->info->image, die))
			PUSH(arena, &names, die_qualified_name(arena, unit->info, die));
	return names;
}
