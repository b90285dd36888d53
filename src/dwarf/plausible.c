#include "dwarf/plausible.h"

#include "dwarf/die.h"
#include "dwarf/frame.h"
#include "dwarf/rows.h"
#include "dwarf/types.h"

#define CONTRADICTED NOTE_OPTIMIZED_OUT ": the code contradicts the debug info"

static bool location_any(const struct location *location, bool (*test)(const struct location *part, void *context),
                         void *context)
{
	FOR_EACH(piece, &location->pieces)
		if (location_any(piece->location, test, context))
			return true;
	return test(location, context);
}

static uint64_t registers_under(const struct expr *expr, enum expr_kind kind, bool is_under)
{
	if (!expr)
		return 0;
	if (expr->kind == EXPR_REGISTER)
		return is_under && expr->number < 64 ? UINT64_C(1) << expr->number : 0;
	is_under ^= expr->kind == kind;
	return registers_under(expr->left, kind, is_under) | registers_under(expr->right, kind, is_under) |
	       registers_under(expr->otherwise, kind, is_under);
}

/* When LLVM spills the operand of a computed value, it forgets the load, and computes with the slot's address. */
static bool computes_with_frame(const struct location *part, void *frame_registers)
{
	return part->kind == LOCATION_VALUE && !expr_contains(part->expr, EXPR_LOAD) &&
	       expr_registers(part->expr) & *(uint64_t *)frame_registers;
}

static bool lacks_its_load(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                           const struct location *location)
{
	struct routine *routine = point->instance->routine;
	const struct type *type = die_type(debug_info_of(routine->image), variable);
	uint64_t frame =
		UINT64_C(1) << routine->image->arch->sp | expr_registers(frame_cfa_at(arena, routine, point->address));
	return !routine->unit->by_gcc && type->kind >= TYPE_INTEGER && type->kind <= TYPE_ENUM &&
	       location_any(location, computes_with_frame, &frame);
}

struct slot_check {
	struct routine *routine;
	const struct instruction *at;
	uint64_t stated_from;
	unsigned base;
	int64_t offset;
};

static bool touches(const struct slot_check *check, const struct instruction *instruction)
{
	return instruction->memory_size && instruction->memory_base == check->base &&
	       instruction->memory_offset <= check->offset &&
	       check->offset < instruction->memory_offset + instruction->memory_size;
}

/* Whether the location took effect in this run of code, and nothing has stored to the slot since the run began. */
static bool is_newly_stated(const struct slot_check *check)
{
	const struct code *code = routine_code(check->routine);
	const struct instruction *at = check->at;
	for (const struct instruction *before;
	     !code_jumps_to(code, at->address).count && (before = code_previous(code, at)); at = before) {
		if (touches(check, before))
			return false;
		if (before->flow == FLOW_BRANCH || (before->flow == FLOW_NEXT && before->writes >> check->base & 1))
			break;
	}
	return at->address <= check->stated_from;
}

static bool is_stored_next(const struct slot_check *check)
{
	const struct code *code = routine_code(check->routine);
	for (const struct instruction *at = check->at; at && at->flow == FLOW_NEXT; at = code_next(code, at)) {
		if (touches(check, at))
			return at->writes_memory && !at->reads_memory;
		if (at->writes >> check->base & 1)
			break;
	}
	return false;
}

static bool is_unfilled(struct slot_check *check, const struct expr *address, int64_t more)
{
	const struct expr *base = expr_base(address, &check->offset);
	check->base = (unsigned)base->number;
	check->offset += more;
	const struct arch *arch = check->routine->image->arch;
	return base->kind == EXPR_REGISTER && (base->number == arch->sp || base->number == arch->frame_pointer) &&
	       is_stored_next(check) && is_newly_stated(check);
}

static bool loads_unfilled(struct slot_check *check, const struct expr *expr)
{
	if (!expr || expr->kind == EXPR_ENTRY)
		return false;
	return (expr->kind == EXPR_LOAD && is_unfilled(check, expr->left, (int64_t)expr->number)) ||
	       loads_unfilled(check, expr->left) || loads_unfilled(check, expr->right) ||
	       loads_unfilled(check, expr->otherwise);
}

/* gcc's scheduler may sink the store that spills a value below the note that says that it is spilled. */
static bool is_ahead_of_its_store(const struct location *part, void *check)
{
	return (part->kind == LOCATION_MEMORY && is_unfilled(check, part->expr, 0)) ||
	       loads_unfilled(check, part->expr);
}

static uint64_t written_between(const struct code *code, uint64_t from, uint64_t until)
{
	uint64_t written = 0;
	for (size_t i = COUNT_UP_TO(&code->instructions, from - 1);
	     i < code->instructions.count && code->instructions.items[i].address < until; i++)
		written |=
			code->instructions.items[i].flow == FLOW_CALL ? UINT64_MAX : code->instructions.items[i].writes;
	return written;
}

static bool uses_entry_value(const struct location *part, void *registers)
{
	return registers_under(part->expr, EXPR_ENTRY, false) & *(uint64_t *)registers;
}

/*
 * Where a loop starts at the very entry, gcc takes a parameter that the loop changes for its entry value. If it
 * is back in its register when the loop closes, it is there at the top too.
 */
static const struct location *mend_entry_loop(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                                              const struct location *location)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	jump_span jumps = code_jumps_to(code, routine->entry);
	uint64_t end = 0;
	FOR_EACH(jump, &jumps)
		end = MAX(end, jump->from->address);
	uint64_t changed =
		end && routine->unit->by_gcc && !point->is_entry ? written_between(code, routine->entry, end) : 0;
	if (!location_any(location, uses_entry_value, &changed))
		return location;
	const struct location *closing =
		locate_stated(arena, routine->image, routine, variable, end, VIEW_LAST).location;
	if (closing->kind != LOCATION_REGISTER ||
	    !expr_equal(location->expr, expr_entry(arena, location_read(arena, closing, 64))))
		return point->address > end && !location_any(closing, uses_entry_value, &changed)
		               ? location
		               : location_missing(arena, CONTRADICTED);
	bool is_intact = jumps.count == 1 && point->address >= routine->entry && point->address <= end &&
	                 !(written_between(code, routine->entry, point->address) >> closing->number & 1);
	return is_intact ? closing : location_missing(arena, CONTRADICTED);
}

/* LLVM gives the turns of an unrolled loop one inlined copy, and lets a location run on from one into the next. */
static bool is_from_earlier_call(struct arena *arena, const struct point *point, uint64_t stated_from)
{
	const struct instance *instance = point->instance;
	if (!instance->parent || routine_rows(instance->routine)->marks_statements ||
	    !ranges_contain(&instance->ranges, stated_from))
		return false;
	point_list entries = { 0 };
	points_at_entry(arena, instance, &entries);
	for (size_t i = 1; i < entries.count; i++)
		if (stated_from < entries.items[i].address && entries.items[i].address <= point->address)
			return true;
	return false;
}

const struct location *location_if_plausible(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                                             const struct stated_location *stated, const struct location *location)
{
	struct routine *routine = point->instance->routine;
	if (location->kind == LOCATION_MISSING || !routine->unit)
		return location;
	struct slot_check check = { .routine = routine,
		                    .at = code_at(routine_code(routine), point->address),
		                    .stated_from = stated->from };
	if (lacks_its_load(arena, point, variable, location) ||
	    (stated->is_listed && (location_any(location, is_ahead_of_its_store, &check) ||
	                           is_from_earlier_call(arena, point, stated->from))))
		return location_missing(arena, CONTRADICTED);
	return mend_entry_loop(arena, point, variable, location);
}
