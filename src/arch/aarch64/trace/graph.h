/* The ways between a routine's instructions, which go by their positions. */
#pragma once

#include "arch/aarch64/decode/decode.h"

enum { NO_POSITION = -1 };

/* A jump and its target, either of which may be the key. */
struct edge {
	uint64_t key, other;
};

typedef VEC(struct edge) edge_list;

struct graph {
	struct instruction *instructions;
	size_t count;
	edge_list by_jump, by_target;
};

struct graph graph_of(struct arena *arena, const struct code_trace *trace);
ssize_t graph_position(const struct graph *graph, uint64_t address);
/* Whether the instruction goes on into the next. */
bool graph_runs_on(const struct graph *graph, size_t position);
/* The part of the list that has this key. */
edge_list graph_edges(const edge_list *edges, size_t position);
