#include "value/capture/subcapture.h"

static const struct subcapture *dispatch(const struct subcapture *table, uint64_t key)
{
	size_t count = COUNT_UP_TO(&table->cases, key);
	return count && key < table->cases.items[count - 1].end ? table->cases.items[count - 1].callee
	                                                        : table->otherwise;
}

void subcapture_begin(struct subcapture_run *inner, const struct capture_run *caller, const struct step *call)
{
	*inner = (struct subcapture_run){ .callee = call->call.callee, .run = *caller };
	for (size_t i = 0; i < call->call.count; i++)
		inner->parameters[i] = caller->log[call->call.arguments[i]];
	if (inner->callee->kind == SUBCAPTURE_DISPATCH)
		inner->callee = dispatch(inner->callee, inner->parameters[0].word);
	inner->run.capture = inner->callee->capture;
	inner->run.parameters = inner->parameters;
	inner->run.depth++;
	inner->run.log = NULL;
}

static const struct logged *saved_word(const struct subcapture_run *inner, size_t index)
{
	return &inner->run.log[inner->run.capture->saved_words[index]];
}

/* BPF's walker does the same, in the same order (tracefs/bpf/walker/bytecode.c). */
static bool take_turn(struct subcapture_run *inner)
{
	struct capture_run *run = &inner->run;
	if (inner->failure || !run->capture)
		return false;
	for (size_t i = 0; inner->turns && i < inner->callee->parameter_count; i++)
		inner->parameters[i] = *saved_word(inner, FIRST_NEXT_WORD + i);
	if (capture_run_keys(run) != RUN_GOES_ON) {
		inner->failure = run->log[run->capture->guard].reason;
		return false;
	}
	inner->is_cut = inner->yielded == MOST_ELEMENTS || !*run->turns_left || run->depth > MOST_NESTED_CALLS;
	if (inner->is_cut)
		return false;
	--*run->turns_left;
	inner->turns++;
	capture_run_rest(run);
	return true;
}

bool subcapture_next(struct subcapture_run *inner)
{
	while (take_turn(inner)) {
		if (inner->callee->kind == SUBCAPTURE_ONCE)
			return true;
		const struct logged *yields = saved_word(inner, YIELDS_WORD);
		inner->failure = yields->reason;
		if (!yields->reason && yields->word) {
			inner->yielded++;
			return true;
		}
	}
	return false;
}

struct logged subcapture_search(const struct capture_run *caller, const struct step *call)
{
	unsigned turns_left = MOST_TURNS;
	struct subcapture_run inner;
	subcapture_begin(&inner, caller, call);
	inner.run.turns_left = &turns_left;
	if (subcapture_next(&inner))
		return *saved_word(&inner, inner.run.capture->saved_word_count - 1);
	return (struct logged){ inner.failure, .word = inner.is_cut ? FOUND_NO_END : FOUND_NOTHING };
}
