/* A stopped thread on x86-64 Linux: its register sets and its system calls. */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "arch/x86/detour.h"
#include "arch/x86/regs/regs.h"

#define WORD(name) (offsetof(struct user_regs_struct, name) / sizeof(uint64_t))

static const uint8_t argument_words[SYSTEM_CALL_ARGUMENTS] = { WORD(rdi), WORD(rsi), WORD(rdx),
	                                                       WORD(r10), WORD(r8),  WORD(r9) };

static uint64_t *general_register(struct thread_registers *general, unsigned number)
{
	static const uint8_t words[] = { WORD(rax), WORD(rdx), WORD(rcx), WORD(rbx), WORD(rsi), WORD(rdi),
		                         WORD(rbp), WORD(rsp), WORD(r8),  WORD(r9),  WORD(r10), WORD(r11),
		                         WORD(r12), WORD(r13), WORD(r14), WORD(r15), WORD(rip) };
	if (number < COUNT_OF(words))
		return &general->words[words[number]];
	if (number == X86_FLAGS)
		return &general->words[WORD(eflags)];
	return number == X86_FS_BASE ? &general->words[WORD(fs_base)] : NULL;
}

static bool read_float(const struct thread_registers *floats, unsigned number, unsigned word, uint64_t *value)
{
	const uint64_t *xmm = floats->words + offsetof(struct user_fpregs_struct, xmm_space) / sizeof(uint64_t);
	const uint64_t *st = floats->words + offsetof(struct user_fpregs_struct, st_space) / sizeof(uint64_t);
	if (word > 1 || number < X86_XMM0 || number >= X86_ST0 + 8)
		return false;
	*value = number < X86_ST0 ? xmm[(number - X86_XMM0) * 2 + word]
	                          : low_bits(st[(number - X86_ST0) * 2 + word], word ? 16 : 64);
	return true;
}

static struct system_call current_call(const struct thread_registers *general)
{
	struct system_call call = { .number = (long)general->words[WORD(orig_rax)],
		                    .result = (int64_t)general->words[WORD(rax)] };
	call.is_entering = call.result == -ENOSYS;
	for (size_t i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
		call.arguments[i] = general->words[argument_words[i]];
	if (call.number == SYS_fork || call.number == SYS_vfork) {
		call.arguments[0] = call.number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0;
		call.number = SYS_clone;
	}
	return call;
}

static void prepare_call(struct thread_registers *general, uint64_t instruction, const struct system_call *call)
{
	general->words[WORD(rip)] = instruction;
	general->words[WORD(rax)] = (uint64_t)call->number;
	general->words[WORD(orig_rax)] = UINT64_MAX; /* or the kernel would restart the call that was under way */
	for (size_t i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
		general->words[argument_words[i]] = call->arguments[i];
}

static void set_call_result(struct thread_registers *general, int64_t result)
{
	general->words[WORD(rax)] = (uint64_t)result;
}

enum { DEBUG_STATUS = 6, DEBUG_CONTROL = 7 };

static bool set_debug_register(int tid, size_t number, uint64_t value)
{
	return ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, u_debugreg) + number * sizeof(long), value) == 0;
}

/* All are off first, since the kernel checks a new address against the size that its register has. */
static bool set_watches(int tid, const struct hardware_watch *watches, size_t count)
{
	enum { ON_WRITE = 1, CONDITIONS_AT = 16 };
	static const uint64_t size_codes[] = { [1] = 0, [2] = 1, [4] = 3, [8] = 2 };
	uint64_t control = 0;
	if (!set_debug_register(tid, DEBUG_CONTROL, 0))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!watches[i].address)
			continue;
		if (!set_debug_register(tid, i, watches[i].address))
			return false;
		control |= UINT64_C(1) << 2 * i | (size_codes[watches[i].size] << 2 | ON_WRITE)
		                                          << (CONDITIONS_AT + 4 * i);
	}
	return !control || set_debug_register(tid, DEBUG_CONTROL, control);
}

static struct writes finish_write(struct trapped_thread *thread)
{
	long status = ptrace(PTRACE_PEEKUSER, thread->tid, offsetof(struct user, u_debugreg[DEBUG_STATUS]), 0L);
	return (struct writes){ .written = status == -1 ? 0 : status & 0xf };
}

static const uint8_t breakpoint[] = { X86_INT3 }, system_call[] = { 0x0f, 0x05 };

const struct live_arch host_live_arch = {
	.breakpoint = breakpoint,
	.uprobe_breakpoint = breakpoint,
	.breakpoint_size = sizeof(breakpoint),
	.system_call = system_call,
	.system_call_size = sizeof(system_call),
	.instruction_alignment = 1,
	.trap_advance = sizeof(breakpoint),
	.trap_code = SI_KERNEL,
	.general_size = sizeof(struct user_regs_struct),
	.detour_reach = UINT64_C(1) << 30,
	.general = general_register,
	.read_float = read_float,
	.make_detour = x86_make_detour,
	.current_call = current_call,
	.prepare_call = prepare_call,
	.set_call_result = set_call_result,
	.set_watches = set_watches,
	.finish_write = finish_write,
};
