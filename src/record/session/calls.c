#include "record/session/calls.h"

#include <utlist.h>

#include "base/word_hash.h"
#include "probe/plan/plan.h"

/* Enough for recursion half a million deep. */
enum { MAX_BYTES = 192 << 20 };

const char *call_unseen_end(const struct open_call *call)
{
	return call->is_future ? "dropped" : call->saver->may_return_unseen ? "returned unseen" : NULL;
}

struct open_call *calls_find(const struct calls *calls, const struct call_key *key)
{
	struct open_call *call;
	HASH_FIND(hh, calls->table, key, sizeof(*key), call);
	return call;
}

struct open_call *calls_new(struct calls *calls)
{
	struct open_call *call = calls->spare ? calls->spare : xresize(NULL, sizeof(*call));
	calls->spare = NULL;
	memset(call, 0, offsetof(struct open_call, hh));
	return call;
}

static struct open_call *oldest_call(const struct calls *calls)
{
	return calls->table ? calls->table->hh.next : NULL;
}

static void unlink_call(struct calls *calls, struct open_call *call)
{
	HASH_DEL(calls->table, call);
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a list's only item is its own `previous`
	DL_DELETE2(call->process->calls, call, previous, next);
	if (call->scope)
		DL_DELETE2(call->process->scoped_calls, call, previous_scoped, next_scoped);
}

void calls_give_up(struct calls *calls, struct open_call *call)
{
	if (call->is_given_up || !call->awaits_return || call->is_inherited || call->scope ||
	    calls->has_stopped_counting)
		return;
	call->is_given_up = true;
	calls->unfinished++;
	calls->unready += call->is_future;
}

/* It was a coroutine's, which another thread or longjmp has resumed. */
static void take_back(struct calls *calls, const struct open_call *call)
{
	calls->unfinished--;
	calls->unready -= call->is_future;
	calls->resumed++;
	call->process->resumes_calls = true;
}

void calls_drop(struct calls *calls, struct open_call *call, bool is_finished)
{
	unlink_call(calls, call);
	for (struct open_call *outer; call; call = outer) {
		outer = call->outer;
		if (!is_finished)
			calls_give_up(calls, call);
		else if (call->is_given_up && !calls->has_stopped_counting)
			take_back(calls, call);
		calls->doubtful_scopes += call->has_kernel_hits && !is_finished;
		calls->bytes -= call->size;
		beginning_free(&call->entry);
		if (call->words)
			free(call->words);
		if (calls->spare)
			free(call);
		else
			calls->spare = call;
	}
}

void calls_put(struct calls *calls, struct open_call *call, struct strand *strand)
{
	struct open_call *old = calls_find(calls, &call->key);
	if (!calls->table) {
		calls->placeholder.key.pid = -1;
		HASH_ADD(hh, calls->table, key, sizeof(call->key), &calls->placeholder);
	}
	if (strand)
		beginning_join(&call->entry, strand);
	if (old && old->state == CALL_JUMPING) {
		unlink_call(calls, old);
		call->outer = old;
	} else if (old) {
		calls->abandoned_scopes += old->scope != NULL;
		calls_drop(calls, old, false);
	}
	HASH_ADD(hh, calls->table, key, sizeof(call->key), call);
	DL_APPEND2(call->process->calls, call, previous, next);
	if (call->scope)
		DL_PREPEND2(call->process->scoped_calls, call, previous_scoped, next_scoped);
	call->size = sizeof(*call) + beginning_size(&call->entry) + call->word_count * sizeof(*call->words);
	for (calls->bytes += call->size; calls->bytes > MAX_BYTES && oldest_call(calls); calls->has_overflowed = true)
		calls_drop(calls, oldest_call(calls), false);
}

void calls_move(struct calls *calls, struct open_call *call, struct call_key key)
{
	struct open_call *old = calls_find(calls, &key);
	if (old)
		calls_drop(calls, old, false);
	HASH_DEL(calls->table, call);
	call->key = key;
	HASH_ADD(hh, calls->table, key, sizeof(call->key), call);
}

void calls_drop_process(struct calls *calls, struct process *process)
{
	/* A process that still has threads is running a new program, and its calls in the kernel go on. */
	for (struct open_call *call = process->calls, *next; call; call = next) {
		bool is_in_kernel = call->key.frame >> 63;
		next = call->next;
		if (!process->threads || !is_in_kernel)
			calls_drop(calls, call, false);
	}
}

void calls_drop_all(struct calls *calls)
{
	while (oldest_call(calls))
		calls_drop(calls, oldest_call(calls), false);
	HASH_CLEAR(hh, calls->table);
	free(calls->spare);
	calls->spare = NULL;
}

static void *duplicate(const void *bytes, size_t size)
{
	return size ? memcpy(xresize(NULL, size), bytes, size) : NULL;
}

void calls_inherit(struct calls *calls, const struct thread *parent, const struct thread *child)
{
	AUTO_ARENA struct arena arena = { 0 };
	VEC(struct open_call) copies = { 0 };
	for (const struct open_call *call = parent->process->calls; call; call = call->next) {
		if (call->entry.tid != parent->tid)
			continue;
		struct open_call copy = *call;
		copy.key.pid = child->process->pid;
		copy.process = child->process;
		copy.entry.pid = child->process->pid;
		copy.entry.tid = child->tid;
		copy.entry.strand = NULL;
		copy.is_inherited = true;
		copy.is_given_up = false;
		copy.outer = NULL;
		beginning_keep_values(&copy.entry, call->entry.values, call->entry.value_count);
		copy.words = duplicate(call->words, call->word_count * sizeof(*call->words));
		beginning_keep_stack(&copy.entry, call->entry.stack);
		PUSH(&arena, &copies, copy);
	}
	FOR_EACH(copy, &copies)
		calls_put(calls, duplicate(copy, sizeof(*copy)), NULL);
}
