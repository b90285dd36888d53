#include "probe/span_keys.h"

#include "probe/values/arguments.h"

static const char *key_name(struct arena *arena, const char *span, size_t index)
{
	return arena_printf(arena, "%s %zu", span, index);
}

static void add_earlier_numbers(struct arena *arena, const struct span_edge *edge, struct map *numbers)
{
	for (size_t i = 0; i < edge->key_count; i++) {
		const char *name = key_name(arena, edge->name, i);
		if (span_key_is_integer(edge->keys[i]))
			map_add(arena, numbers, TEXT_KEY(name));
	}
}

/* The first match at which the spec compiles stands for all. */
static void find_numbers(struct arena *arena, struct lookup_context *context, const struct located_probe *located,
                         struct map *numbers)
{
	const struct spec *spec = located->probe.request->spec;
	FOR_EACH(match, &located->matches) {
		struct arguments arguments;
		if (spec_fires_at_return(spec) && match->point.instance->parent)
			continue;
		struct error *error = arguments_compile(context, spec, match, false, &arguments);
		error_free(error);
		if (error)
			continue;
		const struct reading *reading = arguments.readings.items + arguments.count;
		FOR_EACH(mark, &spec->marks) {
			FOR_EACH(key, &mark->keys) {
				const char *name = key_name(arena, mark->name, (size_t)(key - mark->keys.items));
				if (span_key_is_integer(reading++->shape))
					map_add(arena, numbers, TEXT_KEY(name));
			}
		}
		return;
	}
}

void span_keys_choose_addresses(const struct planner *planner, struct lookup_context *context)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct map numbers = { 0 };
	FOR_EACH(edge, &planner->earlier.span_edges)
		add_earlier_numbers(&arena, *edge, &numbers);
	FOR_EACH(located, &planner->located)
		if (probe_has_spans(&(*located)->probe) && !(*located)->error)
			find_numbers(&arena, context, *located, &numbers);
	FOR_EACH(located, &planner->located) {
		FOR_EACH(mark, &(*located)->probe.request->spec->marks) {
			FOR_EACH(key, &mark->keys) {
				const char *name = key_name(&arena, mark->name, (size_t)(key - mark->keys.items));
				if (map_find(&numbers, TEXT_KEY(name)))
					map_add(context->arena, &context->address_keys, POINTER_KEY(key->term));
			}
		}
	}
}
