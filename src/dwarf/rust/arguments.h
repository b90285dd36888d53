/* Rust's arguments on the stack. */
#pragma once

#include "dwarf/routine.h"

/* Whether a location from REGISTER_CFA may hold the address of the variable, in place of its value. */
bool rust_slot_may_hold_address(struct routine *routine, const struct location *location, Dwarf_Die *variable);
