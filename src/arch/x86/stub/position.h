/*
 * A thread may be stopped at any instruction of a stub. Marks say, for each stretch of the code, where the program's
 * own registers are then, and whether the hit has been dealt with. So the thread can always be taken out.
 *
 *     lea  -FRAME(%rsp),%rsp     REGISTERS_LIVE, pending
 *     call body                  the body saves registers: REGISTERS_IN_FRAME, pending until it publishes or counts
 *     lea  FRAME(%rsp),%rsp      REGISTERS_LIVE, done
 *     push %rbx                  the displaced instruction: REGISTERS_LIVE, done
 *     jmp  back                  REGISTERS_LIVE, and at the next instruction of the program
 */
#pragma once

#include "arch/live.h"

/* What a body saves, above its return address and below the red zone. */
enum { SAVED_REGISTERS = 12, QUICKLY_SAVED_REGISTERS = 2 };

struct stub_frame {
	uint64_t return_address;
	uint64_t registers[SAVED_REGISTERS];
	uint64_t flags; /* as lahf and seto leave them */
};

/* The bits of the flags register that a frame has. */
enum { FLAGS_FROM_LAHF = 0xd5, OVERFLOW_BIT = 11, SAVED_FLAGS = FLAGS_FROM_LAHF | 1 << OVERFLOW_BIT };

/* By the architecture's numbers. */
extern const unsigned stub_saved_registers[SAVED_REGISTERS];

enum register_whereabouts {
	REGISTERS_LIVE,      /* but for the stack pointer */
	REGISTERS_ENTERING,  /* likewise, in a body: its frame is `pushed` above the stack pointer */
	REGISTERS_BUT_FLAGS, /* in the frame, which %rbp points to */
	REGISTERS_IN_FRAME,
	REGISTERS_LEAVING, /* in the frame, which %rsp points to */
	/* The same for only the first two, in a quick test. */
	REGISTERS_QUICK_BUT_FLAGS,
	REGISTERS_QUICK,
};

enum hit_progress {
	HIT_NONE, /* the instruction has no place */
	HIT_PENDING,
	HIT_ASKED, /* it is done once the recorder has cleared is_asking */
	HIT_DONE,
};

struct stub_mark {
	uint64_t offset; /* first, for searching */
	enum register_whereabouts registers;
	enum hit_progress progress;
	uint32_t pushed; /* bytes to take off the stack again */
	/* These are set in a trampoline. In a body, the mark at the return address has them. */
	uint64_t pc;     /* the program's instruction that is next */
	uint32_t place;  /* that is there, unless `progress` is HIT_NONE */
	uint32_t resume; /* the offset of that instruction's copy */
	bool is_in_body, is_in_copy;
	bool is_covered; /* a jump has replaced the program's code there, so that it can go on only in the stub */
};

typedef VEC(struct stub_mark) stub_marks;

/* The program's own state, for a thread that is in a stub. */
struct stub_position {
	struct thread_registers general;
	enum hit_progress progress;
	const struct stub_mark *mark; /* of the trampoline */
	bool is_unknown;              /* it is in a body whose frame cannot be read: only `progress` is set */
	bool is_in_copy;              /* of the program's instruction, so a fault is the program's own */
};

struct stub_code {
	uint64_t start, size;
	stub_marks marks;
	/* Reads the process's memory. */
	bool (*read)(const void *context, uint64_t address, void *bytes, size_t size);
};

/* False if the thread is not in that code. */
bool stub_position(const struct stub_code *code, const void *context, const struct thread_registers *general,
                   struct stub_position *position);
/* Where a thread's gs base is. */
uint64_t *stub_block_register(struct thread_registers *general);
