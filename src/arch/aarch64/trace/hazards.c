/*
 * Any exception between a load-exclusive and its store makes the store fail. So a probe there, which the kernel
 * accepts, has the program retry for ever:
 *
 *     retry:  ldxr  w0, [x1]        unsafe
 *             cmp   w0, w2          unsafe
 *             b.ne  out             unsafe
 *             stxr  w3, w4, [x1]    unsafe
 *             cbnz  w3, retry
 *     out:    ret
 *
 * The two halves may lie far apart, in any order. So the ways to each store are followed back, as far as a load.
 */
#include "arch/aarch64/trace/hazards.h"

#define IN_SEQUENCE "a probe between an exclusive load and its store would make the program retry for ever"

void hazards_mark_literals(const struct code_trace *trace)
{
	struct graph graph = { .instructions = trace->instructions, .count = trace->count };
	for (const struct instruction *at = graph.instructions; at < graph.instructions + graph.count; at++) {
		if (!at->hazard || !at->reads_memory)
			continue;
		struct aarch64_decoded load = aarch64_decode_word(at->bytes, at->address);
		for (unsigned into = 0; load.operation == AARCH64_LOAD_LITERAL && into < load.size;
		     into += AARCH64_INSTRUCTION_SIZE) {
			ssize_t position = graph_position(&graph, load.constant + into);
			if (position != NO_POSITION)
				instruction_make_data(&graph.instructions[position]);
		}
	}
}

static bool is_operation(const struct instruction *at, enum aarch64_operation operation)
{
	return at->memory_size && aarch64_decode_word(at->bytes, at->address).operation == operation;
}

/* Where code ends in the middle, as a symbol in assembly may, the store may be yet to come. */
static bool may_end_sequence(const struct graph *graph, size_t position)
{
	const struct instruction *at = &graph->instructions[position];
	if (is_operation(at, AARCH64_STORE_EXCLUSIVE))
		return true;
	if (graph_runs_on(graph, position) || !instruction_falls_through(at))
		return false;
	for (; !is_operation(at, AARCH64_LOAD_EXCLUSIVE); at--, position--)
		if (!position || !graph_runs_on(graph, position - 1) || is_operation(at, AARCH64_STORE_EXCLUSIVE))
			return false;
	return true;
}

void hazards_mark_exclusive(struct arena *scratch, const struct graph *graph)
{
	bool *is_marked = ARENA_ARRAY(scratch, bool, graph->count);
	number_list pending = { 0 };
	for (size_t position = 0; position < graph->count; position++) {
		if (is_operation(&graph->instructions[position], AARCH64_LOAD_EXCLUSIVE))
			graph->instructions[position].hazard = IN_SEQUENCE;
		if (may_end_sequence(graph, position))
			PUSH(scratch, &pending, position);
	}
	while (pending.count) {
		size_t position = pending.items[--pending.count];
		struct instruction *at = &graph->instructions[position];
		if (is_marked[position] || is_operation(at, AARCH64_LOAD_EXCLUSIVE))
			continue;
		is_marked[position] = true;
		at->hazard = IN_SEQUENCE;
		if (position && graph_runs_on(graph, position - 1))
			PUSH(scratch, &pending, position - 1);
		edge_list jumps = graph_edges(&graph->by_target, position);
		FOR_EACH(jump, &jumps)
			PUSH(scratch, &pending, jump->other);
	}
}
