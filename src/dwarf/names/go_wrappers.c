/*
 *     main.(*T).Get      ->  main.T.Get                  for a call through an interface
 *     main.Outer.Get     ->  main.T.Get                  where Outer embeds T
 *     main.T.Get-fm      ->  main.T.Get                  for f := t.Get
 *     main.Map[int]      ->  main.Map[go.shape.int]      for a generic function's value
 *     main.add           ->  main.add.abi0               between Go and assembly, either way
 *
 * Each calls its function, jumps to it, or has it inlined. A wrapper stays if that function is not probed, as an
 * inlined copy is not without debug info: it is then the only place where such a call can be seen.
 */
#include "dwarf/names/go_wrappers.h"

#include "dwarf/code/code.h"
#include "dwarf/names/go_names.h"
#include "image/go/program.h"

typedef VEC(const struct instance *) instance_list;

static instance_list wrapped_instances(struct arena *arena, const struct instance *instance)
{
	instance_list found = { 0 };
	struct routine *routine = instance->routine;
	struct go_function wrapper, callee;
	if (instance->parent || !image_go_function(routine->image, routine->entry, &wrapper) || !wrapper.is_wrapper)
		return found;
	FOR_EACH(inner, &routine_with_instances(routine)->instances)
		if ((*inner)->parent && go_names_end_alike(wrapper.name, instance_name(arena, *inner)))
			PUSH(arena, &found, *inner);
	FOR_EACH(instruction, &routine_code(routine)->instructions) {
		uint64_t target = instruction->target;
		bool is_wrapped = target != routine->entry && image_go_function(routine->image, target, &callee) &&
		                  callee.entry == target && go_names_end_alike(wrapper.name, callee.name);
		struct routine *wrapped = is_wrapped ? routine_containing(routine->image, target) : NULL;
		if (wrapped)
			PUSH(arena, &found, &wrapped->self);
	}
	return found;
}

static bool leads_to_any(const struct instance *instance, const struct map *instances)
{
	AUTO_ARENA struct arena arena = { 0 };
	instance_list wrapped = wrapped_instances(&arena, instance);
	FOR_EACH(each, &wrapped)
		if (map_find(instances, POINTER_KEY(*each)))
			return true;
	return false;
}

void copies_drop_go_wrappers(copy_list *copies)
{
	if (copies->count < 2 || !image_go_program(copies->items[0].instance->routine->image))
		return;
	AUTO_ARENA struct arena arena = { 0 };
	struct map instances = { 0 };
	FOR_EACH(copy, copies)
		map_add(&arena, &instances, POINTER_KEY(copy->instance));
	KEEP_IF(copy, copies, !leads_to_any(copy->instance, &instances));
}

const char *go_wrapped_name(struct arena *arena, const struct instance *instance)
{
	instance_list wrapped = wrapped_instances(arena, instance);
	return wrapped.count ? instance_name(arena, wrapped.items[0]) : NULL;
}
