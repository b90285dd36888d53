/* The options that several commands have: targets, specs, config files and search paths. */
#pragma once

#include "cli/options/command_line.h"
#include "probe/planner.h"

/* A command numbers its own long options from OPTION_OWN. */
enum {
	OPTION_DEBUG_DIR = FIRST_LONG_KEY,
	OPTION_MAX_PROBES,
	OPTION_NEXT_LINE,
	OPTION_NO_INLINES,
	OPTION_NO_TAIL_TARGETS,
	OPTION_FORMAT,
	OPTION_FILTER,
	OPTION_EXTERNS,
	OPTION_IF,
	OPTION_SORT, /* from here to OPTION_WEIGHT: those of output_options.h */
	OPTION_HIST,
	OPTION_STATS,
	OPTION_TOP,
	OPTION_INTERVAL,
	OPTION_UNFINISHED,
	OPTION_TIME,
	OPTION_DEPTH,
	OPTION_MIN_DURATION,
	OPTION_WEIGHT,
	OPTION_OWN,
};

extern const struct option_row target_options[]; /* -x, -K, -k and -m */
extern const struct option_row search_options[]; /* --debug-dir and -s */
extern const struct option_row plan_options[];   /* -c, and those that say what gets a site */
extern const struct option_row quiet_option[];

/* The choices of --format. The first list is indexed by enum output_format. */
extern const char *const output_formats[], *const text_or_json[];

/* The target that an option names; TARGET_DEFAULT if it is about something else. */
struct target_name option_target(const struct given_option *option);

/* WORD:* means a group of events where there is one, and else the lines of a function. */
const struct spec *spec_settled(struct arena *arena, const struct spec *spec);

struct invocation {
	struct image_set images;
	struct planner planner;
	struct target_name target;
	const char *unused_target; /* as typed, until a spec takes it */
	request_list requests;
	string_list config_paths;
	struct error *config_errors; /* kept, so that all of a file's errors come at once */
};

#define AUTO_INVOCATION CLEANUP(invocation_free)

void invocation_init(struct invocation *invocation);
void invocation_free(struct invocation *invocation);
/* Handles any option of the tables above but -c, and passes over all others. */
struct error *invocation_take_option(struct invocation *invocation, const struct given_option *option);
struct error *invocation_add_spec(struct invocation *invocation, const char *text);
void invocation_add_config(struct invocation *invocation, const char *path);
/* For a command with one target, which applies to every -c wherever it stands on the line. */
void invocation_add_configs(struct invocation *invocation, const struct command_line *line);
/* planner_finish, with the config files' errors in front of its own. */
struct error *invocation_finish_plan(struct invocation *invocation, const struct abilities *abilities,
                                     const struct plan **plan);
