/*
 * What it takes to stop a running thread, read it and let it go on. Only the host's architecture has this. A port fills
 * in struct live_arch; a member is required unless its comment says when it is not.
 */
#pragma once

#include <signal.h>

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

/* Code that does elsewhere what one instruction does, and then goes back: by a jump, or else by a breakpoint. */
struct detour {
	uint8_t bytes[DETOUR_SIZE * 2]; /* of which DETOUR_SIZE are used */
	unsigned size;
	struct detour_point points[5];
	unsigned point_count;
	/* For an instruction that takes many single steps: the offset of a copy that ends in a breakpoint; or 0. */
	unsigned trapping_copy;
	unsigned trap_back;    /* the offset of the breakpoint that stands for the jump back; or 0 */
	bool needs_own_memory; /* it would go wrong in a page of the program's, which may have further protection */
};

struct system_call {
	long number;
	uint64_t arguments[SYSTEM_CALL_ARGUMENTS];
	int64_t result;
	bool is_entering;
};

/* A whole register set, to be put back later. Its owner frees `bytes`. */
struct saved_register_set {
	unsigned type; /* an NT_ constant; 0 if nothing is saved */
	void *bytes;
	size_t size;
};

/* Memory whose writes trap, in one thread. */
struct hardware_watch {
	uint64_t address; /* 0 if it is off */
	unsigned size;
};

/* A thread that has stopped with a SIGTRAP from its debug registers. */
struct trapped_thread {
	int tid;
	uint64_t address; /* the signal's */
	const struct hardware_watch *watches;
	size_t watch_count;
	bool (*read_code)(const struct trapped_thread *thread, uint64_t address, void *bytes, size_t size);
	/*
	 * Has it take one step, or run, with its signals kept back. Returns the si_code of the next SIGTRAP; or 0 if it
	 * has faulted or ended, or runs for long.
	 */
	int (*run)(struct trapped_thread *thread, bool is_one_step);
};

struct writes {
	unsigned written;   /* a bit for each watch that the instruction before the pc has written to */
	bool is_impassable; /* the thread will never get past this write while it has the watches */
};

struct live_arch {
	const uint8_t *breakpoint, *system_call;
	const uint8_t *uprobe_breakpoint; /* what the kernel writes; it has the same size */
	unsigned breakpoint_size, system_call_size;
	unsigned instruction_alignment;
	unsigned trap_advance; /* how far past a breakpoint the thread stops */
	int trap_code;         /* the si_code of its SIGTRAP */
	size_t general_size;
	unsigned thread_pointer_set; /* the register set that begins with it; 0 if it is among the general ones */

	/* NULL if it is not in that set. */
	uint64_t *(*general)(struct thread_registers *general, unsigned number);
	bool (*read_float)(const struct thread_registers *floats, unsigned number, unsigned word, uint64_t *value);

	uint64_t detour_reach;
	bool has_far_detours; /* out of that reach they still work, at the cost of a second stop */
	/* Fails if the instruction cannot run at `to`. One that is emulated gets an empty detour. */
	bool (*make_detour)(const uint8_t *bytes, size_t size, uint64_t from, uint64_t to, struct detour *detour);
	/* Does the instruction at the pc, on the registers alone; false if it needs its detour. It may be NULL. */
	bool (*emulate)(const uint8_t *bytes, struct thread_registers *general);

	/* At a stop within a system call. fork and vfork are given as the clone that they stand for. */
	struct system_call (*current_call)(const struct thread_registers *general);
	void (*prepare_call)(struct thread_registers *general, uint64_t instruction, const struct system_call *call);
	void (*set_call_result)(struct thread_registers *general, int64_t result);
	/* The kernel has left an interrupted call by the time that the thread stops: see record/inferior/restart.h. */
	bool leaves_call_before_stop;
	/* The registers that any system call destroys, if the thread has them in use. It may be NULL. */
	struct saved_register_set (*save_volatile_registers)(int tid);

	/* Replaces all the watches of a stopped thread; errno says why it failed. */
	bool (*set_watches)(int tid, const struct hardware_watch *watches, size_t count);
	bool traps_before_write;
	/* Takes the thread past the write, if it is not yet. It has the same watches afterwards. */
	struct writes (*finish_write)(struct trapped_thread *thread);
};

/* The build links one definition: that in the host's own folder. */
extern const struct live_arch host_live_arch;

const struct live_arch *live_arch_of_host(void);
/* Whether these bytes begin with a debugger's breakpoint, as ours is, or with a uprobe's. */
bool live_is_breakpoint(const uint8_t *code);
