#include "tracefs/bpf/machine/assembly.h"

enum { LOAD_WIDE = BPF_LD + BPF_DW + BPF_IMM };

static void put(struct assembly *code, unsigned opcode, unsigned to, unsigned from, int offset, int32_t constant)
{
	if (!code->is_unreachable)
		PUSH(code->arena, &code->instructions,
		     { .code = (uint8_t)opcode,
		       .dst_reg = to,
		       .src_reg = from,
		       .off = (int16_t)offset,
		       .imm = constant });
}

static void put_wide(struct assembly *code, unsigned to, unsigned meaning, uint64_t constant)
{
	put(code, LOAD_WIDE, to, meaning, 0, (int32_t)constant);
	put(code, 0, 0, 0, 0, (int32_t)(constant >> 32));
}

void asm_move(struct assembly *code, unsigned to, unsigned from)
{
	asm_apply(code, BPF_MOV, to, from);
}

void asm_set(struct assembly *code, unsigned to, uint64_t constant)
{
	if ((int64_t)constant == (int32_t)constant)
		asm_apply_constant(code, BPF_MOV, to, (int32_t)constant);
	else
		put_wide(code, to, 0, constant);
}

void asm_apply(struct assembly *code, unsigned operation, unsigned to, unsigned operand)
{
	put(code, BPF_ALU64 | operation | BPF_X, to, operand, 0, 0);
}

void asm_apply_constant(struct assembly *code, unsigned operation, unsigned to, int32_t operand)
{
	put(code, BPF_ALU64 | operation | BPF_K, to, 0, 0, operand);
}

void asm_address(struct assembly *code, unsigned to, unsigned base, int32_t offset)
{
	asm_move(code, to, base);
	asm_apply_constant(code, BPF_ADD, to, offset);
}

static unsigned width(unsigned size)
{
	return size == 1 ? BPF_B : size == 2 ? BPF_H : size == 4 ? BPF_W : BPF_DW;
}

void asm_load(struct assembly *code, unsigned size, unsigned to, unsigned base, int offset)
{
	put(code, BPF_LDX | BPF_MEM | width(size), to, base, offset, 0);
}

void asm_store(struct assembly *code, unsigned size, unsigned base, int offset, unsigned from)
{
	put(code, BPF_STX | BPF_MEM | width(size), base, from, offset, 0);
}

void asm_store_constant(struct assembly *code, unsigned size, unsigned base, int offset, int32_t constant)
{
	put(code, BPF_ST | BPF_MEM | width(size), base, 0, offset, constant);
}

void asm_atomic(struct assembly *code, unsigned operation, unsigned base, int offset, unsigned operand)
{
	put(code, BPF_STX | BPF_ATOMIC | BPF_DW, base, operand, offset, (int32_t)operation);
}

static void put_jump(struct assembly *code, unsigned opcode, unsigned left, unsigned right, int32_t constant,
                     struct label *label)
{
	if (code->is_unreachable)
		return;
	size_t distance = label->latest_jump ? asm_here(code) + 1 - label->latest_jump : 0;
	put(code, BPF_JMP | opcode, left, right, (int)distance, constant);
	label->latest_jump = asm_here(code);
}

void asm_jump_if(struct assembly *code, unsigned left, unsigned test, unsigned right, struct label *label)
{
	put_jump(code, test | BPF_X, left, right, 0, label);
}

void asm_jump_if_constant(struct assembly *code, unsigned left, unsigned test, int32_t right, struct label *label)
{
	put_jump(code, test | BPF_K, left, 0, right, label);
}

void asm_jump(struct assembly *code, struct label *label)
{
	put_jump(code, BPF_JA, 0, 0, 0, label);
	code->is_unreachable = true;
}

void asm_bind(struct assembly *code, struct label *label)
{
	while (label->latest_jump) {
		struct bpf_insn *jump = &code->instructions.items[label->latest_jump - 1];
		size_t distance = (size_t)jump->off;
		jump->off = (int16_t)(asm_here(code) - label->latest_jump);
		label->latest_jump = distance ? label->latest_jump - distance : 0;
		code->is_unreachable = false;
	}
}

void asm_loop_if_constant(struct assembly *code, unsigned left, unsigned test, int32_t right, size_t start)
{
	put(code, BPF_JMP | test | BPF_K, left, 0, -(int)(asm_here(code) + 1 - start), right);
}

void asm_call(struct assembly *code, enum bpf_func_id helper)
{
	put(code, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void asm_return(struct assembly *code, uint64_t result)
{
	asm_set(code, R0, result);
	put(code, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
	code->is_unreachable = true;
}

void asm_callback(struct assembly *code, unsigned to)
{
	put_wide(code, to, BPF_PSEUDO_FUNC, 0);
}

void asm_begin_callback(struct assembly *code)
{
	code->callback_at = asm_here(code);
	code->is_unreachable = false;
	for (size_t at = 0; at < code->callback_at; at++) {
		struct bpf_insn *instruction = &code->instructions.items[at];
		if (instruction->code == LOAD_WIDE && instruction->src_reg == BPF_PSEUDO_FUNC)
			instruction->imm = (int32_t)(code->callback_at - at - 1);
	}
}

void asm_map(struct assembly *code, unsigned to, unsigned map)
{
	put_wide(code, to, BPF_PSEUDO_MAP_FD, map);
}

void asm_map_value(struct assembly *code, unsigned to, unsigned map)
{
	put_wide(code, to, BPF_PSEUDO_MAP_VALUE, map);
}

static bool names_map(const struct bpf_insn *instruction)
{
	return instruction->code == LOAD_WIDE && instruction->src_reg != 0 && instruction->src_reg != BPF_PSEUDO_FUNC;
}

bool asm_uses_map(const struct assembly *code, unsigned map)
{
	FOR_EACH(instruction, &code->instructions)
		if (names_map(instruction) && instruction->imm == (int32_t)map)
			return true;
	return false;
}

void asm_link(struct assembly *code, const int *descriptors)
{
	FOR_EACH(instruction, &code->instructions)
		if (names_map(instruction))
			instruction->imm = descriptors[instruction->imm];
}

void asm_append(struct assembly *code, const struct assembly *part)
{
	FOR_EACH(instruction, &part->instructions)
		PUSH(code->arena, &code->instructions, *instruction);
}
