/*
 * Rust passes a value of more than two words by its address. If that address is itself passed on the stack, LLVM
 * describes its slot as the value. An extern "C" function does get such a value on the stack, and looks the same.
 * Seen with rustc 1.95: rust_stack_arguments.rs, optimised.
 */
#include "dwarf/rust/arguments.h"

#include "dwarf/code/frame.h"
#include "dwarf/die.h"
#include "dwarf/types/types.h"

enum { LARGEST_IN_REGISTERS = 16, FEWEST_ARGUMENT_REGISTERS = 6 };

/* A result's address may take a register too. */
static bool may_run_out_of_registers(struct routine *routine)
{
	uint64_t words = 1;
	Dwarf_Die origin = die_origin(&routine->self.die);
	FOR_EACH_CHILD(child, &origin) {
		int tag = dwarf_tag(&child);
		uint64_t size =
			tag == DW_TAG_formal_parameter ? type_size(die_type(debug_info_of(routine->image), &child)) : 0;
		words += size > LARGEST_IN_REGISTERS ? 1 : MIN(size, 2);
	}
	return words > FEWEST_ARGUMENT_REGISTERS;
}

bool rust_slot_may_hold_address(struct routine *routine, const struct location *location, uint64_t size)
{
	int64_t offset;
	return routine->unit->language == LANGUAGE_RUST && size > LARGEST_IN_REGISTERS &&
	       frame_offset_of(location, &offset) && offset >= 0 && may_run_out_of_registers(routine);
}
