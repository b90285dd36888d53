/*
 * Rust passes a value of more than a word by its address, unless it is a scalar or a pair (shape.c). If that address is
 * itself passed on the stack, LLVM describes its slot as the value. An extern "C" function does get such a value on the
 * stack, and looks the same.
 * Seen with rustc 1.95: rust_stack_arguments.rs, optimised.
 */
#include "dwarf/rust/arguments.h"

#include "dwarf/code/frame.h"
#include "dwarf/die.h"
#include "dwarf/rust/shape.h"
#include "dwarf/types/types.h"
#include "dwarf/variables/parameter.h"

enum { WORD = 8, FEWEST_ARGUMENT_REGISTERS = 6 };

static bool may_be_passed_by_address(const struct type *type)
{
	struct rust_shape shape = rust_shape_of(type);
	return type_size(type) > 2 * WORD ||
	       (type_size(type) > WORD && (shape.kind == RUST_MEMORY || shape.is_doubtful));
}

static uint64_t most_registers_for(const struct type *type)
{
	struct rust_shape shape = rust_shape_of(type);
	uint64_t words = rounded_up(type_size(type), WORD) / WORD;
	if (shape.kind == RUST_MEMORY && (!shape.is_doubtful || words > 2))
		return 1;
	return shape.kind == RUST_PAIR || shape.kind == RUST_MEMORY ? MAX(words, 2) : words;
}

static bool may_run_out_of_registers(struct routine *routine)
{
	/* If it sees every caller, LLVM may pass what a pointer leads to in place of it, in any number of registers. */
	bool may_be_rewritten = !routine_has_unseen_callers(routine);
	uint64_t words = 1; /* a result's address may take a register too */
	unsigned beyond_numbers = 0;
	Dwarf_Die origin = die_origin(&routine->self.die);
	FOR_EACH_CHILD(child, &origin) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		const struct type *type = die_type(debug_info_of(routine->image), &child);
		words += most_registers_for(type);
		beyond_numbers += type->kind != TYPE_INTEGER && type->kind != TYPE_FLOAT;
	}
	/* One of those is the argument in question. */
	return words > FEWEST_ARGUMENT_REGISTERS || (may_be_rewritten && beyond_numbers > 1);
}

bool rust_slot_may_hold_address(struct routine *routine, const struct location *location, Dwarf_Die *variable)
{
	int64_t offset;
	return routine->unit->language == LANGUAGE_RUST && frame_offset_of(location, &offset) && offset >= 0 &&
	       may_be_passed_by_address(die_type(debug_info_of(routine->image), variable)) &&
	       may_run_out_of_registers(routine);
}
