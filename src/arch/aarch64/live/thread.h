/* What the files of the live half share: the layout of NT_PRSTATUS, and register sets. */
#pragma once

#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/aarch64/decode/decode.h"
#include "arch/live.h"

/* The words of NT_PRSTATUS are numbered as the registers are. */
enum { GENERAL_SIZE = (AARCH64_PSTATE + 1) * sizeof(uint64_t) };

#define BRK(immediate) (0xd4200000 | (immediate) << 5)

static inline bool get_register_set(int tid, unsigned type, void *bytes, size_t size)
{
	return ptrace(PTRACE_GETREGSET, tid, (long)type, &(struct iovec){ bytes, size }) == 0;
}

static inline bool set_register_set(int tid, unsigned type, const void *bytes, size_t size)
{
	return ptrace(PTRACE_SETREGSET, tid, (long)type, &(struct iovec){ (void *)bytes, size }) == 0;
}

/*
 * After an indirect branch, PSTATE.BTYPE demands that the next instruction be a landing pad. A thread that we send
 * elsewhere must not take that demand along.
 */
static inline void move_pc(struct thread_registers *general, uint64_t pc)
{
	const uint64_t branch_type = 3 << 10;
	general->words[AARCH64_PC] = pc;
	general->words[AARCH64_PSTATE] &= ~branch_type;
}
