/* What script and report share. */
#pragma once

#include "cli/options/command_line.h"
#include "output/output.h"

extern const struct option_row replay_options[]; /* --if */

/* Writes the recordings that are the line's operands, of which there is at least one, and says their closing line. */
struct error *replay(const struct command_line *line, struct output_options options);
