/*
 * Runs a function's first instructions on symbols, to learn which argument each stack slot receives. Each byte of each
 * register and slot is tagged with where it was at entry, and a register that points into the frame with its offset:
 *
 *     push %rbp               %rsp is CFA-16
 *     mov  %rsp,%rbp          %rbp is CFA-16
 *     mov  %esi,%eax          bytes 0-3 of %rax are bytes 0-3 of %rsi
 *     mov  %al,-4(%rbp)       the byte at CFA-20 is byte 0 of %rsi, from the next instruction on
 *
 * So a char whose home is CFA-20 is in %sil at entry. Only copies are followed; whatever else an instruction writes is
 * unknown from then on.
 */
#pragma once

#include "arch/arch.h"

/* The function's own work starts at `body`. */
const struct prologue *prologue_trace(struct arena *arena, const struct arch *arch, const struct instruction *code,
                                      size_t count, uint64_t body);
/*
 * Where, at entry, the `size` bytes are that the body finds at `home`, a register or a slot. NULL if
 * that is not known. *filled_at is the address from which `home` holds them, or 0.
 */
const struct location *prologue_origin(struct arena *arena, const struct prologue *prologue,
                                       const struct location *home, uint64_t size, uint64_t *filled_at);

/* The rest is for arch.step_prologue. */

enum { REGISTER_BYTES = 16 };

struct origin {
	enum { ORIGIN_UNKNOWN, ORIGIN_REGISTER, ORIGIN_STACK } kind;
	unsigned number;
	int64_t offset; /* a byte of the register, or from the CFA */
};

/* An address in the frame. Each realignment of the stack makes a new base. From BASE_ZERO, it is a constant. */
enum { BASE_NONE, BASE_ZERO, BASE_CFA };
struct frame_address {
	unsigned base;
	int64_t offset;
};

struct tracked {
	struct origin bytes[REGISTER_BYTES];
	struct frame_address address;
	uint64_t filled_at;
};

/* The first `size` bytes. A number that is no register's has nothing. */
struct tracked prologue_read(const struct prologue *prologue, unsigned number, unsigned size);
void prologue_write(struct prologue *prologue, unsigned number, struct tracked value);
struct frame_address prologue_address(const struct prologue *prologue, unsigned base, int64_t offset);
struct tracked prologue_load(const struct prologue *prologue, struct frame_address address, unsigned size);
void prologue_store(struct prologue *prologue, struct frame_address address, struct tracked value, unsigned size);
