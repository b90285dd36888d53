/* A stopped thread on arm64 Linux: its register sets and its system calls. */
#include <elf.h>

#include "arch/aarch64/live/detour.h"
#include "arch/aarch64/live/emulate.h"
#include "arch/aarch64/live/thread.h"
#include "arch/aarch64/live/writes.h"

#define BYTES_OF(word) \
	{ \
		(word) & 0xff, (word) >> 8 & 0xff, (word) >> 16 & 0xff, (word) >> 24 \
	}

/* At a system call's stops, the kernel shows in x7 which of the two it is. */
enum { STOP_KIND = AARCH64_X0 + 7, CALL_NUMBER = AARCH64_X8 };

static uint64_t *general_register(struct thread_registers *general, unsigned number)
{
	return number <= AARCH64_PSTATE ? &general->words[number] : NULL;
}

static bool read_float(const struct thread_registers *floats, unsigned number, unsigned word, uint64_t *value)
{
	if (word > 1 || number < AARCH64_V0 || number >= AARCH64_REGISTER_COUNT)
		return false;
	*value = floats->words[(number - AARCH64_V0) * 2 + word];
	return true;
}

/* The first argument and the result share x0, so only one of them is true at a time. */
static struct system_call current_call(const struct thread_registers *general)
{
	struct system_call call = { .number = (int32_t)general->words[CALL_NUMBER],
		                    .result = (int64_t)general->words[AARCH64_X0],
		                    .is_entering = !general->words[STOP_KIND] };
	memcpy(call.arguments, general->words, sizeof(call.arguments));
	return call;
}

static void prepare_call(struct thread_registers *general, uint64_t instruction, const struct system_call *call)
{
	move_pc(general, instruction);
	general->words[CALL_NUMBER] = (uint64_t)call->number;
	memcpy(general->words, call->arguments, sizeof(call->arguments));
}

static void set_call_result(struct thread_registers *general, int64_t result)
{
	general->words[AARCH64_X0] = (uint64_t)result;
}

/*
 * A system call keeps only the low 128 bits of the vector registers, clears the predicates, and ends streaming mode. A
 * thread may well be using them: glibc's memcpy does.
 */
static struct saved_register_set save_scalable_vectors(int tid)
{
	enum { STREAMING_SET = 0x40b, HAS_WHOLE_REGISTERS = 1 };
	static const unsigned types[] = { STREAMING_SET, NT_ARM_SVE };
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		struct {
			uint32_t size, largest_size;
			uint16_t vector_size, largest_vector_size, flags, reserved;
		} header;
		if (!get_register_set(tid, types[i], &header, sizeof(header)) || !(header.flags & HAS_WHOLE_REGISTERS))
			continue;
		struct saved_register_set saved = { types[i], xalloc(header.size), header.size };
		if (get_register_set(tid, saved.type, saved.bytes, saved.size))
			return saved;
		free(saved.bytes);
	}
	return (struct saved_register_set){ 0 };
}

static const uint8_t breakpoint[] = BYTES_OF(BRK(0)), uprobe_breakpoint[] = BYTES_OF(BRK(5));
static const uint8_t system_call[] = BYTES_OF(0xd4000001); /* svc #0 */

const struct live_arch host_live_arch = {
	.breakpoint = breakpoint,
	.uprobe_breakpoint = uprobe_breakpoint,
	.breakpoint_size = sizeof(breakpoint),
	.system_call = system_call,
	.system_call_size = sizeof(system_call),
	.instruction_alignment = AARCH64_INSTRUCTION_SIZE,
	.trap_advance = 0,
	.trap_code = TRAP_BRKPT,
	.general_size = GENERAL_SIZE,
	.thread_pointer_set = NT_ARM_TLS,
	.general = general_register,
	.read_float = read_float,
	.detour_reach = UINT64_C(64) << 20, /* half a branch's, so that it covers the code beyond the first probe */
	.has_far_detours = true,
	.make_detour = aarch64_make_detour,
	.emulate = aarch64_emulate,
	.current_call = current_call,
	.prepare_call = prepare_call,
	.set_call_result = set_call_result,
	.leaves_call_before_stop = true,
	.save_volatile_registers = save_scalable_vectors,
	.set_watches = aarch64_set_watches,
	.traps_before_write = true,
	.finish_write = aarch64_finish_write,
};
