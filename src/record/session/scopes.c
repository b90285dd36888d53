#include "record/session/scopes.h"

/*
 * A stack pointer above the frame shows that longjmp or an exception has left the call. One that is far from it is on
 * another stack, as a signal handler's or the kernel's is.
 */
static bool was_left(const struct open_call *call, const struct logged *stack_pointer)
{
	enum { LARGEST_STACK = 8 << 20 };
	return stack_pointer && !stack_pointer->reason && stack_pointer->word > call->key.frame &&
	       stack_pointer->word - call->key.frame < LARGEST_STACK;
}

/* After a loss, a call may be open whose entry was not seen. */
static struct logged not_within(const struct session *session)
{
	return (struct logged){ .reason = session->windows_opened ? ENTRY_NOT_SEEN : NULL };
}

static struct logged is_within(const struct scope_judge *judge, uint32_t scope, const struct logged *stack_pointer)
{
	struct session *session = judge->session;
	const struct thread *thread = judge->thread;
	for (struct open_call *call = thread->process->scoped_calls, *next; call; call = next) {
		next = call->next_scoped;
		if (call->scope->number != scope || call->entry.tid != thread->tid)
			continue;
		if (!was_left(call, stack_pointer)) {
			call->has_kernel_hits |= !stack_pointer || stack_pointer->word >> 63 != call->key.frame >> 63;
			return (struct logged){ .word = true };
		}
		session->calls.abandoned_scopes++;
		calls_drop(&session->calls, call, false);
	}
	return not_within(session);
}

void session_answer_within(struct session *session, const struct firing *firing, struct capture_run *run)
{
	run->scopes = (struct scope_judge){ is_within, session, firing->thread };
}

static struct logged was_within(const struct scope_judge *judge, uint32_t scope, const struct logged *stack_pointer)
{
	(void)stack_pointer;
	const struct open_call *inner = judge->thread;
	for (const struct open_call *call = inner->process->scoped_calls; call; call = call->next_scoped)
		if (call->scope->number == scope && call->entry.tid == inner->entry.tid &&
		    call->entry.time <= inner->entry.time &&
		    !was_left(call, &(struct logged){ .word = inner->key.frame }))
			return (struct logged){ .word = true };
	return not_within(judge->session);
}

void scopes_answer_for_call(struct session *session, const struct open_call *call, struct capture_run *run)
{
	run->scopes = (struct scope_judge){ was_within, session, (void *)call };
}
