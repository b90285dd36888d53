/* Writing BPF instructions. Registers go by their numbers, and all arithmetic has 64 bits. */
#pragma once

#include <linux/bpf.h>

#include "base/arena.h"

enum { R0, R1, R2, R3, R4, R5, R6, R7, R8, R9, R10 };

struct assembly {
	struct arena *arena;
	VEC(struct bpf_insn) instructions;
	size_t callback_at;  /* where its one other function starts, or 0 */
	bool is_unreachable; /* the verifier refuses such code, so it is left out */
};

/* A place further on. A zeroed one is new. */
struct label {
	size_t latest_jump; /* its index + 1; each jump holds the distance to the one before */
};

void asm_move(struct assembly *code, unsigned to, unsigned from);
void asm_set(struct assembly *code, unsigned to, uint64_t constant);
/* `operation` is BPF_ADD or one of its kin. */
void asm_apply(struct assembly *code, unsigned operation, unsigned to, unsigned operand);
void asm_apply_constant(struct assembly *code, unsigned operation, unsigned to, int32_t operand);
/* to = base + offset */
void asm_address(struct assembly *code, unsigned to, unsigned base, int32_t offset);

/* `size` is 1, 2, 4 or 8. */
void asm_load(struct assembly *code, unsigned size, unsigned to, unsigned base, int offset);
void asm_store(struct assembly *code, unsigned size, unsigned base, int offset, unsigned from);
void asm_store_constant(struct assembly *code, unsigned size, unsigned base, int offset, int32_t constant);
/* On eight bytes. `operation` is BPF_ADD, BPF_AND, BPF_OR, BPF_XCHG or BPF_CMPXCHG. */
void asm_atomic(struct assembly *code, unsigned operation, unsigned base, int offset, unsigned operand);

/* `test` is BPF_JEQ or one of its kin. */
void asm_jump_if(struct assembly *code, unsigned left, unsigned test, unsigned right, struct label *label);
void asm_jump_if_constant(struct assembly *code, unsigned left, unsigned test, int32_t right, struct label *label);
void asm_jump(struct assembly *code, struct label *label);
void asm_bind(struct assembly *code, struct label *label);
/* Back to where asm_here was called. */
void asm_loop_if_constant(struct assembly *code, unsigned left, unsigned test, int32_t right, size_t start);

void asm_call(struct assembly *code, enum bpf_func_id helper);
void asm_return(struct assembly *code, uint64_t result);
/* The address of the callback, which starts where asm_begin_callback is called later, once the program has returned. */
void asm_callback(struct assembly *code, unsigned to);
void asm_begin_callback(struct assembly *code);

/* A map, or the address of its only value. Maps go by small numbers until asm_link gives them their descriptors. */
void asm_map(struct assembly *code, unsigned to, unsigned map);
void asm_map_value(struct assembly *code, unsigned to, unsigned map);
bool asm_uses_map(const struct assembly *code, unsigned map);
void asm_link(struct assembly *code, const int *descriptors);

/* `part` must have no open labels, and must end by running on. */
void asm_append(struct assembly *code, const struct assembly *part);

static inline size_t asm_here(const struct assembly *code)
{
	return code->instructions.count;
}

/* For a member of a struct that `base` points to. */
#define MEMBER_SIZE(type, member) ((unsigned)sizeof(((type *)NULL)->member))
#define ASM_GET(code, to, base, type, member) \
	asm_load(code, MEMBER_SIZE(type, member), to, base, offsetof(type, member))
#define ASM_PUT(code, base, type, member, from) \
	asm_store(code, MEMBER_SIZE(type, member), base, offsetof(type, member), from)
#define ASM_PUT_CONSTANT(code, base, type, member, constant) \
	asm_store_constant(code, MEMBER_SIZE(type, member), base, offsetof(type, member), constant)
