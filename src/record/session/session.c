#include "record/session/session.h"

#include <unistd.h>

#include "record/session/endings.h"
#include "record/session/unfinished.h"

static void forget_process(struct processes *processes, struct process *process)
{
	struct session *session = CONTAINER_OF(processes, struct session, processes);
	endings_on_process_end(session, process);
	calls_drop_process(&session->calls, process);
	perf_map_forget(&session->namer.perf_maps, process->pid);
}

static void on_thread_end(struct processes *processes, struct thread *thread)
{
	endings_on_thread_end(CONTAINER_OF(processes, struct session, processes), thread);
}

static void on_map(struct processes *processes, struct process *process, const struct maps_line *line)
{
	presence_on_map(&CONTAINER_OF(processes, struct session, processes)->presence, process, line);
}

static uint64_t read_clock(const struct presence *presence)
{
	return session_clock(CONTAINER_OF(presence, const struct session, presence));
}

static uint64_t time_reached(const struct presence *presence)
{
	return CONTAINER_OF(presence, const struct session, presence)->now;
}

static const struct presence_clock presence_clock = { .read = read_clock, .reached = time_reached };

static void record_note(void *session, const char *text)
{
	session_note(session, "%s", text);
}

void session_init(struct session *session, const struct plan *plan)
{
	*session = (struct session){ .processes = { .images = plan->images,
		                                    .on_thread_end = on_thread_end,
		                                    .forget = forget_process,
		                                    .on_map = on_map },
		                     .namer.processes = &session->processes,
		                     .own_pid = getpid(),
		                     .sees_nonlocal_exits = plan->sees_nonlocal_exits,
		                     .notes = plan->images->notes };
	session->presence = (struct presence){ .arena = &session->arena,
		                               .processes = &session->processes,
		                               .clock = &presence_clock,
		                               .notes = { .say = record_note, .context = session } };
	session_add_plan(session, plan);
}

void session_add_plan(struct session *session, const struct plan *plan)
{
	FOR_EACH(probe, &plan->probes) {
		PUSH(&session->arena, &session->probe_has_fired, false);
		session->ends_spans_in_kernel |= (*probe)->ends_spans && (*probe)->image->kind != IMAGE_PROGRAM;
	}
	open_spans_add_sites(&session->spans, &session->arena, &plan->span_sites);
}

void session_free(struct session *session)
{
	open_spans_drop_all(&session->spans);
	calls_drop_all(&session->calls);
	endings_on_run_end(session);
	unfinished_discard(session);
	processes_free(&session->processes);
	buf_free(&session->span_key);
	namer_free(&session->namer);
	arena_free(&session->arena);
	arena_free(&session->scratch);
}

void session_fork(struct session *session, struct thread *parent, int32_t pid, int32_t tid)
{
	struct thread *child = processes_fork(&session->processes, parent, pid, tid);
	if (child && child->process != parent->process)
		calls_inherit(&session->calls, parent, child);
}

void session_set_exit_status(struct session *session, int32_t pid, int status)
{
	struct process *process = processes_find(&session->processes, pid);
	if (!process)
		return;
	process->has_exit_status = true;
	process->exit_status = status;
}

static void count_lost_at(struct session *session, uint64_t time, uint64_t count)
{
	enum { AS_ONE_NS = 20 * 1000 * 1000 };
	if (!count || session_is_full(session))
		return;
	session->totals.lost += count;
	size_t known = session->losses.count;
	if (known && time < session->losses.items[known - 1].time + AS_ONE_NS)
		session->losses.items[known - 1].count += count;
	else
		PUSH(&session->arena, &session->losses, { time, count });
}

void session_count_lost(struct session *session, uint64_t count)
{
	session->has_unplaced_losses |= count > 0;
	count_lost_at(session, session->now, count);
}

void session_count_distrusted(struct session *session)
{
	count_lost_at(session, session->now, 1);
}

void session_distrust(struct session *session, struct loss_window window)
{
	PUSH(&session->arena, &session->windows, window);
	SORT(&session->windows, compare_leading_u64);
}

/* A call or a span that was open when records went missing is counted among them. */
void session_advance(struct session *session, uint64_t time)
{
	while (session->windows.count && session->windows.items[0].from < time) {
		struct loss_window window = session->windows.items[0];
		uint64_t unfinished = session->calls.unfinished, unready = session->calls.unready;
		calls_drop_all(&session->calls);
		uint64_t spans = open_spans_drop_all(&session->spans);
		count_lost_at(session, window.from, window.lost + spans + session->calls.unfinished - unfinished);
		session->calls.unfinished = unfinished;
		session->calls.unready = unready;
		session->distrust_until = MAX(session->distrust_until, window.until);
		session->windows_opened++;
		memmove(session->windows.items, session->windows.items + 1, --session->windows.count * sizeof(window));
	}
	session->now = MAX(session->now, time);
	session->namer.record_time = time + session->clock_offset;
	if (session->strands.ended)
		endings_settle_threads(session, NULL);
}

/* A writer that was held up for long can be later than the wait for it; the stream stays in order all the same. */
static uint64_t elapsed(struct session *session, uint64_t time)
{
	session->last_time = MAX(MAX(session->last_time, session->start_time), time);
	return session->last_time - session->start_time;
}

static struct error *report_losses(struct session *session, uint64_t until)
{
	while (session->losses.count && session->losses.items[0].time <= until) {
		struct loss loss = session->losses.items[0];
		memmove(session->losses.items, session->losses.items + 1, --session->losses.count * sizeof(loss));
		TRY(session->sink->lost(session->sink, elapsed(session, loss.time), loss.count));
	}
	return NULL;
}

static struct stack session_stack(struct session *session, const struct firing *firing)
{
	if (!session->takes_stacks || !firing->stack)
		return (struct stack){ 0 };
	return unwind(&session->namer, firing->thread->process, firing->stack, &session->scratch);
}

static const char *name_address(void *namer, void *process, uint64_t address)
{
	return name_symbol(namer, process, address);
}

void session_name_addresses(struct session *session, const struct firing *firing, struct capture_run *run)
{
	run->namer = (struct address_namer){ name_address, &session->namer, firing->thread->process };
}

struct error *session_write(struct session *session, struct hit *hit, const struct stack *stack, uint64_t time)
{
	if (session->unfinished && !hit->why_unfinished)
		TRY(unfinished_write(session));
	if (session->losses.count)
		TRY(report_losses(session, hit->why_unfinished ? time : UINT64_MAX));
	hit->ns = elapsed(session, time);
	hit->stack = stack->frames;
	hit->stack_depth = stack->depth;
	hit->stack_note = reason_text(stack->cut_short);
	if (!hit->why_unfinished)
		++*(hit->where ? &session->totals.samples : &session->totals.hits);
	session->calls.has_stopped_counting = session_is_full(session);
	return session->sink->hit(session->sink, hit);
}

struct error *session_emit(struct session *session, struct hit *hit, const struct stack *stack,
                           const struct firing *firing, uint64_t time)
{
	hit->pid = firing->thread->process->pid;
	hit->tid = firing->thread->tid;
	hit->comm = firing->thread->comm;
	hit->has_cpu = firing->cpu >= 0;
	hit->cpu = firing->cpu;
	return session_write(session, hit, stack, time);
}

struct error *session_deliver(struct session *session, const struct site_info *info, const struct value *values,
                              const struct stack_frame *where, const struct firing *firing)
{
	struct hit hit = { .site = info, .args = values, .where = where };
	session_advance(session, firing->time);
	struct error *error = NULL;
	if (!session_is_full(session)) {
		struct stack stack = session_stack(session, firing);
		error = session_emit(session, &hit, &stack, firing, firing->time);
	}
	arena_reset(&session->scratch);
	return error;
}

void session_note(struct session *session, const char *format, ...)
{
	AUTO_BUF struct buf text = { 0 };
	BUF_FORMAT_ARGUMENTS(&text, format);
	if (string_list_has(&session->recorded_notes, buf_string(&text)))
		return;
	PUSH(&session->arena, &session->recorded_notes, arena_strdup(&session->arena, text.data));
	note(session->notes, "%s", text.data);
}

struct error *session_flush(struct session *session)
{
	TRY(unfinished_write(session));
	TRY(report_losses(session, UINT64_MAX));
	while (session->notes_written < session->recorded_notes.count)
		TRY(session->sink->note(session->sink, elapsed(session, session->now),
		                        session->recorded_notes.items[session->notes_written++]));
	/* The records of a thread that has ended wait for its process. */
	uint64_t settled = session->strands.ended ? session->strands.ended->ended_at : session->now;
	if (session->sink->advance)
		TRY(session->sink->advance(session->sink, session_since_start(session, settled)));
	return session->sink->flush(session->sink);
}
