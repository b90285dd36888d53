/* Writing x86-64 code, with Zydis as the encoder. Operands are in Intel's order: the destination is first. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/x86/stub/position.h"
#include "base/buf.h"

#define RAX ZYDIS_REGISTER_RAX
#define RBX ZYDIS_REGISTER_RBX
#define RCX ZYDIS_REGISTER_RCX
#define RDX ZYDIS_REGISTER_RDX
#define RSI ZYDIS_REGISTER_RSI
#define RDI ZYDIS_REGISTER_RDI
#define RBP ZYDIS_REGISTER_RBP
#define RSP ZYDIS_REGISTER_RSP
#define R8 ZYDIS_REGISTER_R8
#define R9 ZYDIS_REGISTER_R9
#define R10 ZYDIS_REGISTER_R10
#define R11 ZYDIS_REGISTER_R11

/* Its offsets count from the start of the code, which may be loaded anywhere. */
struct assembler {
	struct arena *arena;
	struct buf bytes;
	stub_marks marks;
	bool has_failed; /* Zydis refused an instruction, which is a bug */
};

/* A zeroed one is not yet bound. */
struct code_label {
	uint32_t at;
	uint32_t last_use; /* until then, the jumps to it form a list through their displacements */
	bool is_bound;
};

typedef ZydisEncoderOperand operand;

static inline operand reg(ZydisRegister name)
{
	return (operand){ .type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = name };
}

/* The low 4, 2 or 1 bytes of a general register. */
operand low(ZydisRegister name, unsigned size);

static inline operand imm(int64_t number)
{
	return (operand){ .type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.s = number };
}

static inline operand mem(unsigned size, ZydisRegister base, int64_t offset)
{
	return (operand){ .type = ZYDIS_OPERAND_TYPE_MEMORY,
		          .mem = { .base = base, .displacement = offset, .size = (ZyanU16)size } };
}

static inline operand indexed(unsigned size, ZydisRegister base, ZydisRegister index, unsigned scale)
{
	return (operand){ .type = ZYDIS_OPERAND_TYPE_MEMORY,
		          .mem = { .base = base, .index = index, .scale = (ZyanU8)scale, .size = (ZyanU16)size } };
}

/* A member of the struct that `base` points to. */
#define MEMBER(base, type, member) mem(sizeof(((type *)0)->member), base, offsetof(type, member))
/* Its address, for lea. */
#define ADDRESS_OF(base, type, member) mem(8, base, offsetof(type, member))

void code_add(struct assembler *code, ZydisMnemonic mnemonic, const operand *operands, size_t count);
/* For jmp, call and the conditional jumps. */
void code_jump(struct assembler *code, ZydisMnemonic mnemonic, struct code_label *label);
void code_bind(struct assembler *code, struct code_label *label);
/* It holds from here on. */
void code_mark(struct assembler *code, struct stub_mark mark);

#define OP(code, name, ...) \
	code_add(code, ZYDIS_MNEMONIC_##name, (const operand[]){ __VA_ARGS__ }, \
	         sizeof((const operand[]){ __VA_ARGS__ }) / sizeof(operand))
#define BARE_OP(code, name) code_add(code, ZYDIS_MNEMONIC_##name, NULL, 0)
#define GO(code, name, label) code_jump(code, ZYDIS_MNEMONIC_##name, label)
