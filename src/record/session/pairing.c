/*
 * An entry site opens a call, under the key of its process and CFA. The call's later sites have the same CFA, and so
 * find it. A tail call keeps the CFA too, so the call's state says whose code it is in:
 *
 *     state      site                       then
 *     none       SITE_ENTRY                 INSIDE
 *     INSIDE     SITE_RETURN                reported
 *     INSIDE     SITE_TAIL_TARGET           unfinished: it was left unseen, and a new call has its frame
 *     not AWAY   SITE_TAIL_CALL             JUMPING
 *     JUMPING    SITE_TAIL_TARGET           ELSEWHERE
 *     JUMPING    SITE_ENTRY                 the new call's `outer`: they return together
 *     JUMPING or
 *     ELSEWHERE  SITE_RETURN, foreign       reported, if the return address is the one that it had at entry
 *     not AWAY   SITE_TAIL_CALL_OUT         AWAY if its return address is probed; else reported without a result
 *     AWAY       SITE_AFTER_CALL            reported
 *
 * A jump through a pointer may have both a SITE_TAIL_CALL, guarded by where it goes, and a SITE_TAIL_CALL_OUT. The
 * second acts only if the first has not.
 *
 * The call of an async fn is under its future's address, until the SITE_POLL_END of its last poll moves it to that
 * poll's frame. A SITE_RETURN that finds none there is the end of an earlier poll.
 *
 * A bypass leaves a record of the same kind, which the next hit of its site takes away in place of acting.
 */
#include "record/session/pairing.h"

#include "record/session/endings.h"
#include "record/session/nonlocal_exits.h"
#include "record/session/scopes.h"
#include "record/session/spans.h"
#include "record/session/unfinished.h"
#include "value/capture/values.h"

/* One site at one firing. */
struct visit {
	struct session *session;
	const struct site *site;
	const struct firing *firing;
	uint64_t bias;
	struct capture_run run;
	struct call_key key; /* without its id */
	bool has_frame;
	uint64_t return_address; /* or 0 */
	bool is_distrusted;      /* records from around this time may be lost */
};

static struct open_call *find(const struct visit *visit, const struct entry_state *state)
{
	struct call_key key = visit->key;
	if (!state || !visit->has_frame)
		return NULL;
	key.id = state->id;
	return calls_find(&visit->session->calls, &key);
}

static struct open_call *new_call(const struct visit *visit, struct call_key key)
{
	struct open_call *call = calls_new(&visit->session->calls);
	call->key = key;
	call->process = visit->firing->thread->process;
	beginning_start(&call->entry, visit->firing->thread, visit->firing->time);
	return call;
}

static void save_values(struct visit *visit, struct open_call *call)
{
	const struct capture *capture = visit->site->capture;
	capture_run_rest(&visit->run);
	if (capture->value_count)
		beginning_keep_values(&call->entry, capture_values(&visit->run), capture->value_count);
	call->word_count = capture->saved_word_count;
	if (call->word_count)
		call->words = xalloc(call->word_count * sizeof(*call->words));
	for (size_t i = 0; i < call->word_count; i++) {
		const struct logged *logged = &visit->run.log[capture->saved_words[i]];
		call->words[i] = (struct saved_word){ logged->word, logged->reason };
	}
}

static struct call_key future_key(const struct visit *visit, uint64_t address)
{
	/* A future may lie on a stack, but in Rust no frame's key has a `stack`. */
	return (struct call_key){ .frame = address, .stack = 1, .pid = visit->key.pid, .id = visit->site->state->id };
}

/* It has no frames if the output needs none, or the engine took none. */
static struct stack take_stack(const struct visit *visit)
{
	struct session *session = visit->session;
	const struct site *site = visit->site;
	struct process *process = visit->firing->thread->process;
	if (!site_takes_stack(site) || (!session->takes_stacks && session->needs.stack == STACK_UNUSED))
		return (struct stack){ 0 };
	if (!session->takes_stacks && !site->watched_size) /* a watchpoint's writer is known only from its stack */
		return unwind_to_caller(&session->namer, process, site->address + visit->bias, site->own_frames,
		                        visit->return_address, &session->scratch);
	if (!visit->firing->stack)
		return (struct stack){ 0 };
	struct stack_source source = *visit->firing->stack;
	source.own_frames = site->own_frames;
	if (site_image(site)->kind != IMAGE_PROGRAM)
		source.unlinked_caller = visit->return_address;
	return unwind(&session->namer, process, &source, &session->scratch);
}

/* NULL if the call would get no record. */
static struct strand *strand_of_call(const struct visit *visit)
{
	struct session *session = visit->session;
	const struct entry_state *state = visit->site->state;
	if (!state->if_unfinished)
		return NULL;
	if (state->is_future)
		return session_process_strand(session, visit->firing->thread->process);
	return session_strand(session, visit->firing, visit->key.stack);
}

static void enter(struct visit *visit)
{
	struct session *session = visit->session;
	const struct site *site = visit->site;
	if (visit->is_distrusted || !visit->has_frame) {
		if (site->state->awaits_return && visit->has_frame)
			session_count_distrusted(session);
		return;
	}
	struct open_call *call = new_call(visit, visit->key);
	call->key.id = site->state->id;
	call->saver = site->state;
	call->entry.frame = site->state->is_future ? 0 : visit->key.frame;
	call->is_future = site->state->is_future;
	if (call->is_future)
		call->key = future_key(visit, visit->key.frame);
	call->awaits_return = site->state->awaits_return;
	call->return_address = visit->return_address;
	call->scope = site->probe->is_scope ? site->probe : NULL;
	save_values(visit, call);
	beginning_keep_stack(&call->entry, take_stack(visit));
	struct strand *strand = strand_of_call(visit);
	if (strand && !call->is_future)
		nonlocal_exits_check(session, strand, call, true);
	struct open_call *old = strand ? calls_find(&session->calls, &call->key) : NULL;
	if (old && old->state != CALL_JUMPING)
		nonlocal_exit_found(session, old);
	calls_put(&session->calls, call, strand);
}

static struct stack stack_of(const struct visit *visit, const struct open_call *call)
{
	struct session *session = visit->session;
	if (!session->takes_stacks && session->needs.stack == STACK_UNUSED)
		return (struct stack){ 0 };
	struct stack stack = call && !site_takes_stack(visit->site) ? call->entry.stack : take_stack(visit);
	if (!stack.frames)
		return (struct stack){ ARENA_NEW(&session->scratch, struct stack_frame), 0, ENTRY_NOT_SEEN };
	return stack;
}

/*
 * After a tail call from one probe's function to another's, one instruction ends both calls. With fetches it fires for
 * each in turn, and the outer call could seem to end first. So they share a time, if the records stay in order.
 */
static uint64_t time_of_return(const struct visit *visit, const struct open_call *call)
{
	struct session *session = visit->session;
	struct seen_return *last = &session->last_return;
	struct seen_return seen = { visit->firing->time, visit->site->address, visit->key.frame,
		                    visit->firing->thread->tid };
	bool is_same = last->tid == seen.tid && last->address == seen.address && last->frame == seen.frame &&
	               call->entry.time < last->time;
	if (!is_same || session->last_time > last->time || session->unfinished || session->losses.count)
		*last = seen;
	return last->time;
}

/* `call` has the saved values, and may be NULL. */
static struct error *report(struct visit *visit, const struct open_call *call)
{
	struct session *session = visit->session;
	const struct site *site = visit->site;
	struct capture_run *run = &visit->run;
	uint64_t now =
		call && site->info && site->info->kind == HIT_CALL ? time_of_return(visit, call) : visit->firing->time;
	session->unseen_scope_ends += site->probe->is_scope && site->role == SITE_TAIL_CALL_OUT;
	if (session_is_full(session) || site->probe->is_scope)
		return NULL;
	run->saved_values = call ? call->entry.values : NULL;
	run->has_duration = call && call->awaits_return && site->role != SITE_TAIL_CALL_OUT;
	run->duration_ns = run->has_duration ? now - MIN(call->entry.time, now) : 0;
	enum run_verdict verdict = capture_run_rest(run);
	session->totals.filtered += verdict == RUN_STOPPED;
	session->totals.unjudged += verdict == RUN_UNJUDGED;
	if (verdict != RUN_GOES_ON)
		return NULL;
	struct stack stack = stack_of(visit, call);
	uint64_t entered_at = call && run->has_duration ? call->entry.time : 0;
	if (probe_has_spans(site->probe))
		return spans_act(session, &(struct span_hit){ site_span_place(site), visit->firing, capture_values(run),
		                                              stack, visit->has_frame ? visit->key.frame : 0,
		                                              site->role == SITE_TAIL_CALL_OUT, entered_at });
	struct hit hit = { .site = site->info,
		           .args = capture_values(run),
		           .has_duration = run->has_duration,
		           .duration_ns = run->duration_ns };
	hit.retval = site->info->retval ? &hit.args[site->info->arg_count] : NULL;
	if (call && site->info->kind == HIT_CALL && !hit.has_duration)
		hit.began_ns = session_since_start(session, call->entry.time);
	if (!capture_word(run, site->capture->stack, &hit.goroutine))
		hit.goroutine = 0;
	return session_emit(session, &hit, &stack, visit->firing, now);
}

/* Reports the call, and those that tail-called their way to it. */
static struct error *finish(struct visit *visit, struct open_call *call)
{
	struct error *error = NULL;
	if (call->entry.strand && !call->is_future)
		nonlocal_exits_check(visit->session, call->entry.strand, call, false);
	for (const struct open_call *each = call; each && !error; each = each->outer) {
		error = report(visit, each);
		visit->run.saved_words = NULL; /* the calls share a frame, so only the last one's words are left */
	}
	calls_drop(&visit->session->calls, call, true);
	return error;
}

/* The open call, if it can be in this site's function. */
static struct open_call *find_here(const struct visit *visit)
{
	struct open_call *call = find(visit, visit->site->state);
	if (!call || call->state == CALL_AWAY)
		return NULL;
	return visit->site->is_foreign && call->state == CALL_INSIDE ? NULL : call;
}

static void count_unseen_entry(struct session *session)
{
	/* After a loss, this call's entry is among the lost already. */
	if (!session->windows_opened && !session_is_full(session))
		session->unseen_entries++;
}

static struct error *leave_without_entry(struct visit *visit)
{
	struct session *session = visit->session;
	session->unseen_scope_entries += visit->site->probe->is_scope && !session->windows_opened;
	if (visit->site->info->kind != HIT_CALL)
		return report(visit, NULL);
	if (!visit->site->state || !visit->site->state->is_future)
		count_unseen_entry(session);
	return NULL;
}

static void end_poll(struct visit *visit)
{
	struct session *session = visit->session;
	const step_id *words = visit->site->capture->saved_words;
	uint64_t address, is_last;
	capture_run_rest(&visit->run);
	if (!capture_word(&visit->run, words[POLL_HAS_RETURNED], &is_last) &&
	    !capture_word(&visit->run, words[POLL_IS_READY], &is_last)) {
		session->unjudged_polls += visit->run.saved_words && !session_is_full(session);
		return;
	}
	if (!is_last)
		return;
	bool has_address = visit->has_frame && capture_word(&visit->run, words[POLL_FUTURE], &address);
	struct call_key key = future_key(visit, has_address ? address : 0);
	struct open_call *call = calls_find(&session->calls, &key);
	key = visit->key;
	key.id = visit->site->state->id;
	if (call)
		calls_move(&session->calls, call, key);
	else
		count_unseen_entry(session);
}

static struct error *leave(struct visit *visit)
{
	const struct site *site = visit->site;
	struct open_call *call = find_here(visit);
	if (site->is_foreign && (!call || call->return_address != visit->return_address))
		return NULL; /* that function was called in its own right */
	if (!call)
		return leave_without_entry(visit);
	if (site->role == SITE_TAIL_CALL_OUT && call->state == CALL_JUMPING && call->jump_address == site->address)
		return NULL;
	if (site->role == SITE_TAIL_CALL_OUT &&
	    number_list_has(&site->state->after_calls, call->return_address - visit->bias)) {
		call->state = CALL_AWAY;
		return NULL;
	}
	return finish(visit, call);
}

static void jump(const struct visit *visit)
{
	struct open_call *call = find_here(visit);
	if (!call)
		return;
	call->state = CALL_JUMPING;
	call->jump_address = visit->site->address;
}

static void arrive(const struct visit *visit)
{
	struct open_call *call = find(visit, visit->site->state);
	if (call && call->state == CALL_JUMPING) {
		call->state = CALL_ELSEWHERE;
	} else if (call && call->state != CALL_AWAY) {
		nonlocal_exit_found(visit->session, call);
		calls_drop(&visit->session->calls, call, false);
	}
}

static struct error *come_back(struct visit *visit)
{
	struct open_call *call = find(visit, visit->site->state);
	bool is_back = call && call->state == CALL_AWAY && call->return_address - visit->bias == visit->site->address;
	return is_back ? finish(visit, call) : NULL;
}

/* Without a frame, the thread tells jumps apart well enough. */
static struct call_key bypass_key(const struct visit *visit, const struct site *bypassed)
{
	struct call_key key = visit->key;
	if (!visit->has_frame || bypassed->bypassing == BYPASSED_BY_THREAD)
		key = (struct call_key){ .pid = key.pid, .frame = (uint64_t)visit->firing->thread->tid };
	key.id = bypassed->id;
	return key;
}

/* Around a loss, the jump that would cancel this hit may be what was lost. */
static bool is_cancelled(const struct visit *visit)
{
	struct session *session = visit->session;
	struct thread *thread = visit->firing->thread;
	struct call_key key = bypass_key(visit, visit->site);
	struct open_call *cancellation = calls_find(&session->calls, &key);
	bool is_sure = !visit->is_distrusted && thread->losses_known == session->windows_opened;
	thread->losses_known = visit->is_distrusted ? 0 : session->windows_opened;
	if (cancellation)
		calls_drop(&session->calls, cancellation, true);
	else if (!is_sure)
		session_count_distrusted(session);
	return cancellation || !is_sure;
}

static struct error *act(struct visit *visit)
{
	struct session *session = visit->session;
	const struct site *site = visit->site;
	switch (site->role) {
	case SITE_HIT:
		return report(visit, find(visit, site->state));
	case SITE_RETURN:
	case SITE_TAIL_CALL_OUT:
		return leave(visit);
	case SITE_AFTER_CALL:
		return come_back(visit);
	case SITE_NONLOCAL_EXIT:
		capture_run_rest(&visit->run);
		if (visit->has_frame)
			nonlocal_exit_act(session, visit->firing, site->nonlocal_step, &visit->key,
			                  capture_values(&visit->run));
		break;
	case SITE_ENTRY:
		enter(visit);
		break;
	case SITE_POLL_END:
		end_poll(visit);
		break;
	case SITE_TAIL_CALL:
		jump(visit);
		break;
	case SITE_TAIL_TARGET:
		arrive(visit);
		break;
	case SITE_UNSEEN_CALL:
		session->unseen_calls += !session_is_full(session);
		break;
	case SITE_BYPASS:
		if (!visit->is_distrusted)
			calls_put(&session->calls, new_call(visit, bypass_key(visit, site->cancels)), NULL);
		break;
	}
	return NULL;
}

/* The others are helpers, which fire whether that place is reached or not. */
static bool is_the_users_place(const struct site *site)
{
	if (site->probe->is_scope)
		return false;
	if (site->role == SITE_ENTRY)
		return site->state->awaits_return;
	return site->role == SITE_UNSEEN_CALL ||
	       (site_reports(site) && !site->is_foreign && site->role != SITE_AFTER_CALL);
}

static struct error *visit_site(struct visit *visit)
{
	struct session *session = visit->session;
	const struct site *site = visit->site;
	const struct capture *capture = site->capture;
	enum run_verdict verdict = capture_run_keys(&visit->run);
	/* A jump whose way is not known is taken for neither a tail call nor a bypass, and is counted. */
	if (verdict == RUN_UNJUDGED && !session_is_full(session))
		session->unjudged_jumps++;
	if (verdict != RUN_GOES_ON)
		return NULL;
	visit->has_frame = capture_word(&visit->run, capture->frame, &visit->key.frame) &&
	                   (!capture->stack || capture_word(&visit->run, capture->stack, &visit->key.stack));
	capture_word(&visit->run, capture->return_address, &visit->return_address);
	if (site->bypassing != BYPASSED_NEVER && is_cancelled(visit))
		return NULL;
	session->probe_has_fired.items[site->probe->number] |= is_the_users_place(site);
	const struct open_call *saver = find(visit, site->saved_words);
	visit->run.saved_words = saver ? saver->words : NULL;
	return act(visit);
}

struct error *site_fire(struct session *session, const struct site *site, const struct firing *firing,
                        const struct reader *reader, uint64_t bias)
{
	const struct thread *thread = firing->thread;
	if (thread->process->pid == session->own_pid && !site->probe->ends_spans)
		return NULL;
	session_advance(session, firing->time);
	if (session->strands.ended)
		endings_settle_threads(session, thread->process);
	struct visit visit = {
		.session = session,
		.site = site,
		.firing = firing,
		.bias = bias,
		.run = { site->capture, reader, &session->scratch, .pid = thread->process->pid, .tid = thread->tid,
		         .cpu = firing->cpu, .comm = thread->comm },
		.key.pid = thread->process->pid,
		.is_distrusted = firing->time <= session->distrust_until,
	};
	session_name_addresses(session, firing, &visit.run);
	session_answer_within(session, firing, &visit.run);
	struct error *error = visit_site(&visit);
	arena_reset(&session->scratch);
	return error || !session->unfinished ? error : unfinished_write(session);
}
