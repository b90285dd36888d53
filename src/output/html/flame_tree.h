/*
 * The frames of a page's flame graphs, as one tree in bounded memory. When it is full, a path ends at the first frame
 * that is new, in a child called [other]. So the sum under every frame that it has stays exact.
 */
#pragma once

#include "base/map.h"
#include "output/encoding/stream.h"
#include "output/pictures/weight.h"

/* The first nodes are the roots. */
enum flame_root { ROOT_STACKS, ROOT_SAMPLES, ROOT_NESTED_CALLS, ROOT_COUNT };

struct flame_node {
	struct weight weight; /* this and the count are of the records that end here */
	uint64_t count;
	uint64_t ns; /* of those calls, with all that they called */
	uint32_t parent, name, depth;
};

struct flame_tree {
	struct arena *arena;
	struct map name_numbers, children;
	string_list names;
	size_t name_bytes;
	VEC(struct flame_node) nodes;
	bool is_full;
};

void flame_tree_init(struct flame_tree *tree, struct arena *arena);
/* The number that stands for a name on the page. It is that of [other] if there is no room. */
uint32_t flame_name(struct flame_tree *tree, const char *name, size_t length);
/* The parent itself, if that is an [other]. */
uint32_t flame_child(struct flame_tree *tree, uint32_t parent, uint32_t name);
/* The node at the end of a path that has a newline after each frame. */
uint32_t flame_descend(struct flame_tree *tree, uint32_t node, const char *frames);
struct error *flame_tree_write(const struct flame_tree *tree, struct stream *stream);
