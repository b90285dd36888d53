#include <stdio.h>
#include <sys/resource.h>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/complete.h"
#include "cli/options/help.h"
#include "cli/terminal/diagnostics.h"
#include "tracefs/run_group.h"

static const struct help_term exit_statuses[] = {
	{ "0", "success; also a signal that ends 'record -p' or 'record -a'" },
	{ "1", "a failure" },
	{ "2", "bad usage or syntax" },
	{ "any", "'record COMMAND' passes on COMMAND's status, or 128+N if signal N ended it" },
	{ "125", "'record COMMAND' gives this for its own failures, in place of 1 and 2" },
	{ "126", "COMMAND cannot be run" },
	{ "127", "COMMAND is not found" },
	{ 0 },
};

static void print_help(void)
{
	puts("Usage: probectl COMMAND [OPTION]...\n"
	     "Show what functions and lines of a running program or kernel are doing, without changing them.\n");
	for (size_t i = 0; all_commands[i]; i++)
		printf("  %-9s%s\n", all_commands[i]->name, all_commands[i]->summary);
	help_print_terms("Exit status", exit_statuses);
	puts("\n"
	     "Example:\n"
	     "  probectl record -e 'isprime a' ./isprime\n"
	     "\n"
	     "'probectl COMMAND --help' says more; --version gives the version.");
}

static struct error *unknown_command(const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct nearest nearest = { .wanted = name };
	for (size_t i = 0; all_commands[i]; i++)
		nearest_offer(&nearest, all_commands[i]->name);
	return error_hint(error_usage("unknown command '%s'", name), "%s'probectl --help' lists them all",
	                  nearest_question(&arena, &nearest));
}

static int show_help(const struct subcommand *command)
{
	help_print(command);
	return diagnostics_finish(NULL);
}

/* libdw keeps large tables on the stack, and would crash. */
static struct error *check_stack_limit(void)
{
	enum { LEAST_KIB = 192 };
	struct rlimit limit;
	if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur / 1024 >= LEAST_KIB)
		return NULL;
	return error_hint(error_new("probectl needs a stack of %d KiB, and 'ulimit -s' is lower", LEAST_KIB),
	                  "lower it for the program alone, as in: probectl record ... prlimit --stack=65536 ./app");
}

static int run(const struct subcommand *command, int argc, char **argv)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct command_line line;
	struct error *error = command_line_parse(&arena, command, argc, argv, &line);
	if (command_line_find(&line, 'q'))
		diagnostics_silence_notes();
	run_groups_clean(&terminal_notes);
	if (command_line_find(&line, 'h')) {
		error_free(error);
		return show_help(command);
	}
	error = error ? error : check_stack_limit();
	if (!error)
		return command->run(&line);
	int status = diagnostics_finish(error);
	return command->usage_status ? command->usage_status(&line) : status;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return diagnostics_finish(
			error_hint(error_usage("a command is needed"), "'probectl --help' lists them all"));
	if (same_text(argv[1], "--version") || same_text(argv[1], "-V")) {
		puts("probectl " PACKAGE_VERSION);
		return diagnostics_finish(NULL);
	}
	if (same_text(argv[1], "complete")) /* for the shells, not for people */
		return complete_main(argc - 1, argv + 1);
	bool wants_help = same_text(argv[1], "--help") || same_text(argv[1], "-h") || same_text(argv[1], "help");
	if (wants_help && argc == 2) {
		print_help();
		return diagnostics_finish(NULL);
	}
	const struct subcommand *command = command_named(argv[1 + wants_help]);
	if (!command)
		return diagnostics_finish(unknown_command(argv[1 + wants_help]));
	if (wants_help)
		return show_help(command);
	diagnostics_guard_mapped_files(EXIT_FAILURE);
	return run(command, argc - 1, argv + 1);
}
