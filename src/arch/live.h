/* What it takes to stop a running thread, read it and let it go on. Only the host's architecture has this. */
#pragma once

#include "arch/arch.h"

enum { DETOUR_SIZE = 32, MAX_INSTRUCTION_SIZE = 16, MAX_BREAKPOINT_SIZE = 4, SYSTEM_CALL_ARGUMENTS = 6 };

/* As the kernel lays out NT_PRSTATUS or NT_PRFPREG. */
struct thread_registers {
	uint64_t words[66];
};

/* A place where a thread can be within a detour, and the same state in the program's own code. */
struct detour_point {
	unsigned offset;
	uint64_t pc;
	unsigned pushed; /* bytes to take off the stack again */
	bool is_done;    /* else `pc` is the displaced instruction, which has yet to run */
};

/* Code that does elsewhere what one instruction does, and then goes back. */
struct detour {
	uint8_t bytes[DETOUR_SIZE * 2]; /* of which DETOUR_SIZE are used */
	unsigned size;
	struct detour_point points[5];
	unsigned point_count;
	/* For an instruction that takes many single steps: the offset of a copy that ends in a breakpoint; or 0. */
	unsigned trapping_copy;
};

struct system_call {
	long number; /* negative if the thread is in none */
	uint64_t arguments[SYSTEM_CALL_ARGUMENTS];
	int64_t result;
	bool is_entering;
};

/* Memory whose writes trap, in one thread. */
struct hardware_watch {
	uint64_t address; /* 0 if it is off */
	unsigned size;
};

struct live_arch {
	const uint8_t *breakpoint, *system_call;
	unsigned breakpoint_size, system_call_size;
	unsigned trap_advance; /* how far past a breakpoint the thread stops */
	int trap_code;         /* the si_code of its SIGTRAP */
	size_t general_size;
	unsigned red_zone;
	uint64_t detour_reach;

	/* NULL if it is not in that set. */
	uint64_t *(*general)(struct thread_registers *general, unsigned number);
	bool (*read_float)(const struct thread_registers *floats, unsigned number, unsigned word, uint64_t *value);
	/* Fails if the instruction cannot run at `to`. */
	bool (*make_detour)(const uint8_t *bytes, size_t size, uint64_t from, uint64_t to, struct detour *detour);

	/* fork and vfork are given as the clone that they stand for. */
	struct system_call (*current_call)(const struct thread_registers *general);
	void (*prepare_call)(struct thread_registers *general, uint64_t instruction, const struct system_call *call);
	/* Has a wait that failed with EINTR begin again, unless a handler runs. Returns whether it changed anything. */
	bool (*restart_wait)(struct thread_registers *general);

	/* Each takes a thread that ptrace has stopped. The first replaces all its watches; errno says why it failed. */
	bool (*set_watches)(int tid, const struct hardware_watch *watches, size_t count);
	/* At a SIGTRAP, a bit for each watch that the last instruction has written to. */
	unsigned (*written_watches)(int tid);
};

/* The build links one definition: that in the host's own folder. */
extern const struct live_arch host_live_arch;

const struct live_arch *live_arch_of_host(void);
