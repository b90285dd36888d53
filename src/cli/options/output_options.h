/* The options that say what is made of the hits, for record, script and report. */
#pragma once

#include "cli/options/options.h"
#include "output/encoding/options.h"

extern const struct option_row table_options[];
extern const struct option_row format_options[]; /* those that only some formats have */
extern const char *const time_styles[];

bool is_output_option(const struct given_option *option);
struct error *output_take_option(struct output_options *output, const struct given_option *option);
/* Once all are taken: adds the table that some imply, and refuses those that do not go together. `path` is that of -o,
 * or NULL. */
struct error *output_options_finish(struct output_options *output, const char *path);
