/* Rust's arguments on the stack. */
#pragma once

#include "dwarf/routine.h"

/* Whether a location from REGISTER_CFA may hold the address of a value of that size, in place of the value. */
bool rust_slot_may_hold_address(struct routine *routine, const struct location *location, uint64_t size);
