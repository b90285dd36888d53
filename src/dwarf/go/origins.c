/*
 * The value is followed backwards along every way to the address, through the moves, spills and reloads that the
 * register allocator adds:
 *
 *     lea  1(%rax),%rcx       the origin
 *     mov  %rcx,0x10(%rsp)    so it was in %rcx
 *     call sink               which leaves slots alone
 *     mov  0x10(%rsp),%rdx    so it was in the slot
 *                             the address, and the value is in %rdx
 */
#include "dwarf/go/origins.h"

#include "dwarf/code/calls.h"
#include "dwarf/code/frame.h"
#include "dwarf/rows.h"

enum { MOST_STEPS = 50000, IN_SLOT = -1 };

/* Where the value is just before an instruction. It is a map's key, and so has no padding. */
struct step {
	const struct instruction *at;
	int64_t number; /* of a register, or IN_SLOT */
	int64_t slot;   /* from the CFA */
	uint64_t passed_line;
};

struct tracer {
	struct arena *arena;
	const struct instance *instance;
	const number_list *watched;
	struct map seen;
	VEC(struct step) pending;
	struct go_origins origins;
};

/* A call leaves no register as it was, but for these helpers of the runtime. */
static bool overwrites(struct routine *routine, const struct instruction *at, unsigned number)
{
	static const char *const helpers[] = { "runtime.gcWriteBarrier", "runtime.duffzero", "runtime.duffcopy" };
	if (at->flow != FLOW_CALL)
		return registers_have(at->writes, number);
	const char *callee = callee_name(routine, at);
	for (size_t i = 0; callee && i < COUNT_OF(helpers); i++)
		if (starts_with(callee, helpers[i]))
			return false;
	return true;
}

static int64_t only_register(register_set set)
{
	for (unsigned number = 0; number < MAX_REGISTERS; number++)
		if (registers_equal(set, registers_of(number)))
			return number;
	return IN_SLOT;
}

/* Moves the step to before `at`. False if that computes the value. */
static bool step_back(struct routine *routine, const struct instruction *at, struct step *step)
{
	int64_t slot;
	bool has_slot = frame_offset_of_operand(routine, at, &slot);
	register_set sources = registers_without(at->reads, registers_of(routine->image->arch->sp));
	step->at = at;
	if (step->number == IN_SLOT) {
		if (!has_slot || !at->writes_memory || step->slot < slot || step->slot >= slot + at->memory_size)
			return true;
		*step = (struct step){ at, only_register(sources), 0, step->passed_line };
		return at->only_copies && !at->writes_in_bulk && step->number != IN_SLOT;
	}
	if (!overwrites(routine, at, (unsigned)step->number))
		return true;
	if (!at->only_copies || (at->reads_memory && !has_slot))
		return false;
	if (has_slot) {
		*step = (struct step){ at, IN_SLOT, slot, step->passed_line };
		return true;
	}
	register_set others = registers_without(sources, registers_of((unsigned)step->number));
	step->number = only_register(registers_are_empty(others) ? sources : others);
	return step->number != IN_SLOT;
}

static unsigned watched_line_started_by(const struct tracer *tracer, const struct instruction *at)
{
	const struct row *row = routine_row_at(tracer->instance->routine, at->address);
	bool starts_statement = row && row->address == at->address && row->is_statement;
	unsigned line = starts_statement ? instance_own_line_at(tracer->instance, at->address) : 0;
	return number_list_has(tracer->watched, line) ? line : 0;
}

static void come_from(struct tracer *tracer, const struct instruction *from, struct step step)
{
	if (!step_back(tracer->instance->routine, from, &step)) {
		PUSH(tracer->arena, &tracer->origins.all, { from, (unsigned)step.passed_line });
		return;
	}
	if (!step.passed_line)
		step.passed_line = watched_line_started_by(tracer, from);
	if (map_add(tracer->arena, &tracer->seen, KEY(step)))
		PUSH(tracer->arena, &tracer->pending, step);
}

struct go_origins go_origins_of(struct arena *arena, const struct point *point, const struct location *place,
                                const number_list *watched)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	struct tracer tracer = { .arena = arena, .instance = point->instance, .watched = watched };
	struct step first = { .at = code_at(code, point->address), .number = IN_SLOT };
	if (place->kind == LOCATION_REGISTER)
		first.number = place->number;
	else if (!frame_offset_of(place, &first.slot))
		first.at = NULL;
	if (!first.at)
		return (struct go_origins){ .is_lost = true };
	PUSH(arena, &tracer.pending, first);
	for (size_t steps = 0; tracer.pending.count && steps < MOST_STEPS; steps++) {
		struct step step = tracer.pending.items[--tracer.pending.count];
		if (step.at->address == routine->entry) {
			PUSH(arena, &tracer.origins.all, { NULL, (unsigned)step.passed_line });
			tracer.origins.is_lost |= step.number == IN_SLOT && step.slot < 0;
			continue;
		}
		const struct instruction *previous = code_previous(code, step.at);
		jump_span jumps = code_jumps_to(code, step.at->address);
		tracer.origins.is_lost |= !previous && !jumps.count;
		if (previous)
			come_from(&tracer, previous, step);
		FOR_EACH(jump, &jumps)
			come_from(&tracer, jump->from, step);
	}
	tracer.origins.is_lost |= tracer.pending.count != 0;
	return tracer.origins;
}
