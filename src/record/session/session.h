/* What every engine feeds, in time order: it pairs, judges, counts, and passes the hits on. */
#pragma once

#include "probe/plan/plan.h"
#include "record/presence/presence.h"
#include "record/session/open_spans.h"
#include "record/session/unwind.h"
#include "value/capture/run.h"

/* Times are those of session_clock. */
struct loss_window {
	uint64_t from, until;
	uint64_t lost; /* as far as is known yet */
};

struct loss {
	uint64_t time, count;
};

struct seen_return {
	uint64_t time, address, frame;
	int32_t tid;
};

struct session {
	struct processes processes;
	struct namer namer;
	struct calls calls;
	struct open_spans spans;
	struct strands strands;
	struct presence presence;
	struct sink *sink;
	const struct notes *notes;
	struct run_totals totals;
	uint64_t start_time, last_time, max_hits; /* max_hits is 0 for no limit */
	uint64_t now;                             /* how far the records have been handled */
	uint64_t halt_time;                       /* after which no probe fired, though exits are still told; or 0 */
	uint64_t clock_offset;                    /* of monotonic_ns from the engine's clock, in a time namespace */
	bool takes_stacks;
	const char *loss_cure; /* NULL for the kernel engine's */
	/*
	 * An engine leaves out the hits of this process, unless spans end in the kernel: a disk's interrupt may come
	 * while it runs. Then it passes on the kernel's, and only the ends among them count.
	 */
	int32_t own_pid;
	bool ends_spans_in_kernel, is_system_wide;
	struct hit_needs needs;

	VEC(struct loss_window) windows; /* not yet reached, by time */
	VEC(struct loss) losses;         /* not yet given to the sink */
	uint64_t distrust_until;
	bool has_unplaced_losses; /* at times that are not known, so what seems open may have ended */
	unsigned windows_opened;
	struct seen_return last_return;
	uint64_t unseen_calls; /* of inlined copies */
	uint64_t unseen_entries;
	uint64_t unjudged_jumps, unjudged_polls;
	uint64_t unseen_scope_entries, unseen_scope_ends;
	struct unfinished *unfinished; /* not yet given to the sink */
	uint64_t unjudged_unfinished;
	bool sees_nonlocal_exits;
	uint64_t nonlocal_exits;
	struct map whys, whys_by_type;
	struct buf span_key;
	VEC(bool) probe_has_fired; /* by number */
	string_list recorded_notes;
	size_t notes_written;
	struct arena arena, scratch;
};

/* One thread at one address. */
struct firing {
	uint64_t time;
	struct thread *thread;
	int32_t cpu;                      /* negative if it is not known, or nothing asks */
	const struct stack_source *stack; /* or NULL */
};

void session_init(struct session *session, const struct plan *plan);
/* For a further plan of the run, before its first hit. */
void session_add_plan(struct session *session, const struct plan *plan);
void session_free(struct session *session);

/* A hit whose values are ready, or with `where`, a sample. */
struct error *session_deliver(struct session *session, const struct site_info *info, const struct value *values,
                              const struct stack_frame *where, const struct firing *firing);
void session_fork(struct session *session, struct thread *parent, int32_t pid, int32_t tid);
/* How the process has ended, or one of its threads, as from waitpid. It must come before processes_exit. */
void session_set_exit_status(struct session *session, int32_t pid, int status);
/* Records that were lost at any time up to that which the session has reached. */
void session_count_lost(struct session *session, uint64_t count);
/* A hit, a call or a span that is dropped now, as records from around this time may be missing. */
void session_count_distrusted(struct session *session);
/* Records may be missing from this time, so nothing is paired across it. */
void session_distrust(struct session *session, struct loss_window window);
/* No more records from before this time are expected. */
void session_advance(struct session *session, uint64_t time);
/* Says it to the user now, and to the recording at the next flush; once. */
void session_note(struct session *session, const char *format, ...) PRINTF(2, 3);
struct error *session_flush(struct session *session);

static inline uint64_t session_clock(const struct session *session)
{
	return monotonic_ns() - session->clock_offset;
}

/* As records give it. */
static inline uint64_t session_since_start(const struct session *session, uint64_t time)
{
	return time - MIN(session->start_time, time);
}

static inline bool session_is_full(const struct session *session)
{
	return session->max_hits && session->totals.hits >= session->max_hits;
}

/* Completes the hit from the firing, counts it and passes it on. */
struct error *session_emit(struct session *session, struct hit *hit, const struct stack *stack,
                           const struct firing *firing, uint64_t time);
/* The same for one that has its thread already. */
struct error *session_write(struct session *session, struct hit *hit, const struct stack *stack, uint64_t time);
/* Lets the run's views name the addresses of the firing's process. */
void session_name_addresses(struct session *session, const struct firing *firing, struct capture_run *run);
