/*
 * Subcaptures loop, call each other and may be thousands, which BPF's verifier would not take as code. So they are
 * data, for one small interpreter in BPF: the walker. It makes no values. It only reads what the recorder will need,
 * and logs each read with its address (snapshot.h).
 *
 * A frame is an array of words. Word 0 is zero, and the parameters follow it. For the loop in subcapture.h:
 *
 *     turn:  w4 = w1 < w2                  position < length
 *            return unless w4
 *            return if 32 have been shown
 *            spend a turn
 *            read 20 bytes at w3           the link and the item, logged at once
 *            w5 = 8 bytes of that
 *            w1 = w1 + 1,  w3 = w5
 *            jump to turn
 *
 * Words have no status: what is missing is 0. That can only make the walker read less than the recorder asks for, or
 * something else, and what the log lacks is marked. The same goes for frames so large that they wrap around. But the
 * recorder takes a search's result as it is, so whether a key matches may depend on nothing missing but a failed read.
 */
#pragma once

#include "base/map.h"
#include "value/capture/subcapture.h"

/* Those before the first are enum operation's, and set `to` from `left` and the sum of `right` and `constant`. */
enum opcode {
	CODE_SELECT = OP_SIGN_EXTEND + 1, /* to = word[constant] ? left : right */
	CODE_BIAS,                        /* to = constant, an address as linked */
	CODE_PICK,                        /* to = the bytes at `left` in the latest read, masked by `constant` */
	CODE_READ,                        /* `to` bytes at left + constant */
	CODE_READ_COUNTED,                /* the same, but no more than `right` */
	CODE_READ_STRING,                 /* the same, but no further than a NUL */
	CODE_JUMP_IF,                     /* to `constant`, if `left` is not 0 */
	CODE_JUMP_UNLESS,
	CODE_CALL,   /* `constant`, with a frame that starts at word `to` */
	CODE_SPEND,  /* a turn; or return, if there is none or the calls are too deep */
	CODE_RETURN, /* with the result `left` */
	CODE_COUNT
};

struct bytecode {
	uint16_t opcode, to, left, right;
	uint64_t constant;
};

/* All that one run's sites can call. */
struct walker_code {
	struct arena *arena;
	VEC(struct bytecode) instructions;
	struct map entries; /* by subcapture */
};

/* Where a call of it starts. Adds its code, and that of all that it can call, unless they are there. */
uint32_t walker_code_entry(struct walker_code *code, const struct subcapture *subcapture);
