/*
 * The interpreter of bytecode.h, in BPF. It is one function at the end of a program, which bpf_loop calls for each
 * instruction, so the verifier sees it once however much it runs.
 *
 * A site only queues its calls, and the program runs them all before it sends the record. A search runs at once, since
 * later steps need its result. That is all that is logged of it.
 */
#pragma once

#include "tracefs/bpf/machine/memory.h"
#include "tracefs/bpf/walker/bytecode.h"

/* What the reads of one hit may add to its record, and how far one read may reach past that. */
enum { WALKER_LOG_ROOM = 256 << 10, WALKER_OVERRUN = LONGEST_STRING_IN_CALL + 64 };

enum { MOST_QUEUED_CALLS = 128, WALKER_STACK_WORDS = 2048, WALKER_FRAMES = 16 };

struct queued_call {
	uint32_t entry, budget; /* calls with the same `budget` share their turns; a search has 0 */
	uint64_t arguments[MOST_PARAMETERS];
};

/* It follows the struct slot. */
struct walker_state {
	uint32_t queued, started;
	uint32_t room_left, room_kept; /* each budget leaves a quarter of what it found to the later ones */
	uint32_t turns_left, budget;
	uint32_t next, frame, depth; /* the instruction; the first word; 0 between queued calls */
	uint32_t latest_bytes;       /* where in the record those of the latest read are; 0 if it failed */
	uint32_t status;             /* of the queued call's result: unavailable if any read failed */
	uint64_t result;
	struct {
		uint32_t next, frame;
	} callers[WALKER_FRAMES];
	struct queued_call queue[MOST_QUEUED_CALLS];
	uint64_t words[WALKER_STACK_WORDS];
};

/* Of a member, from SLOT. */
#define WALKER_AT(member) ((int)(sizeof(struct slot) + offsetof(struct walker_state, member)))

/* At the start of a hit. */
void walker_reset(struct assembly *code);
/* Leaves in SPARE the address of a struct queued_call, for its arguments to be stored. */
void walker_queue(struct assembly *code, uint32_t entry, uint32_t budget, struct label *is_full);
/* Runs whatever is queued. */
void walker_run(struct assembly *code);
/* The function itself. A record is `record_at` into its slot, and has at most `largest_record` bytes. */
void walker_compile(struct assembly *code, enum memory_access access, size_t record_at, size_t largest_record);
