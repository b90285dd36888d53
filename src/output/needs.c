#include "output/needs.h"

static void add_keys(struct arena *arena, string_list *keys, const char *list)
{
	for (const char *at = list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
		at += strspn(at, " ");
		PUSH(arena, keys, arena_strndup(arena, at, strcspn(at, ", ")));
	}
}

struct hit_needs output_needs(struct arena *arena, const struct output_options *options)
{
	struct hit_needs needs = { 0 };
	add_keys(arena, &needs.keys, options->sort);
	add_keys(arena, &needs.keys, options->hist);
	add_keys(arena, &needs.keys, options->stats);
	add_keys(arena, &needs.keys, options->weight);
	needs.has_only_keys =
		output_wants_tables(options) && (options->format == OUTPUT_TEXT || options->format == OUTPUT_JSON);
	if (hit_needs_key(&needs, "stack"))
		needs.stack = STACK_WHOLE;
	else if (hit_needs_key(&needs, "caller"))
		needs.stack = STACK_CALLER;
	return needs;
}
