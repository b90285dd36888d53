/* What the commands that only look share: one target, a format, and one operand at most. */
#pragma once

#include "cli/options/options.h"
#include "probe/inspect/name_filter.h"

enum inspection_format { AS_TEXT, AS_JSON, AS_NAMES };

/* The choices of --format, indexed by that. text_or_json has the first two. */
extern const char *const text_json_or_names[];
extern const struct option_row process_option[]; /* -p */

struct inspection {
	struct invocation invocation;
	enum inspection_format format;
	const struct name_filter *filter;
	bool with_externs;
	const char *operand; /* or NULL */
	number_list pids;
	struct image *image;
};

struct inspector {
	const char *operand; /* what it is called in the usage; NULL if there is none */
	bool needs_operand;
	bool opens_target_itself;
	struct error *(*run)(struct inspection *inspection);
};

/* Takes the options, opens the target and runs the command. Returns the exit status. */
int inspector_main(const struct inspector *inspector, const struct command_line *line);
struct error *inspection_open_target(struct inspection *inspection);
