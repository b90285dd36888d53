/*
 * What is known of the general registers at one instruction, whatever the program's data. No single instruction has
 * room for an address, so even a global or a switch takes several:
 *
 *     cmp   w0, #5
 *     b.hi  default                   w0 is BELOW 6
 *     adrp  x1, table
 *     add   x1, x1, :lo12:table       x1 is the ADDRESS of table
 *     ldrb  w1, [x1, w0, uxtw]        w1 is an ENTRY of it, which has 6 of one byte
 *     adr   x0, first
 *     add   x1, x0, w1, sxtb #2       x1 is a CASE: first + (entry << 2)
 *     br    x1
 */
#pragma once

#include "arch/aarch64/decode/decode.h"

enum known_kind {
	KNOWN_NOTHING,
	KNOWN_UNCHANGED, /* since the entry */
	KNOWN_CONSTANT,
	KNOWN_ADDRESS,
	KNOWN_IN_FRAME, /* `number` from the CFA */
	KNOWN_BELOW,
	KNOWN_LOADED, /* from the address `number` */
	KNOWN_ENTRY,  /* of the table at `number` */
	KNOWN_CASE,
};

struct known {
	uint64_t number, origin;
	uint32_t count;
	uint8_t kind, entry_size, shift;
	bool is_signed;
};

struct known_registers {
	struct known values[AARCH64_SP + 1];
	unsigned compared; /* the register that the flags tell of, or AARCH64_ZERO */
	uint32_t compared_with;
};

struct known_registers known_at_entry(void);
struct known known_value(const struct known_registers *known, unsigned number);
/* The address that the instruction takes or accesses, or that its pointer was loaded from; or 0. */
uint64_t known_reference(const struct known_registers *known, const struct aarch64_decoded *decoded);
void known_step(struct known_registers *known, const struct aarch64_decoded *decoded);
/* Adds what one way out of a conditional branch shows. */
void known_branch(struct known_registers *known, const struct aarch64_decoded *decoded, bool is_taken);
/* Keeps what holds in both, and returns whether that is less. */
bool known_merge(struct known_registers *known, const struct known_registers *other);
