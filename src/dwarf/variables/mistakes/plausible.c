/*
 * In optimised code a stated location is only a claim. It is held against the instructions and the source, for each way
 * in which a compiler is known to get it wrong. A check gives the location back, mends it, or marks it; none guesses.
 *
 *     File                    The debug info gives
 *     forgotten_loads.c       a slot's address in place of what the slot holds
 *     stale.c                 a location that was right earlier, or is on another way to the point
 *     untracked.c             one home for all of a variable's values
 *     moved_assignments.c     the value before or after an assignment that was moved across the line
 *     overwritten.c           a register that has been given something else
 *     width.c                 narrow arithmetic, as arithmetic on whole registers
 *     this one                a slot before its store; a struct's old register; a changed parameter's entry value
 *
 * "Seen with" names builds in which a check acts: a file of tests/fixtures and its function, or a seed of
 * tests/generator and its build. To tell whether a compiler still needs a check, take the check out and run those.
 */
#include "dwarf/variables/mistakes/plausible.h"

#include "dwarf/code/returned.h"
#include "dwarf/die.h"
#include "dwarf/optimised.h"
#include "dwarf/rows.h"
#include "dwarf/types/types.h"
#include "dwarf/variables/mistakes/forgotten_loads.h"
#include "dwarf/variables/mistakes/frame_slots.h"
#include "dwarf/variables/mistakes/stale.h"
#include "dwarf/variables/mistakes/width.h"

static bool location_any(const struct location *location, bool (*test)(const struct location *part, void *context),
                         void *context)
{
	FOR_EACH(piece, &location->pieces)
		if (location_any(piece->location, test, context))
			return true;
	return test(location, context);
}

/* The registers whose entry values it uses. */
static register_set entry_registers(const struct expr *expr)
{
	if (!expr)
		return NO_REGISTERS;
	if (expr->kind == EXPR_ENTRY)
		return expr_registers(expr->left);
	register_set operands = registers_union(entry_registers(expr->left), entry_registers(expr->right));
	return registers_union(operands, entry_registers(expr->otherwise));
}

struct check {
	struct arena *arena;
	const struct point *point;
	Dwarf_Die *variable;
	uint64_t stated_from;
	unsigned number; /* of the register in question */
	bool is_contradicted;
};

static bool loads_too_early(const struct check *check, const struct expr *expr)
{
	if (!expr || expr->kind == EXPR_ENTRY)
		return false;
	if (expr->kind == EXPR_LOAD &&
	    slot_awaits_its_store(check->point, expr_with(check->arena, OP_ADD, expr->left, expr->number),
	                          check->stated_from))
		return true;
	return loads_too_early(check, expr->left) || loads_too_early(check, expr->right) ||
	       loads_too_early(check, expr->otherwise);
}

/*
 * gcc's scheduler may sink the store that spills a value below the note that says that it is spilled:
 *
 *     add  %esi,%edx          from here on, the location list says 8(%rsp)
 *     lea  1(%rdi),%eax       the point: the slot still has something else
 *     mov  %edx,8(%rsp)
 *
 * Seen with gcc 12: seeds 5 and 9, gcc-O2.
 */
static bool is_ahead_of_its_store(const struct location *part, void *context)
{
	const struct check *check = context;
	return (part->kind == LOCATION_MEMORY && slot_awaits_its_store(check->point, part->expr, check->stated_from)) ||
	       loads_too_early(check, part->expr);
}

static bool is_in_register(const struct location *part, void *number)
{
	return part->kind == LOCATION_REGISTER && part->number == *(unsigned *)number;
}

static bool look_for_clobber(void *context, const struct instruction *instruction)
{
	struct check *check = context;
	struct routine *routine = check->point->instance->routine;
	if (!registers_have(instruction->writes, check->number))
		return true;
	struct stated_location after = locate_stated(check->arena, routine->image, routine, check->variable,
	                                             instruction_end(instruction), VIEW_LAST);
	check->is_contradicted |= !location_any(after.location, is_in_register, &check->number);
	return false;
}

/*
 * gcc follows a struct less carefully than a number: it may leave one in a register that is used for something
 * else, or put a parameter back there where paths join. A local's members are often loaded before they are noted.
 * Seen with gcc 12: seeds 11 and 323, gcc-O2.
 */
static const struct location *without_overwritten(struct check *check, const struct location *location)
{
	struct routine *routine = check->point->instance->routine;
	const struct code *code = routine_code(routine);
	piece_list pieces = { 0 };
	FOR_EACH(piece, &location->pieces)
		PUSH(check->arena, &pieces, { piece->bits, without_overwritten(check, piece->location) });
	if (location->kind != LOCATION_REGISTER)
		return pieces.count ? location_pieces(check->arena, pieces) : location;
	check->number = location->number;
	check->is_contradicted = false;
	bool is_parameter = dwarf_tag(check->variable) == DW_TAG_formal_parameter;
	for (size_t i = COUNT_UP_TO(&code->instructions, check->stated_from - 1);
	     i < COUNT_UP_TO(&code->instructions, check->point->address - 1); i++)
		check->is_contradicted |= registers_have(code->instructions.items[i].writes, check->number);
	for (size_t i = COUNT_UP_TO(&code->instructions, check->stated_from - 1);
	     i < COUNT_UP_TO(&code->instructions, check->point->address); i++)
		if (is_parameter && code_jumps_to(code, code->instructions.items[i].address).count)
			code_walk_back(routine, code->instructions.items[i].address, look_for_clobber, check);
	return check->is_contradicted ? location_missing(check->arena, CONTRADICTED) : location;
}

static register_set written_between(const struct code *code, uint64_t from, uint64_t until)
{
	register_set written = NO_REGISTERS;
	for (size_t i = COUNT_UP_TO(&code->instructions, from - 1);
	     i < code->instructions.count && code->instructions.items[i].address < until; i++) {
		const struct instruction *at = &code->instructions.items[i];
		registers_add(&written, at->flow == FLOW_CALL ? ALL_REGISTERS : at->writes);
	}
	return written;
}

static bool uses_entry_value(const struct location *part, void *registers)
{
	return registers_overlap(entry_registers(part->expr), *(register_set *)registers);
}

/*
 * Where a loop starts at the very entry, or after only padding, gcc 12 and 14 take a parameter that the loop changes
 * for its entry value. If it is back in its register when the loop closes, it is there at the top too.
 * Seen with gcc 12: stale_locations.c, lead; seed 15, gcc-O1.
 */
static const struct location *mend_entry_loop(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                                              const struct location *location)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	const struct instruction *top = code_at(code, routine->entry);
	while (top && top->does_nothing && !code_jumps_to(code, top->address).count)
		top = code_next(code, top);
	jump_span jumps = code_jumps_to(code, top ? top->address : routine->entry);
	uint64_t end = 0;
	FOR_EACH(jump, &jumps)
		end = MAX(end, jump->from->address);
	register_set changed = end && routine->unit->by_gcc && !point->is_entry
	                               ? written_between(code, routine->entry, end)
	                               : NO_REGISTERS;
	if (!location_any(location, uses_entry_value, &changed))
		return location;
	const struct location *closing =
		locate_stated(arena, routine->image, routine, variable, end, VIEW_LAST).location;
	bool is_back_in_register = closing->kind == LOCATION_REGISTER &&
	                           expr_equal(location->expr, expr_entry(arena, location_read(arena, closing, 64)));
	if (!is_back_in_register) {
		bool is_stated_after_loop = point->address > end && !location_any(closing, uses_entry_value, &changed);
		return is_stated_after_loop ? location : location_missing(arena, CONTRADICTED);
	}
	bool is_intact = jumps.count == 1 && point->address >= routine->entry && point->address <= end &&
	                 !registers_have(written_between(code, routine->entry, point->address), closing->number);
	return is_intact ? closing : location_missing(arena, CONTRADICTED);
}

/* A new entry of a location list may only say that another piece of the variable is gone. */
static uint64_t held_since(struct arena *arena, struct routine *routine, Dwarf_Die *variable,
                           struct stated_location stated)
{
	while (stated.location->kind == LOCATION_PIECES && stated.from > routine->entry) {
		struct stated_location before =
			locate_stated(arena, routine->image, routine, variable, stated.from - 1, VIEW_LAST);
		if (!before.is_listed || before.location->kind != LOCATION_PIECES || before.from >= stated.from ||
		    !registers_within(location_registers(stated.location), location_registers(before.location)))
			break;
		stated = before;
	}
	return stated.from;
}

/* A case of the copy's own switch looks like a way in, if another indirect jump seems to use its table. */
static bool is_own_case(const struct point *entry, const struct point *first_entry)
{
	struct routine *routine = entry->instance->routine;
	jump_span jumps = code_jumps_to(routine_code(routine), entry->address);
	FOR_EACH(jump, &jumps)
		if (!jump->from->target && ranges_contain(&entry->instance->ranges, jump->from->address))
			return !rows_start_alike(routine, first_entry->address, entry->address);
	return false;
}

/*
 * LLVM gives the iterations of an unrolled loop one inlined copy, and lets a location run on from one into the next.
 * Seen with clang 14: seeds 5 and 302, clang-O2.
 */
static bool is_from_earlier_call(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                                 const struct stated_location *stated)
{
	const struct instance *instance = point->instance;
	if (!instance->parent || routine_rows(instance->routine)->marks_statements)
		return false;
	uint64_t stated_from = held_since(arena, instance->routine, variable, *stated);
	if (!ranges_contain(&instance->ranges, stated_from) && !ranges_contain(&instance->ranges, stated->from))
		return false;
	point_list entries = { 0 };
	points_at_entry(arena, instance, &entries);
	for (size_t i = 1; i < entries.count; i++)
		if (stated_from < entries.items[i].address && entries.items[i].address <= point->address &&
		    !is_own_case(&entries.items[i], entries.items))
			return true;
	return false;
}

const struct location *location_if_plausible(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                                             const struct stated_location *stated, const struct location *location)
{
	struct routine *routine = point->instance->routine;
	if (location->kind == LOCATION_MISSING || !routine_is_optimised(routine))
		return location;
	const struct type *type = die_type(debug_info_of(routine->image), variable);
	struct check check = { .arena = arena, .point = point, .variable = variable, .stated_from = stated->from };
	location = without_forgotten_loads(arena, point, type, stated, location);
	const struct location *mended = mend_entry_loop(arena, point, variable, location);
	if (mended != location)
		return mended;
	const struct reason *doubt = location_staleness(arena, point, variable, stated, location);
	if (doubt)
		return location_missing(arena, doubt);
	location = location_checked_for_width(arena, point, type, location);
	/*
	 * An object may keep its slot in the debug info, though it lives in registers.
	 * Seen with gcc 12: seed 15, gcc-O1; seed 442, gcc-O2.
	 */
	if (!stated->is_listed)
		return slot_written_part(arena, point, location, type_size(type),
		                         OPTIMIZED_OUT("nothing has been stored in its place"));
	if (location_any(location, is_ahead_of_its_store, &check) ||
	    is_from_earlier_call(arena, point, variable, stated))
		return location_missing(arena, CONTRADICTED);
	if (routine->unit->by_gcc && type_is_record(type) && !point->instance->parent)
		location = without_overwritten(&check, location);
	return location;
}

/* Whether the location is a copy whose address came in a register that the code is not seen to read. */
static bool is_behind_unread_register(struct routine *routine, const struct stated_location *stated)
{
	const struct expr *address = stated->location->expr;
	if (stated->location->kind != LOCATION_MEMORY)
		return false;
	if (address->kind == EXPR_ENTRY)
		address = address->left;
	else if (stated->is_listed && stated->from != routine->entry)
		return false;
	const struct register_info *info =
		address->kind == EXPR_REGISTER ? arch_register(routine->image->arch, address->number) : NULL;
	return info && info->carries_arguments && !routine_reads_at_entry(routine, (unsigned)address->number);
}

/* Seen with clang 14: conventions.c, ignores; seed 58, clang-O2; on arm64, seed 13, clang-O2. */
bool argument_may_be_unfilled(struct arena *arena, const struct point *point, Dwarf_Die *parameter,
                              const struct stated_location *stated)
{
	struct routine *routine = point->instance->routine;
	if (routine->unit->by_gcc || point->instance->parent || !routine_is_optimised(routine))
		return false;
	const struct type *type = die_type(debug_info_of(routine->image), parameter);
	return type_is_record(type) && (argument_slot_is_unused(arena, routine, stated->location, type_size(type)) ||
	                                is_behind_unread_register(routine, stated));
}
