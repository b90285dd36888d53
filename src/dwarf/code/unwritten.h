/* Whether a slot of the frame is sure to have been filled in this call. */
#pragma once

#include "dwarf/code/code.h"

/* Whether some way to the address stores to none of the `size` bytes at `offset` from the CFA. */
bool slot_may_be_unwritten(struct routine *routine, uint64_t address, int64_t offset, uint64_t size);
