/*
 * rustc keeps in the future only those locals that are used after an await. The others stay in scope, and their debug
 * info goes on naming a slot of the frame, though that is a new frame by then:
 *
 *     let doubled = id * 2;      stored in the first poll's frame
 *     pause().await;             the second poll jumps here from the entry
 *     mark();                    the slot has whatever was on the stack
 *
 * Seen with rustc 1.85 and 1.95: rust_async.rs.
 */
#include "dwarf/rust/coroutines.h"

#include "dwarf/code/frame.h"
#include "dwarf/code/unwritten.h"
#include "dwarf/die.h"

static bool is_coroutine(const struct instance *instance)
{
	Dwarf_Die die = instance->die;
	const char *name =
		instance->has_die && instance->routine->unit->language == LANGUAGE_RUST ? die_name(&die) : NULL;
	return name && (starts_with(name, "{async_") || starts_with(name, "{coroutine") || starts_with(name, "{gen"));
}

bool rust_is_from_earlier_poll(const struct point *point, const struct location *location, uint64_t size)
{
	if (!is_coroutine(point->instance))
		return false;
	FOR_EACH(piece, &location->pieces)
		if (rust_is_from_earlier_poll(point, piece->location, piece->bits / 8))
			return true;
	int64_t offset;
	if (frame_offset_of(location, &offset))
		return slot_may_be_unwritten(point->instance->routine, point->address, offset, size);
	/* In a frame that is realigned, no offset can be compared. */
	return location->kind == LOCATION_MEMORY && !expr_contains(location->expr, EXPR_LOAD) &&
	       registers_have(expr_registers(location->expr), point->instance->routine->image->arch->sp);
}
