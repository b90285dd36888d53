/* How a Go routine was built: its unit's producer reads "Go cmd/compile go1.19.8; -N -l regabi". */
#pragma once

#include "dwarf/routine.h"

enum go_abi {
	GO_ABI_REGISTERS, /* ABIInternal, since Go 1.17 */
	GO_ABI_STACK,     /* ABI0: everything is on the stack, and no register holds the goroutine */
	GO_ABI_UNKNOWN,   /* assembly, whose DIE has no parameters, or code by another compiler */
};

enum go_abi go_abi_of(struct routine *routine);
