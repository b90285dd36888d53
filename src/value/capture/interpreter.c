#include "value/capture/interpreter.h"

#include "value/capture/guard.h"
#include "value/capture/strings.h"
#include "value/capture/subcapture.h"

static void copy_string(const struct machine *machine, const struct capture_run *run, const struct step *step,
                        struct logged *result)
{
	uint64_t base;
	size_t wanted = string_wanted(run, &step->copy.bounds, result);
	if (!wanted)
		return;
	result->reason = capture_base(run, &step->copy.access, &base);
	if (!result->reason && !machine->read_memory)
		result->reason = &reason_unreachable;
	if (result->reason)
		return;
	char *copy = arena_alloc(run->scratch, wanted);
	size_t size = machine->read_memory(machine, base + (uint64_t)step->copy.access.offset, copy, wanted);
	string_settle(run, &step->copy.bounds, (struct string_bytes){ copy, size, &reason_fault }, result);
}

static void interpret(const struct reader *reader, const struct capture_run *run, step_id id, struct logged *result)
{
	const struct machine *machine = CONTAINER_OF(reader, const struct interpreter, reader)->machine;
	const struct step *step = &run->capture->steps[id];
	uint64_t base;
	result->reason = guard_why_skipped(run, step);
	if (result->reason)
		return;
	switch (step->kind) {
	case STEP_REGISTER:
		result->reason = machine_register(machine, step->reg.number, step->reg.word, &result->word);
		break;
	case STEP_ADDRESS:
		result->word = step->constant + machine->bias;
		break;
	case STEP_TLS:
		result->reason = machine_thread_local(machine, step->constant, &result->word);
		break;
	case STEP_LOAD:
		result->reason = capture_base(run, &step->load, &base);
		if (!result->reason)
			result->reason = machine_load(machine, base + (uint64_t)step->load.offset,
			                              (unsigned)step->load.size, &result->word);
		break;
	case STEP_CALL:
		if (step->call.callee->kind == SUBCAPTURE_SEARCH)
			*result = subcapture_search(run, step);
		break;
	default:
		copy_string(machine, run, step, result);
	}
}

struct interpreter interpreter_of(const struct machine *machine)
{
	return (struct interpreter){ { interpret }, machine };
}
