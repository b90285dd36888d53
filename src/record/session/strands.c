#include "record/session/strands.h"

#include <utlist.h>

#include "base/word_hash.h"

struct strand *strands_find(const struct strands *strands, struct strand_key key)
{
	struct strand *strand;
	HASH_FIND(hh, strands->table, &key, sizeof(key), strand);
	return strand;
}

struct strand *strands_enter(struct strands *strands, struct strand_key key, struct process *process)
{
	struct strand *strand = strands_find(strands, key);
	if (strand)
		return strand;
	strand = xalloc(sizeof(*strand));
	strand->key = key;
	strand->process = process;
	HASH_ADD(hh, strands->table, key, sizeof(key), strand);
	if (process)
		DL_APPEND2(process->strands, strand, previous, next);
	return strand;
}

void strands_set_ended(struct strands *strands, struct strand *strand, uint64_t time)
{
	HASH_DEL(strands->table, strand);
	strand->ended_at = MAX(time, 1);
	DL_APPEND2(strands->ended, strand, previous_ended, next_ended);
}

void strands_drop(struct strands *strands, struct strand *strand)
{
	while (strand->beginnings)
		beginning_leave_strand(strand->beginnings);
	if (strand->ended_at)
		DL_DELETE2(strands->ended, strand, previous_ended, next_ended);
	else
		HASH_DEL(strands->table, strand);
	if (strand->process)
		DL_DELETE2(strand->process->strands, strand, previous, next);
	free(strand);
}

const struct departure *strand_departure_since(const struct strand *strand, const struct beginning *beginning)
{
	const struct departure *latest =
		strand->departure_count ? &strand->departures[strand->departure_count - 1] : NULL;
	return latest && latest->time > beginning->time ? latest : NULL;
}

void beginning_start(struct beginning *beginning, const struct thread *thread, uint64_t time)
{
	beginning->time = time;
	beginning->pid = thread->process->pid;
	beginning->tid = thread->tid;
	memcpy(beginning->comm, thread->comm, sizeof(beginning->comm));
}

void beginning_keep_values(struct beginning *beginning, const struct value *values, size_t count)
{
	beginning->values_size = values_size(values, count);
	beginning->values = count ? values_copy(xresize(NULL, beginning->values_size), values, count) : NULL;
	beginning->value_count = count;
}

void beginning_keep_stack(struct beginning *beginning, struct stack stack)
{
	size_t size = stack.depth * sizeof(*stack.frames);
	beginning->stack = stack;
	beginning->stack.frames = stack.frames ? memcpy(xresize(NULL, size), stack.frames, size) : NULL;
}

void beginning_join(struct beginning *beginning, struct strand *strand)
{
	beginning->strand = strand;
	DL_APPEND2(strand->beginnings, beginning, previous, next);
}

void beginning_leave_strand(struct beginning *beginning)
{
	if (beginning->strand)
		DL_DELETE2(beginning->strand->beginnings, beginning, previous, next);
	beginning->strand = NULL;
}

size_t beginning_size(const struct beginning *beginning)
{
	return beginning->values_size + beginning->stack.depth * sizeof(*beginning->stack.frames);
}

void beginning_free(struct beginning *beginning)
{
	beginning_leave_strand(beginning);
	free(beginning->values);
	free((void *)beginning->stack.frames);
}
