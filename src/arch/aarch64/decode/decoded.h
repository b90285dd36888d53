/*
 * An arm64 instruction is one word, whose groups of encodings each keep their registers in fixed fields. So what it
 * reads, writes and accesses follows from its group, without its name:
 *
 *     a9be7bfd   stp x29, x30, [sp, #-32]!    a pair: 29 in bits 4:0, 30 in 14:10, the base in 9:5
 *
 * The few operations whose results are followed are told apart too. Libraries were tried: capstone gets the registers
 * of a tenth of the C library wrong, and the others give only text.
 */
#pragma once

#include "arch/aarch64/regs/regs.h"

/* Number 31 where that is not the stack pointer, or an operand that is absent. No register_set has it. */
enum { AARCH64_ZERO = MAX_REGISTERS };
enum { AARCH64_INSTRUCTION_SIZE = 4 };

enum aarch64_operation {
	AARCH64_OTHER,
	AARCH64_COPY,         /* `size` bytes of `from` to `to`; see struct aarch64_bytes */
	AARCH64_SET,          /* to = constant */
	AARCH64_SET_PART,     /* movk: two bytes of `to`, at bytes.to */
	AARCH64_ADDRESS,      /* adr and adrp: to = constant, which moves with the file */
	AARCH64_ADD,          /* to = from + constant */
	AARCH64_ADD_INDEX,    /* to = from + index */
	AARCH64_SUB_INDEX,    /* to = from - index */
	AARCH64_AND,          /* to = from & constant */
	AARCH64_AND_INDEX,    /* to = from & index */
	AARCH64_COMPARE,      /* `from` with constant; `to` may get the difference */
	AARCH64_LOAD,         /* `size` bytes each into `data`, from from + constant + index */
	AARCH64_STORE,        /* the reverse */
	AARCH64_LOAD_LITERAL, /* `size` bytes at constant */
	AARCH64_LOAD_EXCLUSIVE,
	AARCH64_STORE_EXCLUSIVE,
	AARCH64_SIGN,     /* a pointer in `to` is signed, authenticated or stripped */
	AARCH64_IF_FLAGS, /* constant is the condition */
	AARCH64_IF_ZERO,  /* from & constant */
	AARCH64_IF_NOT_ZERO,
	AARCH64_GO_THROUGH, /* br, blr and ret, by way of `from` */
};

/* The low `bits` of a register, extended and then shifted left. */
struct aarch64_index {
	unsigned number, bits, shift;
	bool is_signed;
};

/* Which bytes of a register a copy takes and fills. The others become zeros or the sign, unless they are kept. */
struct aarch64_bytes {
	unsigned from, to;
	bool keeps_rest;
};

struct aarch64_decoded {
	struct instruction instruction;
	uint32_t word;
	enum aarch64_operation operation;
	unsigned to, from, data[2];
	struct aarch64_index index;
	struct aarch64_bytes bytes;
	uint64_t constant;
	unsigned size;
	bool is_wide;         /* the result has 64 bits; else the upper 32 are zeros */
	bool is_signed;       /* a copy or a load extends the sign */
	bool authenticates;   /* a branch first checks its pointer's signature */
	bool is_not_known;    /* so it is taken to touch everything */
	int64_t base_advance; /* what an access adds to `from` */
};

static inline unsigned field(const struct aarch64_decoded *decoded, unsigned high, unsigned low)
{
	return (unsigned)low_bits(decoded->word >> low, high - low + 1);
}

static inline bool bit(const struct aarch64_decoded *decoded, unsigned number)
{
	return decoded->word >> number & 1;
}

static inline int64_t signed_field(const struct aarch64_decoded *decoded, unsigned high, unsigned low)
{
	return sign_extend(field(decoded, high, low), high - low + 1);
}

/* Where the manual's Rd (or Rt), Rn, Ra (or Rt2) and Rm (or Rs) start. */
enum register_field { RD = 0, RN = 5, RA = 10, RM = 16 };

static inline unsigned x_or_zero(const struct aarch64_decoded *decoded, enum register_field at)
{
	unsigned number = field(decoded, at + 4, at);
	return number == 31 ? AARCH64_ZERO : number;
}

static inline unsigned x_or_sp(const struct aarch64_decoded *decoded, enum register_field at)
{
	return field(decoded, at + 4, at);
}

/* Lists of vectors wrap around, so `further` may pass v31. */
static inline unsigned vector(const struct aarch64_decoded *decoded, enum register_field at, unsigned further)
{
	return AARCH64_V0 + (field(decoded, at + 4, at) + further) % 32;
}

/* These give the number back. */
static inline unsigned reads(struct aarch64_decoded *decoded, unsigned number)
{
	registers_add(&decoded->instruction.reads, registers_of(number));
	return number;
}

static inline unsigned writes(struct aarch64_decoded *decoded, unsigned number)
{
	registers_add(&decoded->instruction.writes, registers_of(number));
	return number;
}

static inline void copies(struct aarch64_decoded *decoded, unsigned size, struct aarch64_bytes bytes)
{
	decoded->operation = AARCH64_COPY;
	decoded->size = size;
	decoded->bytes = bytes;
	decoded->instruction.only_copies = !bytes.from && !bytes.keeps_rest && decoded->from != AARCH64_ZERO;
	decoded->instruction.only_widens = decoded->instruction.only_copies && decoded->to == decoded->from;
}

/* The `option` field of an extended register. */
static inline struct aarch64_index extended_index(struct aarch64_decoded *decoded, unsigned shift)
{
	return (struct aarch64_index){ reads(decoded, x_or_zero(decoded, RM)), 8U << field(decoded, 14, 13), shift,
		                       bit(decoded, 15) };
}
