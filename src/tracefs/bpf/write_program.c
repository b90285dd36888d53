#include "tracefs/bpf/write_program.h"

enum { CONTEXT = R6, AT_WRITE = -(int)sizeof(struct logged_write), OUTPUTS = 0 };

#define WRITE_AT(member) (AT_WRITE + (int)offsetof(struct logged_write, member))

struct assembly write_program_compile(struct arena *arena, uint32_t serial, uint64_t address, unsigned size)
{
	struct assembly assembly = { .arena = arena }, *code = &assembly;
	asm_move(code, CONTEXT, R1);
	asm_store_constant(code, 4, R10, WRITE_AT(serial), (int32_t)serial);
	asm_store_constant(code, 8, R10, WRITE_AT(bytes), 0);
	asm_address(code, R1, R10, WRITE_AT(bytes));
	asm_set(code, R2, size);
	asm_set(code, R3, address);
	asm_call(code, BPF_FUNC_probe_read_user);
	asm_store(code, 4, R10, WRITE_AT(failure), R0);

	asm_move(code, R1, CONTEXT);
	asm_map(code, R2, OUTPUTS);
	asm_set(code, R3, BPF_F_CURRENT_CPU);
	asm_address(code, R4, R10, AT_WRITE);
	asm_set(code, R5, sizeof(struct logged_write));
	asm_call(code, BPF_FUNC_perf_event_output);
	asm_return(code, 0);
	return assembly;
}
