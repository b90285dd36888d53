/*
 * The routines that the bodies of one file share. In a body these registers are fixed, and RAX, RCX, RDX, RSI, R8, R9
 * and R11 are free. The one system call is futex, which nearly every seccomp filter allows.
 */
#pragma once

#include "arch/x86/stub/area.h"
#include "arch/x86/stub/assembler.h"
#include "base/map.h"
#include "value/capture/subcapture.h"

#define FRAME RBP               /* a struct stub_frame */
#define BLOCK RBX               /* the thread's struct thread_block */
#define WORK ZYDIS_REGISTER_R12 /* the end of the work memory that is free */
#define RECORD RDI              /* that is being built */
#define RECORD_END R10          /* so far */

#define IN_BLOCK(member) MEMBER(BLOCK, struct thread_block, member)

#define IN_HEADER(member) MEMBER(RCX, struct area_header, member) /* after runtime_get_header */

enum { FXSAVE_SIZE = 512 };

struct stub_options {
	uint64_t area, area_size; /* in the process */
	bool drops_when_full;
	bool has_clock;       /* else the recorder does each hit, and takes its time */
	bool counts_in_order; /* each record has the thread's struct filtered_hits so far */
	uint64_t stack_size;  /* the most that is copied */
};

struct runtime {
	struct stub_options options;
	struct arena *scratch;
	struct map routines;                    /* from a subcapture to its label */
	VEC(const struct subcapture *) callees; /* that are still to be compiled */

	/* These are called. The first saves the registers. RECORD is 0 if the recorder has died or the thread has no
	 * ring. */
	struct code_label enter;
	/* The next three leave the flags "below" if all is well, "equal" at a fault, and "above" if they cannot tell.
	 */
	struct code_label check_page; /* at RSI, which is kept, as are RDX, R8 and R9 */
	struct code_label check_word; /* the same for RDX bytes, up to 8; it loses R8 */
	/* Copies RDX bytes from RSI to the record, or up to a NUL if R8 is ONE_IN_EACH_BYTE. R9 is a copied_bytes. */
	struct code_label copy;
	/* Adds a struct stub_read of RDX bytes at RSI, that has failed so far. It is "above" if there is no room. */
	struct code_label log_read;
	struct code_label forget_pages;

	/* A body ends by jumping to one of these. */
	struct code_label publish;
	struct code_label count_filtered, count_unjudged; /* RCX hits */
	struct code_label
		ask; /* the recorder does the hit while the thread waits; RSI is the stack pointer, RDX the place */
	struct code_label trap; /* the same, at a ptrace stop */
	struct code_label leave;
};

#define ONE_IN_EACH_BYTE INT64_C(0x0101010101010101)

void runtime_compile(struct assembler *code, struct runtime *runtime);
/* Puts the program's value of a general register other than the stack pointer, or of the flags, in RAX. */
void runtime_get_register(struct assembler *code, unsigned number);
/* What a body has, from the end of `enter` to its last jump. */
void runtime_mark_pending(struct assembler *code);
void runtime_trap_without_ring(struct assembler *code, struct runtime *runtime);
void runtime_get_header(struct assembler *code, const struct runtime *runtime);
/* The word is at RAX, and `timeout` is a member of the block. The result is in EAX; RCX and R11 are lost. */
void runtime_call_futex(struct assembler *code, int operation, int32_t value, operand timeout);

/* For a quick test, before `enter`. In between, RAX, RCX and the flags are free. */
void runtime_save_quickly(struct assembler *code);
operand runtime_quick_register(unsigned number);
void runtime_restore_quickly(struct assembler *code, enum hit_progress progress);
