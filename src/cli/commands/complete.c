#include "cli/commands/complete.h"

#include "base/proc.h"
#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "cli/options/pids.h"
#include "cli/options/quantities.h"
#include "cli/terminal/diagnostics.h"
#include "output/tables/key.h"
#include "probe/inspect/functions.h"
#include "probe/inspect/variables.h"
#include "probe/places/target.h"
#include "record/engines.h"
#include "tracefs/persistent/registry.h"

struct completion {
	struct invocation invocation;
	struct command_line line;
	const char *word;                  /* one of the line's, and told from an equal one by its address */
	const struct given_option *option; /* whose value the word is, or NULL */
};

/* The candidate is the word with `name` in place of what follows its first `kept` bytes. */
static void offer(const struct completion *completion, size_t kept, const char *name)
{
	if (starts_with(name, completion->word + kept))
		result_line("%.*s%s", (int)kept, completion->word, name);
}

static struct error *offer_functions(struct completion *completion, struct image *image)
{
	struct arena *arena = &completion->invocation.planner.arena;
	const char *word = completion->word, *name = strchr(word, '=') ? strchr(word, '=') + 1 : word;
	listed_functions functions;
	TRY(inspect_functions(arena, image, arena_printf(arena, "%.*s*", (int)strcspn(name, ":<"), name), &functions));
	FOR_EACH(function, &functions)
		if (function == functions.items || !same_text(function[-1].name, function->name))
			offer(completion, (size_t)(name - word), function->name);
	return NULL;
}

static struct error *offer_variables(struct completion *completion, struct image *image)
{
	struct planner *planner = &completion->invocation.planner;
	const char *word = completion->word;
	size_t kept = strlen(word);
	while (!strchr(" =*&(!", word[kept - 1]))
		kept--;
	struct variable_query query = { .with_globals = word[kept] != '\0' };
	listed_sites sites;
	string_list names = { 0 };
	TRY(spec_parse(&planner->arena, arena_strndup(&planner->arena, word, strcspn(word, " ")), &query.spec));
	query.engines = engines_abilities(&planner->arena);
	TRY(inspect_variables(planner, image, &query, &sites));
	FOR_EACH(site, &sites)
		FOR_EACH(variable, &site->variables)
			if (variable->engines.count && !string_list_has(&names, variable->name))
				PUSH(&planner->arena, &names, variable->name);
	FOR_EACH(name, &names)
		offer(completion, kept, *name);
	return NULL;
}

/* The program that record would run or attach to, or NULL. */
static const char *recorded_program(struct completion *completion)
{
	struct arena *arena = &completion->invocation.planner.arena;
	const struct command_line *line = &completion->line;
	const char *pids = command_line_value(line, 'p');
	number_list named = { 0 };
	if (pids) {
		error_free(pids_parse(arena, pids, &named, NULL));
		return named.count ? proc_path(arena, (pid_t)named.items[0], "exe") : NULL;
	}
	return line->operands.count ? loader_find_command(arena, line->operands.items[0]) : NULL;
}

/* In record, a target applies to the specs after it. Elsewhere it applies to them all. */
static struct target_name named_target(const struct completion *completion)
{
	struct target_name target = { TARGET_DEFAULT, NULL };
	FOR_EACH(option, &completion->line.options) {
		if (option == completion->option && completion->line.command == &record_command)
			break;
		if (option_target(option).kind != TARGET_DEFAULT)
			target = option_target(option);
	}
	return target;
}

static struct error *offer_spec(struct completion *completion)
{
	struct target_name target = named_target(completion);
	image_list images;
	if (target.kind == TARGET_DEFAULT &&
	    (completion->line.command == &record_command || command_line_value(&completion->line, 'p'))) {
		target = (struct target_name){ TARGET_FILE, recorded_program(completion) };
		if (!target.name)
			return NULL;
	}
	unsetenv("DEBUGINFOD_URLS"); /* a key press must not wait for a download */
	TRY(target_open(&completion->invocation.images, target, NULL, &images));
	return (strchr(completion->word, ' ') ? offer_variables : offer_functions)(completion, images.items[0]);
}

static struct error *offer_probes(const struct completion *completion)
{
	CLEANUP(registry_close) struct registry registry;
	TRY(registry_read(&registry, NULL));
	FOR_EACH(probe, &registry.probes)
		offer(completion, 0, probe->name);
	return NULL;
}

static void offer_keys(const struct completion *completion)
{
	const char *comma = strrchr(completion->word, ',');
	size_t kept = comma ? (size_t)(comma + 1 - completion->word) : 0;
	for (enum key_kind kind = 0; kind < KEY_VALUE; kind++)
		offer(completion, kept, key_kind_name(kind));
	offer(completion, kept, "retval");
}

static void offer_commands(const char *word)
{
	for (size_t i = 0; all_commands[i]; i++)
		if (starts_with(all_commands[i]->name, word))
			result_line("%s:%s", all_commands[i]->name, all_commands[i]->summary);
}

static void offer_options(struct completion *completion)
{
	struct arena *arena = &completion->invocation.planner.arena;
	option_list rows = command_options(arena, completion->line.command);
	FOR_EACH(row, &rows)
		if (!(*row)->is_hidden)
			offer(completion, 0, arena_printf(arena, "--%s", (*row)->name));
}

/* Whether the word is anything but a file's name. */
static bool offer_kind(struct completion *completion, enum completion_kind kind)
{
	if (kind == COMPLETE_SPEC)
		error_free(offer_spec(completion));
	else if (kind == COMPLETE_ADDED_PROBE)
		error_free(offer_probes(completion));
	else if (kind == COMPLETE_KEYS)
		offer_keys(completion);
	if (kind == COMPLETE_NUMBER_KEY) {
		offer(completion, 0, key_kind_name(KEY_DURATION));
		offer(completion, 0, "retval");
	}
	return kind != COMPLETE_FILE;
}

static bool complete_value(struct completion *completion)
{
	const struct option_row *row = completion->option->row;
	for (size_t i = 0; row->completion == COMPLETE_CHOICE && row->choices[i]; i++)
		offer(completion, 0, row->choices[i]);
	return offer_kind(completion, row->completion);
}

static bool is_operand(const struct completion *completion)
{
	FOR_EACH(operand, &completion->line.operands)
		if (*operand == completion->word)
			return true;
	return false;
}

/* Parses the unfinished line as the command would, to see what the word is. Returns as offer_kind does. */
static bool complete(struct completion *completion, const struct subcommand *command, int count, char **words)
{
	struct command_line *line = &completion->line;
	const char *word = completion->word;
	error_free(command_line_parse(&completion->invocation.planner.arena, command, count, words, line));
	FOR_EACH(option, &line->options)
		if (option->value == word)
			completion->option = option;
	if (completion->option)
		return complete_value(completion);
	/* getopt takes a lone "-" for an operand, but here it is the start of an option. */
	bool is_for_program = command->runs_operands && is_operand(completion) && line->operands.items[0] != word;
	if (word[0] == '-' && !is_for_program) {
		offer_options(completion);
		return true;
	}
	if (word[0] == '/' && command->operand_completion == COMPLETE_SPEC)
		return false;
	return offer_kind(completion, command->operand_completion);
}

int complete_main(int argc, char **argv)
{
	uint64_t index = 0;
	struct error *error = argc < 3 ? error_usage("complete needs an index, a command and its words")
	                               : parse_count("complete", argv[1], (uint64_t)argc - 2, &index);
	if (error)
		return diagnostics_finish(error);
	if (index == 1 || same_text(argv[2], "help")) {
		offer_commands(argv[index + 1]);
		return diagnostics_finish(NULL);
	}
	const struct subcommand *command = command_named(argv[2]);
	if (!command)
		return EXIT_FAILURE;
	struct completion completion = { .word = argv[index + 1] };
	invocation_init(&completion.invocation);
	diagnostics_silence_notes();
	bool is_done = complete(&completion, command, argc - 2, argv + 2);
	invocation_free(&completion.invocation);
	return is_done ? diagnostics_finish(NULL) : EXIT_FAILURE;
}
