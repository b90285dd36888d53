#include "arch/aarch64/trace/graph.h"

ssize_t graph_position(const struct graph *graph, uint64_t address)
{
	size_t count = count_up_to(graph->instructions, graph->count, sizeof(*graph->instructions), address);
	return count && graph->instructions[count - 1].address == address ? (ssize_t)count - 1 : NO_POSITION;
}

static void add_edge(struct arena *arena, struct graph *graph, uint64_t jump, uint64_t target)
{
	ssize_t from = graph_position(graph, jump), to = graph_position(graph, target);
	if (from == NO_POSITION || to == NO_POSITION)
		return;
	PUSH(arena, &graph->by_jump, { (uint64_t)from, (uint64_t)to });
	PUSH(arena, &graph->by_target, { (uint64_t)to, (uint64_t)from });
}

struct graph graph_of(struct arena *arena, const struct code_trace *trace)
{
	struct graph graph = { .instructions = trace->instructions, .count = trace->count };
	for (const struct instruction *at = graph.instructions; at < graph.instructions + graph.count; at++)
		if (instruction_jumps(at) && at->target)
			add_edge(arena, &graph, at->address, at->target);
	FOR_EACH(each, &trace->cases)
		add_edge(arena, &graph, each->address, each->target);
	SORT(&graph.by_jump, compare_leading_u64);
	SORT(&graph.by_target, compare_leading_u64);
	return graph;
}

bool graph_runs_on(const struct graph *graph, size_t position)
{
	const struct instruction *at = &graph->instructions[position];
	return position + 1 < graph->count && instruction_falls_through(at) && at[1].address == instruction_end(at);
}

edge_list graph_edges(const edge_list *edges, size_t position)
{
	size_t first = position ? COUNT_UP_TO(edges, position - 1) : 0, end = COUNT_UP_TO(edges, position);
	return first < end ? (edge_list){ .items = edges->items + first, .count = end - first } : (edge_list){ 0 };
}
