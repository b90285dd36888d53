/*
 * Carries what is known of the registers along every way through a routine, until nothing changes. Where ways join,
 * only what holds on all of them is kept. Two things that the code does not show need care:
 *
 * - A call may never return, and be followed by code that runs with another frame. So the way on from a call is taken
 *   last, and not at all if the stack pointer contradicts it.
 * - Landing pads and computed labels have no visible way in. They start with what holds at all calls and indirect
 * jumps.
 */
#include "arch/aarch64/trace/trace.h"

#include "arch/aarch64/trace/hazards.h"
#include "arch/aarch64/trace/known.h"
#include "base/map.h"

struct way {
	size_t position;
	const struct known_registers *known;
};

struct tracer {
	struct arena *arena, *scratch;
	struct code_trace *trace;
	struct graph graph;
	struct known_registers **at_joins; /* by position */
	bool *is_pending, *is_reached;
	number_list pending;
	VEC(struct way) after_calls;
	struct known_registers *at_exits[2]; /* by whether there is a frame */
	struct map tables;
};

static bool merge_into(struct tracer *tracer, struct known_registers **kept, const struct known_registers *known)
{
	if (*kept)
		return known_merge(*kept, known);
	*kept = arena_copy(tracer->scratch, known, sizeof(*known));
	return true;
}

static void go_to(struct tracer *tracer, size_t position, const struct known_registers *known)
{
	if (!merge_into(tracer, &tracer->at_joins[position], known) || tracer->is_pending[position])
		return;
	tracer->is_pending[position] = true;
	PUSH(tracer->scratch, &tracer->pending, position);
}

static int32_t depth_of(const struct known_registers *known, unsigned number)
{
	int64_t depth = (int64_t)-known->values[number].number;
	return known->values[number].kind == KNOWN_IN_FRAME && depth == (int32_t)depth ? (int32_t)depth : DEPTH_UNKNOWN;
}

static struct traced_frame frame_of(const struct known_registers *known)
{
	struct traced_frame frame = { depth_of(known, AARCH64_SP), depth_of(known, AARCH64_FP), NO_REGISTERS };
	for (unsigned number = 0; number < AARCH64_SP; number++)
		if (known->values[number].kind == KNOWN_UNCHANGED)
			registers_add(&frame.unchanged, registers_of(number));
	return frame;
}

/* A table of whole addresses is told by what is in it, as on other processors. */
static void note_table(struct tracer *tracer, uint64_t jump, struct known target)
{
	uint64_t key[] = { jump, target.number };
	switch_table_list *tables = &tracer->trace->tables;
	if (target.kind != KNOWN_CASE)
		return;
	bool is_new;
	size_t *index = map_enter(tracer->scratch, &tracer->tables, KEY(key), sizeof(*index), &is_new);
	if (is_new) {
		*index = tables->count;
		PUSH(tracer->arena, tables,
		     { jump, target.number, target.origin, .entry_size = target.entry_size, .shift = target.shift,
		       .is_signed = target.is_signed });
	}
	tables->items[*index].count = target.count; /* a later visit has seen more ways */
}

/* Neither saving a register for the caller nor salting a signature with sp is a use of what it holds. */
static register_set real_reads(const struct known_registers *known, const struct aarch64_decoded *decoded)
{
	register_set reads = decoded->instruction.reads;
	if (decoded->operation == AARCH64_SIGN)
		return registers_without(reads, registers_of(AARCH64_SP));
	bool is_to_frame =
		decoded->operation == AARCH64_STORE && known_value(known, decoded->from).kind == KNOWN_IN_FRAME;
	for (size_t i = 0; is_to_frame && i < COUNT_OF(decoded->data); i++)
		if (known_value(known, decoded->data[i]).kind == KNOWN_UNCHANGED &&
		    aarch64_registers[decoded->data[i]].preserved)
			reads = registers_without(reads, registers_of(decoded->data[i]));
	return reads;
}

static void step(struct tracer *tracer, size_t position, struct known_registers *known)
{
	struct instruction *at = &tracer->graph.instructions[position];
	struct aarch64_decoded decoded = aarch64_decode_word(at->bytes, at->address);
	tracer->is_reached[position] = true;
	if (tracer->trace->frames)
		tracer->trace->frames[position] = frame_of(known);
	if (at->flow == FLOW_STOP)
		return;
	at->reads = real_reads(known, &decoded);
	at->refers_to = known_reference(known, &decoded);
	bool is_indirect = at->flow == FLOW_JUMP && !at->target;
	if (is_indirect)
		note_table(tracer, at->address, known_value(known, decoded.from));
	known_step(known, &decoded);
	if (is_indirect || at->flow == FLOW_CALL)
		merge_into(tracer, &tracer->at_exits[depth_of(known, AARCH64_SP) != 0], known);
	if (!instruction_jumps(at))
		return;
	struct known_registers taken = *known;
	if (at->flow == FLOW_BRANCH) {
		known_branch(&taken, &decoded, true);
		known_branch(known, &decoded, false);
	}
	edge_list jumps = graph_edges(&tracer->graph.by_jump, position);
	FOR_EACH(jump, &jumps)
		go_to(tracer, jump->other, &taken);
}

static void run_from(struct tracer *tracer, size_t position)
{
	const struct graph *graph = &tracer->graph;
	struct known_registers known = *tracer->at_joins[position];
	tracer->is_pending[position] = false;
	for (bool follows_call = false;; position++) {
		const struct instruction *at = &graph->instructions[position];
		step(tracer, position, &known);
		if (!graph_runs_on(graph, position))
			return;
		follows_call = at->flow == FLOW_CALL || (follows_call && at->does_nothing);
		if (!tracer->at_joins[position + 1] && !graph_edges(&graph->by_target, position + 1).count)
			continue;
		if (follows_call)
			PUSH(tracer->scratch, &tracer->after_calls,
			     { position + 1, arena_copy(tracer->scratch, &known, sizeof(known)) });
		else
			go_to(tracer, position + 1, &known);
		return;
	}
}

static bool contradicts(const struct known_registers *there, const struct known_registers *known)
{
	int32_t own = depth_of(known, AARCH64_SP), other = there ? depth_of(there, AARCH64_SP) : DEPTH_UNKNOWN;
	return other != DEPTH_UNKNOWN && own != other && (own != DEPTH_UNKNOWN || other == 0);
}

static void settle(struct tracer *tracer)
{
	while (tracer->pending.count || tracer->after_calls.count) {
		if (tracer->pending.count) {
			run_from(tracer, tracer->pending.items[--tracer->pending.count]);
			continue;
		}
		struct way way = tracer->after_calls.items[--tracer->after_calls.count];
		if (!contradicts(tracer->at_joins[way.position], way.known))
			go_to(tracer, way.position, way.known);
	}
}

static void trace_unreached(struct tracer *tracer, size_t position)
{
	static const struct known_registers unknown = { .compared = AARCH64_ZERO };
	const struct instruction *at = &tracer->graph.instructions[position];
	const struct known_registers *known = tracer->at_exits[true] ? tracer->at_exits[true] : tracer->at_exits[false];
	if (tracer->trace->frames)
		tracer->trace->frames[position] = frame_of(&unknown);
	if (at->does_nothing || at->flow == FLOW_STOP)
		return;
	go_to(tracer, position, known ? known : &unknown);
	settle(tracer);
}

void aarch64_trace_code(struct arena *arena, struct code_trace *trace)
{
	AUTO_ARENA struct arena scratch = { 0 };
	hazards_mark_literals(trace);
	struct tracer tracer = { .arena = arena,
		                 .scratch = &scratch,
		                 .trace = trace,
		                 .graph = graph_of(&scratch, trace),
		                 .at_joins = ARENA_ARRAY(&scratch, struct known_registers *, trace->count),
		                 .is_pending = ARENA_ARRAY(&scratch, bool, trace->count),
		                 .is_reached = ARENA_ARRAY(&scratch, bool, trace->count) };
	hazards_mark_exclusive(&scratch, &tracer.graph);
	ssize_t entry = graph_position(&tracer.graph, trace->entry);
	struct known_registers at_entry = known_at_entry();
	if (entry != NO_POSITION)
		go_to(&tracer, (size_t)entry, &at_entry);
	settle(&tracer);
	for (size_t position = 0; position < trace->count; position++)
		if (!tracer.is_reached[position])
			trace_unreached(&tracer, position);
}
