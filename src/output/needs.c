#include "output/needs.h"

#include "output/tables/key.h"

static void add_keys(struct arena *arena, string_list *keys, const char *list)
{
	string_list names = list ? key_names_split(arena, list) : (string_list){ 0 };
	FOR_EACH(name, &names)
		PUSH(arena, keys, *name);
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
