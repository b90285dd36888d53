/*
 * rustc turns `async fn fetch(id: u32) -> u64` into a function that only fills in a future, and another with the body:
 *
 *     enum {async_fn_env#0} { Unresumed { id }, Returned, Panicked, Suspend0 { ... }, ... }
 *     fn fetch(id: u32) -> {async_fn_env#0}
 *     fn fetch::{async_fn#0}(Pin<&mut {async_fn_env#0}>, &mut Context) -> Poll<u64>
 *
 * The variants are called 0, 1, 2...; it is their types that have those names.
 */
#include "dwarf/futures/future.h"

#include "arch/prologue.h"
#include "dwarf/die.h"
#include "dwarf/names/globals.h"
#include "dwarf/types/types.h"
#include "dwarf/variables/result.h"
#include "dwarf/variables/variable.h"
#include "value/language/variants.h"

static const struct variant *variant_called(const struct type *type, const char *name)
{
	if (!type_is_record(type) || !type_body(type)->has_variants || !type_body(type)->discriminant.type)
		return NULL;
	FOR_EACH(variant, &type_body(type)->variants)
		if (same_text(variant->member.type->tag, name))
			return variant;
	return NULL;
}

const struct expr *future_is_in(struct arena *arena, const struct future *future, const struct expr *address,
                                const struct variant *state)
{
	struct object whole = { future->type, location_memory(arena, address, SPACE_OWN), 0 };
	return variant_is_chosen(arena, whole, state);
}

/* It stands beside the poll function, and has the same type arguments. */
static const struct type *future_type(struct arena *arena, struct routine *poll)
{
	struct debug_info *info = poll->unit->info;
	const char *name = die_qualified_name(arena, info, &poll->self.die), *last = path_last(name);
	if (!starts_with(last, "{async_fn#"))
		return NULL;
	return type_named(info, poll->unit,
	                  arena_printf(arena, "%.*s{async_fn_env%s", (int)(last - name), name, strchr(last, '#')));
}

/* The first parameter, a Pin of a pointer. rustc 1.85 leaves it out, and then the first is the Context. */
static bool find_stated_pointer(struct arena *arena, const struct point *entry, struct object *pointer)
{
	variable_list parameters = instance_parameters(arena, entry->instance);
	uint64_t stored_at;
	if (!parameters.count)
		return false;
	struct object pin = variable_object(arena, entry, &parameters.items[0], &stored_at);
	if (!type_is_record(pin.type) || type_body(pin.type)->members.count != 1)
		return false;
	*pointer = object_member(arena, pin, &type_body(pin.type)->members.items[0]);
	return pointer->type->kind == TYPE_POINTER || pointer->type->kind == TYPE_REFERENCE;
}

/*
 * The first thing that a poll reads outside its frame is the state. That shows which register has the future: the first
 * argument's, or the second's where the result is returned in memory.
 */
static const struct location *pointer_in_code(struct arena *arena, struct routine *poll, const struct member *state)
{
	const struct arch *arch = poll->image->arch;
	const struct code *code = routine_code(poll);
	const struct instruction *first = code_at(code, poll->entry);
	for (const struct instruction *at = first; at && at->flow == FLOW_NEXT; at = code_next(code, at)) {
		if (!at->reads_memory || !at->memory_size || at->memory_base == arch->sp ||
		    at->memory_base == arch->frame_pointer)
			continue;
		if (at->memory_offset != (int64_t)(state->bit_offset / 8) || at->memory_size != type_size(state->type))
			return NULL;
		uint64_t filled_at;
		const struct prologue *prologue =
			prologue_trace(arena, arch, first, (size_t)(at - first) + 1, at->address);
		return prologue_origin(arena, prologue, location_register(arena, at->memory_base), 8, &filled_at);
	}
	return NULL;
}

/* Pending has a discriminant of its own even where Ready, by a niche, has none. */
static void find_result(struct arena *arena, struct routine *poll, struct future *future)
{
	object_list results = routine_results(arena, poll);
	const struct variant *ready = results.count ? variant_called(results.items[0].type, "Ready") : NULL;
	const struct variant *pending = ready ? variant_called(results.items[0].type, "Pending") : NULL;
	const struct reason *unknown = UNREACHABLE("the debug info does not describe the result of a poll");
	future->is_ready = expr_missing(arena, unknown);
	if (!pending || type_body(ready->member.type)->members.count != 1) {
		PUSH(arena, &future->results, { type_integer(arena, 8, false), location_missing(arena, unknown), 0 });
		return;
	}
	struct object poll_result = results.items[0];
	struct object value = object_member(arena, object_member(arena, poll_result, &ready->member),
	                                    &type_body(ready->member.type)->members.items[0]);
	if (!same_text(value.type->name, "()"))
		PUSH(arena, &future->results, value);
	const struct member *discriminant = &type_body(poll_result.type)->discriminant;
	if (!pending->is_default && type_size(discriminant->type) <= sizeof(pending->low))
		future->is_ready = expr_not(arena, variant_is_chosen(arena, poll_result, pending));
}

const struct future *future_at(struct arena *arena, const struct point *entry)
{
	struct routine *poll = entry->instance->routine;
	struct object pointer = { 0 };
	bool is_stated = find_stated_pointer(arena, entry, &pointer);
	const struct type *type = is_stated ? pointer.type->target : future_type(arena, poll);
	const struct variant *unresumed = type ? variant_called(type, "Unresumed") : NULL;
	const struct variant *returned = unresumed ? variant_called(type, "Returned") : NULL;
	if (!returned || unresumed->is_default || returned->is_default)
		return NULL;
	const struct member *state = &type_body(type)->discriminant;
	if (!is_stated || location_read(arena, pointer.location, 64)->kind == EXPR_MISSING)
		pointer.location = pointer_in_code(arena, poll, state);
	const struct expr *address = pointer.location ? location_read(arena, pointer.location, 64) : NULL;
	if (!address || address->kind == EXPR_MISSING)
		return NULL;
	struct future *future = ARENA_NEW(arena, struct future);
	*future = (struct future){ .address = address, .type = type, .unresumed = unresumed, .returned = returned };
	struct object whole = { type, location_memory(arena, address, SPACE_OWN), 0 };
	struct object fresh = object_member(arena, whole, &unresumed->member);
	FOR_EACH(member, &type_body(fresh.type)->members)
		if (member->name)
			PUSH(arena, &future->parameters, { member->name, object_member(arena, fresh, member) });
	find_result(arena, poll, future);
	return future;
}
