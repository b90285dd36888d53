/* Functions with the same code, of which the compiler or the linker kept one copy. */
#pragma once

#include "dwarf/routine.h"

/* Another function that has this routine's code, or NULL. A second name for one function is none. */
const char *routine_folded_with(struct routine *routine);
/*
 * Whether the symbol is that of another function, which gcc folded into the routine. Its definition then has no code,
 * and the routine's variables are not its own.
 */
bool routine_stands_in_for(struct routine *routine, const struct symbol *symbol, Dwarf_Die *definition);
