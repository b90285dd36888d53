/*
 * When a process is killed or exits, its threads end one by one, and nothing tells the first of them from a thread that
 * ends alone. So the strand of an ended thread waits, and the first of these says why it ended:
 *
 *     it had called pthread_exit                      thread ended
 *     its process ends, or runs another program       killed by SIGSEGV, exited with 0, exec
 *     its process is seen to go on, or time passes    thread ended, which is true in any case
 */
#include "record/session/endings.h"

#include <signal.h>
#include <sys/wait.h>

#include "record/session/unfinished.h"

#define THREAD_ENDED "thread ended"
#define STILL_RUNNING "still running at the end"

/* A thread that is being killed may still fire a probe that it had reached; a large process is slow to end. */
enum { LAST_HIT_NS = 10 * 1000 * 1000, LONGEST_EXIT_NS = 250 * 1000 * 1000 };

static struct strand *enter(struct session *session, struct strand_key key, struct process *process)
{
	if (!process->strands && !session->processes.is_live)
		exit_status_watch(&session->processes.watched_exits, process->pid);
	return strands_enter(&session->strands, key, process);
}

struct strand *session_strand(struct session *session, const struct firing *firing, uint64_t goroutine)
{
	struct strand_key key = strand_of_thread(firing->thread);
	if (goroutine)
		key = (struct strand_key){ .pid = key.pid, .stack = goroutine };
	else if (!key.tid) /* each CPU's idle task has that id */
		key.stack = (uint64_t)firing->cpu;
	return enter(session, key, firing->thread->process);
}

struct strand *session_process_strand(struct session *session, struct process *process)
{
	return enter(session, (struct strand_key){ .pid = process->pid }, process);
}

struct strand *session_run_strand(struct session *session)
{
	return strands_enter(&session->strands, (struct strand_key){ .pid = INT32_MIN }, NULL);
}

/* What else may have ended it, unseen; or NULL. */
static const char *earlier_end(const struct session *session, const struct beginning *beginning)
{
	const struct strand *strand = beginning->strand;
	if (session->has_unplaced_losses)
		return "its end was lost";
	const char *unseen =
		beginning->is_span ? NULL : call_unseen_end(CONTAINER_OF(beginning, const struct open_call, entry));
	if (unseen)
		return unseen;
	const struct departure *departure = beginning->frame ? strand_departure_since(strand, beginning) : NULL;
	return departure ? departure->why : beginning->was_passed ? "left unseen" : NULL;
}

static bool is_in_kernel(const struct beginning *beginning)
{
	if (beginning->is_span)
		return CONTAINER_OF(beginning, const struct open_span, beginning)->edge->is_machine_wide;
	return beginning->frame >> 63;
}

/* The innermost first, as they would have returned. */
static void end_strand(struct session *session, struct strand *strand, const char *why, bool spares_kernel)
{
	uint64_t time = strand->ended_at ? strand->ended_at : session->now;
	if (session->halt_time && time >= session->halt_time) { /* it may have returned since */
		time = session->halt_time;
		why = STILL_RUNNING;
	}
	for (struct beginning *each = strand_latest(strand), *before; each; each = before) {
		before = beginning_before(each);
		if (spares_kernel && is_in_kernel(each))
			continue;
		const char *earlier = earlier_end(session, each);
		unfinished_add(
			session, each,
			(struct ending){ earlier ? unfinished_why(session, "%s, or %s before", why, earlier) : why,
		                         time, .is_noticed_late = earlier != NULL });
	}
	strand->departure_count = 0;
	if (!strand->beginnings)
		strands_drop(&session->strands, strand);
}

void endings_on_thread_end(struct session *session, const struct thread *thread)
{
	struct strand *strand = strands_find(&session->strands, strand_of_thread(thread));
	if (!strand)
		return;
	bool may_be_cancelled = thread->process->cancels_threads && thread->tid != thread->process->pid;
	if (strand->ends_alone || may_be_cancelled || !strand->beginnings)
		end_strand(session, strand, THREAD_ENDED, false);
	else
		strands_set_ended(&session->strands, strand, session->now);
}

static const char *why_process_ended(struct session *session, const struct process *process)
{
	int status = process->has_exit_status ? process->exit_status
	                                      : exit_status_of(&session->processes.watched_exits, process->pid);
	if (status < 0)
		return "process ended";
	if (!WIFSIGNALED(status))
		return unfinished_why(session, "exited with %d", WEXITSTATUS(status));
	const char *name = sigabbrev_np(WTERMSIG(status));
	return name ? unfinished_why(session, "killed by SIG%s", name)
	            : unfinished_why(session, "killed by signal %d", WTERMSIG(status));
}

void endings_on_process_end(struct session *session, struct process *process)
{
	bool is_exec = process->threads > 0;
	const char *why = is_exec ? "ended by exec" : NULL;
	for (const struct strand *strand = process->strands; strand && !why; strand = strand->next)
		why = strand->beginnings ? why_process_ended(session, process) : NULL;
	/* In the order of their times. */
	for (struct strand *strand = session->strands.ended, *next; strand; strand = next) {
		next = strand->next_ended;
		if (strand->process == process)
			end_strand(session, strand, why, false);
	}
	for (struct strand *strand = process->strands, *next; strand; strand = next) {
		next = strand->next;
		end_strand(session, strand, why, is_exec);
	}
}

void endings_settle_threads(struct session *session, const struct process *running)
{
	for (struct strand *strand = session->strands.ended, *next; strand; strand = next) {
		next = strand->next_ended;
		if (strand->ended_at + (strand->process == running ? LAST_HIT_NS : LONGEST_EXIT_NS) < session->now)
			end_strand(session, strand, THREAD_ENDED, false);
	}
}

void endings_on_run_end(struct session *session)
{
	while (session->strands.ended)
		end_strand(session, session->strands.ended, THREAD_ENDED, false);
	while (session->strands.table)
		end_strand(session, session->strands.table, STILL_RUNNING, false);
}
