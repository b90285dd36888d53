/* Call frame information: where a frame's caller left its registers. */
#pragma once

#include "dwarf/debug_info.h"

/* Expressions over the registers at one address. They live as long as the image. */
struct frame_rules {
	const struct expr *cfa;
	const struct expr *caller[MAX_REGISTERS]; /* NULL where it is lost; the pc's is the return address */
	bool is_signal_frame;
	bool is_outermost;
	bool was_injected;    /* by Go's signal handler: it returns to an instruction that was no call */
	bool switches_stacks; /* so its caller cannot be found */
};

/* From .eh_frame, .debug_frame or Go's own table; NULL where none covers the address. */
const struct expr *cfi_cfa(struct arena *arena, struct image *image, uint64_t address);
const struct frame_rules *cfi_rules(struct image *image, uint64_t address);
/* The same from the CFI alone, with another CFA than it states. They are not kept. */
struct frame_rules *cfi_rules_from(struct image *image, uint64_t address, const struct expr *cfa);
/* Puts `cfa`, which may be NULL, in place of REGISTER_CFA. */
const struct location *cfi_bind(struct arena *arena, const struct location *location, const struct expr *cfa);
