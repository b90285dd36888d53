#include "tracefs/lower/sampled_event.h"

#define NOT_IN_SAMPLE UNREACHABLE("without BPF, only the event's own fields can be read")

/* Where the record is said to be. No real pointer is like it. */
#define RECORD_ADDRESS UINT64_C(0x8000000000000000)

static bool is_in_record(const struct step *steps, step_id id)
{
	const struct step *step = &steps[id];
	switch (step->kind) {
	case STEP_REGISTER:
		return step->reg.number == REGISTER_EVENT_RECORD;
	case STEP_OPERATION:
		return step->binary.operation == OP_ADD &&
		       (is_in_record(steps, step->binary.left) || is_in_record(steps, step->binary.right));
	case STEP_SELECT:
		return is_in_record(steps, step->select.then) && is_in_record(steps, step->select.otherwise);
	default:
		return id != NO_STEP && step->kind == STEP_MISSING;
	}
}

step_gaps sampled_event_unreadable(struct arena *arena, const struct site *site)
{
	const struct capture *capture = site->capture;
	const struct reason **unreadable = ARENA_ARRAY(arena, const struct reason *, capture->last + 1);
	for (step_id id = 1; id <= capture->last; id++) {
		const struct step *step = &capture->steps[id];
		bool reads = step->kind == STEP_REGISTER || step->kind == STEP_ADDRESS || step->kind == STEP_CALL ||
		             step_access(step);
		if (reads && !is_in_record(capture->steps, step_access(step) ? step_access(step)->base : id))
			unreadable[id] = NOT_IN_SAMPLE;
	}
	return unreadable;
}

static const struct reason *read_register(const struct machine *machine, unsigned number, unsigned word,
                                          uint64_t *value)
{
	(void)machine, (void)number, (void)word;
	*value = RECORD_ADDRESS;
	return NULL;
}

static size_t read_memory(const struct machine *machine, uint64_t address, void *bytes, size_t size)
{
	const struct sampled_event *event = machine->context;
	uint64_t at = MIN(address - RECORD_ADDRESS, event->size);
	size = MIN(size, event->size - at);
	memcpy(bytes, event->record + at, size);
	return size;
}

static void read_step(const struct reader *reader, const struct capture_run *run, step_id id, struct logged *result)
{
	const struct sampled_event *event = CONTAINER_OF(reader, const struct sampled_event, reader);
	result->reason = event->unreadable[id];
	if (!result->reason)
		event->interpreter.reader.read(&event->interpreter.reader, run, id, result);
}

void sampled_event_init(struct sampled_event *event, const uint8_t *record, size_t size)
{
	*event = (struct sampled_event){
		.reader = { read_step },
		.interpreter = interpreter_of(&event->machine),
		.machine = { .read_register = read_register, .read_memory = read_memory, .context = event },
		.record = record,
		.size = size,
	};
}
