/*
 * A unit is named for its package's import path, and its globals and constants are its children:
 *
 *     gopkg.in/yaml.v2                     DW_AT_go_package_name "yaml"
 *         gopkg.in/yaml%2ev2.resolveTable      a dot after the path's last slash is escaped
 *
 * A package may have several units, as when some of it is assembly. All types are in the runtime's.
 */
#include "dwarf/go/packages.h"

#include "dwarf/die.h"
#include "dwarf/locations/locate.h"
#include "dwarf/types/types.h"

static bool is_called(struct unit *unit, const char *package)
{
	const char *path = die_language(&unit->skeleton) == LANGUAGE_GO ? die_name(&unit->skeleton) : NULL;
	return path && (same_text(path, package) || same_text(base_name(path), package) ||
	                same_text(die_string(&unit->skeleton, AT_GO_PACKAGE_NAME), package));
}

bool go_has_package(struct image *image, const char *package)
{
	FOR_EACH(unit, &debug_info_of(image)->units)
		if (is_called(unit, package))
			return true;
	return false;
}

/* What the names of a unit's globals start with, up to the dot. */
static const char *prefix_of(struct arena *arena, struct unit *unit)
{
	const char *path = die_name(&unit->skeleton), *last = base_name(path);
	AUTO_BUF struct buf prefix = { 0 };
	for (const char *at = path; *at; at++) {
		if (*at == '.' && at >= last)
			buf_text(&prefix, "%2e");
		else
			buf_char(&prefix, *at);
	}
	return arena_printf(arena, "%s.", buf_string(&prefix));
}

/* A function that is inlined or generic has its code in the unit of a package that uses it, so its name decides. */
static bool is_own_package(struct arena *arena, const struct point *point, struct unit *unit)
{
	Dwarf_Die function = point->instance->die;
	const char *name = point->instance->has_die ? die_name(&function) : NULL;
	return name && die_language(&unit->skeleton) == LANGUAGE_GO && die_name(&unit->skeleton) &&
	       starts_with(name, prefix_of(arena, unit));
}

static unit_list units_of(struct arena *arena, const struct point *point, const char *package)
{
	unit_list units = { 0 };
	if (!package && !routine_is_go(point->instance->routine))
		return units;
	FOR_EACH(unit, &debug_info_of(point->instance->routine->image)->units)
		if (package ? is_called(unit, package) : is_own_package(arena, point, unit))
			PUSH(arena, &units, unit);
	return units;
}

/* Without its package; NULL unless the DIE is a global or a constant that the source declares. */
static const char *global_name(Dwarf_Die *die, const char *prefix)
{
	const char *name =
		dwarf_tag(die) == DW_TAG_variable || dwarf_tag(die) == DW_TAG_constant ? die_name(die) : NULL;
	return name && starts_with(name, prefix) && !strchr(name + strlen(prefix), '.') ? name + strlen(prefix) : NULL;
}

static bool find_global(struct arena *arena, struct unit *unit, const char *name, Dwarf_Die *found)
{
	const char *prefix = prefix_of(arena, unit);
	FOR_EACH_CHILD(child, &unit->skeleton) {
		if (same_text(global_name(&child, prefix), name)) {
			*found = child;
			return true;
		}
	}
	return false;
}

struct error *go_global_object(struct arena *arena, const struct point *point, const char *package, const char *name,
                               struct object *object, bool *found)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct image *image = point->instance->routine->image;
	unit_list units = units_of(&scratch, point, package);
	const char *chosen = NULL;
	Dwarf_Die die;
	*found = false;
	FOR_EACH(unit, &units) {
		const char *path = die_name(&(*unit)->skeleton);
		if (same_text(path, chosen) || !find_global(&scratch, *unit, name, &die))
			continue;
		*found = true;
		*object = (struct object){ die_type(debug_info_of(image), &die),
			                   locate_stated(arena, image, NULL, &die, 0, 0).location, 0 };
		if (same_text(path, package) && strchr(path, '/'))
			return NULL;
		if (chosen)
			return error_hint(error_new("both %s and %s have a %s", chosen, path, name),
			                  "add its import path: %s@\"%s\"", name, strchr(path, '/') ? path : chosen);
		chosen = path;
	}
	return NULL;
}

string_list go_global_names(struct arena *arena, const struct point *point, const char *package)
{
	string_list names = { 0 };
	unit_list units = units_of(arena, point, package);
	FOR_EACH(unit, &units) {
		const char *prefix = prefix_of(arena, *unit);
		FOR_EACH_CHILD(child, &(*unit)->skeleton)
			if (global_name(&child, prefix))
				PUSH(arena, &names, global_name(&child, prefix));
	}
	return names;
}

const struct type *go_type_named(const struct point *point, const char *name)
{
	AUTO_ARENA struct arena scratch = { 0 };
	const char *dot = strchr(name, '.');
	unit_list units = units_of(&scratch, point, dot ? arena_strndup(&scratch, name, (size_t)(dot - name)) : NULL);
	const struct type *chosen = NULL;
	FOR_EACH(unit, &units) {
		const char *whole = arena_printf(&scratch, "%s%s", prefix_of(&scratch, *unit), dot ? dot + 1 : name);
		const struct type *type = type_named((*unit)->info, NULL, whole);
		if (chosen && type && type != chosen)
			return NULL;
		chosen = type ? type : chosen;
	}
	return chosen;
}
