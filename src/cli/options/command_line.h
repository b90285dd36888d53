/*
 * A command describes its options in tables. The parser, --help and the shells' completion all read those, and the
 * manual's lists are made from --help. To add an option, add a row, handle its key, and run `./dev doc`.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* An option's key is its letter. One without a letter has a key from here up. */
enum { FIRST_LONG_KEY = 256 };

/* What the tab key offers for a word. */
enum completion_kind {
	COMPLETE_NOTHING,
	COMPLETE_FILE,
	COMPLETE_CHOICE,
	COMPLETE_SPEC,        /* the target's functions, and then their variables */
	COMPLETE_ADDED_PROBE, /* the names in the registry */
	COMPLETE_NUMBER_KEY,  /* the numbers that any call has */
	COMPLETE_KEYS,        /* those that any table has, with commas between them */
};

/* A table of these ends in a row without a name. */
struct option_row {
	const char *name;
	int key;
	const char *argument; /* its name in the help; NULL if the option takes none */
	enum completion_kind completion;
	const char *help;
	const char *const *choices; /* for COMPLETE_CHOICE; it ends in NULL */
	bool argument_is_optional;
	/* Parsed, but not completed or listed as an option. If it has help, it is refused, and that is the hint. */
	bool is_hidden;
};

typedef VEC(const struct option_row *) option_list;

struct given_option {
	const struct option_row *row;
	const char *value; /* or NULL */
};

struct command_line {
	const struct subcommand *command;
	VEC(struct given_option) options; /* in the order given */
	string_list operands;
};

/* A word that --help explains. A table of these ends in a row without one. */
struct help_term {
	const char *term, *meaning;
};

enum { MOST_OPTION_TABLES = 8 };

struct subcommand {
	const char *name, *summary;
	const char *usage;       /* what follows the name, with a line for each form */
	const char *description; /* above the options in --help */
	const char *examples;    /* a line for each */
	/* A list below the options in --help, if it has one. */
	const char *terms_title;
	const struct help_term *terms;
	/* Its own, and those that it shares. Every command has --help besides. */
	const struct option_row *options[MOST_OPTION_TABLES];
	enum completion_kind operand_completion;
	bool runs_operands; /* they are another program's command line, so the first one ends the options */
	/* Returns the exit status. */
	int (*run)(const struct command_line *line);
	/* The exit status for a line that does not parse. NULL means EXIT_USAGE. */
	int (*usage_status)(const struct command_line *line);
};

/* The rows of all its tables, and --help. */
option_list command_options(struct arena *arena, const struct subcommand *command);
/* The command must have an option with this key. */
const struct option_row *command_option(struct arena *arena, const struct subcommand *command, int key);

/* argv[0] is the command's name. After an error, `line` has the options before the bad one, and all the operands. */
struct error *command_line_parse(struct arena *arena, const struct subcommand *command, int argc, char **argv,
                                 struct command_line *line);
/* The last option given with this key, or NULL. */
const struct given_option *command_line_find(const struct command_line *line, int key);
/* Its value, or NULL. */
const char *command_line_value(const struct command_line *line, int key);
/* The line as one would type it after "probectl". */
const char *command_line_text(struct arena *arena, const struct command_line *line);
/* Points a usage error at the command's --help, unless it has a hint already. */
struct error *command_line_error(const struct command_line *line, struct error *error);

/* "text, json or names" */
const char *option_choices_text(struct arena *arena, const struct option_row *row);
/* The index of the option's value among its choices. */
struct error *option_choice(const struct given_option *option, unsigned *index);
