#include "dwarf/types/go_types.h"

#include "dwarf/die.h"
#include "dwarf/language_rules.h"
#include "dwarf/types/dynamic_types.h"
#include "dwarf/types/types.h"
#include "image/symbols.h"
#include "value/language/go.h"
#include "value/machine.h"

static size_t read_image(const struct machine *machine, uint64_t address, void *bytes, size_t size)
{
	return image_read(machine->context, address, bytes, size) ? size : 0;
}

static const char *runtime_name(struct debug_info *info, uint64_t descriptor)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct machine file = { .read_memory = read_image, .context = info->image };
	struct sequence text = go_type_name(&scratch, &info->go_types, expr_constant(&scratch, descriptor));
	uint64_t address, length;
	if (expr_evaluate(text.length, &file, &length) || length > UINT16_MAX ||
	    expr_evaluate(location_address(&scratch, text.first.location), &file, &address))
		return NULL;
	char *name = arena_alloc(info->arena, length + 1);
	return image_read(info->image, address, name, length) ? name : NULL;
}

static void add_go_type(struct debug_info *info, Dwarf_Die *die)
{
	uint64_t types_start = info->go_types.start;
	Dwarf_Attribute attribute;
	Dwarf_Addr offset;
	uint64_t size;
	if (!dwarf_attr(die, AT_GO_RUNTIME_TYPE, &attribute) || dwarf_formaddr(&attribute, &offset) != 0 || !offset)
		return;
	/* An external linker leaves an address there. */
	uint64_t descriptor = offset >= types_start ? offset : types_start + offset;
	const struct type *type = type_of_die(info, die);
	const char *name = runtime_name(info, descriptor);
	if (name && type->go_kind != GO_INTERFACE && image_read(info->image, descriptor, &size, sizeof(size)) &&
	    size == type_size(type))
		PUSH(info->arena, &info->go_types, { descriptor, descriptor + 1, name, type });
}

static bool has_old_names(struct debug_info *info)
{
	FOR_EACH(unit, &info->units)
		if (unit_load(unit)->language == LANGUAGE_GO && go_release(unit))
			return go_is_too_old(unit);
	return false;
}

const dynamic_type_list *go_runtime_types(struct debug_info *info)
{
	if (info->has_go_types)
		return &info->go_types;
	info->has_go_types = true;
	const struct symbol *start = symbol_named(info->image, "runtime.types", NULL);
	const struct symbol *end = symbol_named(info->image, "runtime.etypes", NULL);
	if (!start || !end || has_old_names(info))
		return &info->go_types;
	info->go_types.start = start->address;
	info->go_types.end = end->address;
	FOR_EACH(unit, &info->units)
		if (unit_load(unit)->language == LANGUAGE_GO)
			FOR_EACH_CHILD(child, &unit->die)
				add_go_type(info, &child);
	dynamic_types_sort(&info->go_types);
	return &info->go_types;
}
