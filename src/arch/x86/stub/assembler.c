#include "arch/x86/stub/assembler.h"

enum { DISPLACEMENT_SIZE = 4 };

operand low(ZydisRegister name, unsigned size)
{
	enum { HIGH_BYTE_REGISTERS = 4 }; /* Zydis counts ah to bh among the bytes */
	ZyanU8 id = (ZyanU8)ZydisRegisterGetId(name);
	if (size == 1)
		return reg(ZydisRegisterEncode(ZYDIS_REGCLASS_GPR8, id < 4 ? id : id + HIGH_BYTE_REGISTERS));
	return size == 8 ? reg(name)
	                 : reg(ZydisRegisterEncode(size == 2 ? ZYDIS_REGCLASS_GPR16 : ZYDIS_REGCLASS_GPR32, id));
}

static void encode(struct assembler *code, const ZydisEncoderRequest *request)
{
	ZyanUSize size = ZYDIS_MAX_INSTRUCTION_LENGTH;
	char *room = memset(buf_reserve(&code->bytes, size), 0, size);
	code->has_failed |= !ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(request, room, &size));
	code->bytes.length += size;
}

void code_add(struct assembler *code, ZydisMnemonic mnemonic, const operand *operands, size_t count)
{
	ZydisEncoderRequest request = { .machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
		                        .mnemonic = mnemonic,
		                        .operand_count = (ZyanU8)count };
	for (size_t i = 0; i < count; i++)
		request.operands[i] = operands[i];
	encode(code, &request);
}

/* `end` is that of the jump. */
static void set_displacement(struct assembler *code, uint32_t end, uint32_t value)
{
	memcpy(code->bytes.data + end - DISPLACEMENT_SIZE, &value, DISPLACEMENT_SIZE);
}

void code_jump(struct assembler *code, ZydisMnemonic mnemonic, struct code_label *label)
{
	encode(code, &(ZydisEncoderRequest){ .machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
	                                     .mnemonic = mnemonic,
	                                     .branch_type = ZYDIS_BRANCH_TYPE_NEAR,
	                                     .branch_width = ZYDIS_BRANCH_WIDTH_32,
	                                     .operand_count = 1,
	                                     .operands = { imm(0) } });
	uint32_t end = (uint32_t)code->bytes.length;
	set_displacement(code, end, label->is_bound ? label->at - end : label->last_use);
	label->last_use = end;
}

void code_bind(struct assembler *code, struct code_label *label)
{
	label->at = (uint32_t)code->bytes.length;
	label->is_bound = true;
	for (uint32_t use = label->last_use, earlier; use; use = earlier) {
		earlier = (uint32_t)read_number(code->bytes.data + use - DISPLACEMENT_SIZE, DISPLACEMENT_SIZE);
		set_displacement(code, use, label->at - use);
	}
}

void code_mark(struct assembler *code, struct stub_mark mark)
{
	mark.offset = code->bytes.length;
	PUSH(code->arena, &code->marks, mark);
}
