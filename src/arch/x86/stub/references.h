/* What code may refer to, by the patterns of its bytes. It finds too much, and so needs no decoding to miss nothing. */
#pragma once

#include "arch/arch.h"

struct reference_sink {
	/* The target of a call or a long jump, or an address that is taken. */
	void (*add)(struct reference_sink *sink, uint64_t address, bool is_taken);
	/* The bytes at `source` may be a constant, or a part of something else. */
	void (*add_constant)(struct reference_sink *sink, uint64_t address, uint64_t source);
	uint64_t start, size; /* only addresses in here are of interest */
};

/* With `is_fixed`, any constant may be an address. */
void x86_scan_far_references(const uint8_t *bytes, size_t size, uint64_t address, bool is_fixed,
                             struct reference_sink *sink);
/* Whether an immediate operand or an absolute displacement of the instruction starts at that address. */
bool x86_has_constant_at(const struct instruction *instruction, uint64_t source);
/* Where the two bytes lead if they are a short jump; else 0. */
uint64_t x86_short_jump_target(const uint8_t *bytes, uint64_t address);
/* Of an indirect jump or call: it does not just take a pointer from a fixed slot. */
bool x86_is_through_register(const struct instruction *instruction);
/* Whether an assembler or a linker may have put it there as a filler. */
bool x86_is_padding(const struct instruction *instruction);
/* Whether it may make a new address of code from a base and an offset. Unscrambling a pointer does not. */
bool x86_computes_address(const struct instruction *instruction);
