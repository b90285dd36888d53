/*
 * What is still open, by whose end would leave it unfinished. A strand is a thread, a goroutine, a process or the run:
 *
 *     a thread        its calls, and its spans without keys
 *     a goroutine     its calls
 *     a process       its spans with keys, and the calls of its futures
 *     the run         the spans with keys that the kernel begins or ends
 */
#pragma once

#include "record/process/processes.h"
#include "value/hit.h"
#include "value/reason.h"

struct stack {
	const struct stack_frame *frames;
	size_t depth;
	const struct reason *cut_short; /* or NULL */
};

/* What an open call and an open span have in common. It owns its values and its stack's frames. */
struct beginning {
	uint64_t time;
	uint64_t frame; /* whose end it cannot outlast: a CFA, or in Go a depth; else 0 */
	int32_t pid, tid;
	char comm[COMM_SIZE + 1];
	bool is_span;
	bool was_passed; /* its thread has run above its frame since: it was left, or is a suspended coroutine's */
	struct value *values;
	size_t value_count, values_size;
	struct stack stack;
	struct strand *strand; /* NULL if it would get no record */
	struct beginning *previous, *next;
};

struct strand_key {
	uint64_t stack;   /* a goroutine, or the CPU of an idle task; else 0 */
	int32_t pid, tid; /* 0 where it is no one process's, or no one thread's */
};

/* An exception, a panic or a longjmp that has not been seen to land. */
struct departure {
	uint64_t exception; /* its address; else 0 */
	uint64_t time, stack_pointer;
	const char *why;
};

enum { MOST_DEPARTURES = 4 }; /* a destructor may throw and catch while another exception unwinds */

struct strand {
	struct strand_key key;
	struct process *process;      /* NULL for the run's */
	struct beginning *beginnings; /* oldest first */
	struct departure departures[MOST_DEPARTURES];
	size_t departure_count;
	bool ends_alone;                /* its thread has called pthread_exit */
	uint64_t ended_at;              /* when its thread did; or 0 */
	struct strand *previous, *next; /* in the process */
	struct strand *previous_ended, *next_ended;
	UT_hash_handle hh;
};

struct strands {
	struct strand *table;
	struct strand *ended; /* no longer in the table, as their ids may be used again; by time */
};

struct strand *strands_find(const struct strands *strands, struct strand_key key);
/* Makes it if it is new. `process` is that of the key. */
struct strand *strands_enter(struct strands *strands, struct strand_key key, struct process *process);
void strands_set_ended(struct strands *strands, struct strand *strand, uint64_t time);
/* Its beginnings stay open, in no strand. */
void strands_drop(struct strands *strands, struct strand *strand);

/* The latest that may have left it, or NULL. */
const struct departure *strand_departure_since(const struct strand *strand, const struct beginning *beginning);

static inline struct strand_key strand_of_thread(const struct thread *thread)
{
	return (struct strand_key){ .pid = thread->process->pid, .tid = thread->tid };
}

/* For a zeroed one. It has no values and no stack yet. */
void beginning_start(struct beginning *beginning, const struct thread *thread, uint64_t time);
void beginning_keep_values(struct beginning *beginning, const struct value *values, size_t count);
void beginning_keep_stack(struct beginning *beginning, struct stack stack);
void beginning_join(struct beginning *beginning, struct strand *strand);
/* It may be in none. */
void beginning_leave_strand(struct beginning *beginning);
/* The bytes that it owns. */
size_t beginning_size(const struct beginning *beginning);
void beginning_free(struct beginning *beginning);

/* NULL if it has none. */
static inline struct beginning *strand_latest(const struct strand *strand)
{
	return strand->beginnings ? strand->beginnings->previous : NULL;
}

/* NULL for the oldest. */
static inline struct beginning *beginning_before(const struct beginning *beginning)
{
	return beginning == beginning->strand->beginnings ? NULL : beginning->previous;
}
