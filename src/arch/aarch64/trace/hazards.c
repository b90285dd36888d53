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
 * A load that leads to no store may have it in another routine, as when clang's -Oz has outlined one half. Then all
 * that follows the load is unsafe.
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

struct marker {
	struct arena *scratch;
	const struct graph *graph;
	bool *is_marked;
	number_list pending;
};

static void push_neighbours(struct marker *marker, size_t position, bool goes_forward)
{
	const struct graph *graph = marker->graph;
	if (goes_forward ? graph_runs_on(graph, position) : position && graph_runs_on(graph, position - 1))
		PUSH(marker->scratch, &marker->pending, goes_forward ? position + 1 : position - 1);
	edge_list jumps = graph_edges(goes_forward ? &graph->by_jump : &graph->by_target, position);
	FOR_EACH(jump, &jumps)
		PUSH(marker->scratch, &marker->pending, jump->other);
}

/* From one half of a sequence, as far as a load-exclusive. */
static void mark_from(struct marker *marker, size_t start, bool goes_forward)
{
	PUSH(marker->scratch, &marker->pending, start);
	while (marker->pending.count) {
		size_t position = marker->pending.items[--marker->pending.count];
		struct instruction *at = &marker->graph->instructions[position];
		if (marker->is_marked[position])
			continue;
		marker->is_marked[position] = true;
		at->hazard = IN_SEQUENCE;
		at->is_in_sequence = true;
		if (position == start || !is_operation(at, AARCH64_LOAD_EXCLUSIVE))
			push_neighbours(marker, position, goes_forward);
	}
}

void hazards_mark_exclusive(struct arena *scratch, const struct graph *graph)
{
	struct marker marker = { scratch, graph, ARENA_ARRAY(scratch, bool, graph->count), { 0 } };
	for (size_t position = 0; position < graph->count; position++)
		if (is_operation(&graph->instructions[position], AARCH64_STORE_EXCLUSIVE))
			mark_from(&marker, position, false);
	number_list open = { 0 };
	for (size_t position = 0; position < graph->count; position++)
		if (!marker.is_marked[position] && is_operation(&graph->instructions[position], AARCH64_LOAD_EXCLUSIVE))
			PUSH(scratch, &open, position);
	marker.is_marked = ARENA_ARRAY(scratch, bool, graph->count);
	FOR_EACH(load, &open) {
		marker.is_marked[*load] = false;
		mark_from(&marker, *load, true);
	}
}
