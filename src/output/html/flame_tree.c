#include "output/html/flame_tree.h"

#include "base/json_writer.h"
#include "output/html/page.h"

enum { MOST_NODES = 200000, MOST_NAME_BYTES = 8 << 20, NAME_OVERHEAD = 16, DEEPEST = 2000 };
enum { NAME_OTHER, NAME_ALL };

uint32_t flame_name(struct flame_tree *tree, const char *name, size_t length)
{
	uint32_t *number = map_find(&tree->name_numbers, name, length);
	if (number)
		return *number;
	if (tree->name_bytes + length > MOST_NAME_BYTES) {
		tree->is_full = true;
		return NAME_OTHER;
	}
	tree->name_bytes += length + NAME_OVERHEAD;
	number = map_enter(tree->arena, &tree->name_numbers, name, length, sizeof(*number), NULL);
	*number = (uint32_t)tree->names.count;
	PUSH(tree->arena, &tree->names, arena_strndup(tree->arena, name, length));
	return *number;
}

void flame_tree_init(struct flame_tree *tree, struct arena *arena)
{
	*tree = (struct flame_tree){ .arena = arena };
	PUSH(arena, &tree->names, "[other]");
	PUSH(arena, &tree->names, "all");
	for (uint32_t root = 0; root < ROOT_COUNT; root++)
		PUSH(arena, &tree->nodes, { .parent = root, .name = NAME_ALL });
}

uint32_t flame_child(struct flame_tree *tree, uint32_t parent, uint32_t name)
{
	uint32_t key[] = { parent, name }, depth = tree->nodes.items[parent].depth + 1;
	if (tree->nodes.items[parent].name == NAME_OTHER)
		return parent;
	uint32_t *child = map_find(&tree->children, KEY(key));
	if (child)
		return *child;
	if (name != NAME_OTHER && (tree->nodes.count >= MOST_NODES || depth >= DEEPEST)) {
		tree->is_full = true;
		return flame_child(tree, parent, NAME_OTHER);
	}
	child = MAP_ENTER(tree->arena, &tree->children, KEY(key), uint32_t);
	*child = (uint32_t)tree->nodes.count;
	PUSH(tree->arena, &tree->nodes, { .parent = parent, .name = name, .depth = depth });
	return *child;
}

uint32_t flame_descend(struct flame_tree *tree, uint32_t node, const char *frames)
{
	for (const char *end; (end = strchr(frames, '\n')); frames = end + 1)
		node = flame_child(tree, node, flame_name(tree, frames, (size_t)(end - frames)));
	return node;
}

struct error *flame_tree_write(const struct flame_tree *tree, struct stream *stream)
{
	AUTO_BUF struct buf json = { 0 };
	page_begin_line(&json, "frames");
	json_put_bool(&json, "is_full", tree->is_full);
	json_put_strings(&json, "names", &tree->names);
	json_open_array(&json, "nodes");
	FOR_EACH(node, &tree->nodes) {
		json_open_array(&json, NULL);
		json_put_unsigned(&json, NULL, node->parent);
		json_put_unsigned(&json, NULL, node->name);
		json_put_unsigned(&json, NULL, node->count);
		json_begin_value(&json, NULL);
		format_weight(&json, node->weight);
		json_put_unsigned(&json, NULL, node->ns);
		json_close_array(&json);
	}
	json_close_array(&json);
	return page_end_line(stream, &json);
}
