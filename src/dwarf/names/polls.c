#include "dwarf/names/polls.h"

#include "dwarf/die.h"
#include "dwarf/unit_filter.h"

static const char poll_name[] = "{async_fn#0}", future_name[] = "{async_fn_env#0}";

struct poll_index {
	function_die_list dies;
};

static void add_if_poll(void *context, Dwarf_Die *die, Dwarf_Die *routine)
{
	struct unit *unit = context;
	if (routine && die_name(die) && starts_with(die_name(die), poll_name))
		PUSH(unit->info->arena, &unit->info->polls->dies, { unit, *die, *routine });
}

/* With link-time optimisation, a copy can be in any unit. */
const function_die_list *image_polls(struct image *image)
{
	struct debug_info *info = debug_info_of(image);
	if (info->polls)
		return &info->polls->dies;
	info->polls = ARENA_NEW(info->arena, struct poll_index);
	AUTO_ARENA struct arena scratch = { 0 };
	unit_list units =
		image->kind == IMAGE_PROGRAM ? units_naming(&scratch, info, poll_name, true) : (unit_list){ 0 };
	if (units.count && units_share_origins(info))
		units = units_all(&scratch, info);
	FOR_EACH(unit, &units)
		if (unit_load(*unit)->language == LANGUAGE_RUST)
			unit_visit_functions(*unit, add_if_poll, *unit);
	return &info->polls->dies;
}

/* A plain function may return the future of another, whose type is then in that one's namespace. */
bool instance_makes_future(const struct instance *instance)
{
	Dwarf_Die die = instance->die, type;
	if (!instance->has_die || instance->routine->unit->language != LANGUAGE_RUST || !die_name(&die) ||
	    !die_reference(&die, DW_AT_type, &type) || !die_name(&type) || !starts_with(die_name(&type), future_name))
		return false;
	AUTO_ARENA struct arena arena = { 0 };
	die_list scopes = die_scopes(&arena, instance->routine->unit->info, &type);
	const char *own = arena_strndup(&arena, die_name(&die), strcspn(die_name(&die), "<"));
	return scopes.count && same_text(die_name(&scopes.items[scopes.count - 1]), own);
}
