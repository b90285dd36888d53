/* Random capture programs over real memory: a few pages of this process, one of which is not mapped. */
#pragma once

#include "value/capture/compile.h"
#include "value/machine.h"

enum { WORLD_REGISTERS = 6 };

struct world {
	struct arena arena;
	uint64_t seed;
	struct machine machine;
	uint64_t registers[WORLD_REGISTERS];
	size_t string_size;
};

/* There is one at a time, as they share their addresses. */
struct world *world_new(uint64_t seed);
void world_free(struct world **world);
/* Gives the registers and the memory new contents. */
void world_shuffle(struct world *world);
/* Takes the pages out of the process's tables, so that only a read that can wait finds them. */
void world_page_out(void);

uint64_t below(struct world *world, uint64_t bound);
/* With up to `most_values` values, and perhaps a condition. */
struct site_trees any_trees(struct world *world, size_t most_values);
