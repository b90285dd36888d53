#include "value/capture/run.h"

#include "value/capture/strings.h"

static struct logged run_context(const struct capture_run *run, const struct step *step)
{
	switch (step->item) {
	case CONTEXT_PID:
		return (struct logged){ .word = (uint64_t)run->pid };
	case CONTEXT_TID:
		return (struct logged){ .word = (uint64_t)run->tid };
	case CONTEXT_COMM:
		return (struct logged){ .word = strlen(run->comm), .bytes = run->comm };
	case CONTEXT_CPU:
		return (struct logged){ .word = (uint64_t)run->cpu,
			                .reason = run->cpu < 0 ? &reason_unreachable : NULL };
	case CONTEXT_WITHIN:
		return run->scopes.is_within(&run->scopes, step->scope,
		                             step->stack_pointer ? &run->log[step->stack_pointer] : NULL);
	case CONTEXT_DURATION:
		break;
	}
	return (struct logged){ .word = run->duration_ns, .reason = run->has_duration ? NULL : &reason_unreachable };
}

static struct logged run_saved_word(const struct capture_run *run, size_t index)
{
	if (!run->saved_words)
		return (struct logged){ .reason = ENTRY_NOT_SEEN };
	return (struct logged){ .word = run->saved_words[index].word, .reason = run->saved_words[index].reason };
}

static struct logged run_saved_value(const struct capture_run *run, size_t index)
{
	const struct value *value = run->saved_values ? &run->saved_values[index] : NULL;
	if (!value || value->missing)
		return (struct logged){ .reason = &reason_unreachable };
	if (value->shape->kind == SHAPE_STRING)
		return (struct logged){ .word = value->length,
			                .bytes = value->text,
			                .is_truncated = value->note != NULL };
	return (struct logged){ .word = value->shape->kind == SHAPE_FLOAT ? real_to_bits(value->real) : value->low };
}

static void run_operation(const struct capture_run *run, const struct step *step, struct logged *result)
{
	const struct logged *left = &run->log[step->binary.left], *right = &run->log[step->binary.right];
	enum operation operation = step->binary.operation;
	if (left->reason || right->reason)
		result->reason = left->reason ? left->reason : right->reason;
	else if (operation_takes_text(operation))
		result->reason = string_compare(operation, left, right, &result->word);
	else
		result->reason = operation_apply(
			operation, left->word, step->binary.right ? right->word : step->binary.constant, &result->word);
}

/* Where both ways agree, the condition need not be known: "missing && false" is false. */
static struct logged run_select(const struct capture_run *run, const struct step *step)
{
	const struct logged *condition = &run->log[step->select.condition];
	const struct logged *then = &run->log[step->select.then], *otherwise = &run->log[step->select.otherwise];
	if (!condition->reason)
		return condition->word ? *then : *otherwise;
	return !then->reason && !otherwise->reason && then->word == otherwise->word ? *then : *condition;
}

static void run_spell(const struct capture_run *run, const struct step *step, struct logged *result)
{
	size_t wanted = string_wanted(run, &step->spell.bounds, result), most = MIN(wanted, step->spell.count);
	if (!wanted)
		return;
	char *spelt = arena_alloc(run->scratch, most);
	struct string_bytes bytes = { .data = spelt, .why_no_more = &reason_optimized_out };
	for (; bytes.size < most; bytes.size++) {
		const struct logged *character = &run->log[step->spell.characters[bytes.size]];
		if (character->reason) {
			bytes.why_no_more = character->reason;
			break;
		}
		spelt[bytes.size] = (char)character->word;
	}
	string_settle(run, &step->spell.bounds, bytes, result);
}

static enum run_verdict run_steps(struct capture_run *run, step_id first, step_id last)
{
	for (step_id id = first; id <= last; id++) {
		const struct step *step = &run->capture->steps[id];
		struct logged *result = &run->log[id];
		*result = (struct logged){ 0 };
		switch (step->kind) {
		case STEP_REGISTER:
		case STEP_ADDRESS:
		case STEP_TLS:
		case STEP_LOAD:
		case STEP_COPY:
			run->reader->read(run->reader, run, id, result);
			break;
		case STEP_CALL:
			for (size_t i = 0; i < step->call.count && !result->reason; i++)
				result->reason = run->log[step->call.arguments[i]].reason;
			if (!result->reason)
				run->reader->read(run->reader, run, id, result);
			break;
		case STEP_PARAMETER:
			*result = run->parameters[step->parameter_index];
			break;
		case STEP_CONTEXT:
			*result = run_context(run, step);
			break;
		case STEP_SAVED_WORD:
			*result = run_saved_word(run, step->saved_index);
			break;
		case STEP_SAVED_VALUE:
			*result = run_saved_value(run, step->saved_index);
			break;
		case STEP_MISSING:
			result->reason = step->reason;
			break;
		case STEP_CONSTANT:
			result->word = step->constant;
			break;
		case STEP_TEXT:
			*result = (struct logged){ .word = step->text.length, .bytes = step->text.bytes };
			break;
		case STEP_OPERATION:
			run_operation(run, step, result);
			break;
		case STEP_SELECT:
			*result = run_select(run, step);
			break;
		case STEP_SPELL:
			run_spell(run, step, result);
			break;
		case STEP_STOP_UNLESS:
			if (run->log[step->condition].reason)
				return RUN_UNJUDGED;
			if (!run->log[step->condition].word)
				return RUN_STOPPED;
			break;
		}
	}
	return RUN_GOES_ON;
}

enum run_verdict capture_run_keys(struct capture_run *run)
{
	if (!run->log)
		run->log = ARENA_ARRAY(run->scratch, struct logged, run->capture->last + 1);
	return run->capture->last_key ? run_steps(run, 1, run->capture->last_key) : RUN_GOES_ON;
}

enum run_verdict capture_run_rest(struct capture_run *run)
{
	return run_steps(run, run->capture->last_key + 1, run->capture->last);
}
