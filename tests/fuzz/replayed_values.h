/* For the fuzzers of what an engine logged: a random capture program, and running it on that log. */
#pragma once

#include "../bpf/random_program.h"
#include "value/capture/run.h"
#include "value/capture/values.h"

static inline const struct capture *any_capture(struct world *world)
{
	struct site_trees trees = any_trees(world, 4);
	return capture_compile(&world->arena, &trees, NULL);
}

/* The copy of the values touches each of their bytes. */
static inline void read_values(struct world *world, const struct capture *capture, const struct reader *reader)
{
	struct capture_run run = { .capture = capture, .reader = reader, .scratch = &world->arena };
	if (capture_run_keys(&run) != RUN_GOES_ON || capture_run_rest(&run) != RUN_GOES_ON)
		return;
	const struct value *values = capture_values(&run);
	free(values_copy(xalloc(values_size(values, capture->value_count) + 1), values, capture->value_count));
}
