#include <elf.h>

#include "arch/aarch64/convention.h"
#include "arch/aarch64/decode/decode.h"
#include "arch/aarch64/effects.h"
#include "arch/aarch64/probing.h"
#include "arch/aarch64/prologue.h"
#include "arch/aarch64/sdt_operand.h"
#include "arch/aarch64/trace/scan.h"
#include "arch/aarch64/trace/trace.h"

static const struct expr *return_address(struct arena *arena)
{
	return arch_code_address(arena, &arch_aarch64, expr_register(arena, AARCH64_LR));
}

enum { GO_CLOSURE = 26, GO_TEMPORARY, GO_GOROUTINE = 28 };
static const unsigned go_integers[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };

static unsigned relocation_size(unsigned type)
{
	return type == R_AARCH64_NONE ? 0 : type == R_AARCH64_ABS32 ? 4 : type == R_AARCH64_TLSDESC ? 16 : 8;
}

/* glibc has no levels for arm64. */
static string_list hardware_levels(struct arena *arena)
{
	(void)arena;
	return (string_list){ 0 };
}

/* The block starts as near above the thread's two words as it can, at the alignment that it has in the file. */
static int64_t program_block(uint64_t address, uint64_t size, uint64_t alignment)
{
	enum { CONTROL_BLOCK_SIZE = 16 };
	(void)size;
	return (int64_t)(CONTROL_BLOCK_SIZE + ((address - CONTROL_BLOCK_SIZE) & (MAX(alignment, 1) - 1)));
}

/* mrs x0, tpidr_el0; sub x0, x0, #OFFSET; ret */
static bool field_of_getter(const uint8_t *code, size_t size, int64_t *offset)
{
	enum { STEPS = 3 };
	struct aarch64_decoded steps[STEPS];
	size_t count = 0;
	for (size_t at = 0; count < STEPS && at + AARCH64_INSTRUCTION_SIZE <= size; at += AARCH64_INSTRUCTION_SIZE) {
		steps[count] = aarch64_decode_word(code + at, at);
		count += !steps[count].instruction.does_nothing;
	}
	if (count < STEPS)
		return false;
	*offset = (int64_t)steps[1].constant;
	return registers_have(steps[0].instruction.reads, AARCH64_TPIDR) && steps[1].operation == AARCH64_ADD &&
	       registers_have(steps[0].instruction.writes, steps[1].from) && steps[1].to == AARCH64_X0 &&
	       steps[2].instruction.flow == FLOW_RETURN;
}

static const char *const saved_registers[] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",     "x10", "x11",
	"x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",    "x22", "x23",
	"x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",  "pc",  "pstate",
};

/* The mode is 0 for a 64-bit program. A kernel thread has zeros throughout. */
static bool are_user_registers(const uint64_t *saved)
{
	enum { MODE_BITS = 5 };
	return low_bits(saved[AARCH64_PSTATE], MODE_BITS) == 0 && saved[AARCH64_SP];
}

static bool is_unlinked(const struct instruction *jump)
{
	return jump->target == jump->address;
}

/* mov x8, #139 (rt_sigreturn); svc #0 */
static const uint8_t signal_return[] = { 0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4 };
enum { SIGINFO_SIZE = 128, REGISTERS_IN_UCONTEXT = 184 };

const struct arch arch_aarch64 = {
	.name = "arm64",
	.platform = "aarch64",
	.elf_machine = EM_AARCH64,
	.got_relocation = R_AARCH64_GLOB_DAT,
	.copy_relocation = R_AARCH64_COPY,
	.registers = aarch64_registers,
	.register_count = AARCH64_REGISTER_COUNT,
	.sp = AARCH64_SP,
	.pc = AARCH64_PC,
	.frame_pointer = AARCH64_FP,
	.thread_pointer = AARCH64_TPIDR,
	.link = AARCH64_LR,
	.address_mask = UINT64_MAX >> 8,
	/* How many bits a signature has depends on the kernel. Code is above 2^48 only if a program maps it there. */
	.code_address_mask = UINT64_MAX >> 16,
	.has_veneers = true,
	.long_double_format = FLOAT_IEEE,
	.data_marker = "$d",
	.code_marker = "$x",
	.results = { { AARCH64_X0, AARCH64_X0 + 1 }, { AARCH64_V0, AARCH64_V0 + 1 }, .address = AARCH64_X8 },
	.go = { GO_GOROUTINE, go_integers, COUNT_OF(go_integers), AARCH64_V0, 16, GO_CLOSURE, .arguments_start = 8,
	        .injected_size = 16, .temporary = GO_TEMPORARY },
	.tls = { .offset_relocation = R_AARCH64_TLS_TPREL,
	         .module_relocation = R_AARCH64_TLS_DTPMOD,
	         .is_undescribed = true,
	         .glibc_vector_offset = 0,
	         .musl_vector_offset = -8,
	         .static_block = OP_ADD,
	         .program_block = program_block,
	         .field_of_getter = field_of_getter },
	/* The task's copy of the thread pointer is from when it was last switched out, so it is of no use. */
	.kernel = { .saved_registers = saved_registers,
	            .saved_count = COUNT_OF(saved_registers),
	            .are_user_registers = are_user_registers,
	            .text_symbol = "_stext",
	            .hook_section = "__patchable_function_entries",
	            .hook_prefix_size = 8,
	            .cuts_copies_early = true,
	            .is_unlinked = is_unlinked },
	.signal_return = { signal_return, sizeof(signal_return), SIGINFO_SIZE + REGISTERS_IN_UCONTEXT },
	.hardware_levels = hardware_levels,
	.relocation_size = relocation_size,
	.decode = aarch64_decode,
	.trace_code = aarch64_trace_code,
	.uprobe_refusal = aarch64_uprobe_refusal,
	.uprobe_emulates = aarch64_uprobe_emulates,
	.can_displace = aarch64_can_displace,
	.scan_calls = aarch64_scan_calls,
	.scan_stores = aarch64_scan_stores,
	.scan_references = aarch64_scan_references,
	.branch_taken = aarch64_branch_taken,
	.jump_target = aarch64_jump_target,
	.describe_store = aarch64_describe_store,
	.written_value = aarch64_written_value,
	.return_address = return_address,
	.place_parameters = aarch64_place_parameters,
	.place_result = aarch64_place_result,
	.step_prologue = aarch64_step_prologue,
	.sdt_operand = aarch64_sdt_operand,
};
