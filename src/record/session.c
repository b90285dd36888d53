#include "record/session.h"

#include "base/text.h"

static void forget_process(struct processes *processes, struct process *process)
{
	calls_drop_process(&((struct session *)processes)->calls, process);
}

void session_init(struct session *session, const struct plan *plan)
{
	*session = (struct session){ .processes = { .images = plan->images, .forget = forget_process },
		                     .namer.processes = &session->processes,
		                     .notes = plan->images->notes };
	session->probe_has_fired = ARENA_ARRAY(&session->arena, bool, plan->probes.count);
}

void session_free(struct session *session)
{
	processes_free(&session->processes);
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

void session_count_lost(struct session *session, uint64_t count)
{
	if (session_is_full(session))
		return;
	session->totals.lost += count;
	session->unreported_losses += count;
}

void session_distrust(struct session *session, struct loss_window window)
{
	PUSH(&session->arena, &session->windows, window);
	SORT(&session->windows, compare_leading_u64);
}

/* A call that was open when records went missing is counted among them. */
bool session_is_distrusted(struct session *session, uint64_t time)
{
	while (session->windows.count && session->windows.items[0].from < time) {
		uint64_t unfinished = session->calls.unfinished;
		calls_drop_all(&session->calls);
		session_count_lost(session, session->calls.unfinished - unfinished);
		session->calls.unfinished = unfinished;
		session->distrust_until = MAX(session->distrust_until, session->windows.items[0].until);
		session->windows_opened++;
		memmove(session->windows.items, session->windows.items + 1,
		        --session->windows.count * sizeof(struct loss_window));
	}
	return time <= session->distrust_until;
}

/* A writer that was held up for long can be later than the wait for it; the stream stays in order all the same. */
static uint64_t elapsed(struct session *session, uint64_t time)
{
	session->last_time = MAX(MAX(session->last_time, session->start_time), time);
	return session->last_time - session->start_time;
}

static struct error *report_losses(struct session *session)
{
	uint64_t count = session->unreported_losses;
	session->unreported_losses = 0;
	return count ? session->sink->lost(session->sink, elapsed(session, 0), count) : NULL;
}

struct stack session_stack(struct session *session, const struct firing *firing)
{
	if (!session->takes_stacks || !firing->stack)
		return (struct stack){ 0 };
	return unwind(&session->namer, firing->thread->process, firing->stack, &session->scratch);
}

static struct error *emit(struct session *session, struct hit *hit, struct stack stack, const struct firing *firing)
{
	if (session->unreported_losses)
		TRY(report_losses(session));
	hit->ns = elapsed(session, firing->time);
	hit->pid = firing->thread->process->pid;
	hit->tid = firing->thread->tid;
	hit->comm = firing->thread->comm;
	hit->stack = stack.frames;
	hit->stack_depth = stack.depth;
	hit->stack_note = stack.note;
	++*(hit->where ? &session->totals.samples : &session->totals.hits);
	return session->sink->hit(session->sink, hit);
}

struct error *session_deliver(struct session *session, const struct site_info *info, const struct value *values,
                              const struct stack_frame *where, const struct firing *firing)
{
	struct hit hit = { .site = info, .args = values, .where = where };
	session_is_distrusted(session, firing->time); /* or the windows would pile up in a run without probes */
	struct error *error =
		session_is_full(session) ? NULL : emit(session, &hit, session_stack(session, firing), firing);
	arena_reset(&session->scratch);
	return error;
}

static const struct value *read_slots(struct session *session, const struct site *site, const struct kept_call *call,
                                      const struct machine *machine)
{
	struct value *values = ARENA_ARRAY(&session->scratch, struct value, site->slots.count);
	for (size_t i = 0; i < site->slots.count; i++) {
		const struct slot *slot = &site->slots.items[i];
		if (!slot->is_kept)
			reading_evaluate(&slot->reading, machine, &session->scratch, &values[i]);
		else if (call)
			values[i] = call->values[slot->kept_index];
		else
			values[i] = (struct value){ .shape = slot->reading.shape,
				                    .missing = true,
				                    .note = NOTE_ENTRY_NOT_SEEN };
	}
	return values;
}

struct error *session_report(struct session *session, const struct site *site, const struct kept_call *call,
                             const struct firing *firing)
{
	struct machine *machine = firing->machine;
	if (session_is_full(session))
		return NULL;
	struct hit hit = { .site = site->info, .args = read_slots(session, site, call, machine) };
	hit.retval = site->info->retval ? &hit.args[site->info->arg_count] : NULL;
	hit.has_duration = machine->has_duration = call && call->awaits_return && site->role != SITE_DEPARTURE;
	hit.duration_ns = machine->duration_ns = hit.has_duration ? firing->time - MIN(call->time, firing->time) : 0;
	machine->operands = hit.args;
	uint64_t holds = 1;
	if (site->condition && expr_evaluate(site->condition, machine, &holds)) {
		session->totals.unjudged++;
		return NULL;
	}
	session->totals.filtered += !holds;
	if (!holds)
		return NULL;
	struct stack stack = site_takes_stack(site) ? session_stack(session, firing)
	                     : call                 ? call->stack
	                                            : (struct stack){ 0 };
	if (session->takes_stacks && !stack.frames)
		stack = (struct stack){ ARENA_NEW(&session->scratch, struct stack_frame), 0, NOTE_ENTRY_NOT_SEEN };
	return emit(session, &hit, stack, firing);
}

struct error *session_note(struct session *session, const char *text)
{
	note(session->notes, "%s", text);
	if (session->has_started)
		return session->sink->note(session->sink, elapsed(session, 0), text);
	PUSH(&session->arena, &session->early_notes, arena_strdup(&session->arena, text));
	return NULL;
}

struct error *session_repeat_notes(struct session *session)
{
	session->has_started = true;
	FOR_EACH(text, &session->early_notes)
		TRY(session->sink->note(session->sink, 0, *text));
	return NULL;
}

struct error *session_flush(struct session *session)
{
	TRY(report_losses(session));
	return session->sink->flush(session->sink);
}

static struct error *explain(struct session *session, uint64_t count, const char *noun, const char *rest)
{
	AUTO_FREE char *text = xprintf("%" PRIu64 " %s%s %s", count, noun, plural(count), rest);
	return count ? session_note(session, text) : NULL;
}

struct error *session_finish(struct session *session)
{
	struct run_totals *totals = &session->totals;
	session_is_distrusted(session, UINT64_MAX);
	calls_drop_all(&session->calls);
	uint64_t unfinished = session_is_full(session) ? 0 : session->calls.unfinished;
	totals->unpaired = unfinished + session->unseen_calls + session->unseen_entries;
	TRY(report_losses(session));
	TRY(explain(session, totals->lost, "record",
	            session->takes_stacks
	                    ? "could not be kept: lower --stack-size, raise --buffer-size, or probe less; "
	                      "--engine ptrace makes the program wait instead"
	                    : "could not be kept: raise --buffer-size, write to a file, or probe less"));
	TRY(explain(session, totals->lost_samples, "sample",
	            "could not be kept: lower --sample, or raise --buffer-size"));
	TRY(explain(session, totals->unjudged, "hit",
	            "could not be judged, as a value in the condition was unavailable; record that value to see why"));
	TRY(explain(session, unfinished, "call",
	            "never returned: left by longjmp, an exception or exit, or still running at the end"));
	TRY(explain(session, session->unseen_calls, "call",
	            "went to inlined copies, whose returns cannot be seen; build with -fno-inline to time them"));
	TRY(explain(session, session->unseen_entries, "return",
	            "ended calls whose entry was not seen, as with those under way at the start"));
	return session->calls.has_overflowed
	               ? session_note(session,
	                              "too many calls were open at once, and the oldest were dropped as unpaired")
	               : NULL;
}
