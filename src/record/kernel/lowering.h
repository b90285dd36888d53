/* Choosing between BPF and tracefs's own fetches, and saying what the second choice costs. */
#pragma once

#include "record/kernel/kernel_engine.h"

/* Sets part->lowered, and loads its programs. */
struct error *kernel_lower(struct kernel_part *part);

/* For a dry run, which has the fetches to show. It marks what the real run would be unable to read. */
struct lowered kernel_lower_for_show(struct arena *arena, const struct run_options *options, struct coverage *coverage);
