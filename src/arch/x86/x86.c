#include "arch/x86/convention.h"
#include "arch/x86/decode.h"
#include "arch/x86/effects.h"
#include "arch/x86/probing.h"
#include "arch/x86/prologue.h"
#include "arch/x86/scan.h"
#include "arch/x86/sdt_operand.h"

#include <elf.h>

static const struct expr *return_address(struct arena *arena)
{
	return expr_load(arena, expr_register(arena, X86_SP), 8, SPACE_OWN);
}

static const unsigned go_integers[] = { X86_AX, X86_BX, X86_CX, X86_DI, X86_SI, X86_R8, X86_R9, X86_R10, X86_R11 };

static unsigned relocation_size(unsigned type)
{
	switch (type) {
	case R_X86_64_NONE:
		return 0;
	case R_X86_64_32:
	case R_X86_64_32S:
	case R_X86_64_PC32:
	case R_X86_64_SIZE32:
	case R_X86_64_TPOFF32:
	case R_X86_64_DTPOFF32:
		return 4;
	default:
		return 8;
	}
}

static string_list hardware_levels(struct arena *arena)
{
	string_list levels = { 0 };
#ifdef __x86_64__
	bool v2 = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
	bool v3 =
		v2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma");
	if (v3 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
	    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
		PUSH(arena, &levels, "x86-64-v4");
	if (v3)
		PUSH(arena, &levels, "x86-64-v3");
	if (v2)
		PUSH(arena, &levels, "x86-64-v2");
#else
	(void)arena;
#endif
	return levels;
}

/* The block ends as near below the thread pointer as it can, at the alignment that it has in the file. */
static int64_t program_block(uint64_t address, uint64_t size, uint64_t alignment)
{
	return (int64_t)(0 - size - (-(address + size) & (MAX(alignment, 1) - 1)));
}

/* mov %fs:0,%rax; add $OFFSET,%rax; ret */
static bool field_of_getter(const uint8_t *code, size_t size, int64_t *offset)
{
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	static const uint8_t start[] = { 0x64, 0x48, 0x8b, 0x04, 0x25, 0, 0, 0, 0, 0x48, 0x83, 0xc0 };
	size_t at = size >= sizeof(endbr64) && memcmp(code, endbr64, sizeof(endbr64)) == 0 ? sizeof(endbr64) : 0;
	if (size < at + sizeof(start) + 2 || memcmp(code + at, start, sizeof(start)) != 0)
		return false;
	*offset = sign_extend(code[at + sizeof(start)], 8);
	return code[at + sizeof(start) + 1] == 0xc3;
}

static const char *const saved_registers[] = {
	"r15", "r14", "r13", "r12", "bp",      "bx", "r11", "r10",   "r9", "r8", "ax",
	"cx",  "dx",  "si",  "di",  "orig_ax", "ip", "cs",  "flags", "sp", "ss",
};

static bool are_user_registers(const uint64_t *saved)
{
	enum { CS_AT = 17, SP_AT = 19, USER_CODE_SEGMENT = 0x33 };
	return (uint16_t)saved[CS_AT] == USER_CODE_SEGMENT && saved[SP_AT];
}

static bool is_unlinked(const struct instruction *jump)
{
	return jump->length > 2 && jump->target == instruction_end(jump);
}

const struct arch arch_x86_64 = {
	.name = "x86-64",
	.platform = "x86_64",
	.elf_machine = EM_X86_64,
	.got_relocation = R_X86_64_GLOB_DAT,
	.copy_relocation = R_X86_64_COPY,
	.registers = x86_registers,
	.register_count = X86_REGISTER_COUNT,
	.sp = X86_SP,
	.pc = X86_IP,
	.frame_pointer = X86_BP,
	.thread_pointer = X86_FS_BASE,
	.link = X86_IP,
	.return_address_size = 8,
	.red_zone = 128,
	.frame_ends_in_record = true,
	.address_mask = UINT64_MAX,
	.code_address_mask = UINT64_MAX,
	.char_is_signed = true,
	.long_double_format = FLOAT_X87,
	.results = { { X86_AX, X86_DX }, { X86_XMM0, X86_XMM0 + 1 }, X86_DI, .address_is_argument = true },
	.go = { X86_R14, go_integers, COUNT_OF(go_integers), X86_XMM0, 15, .closure = X86_DX },
	.tls = { .offset_relocation = R_X86_64_TPOFF64,
	         .module_relocation = R_X86_64_DTPMOD64,
	         .glibc_vector_offset = 8,
	         .musl_vector_offset = 8,
	         .static_block = OP_SUBTRACT,
	         .program_block = program_block,
	         .field_of_getter = field_of_getter },
	.kernel = { .saved_registers = saved_registers,
	            .saved_count = COUNT_OF(saved_registers),
	            .are_user_registers = are_user_registers,
	            .text_symbol = "_text",
	            .thread_pointer = "thread.fsbase",
	            .kprobe_advance = 1,
	            .landing_pad_size = 4,
	            .hook_section = "__mcount_loc",
	            .return_thunk = "return_thunk",
	            .is_unlinked = is_unlinked },
	.hardware_levels = hardware_levels,
	.relocation_size = relocation_size,
	.decode = x86_decode,
	.uprobe_refusal = x86_uprobe_refusal,
	.uprobe_emulates = x86_uprobe_emulates,
	.can_displace = x86_can_displace,
	.scan_calls = x86_scan_calls,
	.scan_stores = x86_scan_stores,
	.scan_references = x86_scan_references,
	.branch_taken = x86_branch_taken,
	.jump_target = x86_jump_target,
	.describe_store = x86_describe_store,
	.return_address = return_address,
	.place_parameters = x86_place_parameters,
	.place_result = x86_place_result,
	.step_prologue = x86_step_prologue,
	.sdt_operand = x86_sdt_operand,
};
