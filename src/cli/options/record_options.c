#include "cli/options/record_options.h"

#include "cli/options/output_options.h"
#include "cli/options/pids.h"
#include "cli/options/quantities.h"
#include "output/needs.h"
#include "probe/sites/span_edges.h"
#include "probe/spec/place.h"
#include "record/engines.h"
#include "record/jump/jump_type.h"
#include "tracefs/formats.h"

enum {
	OPTION_SUMMARY = OPTION_OWN,
	OPTION_SAMPLE,
	OPTION_DURATION,
	OPTION_MAX_HITS,
	OPTION_STRING_SIZE,
	OPTION_BUFFER_SIZE,
	OPTION_STACK_SIZE,
	OPTION_USER,
	OPTION_ENGINE,
	OPTION_DROP_WHEN_FULL,
	OPTION_NO_BPF,
	OPTION_NO_THROWS,
	OPTION_CHILDREN,
	OPTION_FOLLOW,
	OPTION_LATE,
};

enum { DEFAULT_STACK_SIZE = 16 << 10, LARGEST_STACK_SIZE = 56 << 10, LARGEST_STRING_SIZE = 64 << 10 };

const struct option_row record_options[] = {
	{ "event", 'e', "SPEC", COMPLETE_SPEC,
	  .help = "a probe for this run; or GROUP:EVENT, with globs, for existing events such as tracepoints" },
	{ "pid", 'p', "PID,...",
	  .help = "attach to running processes; a name stands for every process of that name, and blanks do as well as "
	          "commas" },
	{ "children", OPTION_CHILDREN,
	  .help = "with -p, also record the descendants that exist already, such as a server's workers" },
	{ "follow", OPTION_FOLLOW,
	  .help = "go on until the last descendant has ended, as for a daemon; the exit status stays COMMAND's" },
	{ "late", OPTION_LATE,
	  .help = "look names up in each program and library as it is loaded; implied if COMMAND is a script or a "
	          "launcher such as env, timeout or make" },
	{ "all", 'a', .help = "watch every process" },
	{ "user", OPTION_USER, "NAME", .help = "run COMMAND as this user, with that user's groups and HOME" },
	{ "duration", OPTION_DURATION, "TIME",
	  .help = "remove the probes after a time such as 500ms, 10s or 5m; then wait for COMMAND" },
	{ "max-hits", OPTION_MAX_HITS, "N", .help = "remove the probes after N hits; then wait for COMMAND" },
	{ "stack", 'g', .help = "add a call stack to each hit" },
	{ "sample", OPTION_SAMPLE, "HZ", .help = "add timer or cycle samples, this many a second" },
	{ "output", 'o', "FILE", COMPLETE_FILE,
	  .help = "write to FILE, with mode 0600, rather than to standard output" },
	{ "format", OPTION_FORMAT, "FORMAT", COMPLETE_CHOICE, .choices = output_formats,
	  .help = "the default is text, or json if the output file ends in .jsonl" },
	{ "summary", OPTION_SUMMARY, .help = "print counts in place of the hits" },
	{ "string-size", OPTION_STRING_SIZE, "N", .help = "read up to N bytes of a string rather than 256" },
	{ "stack-size", OPTION_STACK_SIZE, "SIZE",
	  .help = "copy this much of the stack for -g: 16K by default, 56K at most" },
	{ "buffer-size", OPTION_BUFFER_SIZE, "SIZE",
	  .help = "the kernel's buffer for each CPU: by default 4M, or 16M with -g, and less on a machine with many "
	          "CPUs; with --engine jump, the hits that wait to be written: by default up to 256M" },
	{ "engine", OPTION_ENGINE, "ENGINE", COMPLETE_CHOICE, .choices = engine_choices,
	  .help = "auto, the default, takes the kernel's probes if they work and are safe, and else runs COMMAND "
	          "under ptrace; jump patches the program for the cheapest hits" },
	{ "drop-when-full", OPTION_DROP_WHEN_FULL,
	  .help = "with --engine jump, drop and count the hits that cannot be kept, rather than have the program "
	          "wait" },
	{ "no-bpf", OPTION_NO_BPF,
	  .help = "have the kernel engine use tracefs's own fetches, which can read less, and no BPF program" },
	{ "no-throws", OPTION_NO_THROWS,
	  .help = "do not probe exceptions, panics and longjmp to see which calls they leave" },
	{ "dry-run", 'n',
	  .help = "print the tracefs lines, or the breakpoints and jumps of the other engines, and run nothing; "
	          "needs no privilege" },
	{ 0 },
};

static struct error *add_event(struct record_request *request, const char *text)
{
	if (!spec_names_event(text) || (ends_with(text, ":*") && !event_formats_exist(text)))
		return invocation_add_spec(&request->invocation, text);
	PUSH(&request->invocation.images.arena, &request->run.events, text);
	return NULL;
}

static struct error *set_engine(struct run_options *run, const struct given_option *option)
{
	unsigned index;
	TRY(option_choice(option, &index));
	run->engine = index ? engine_types[index - 1] : NULL;
	return NULL;
}

static struct error *take_quantity(struct record_request *request, const struct given_option *option)
{
	struct run_options *run = &request->run;
	const char *value = option->value;
	switch (option->row->key) {
	case OPTION_SAMPLE:
		return parse_count("--sample", value, 1000000, &run->sample_hz);
	case OPTION_DURATION:
		return parse_time("--duration", value, &run->duration_ns);
	case OPTION_MAX_HITS:
		return parse_count("--max-hits", value, UINT64_C(1) << 53, &run->max_hits);
	case OPTION_STRING_SIZE:
		return parse_size("--string-size", value, LARGEST_STRING_SIZE,
		                  &request->invocation.planner.options.string_size);
	case OPTION_BUFFER_SIZE:
		return parse_size("--buffer-size", value, 1 << 30, &run->buffer_size);
	case OPTION_STACK_SIZE:
		return parse_size("--stack-size", value, LARGEST_STACK_SIZE, &run->stack_size);
	default:
		return invocation_take_option(&request->invocation, option);
	}
}

static struct error *take_option(struct record_request *request, const struct given_option *option)
{
	int key = option->row->key;
	const char *value = option->value;
	request->has_probes |= key == 'e' || key == 'c' || key == OPTION_SAMPLE;
	if (is_output_option(option))
		return output_take_option(&request->output, option);
	switch (key) {
	case 'e':
		return add_event(request, value);
	case 'p':
		return pids_parse(&request->invocation.images.arena, value, &request->run.pids,
		                  &request->run.pids_by_id);
	case OPTION_ENGINE:
		return set_engine(&request->run, option);
	case OPTION_FORMAT:
		request->has_format = true;
		return output_format_parse(value, &request->output.format);
	case 'c':
		invocation_add_config(&request->invocation, value);
		break;
	case 'a':
		request->run.is_system_wide = true;
		break;
	case 'g':
		request->run.takes_stacks = true;
		break;
	case OPTION_NO_BPF:
		request->run.avoids_bpf = true;
		break;
	case OPTION_CHILDREN:
		request->run.takes_children = true;
		break;
	case OPTION_LATE:
		request->run.asks_for_late = true;
		break;
	case OPTION_FOLLOW:
		request->run.awaits_descendants = true;
		break;
	case OPTION_DROP_WHEN_FULL:
		request->run.drops_when_full = true;
		break;
	case OPTION_NO_THROWS:
		request->invocation.planner.options.skips_nonlocal_exits = true;
		break;
	case 'n':
		request->is_dry_run = true;
		break;
	case 'o':
		request->output_path = same_text(value, "-") || same_text(value, "/dev/stdout") ? NULL : value;
		break;
	case OPTION_SUMMARY:
		request->output.summary = true;
		break;
	case OPTION_USER:
		request->run.command.user = value;
		break;
	default:
		return take_quantity(request, option);
	}
	return NULL;
}

static struct error *check(const struct record_request *request)
{
	const struct run_options *run = &request->run;
	if (request->invocation.unused_target)
		return error_hint(error_usage("%s applies to nothing", request->invocation.unused_target),
		                  "put it before the -e or -c that it is for");
	if (run->pids.count && (run->command.argv || run->is_system_wide))
		return error_hint(
			error_usage("-p cannot be combined with %s", run->is_system_wide ? "-a" : "a command"),
			"--duration TIME limits a recording");
	if (!run->command.argv && !run->pids.count && !run->is_system_wide && !request->is_dry_run)
		return error_usage("record needs a command, -p PID or -a");
	if (run->takes_children && !run->pids.count)
		return error_hint(error_usage("--children applies only to -p"),
		                  "the children of a command are always recorded; --follow waits for them");
	if (run->asks_for_late && !run->command.argv && !run->pids.count)
		return error_usage("--late applies only to a command or -p");
	if (run->awaits_descendants && run->is_system_wide)
		return error_hint(error_usage("--follow cannot be combined with -a"),
		                  "without a command, -a goes on until a signal or --duration");
	if (run->is_system_wide && run->watches_variables)
		return error_hint(error_usage("%%write cannot be combined with -a"),
		                  "a watchpoint is set in each process: give a command, or -p");
	if (run->drops_when_full && run->engine != &jump_engine_type)
		return error_hint(error_usage("--drop-when-full applies only to --engine jump"),
		                  "the kernel engine always drops what it cannot keep, and ptrace never does");
	if (run->command.user && !run->command.argv)
		return error_usage("--user applies only to a command");
	return NULL;
}

/* Ends in NULL, for exec; NULL if there is no command. */
static char **argv_of(struct arena *arena, const string_list *operands)
{
	if (!operands->count)
		return NULL;
	char **argv = ARENA_ARRAY(arena, char *, operands->count + 1);
	for (size_t i = 0; i < operands->count; i++)
		argv[i] = arena_strdup(arena, operands->items[i]);
	return argv;
}

static bool is_in_program_code(const struct request *request, const struct run_options *run)
{
	const struct place *place = &request->spec->place;
	enum target_kind target = request->target.kind;
	return (target == TARGET_FILE || (target == TARGET_DEFAULT && (run->command.argv || run->pids.count))) &&
	       place->kind != PLACE_EVENT && (place->function || place->file || place->kind == PLACE_ADDRESS);
}

/* A probe in a program's code reads its return address, and needs no stack to know its caller. */
static bool needs_stacks(const struct record_request *request)
{
	const struct run_options *run = &request->run;
	if (run->needs.stack != STACK_CALLER)
		return run->needs.stack == STACK_WHOLE;
	FOR_EACH(each, &request->invocation.requests)
		if (!is_in_program_code(each, run))
			return true;
	return !request->has_probes || run->events.count || run->sample_hz;
}

static struct error *take_options(const struct command_line *line, struct record_request *request)
{
	request->run.command.argv = argv_of(&request->invocation.images.arena, &line->operands);
	request->run.stack_size = DEFAULT_STACK_SIZE;
	FOR_EACH(option, &line->options)
		TRY(take_option(request, option));
	request->run.stack_size = (request->run.stack_size + 7) / 8 * 8;
	if (!request->has_format && request->output_path && ends_with(request->output_path, ".jsonl"))
		request->output.format = OUTPUT_JSON;
	request->run.command.output_to_stderr = !request->output_path && request->output.format != OUTPUT_TEXT;
	TRY(output_options_finish(&request->output, request->output_path));
	request->run.may_have_many_hits =
		!request->run.command.argv || request->output_path || output_wants_tables(&request->output);
	request->run.needs = output_needs(&request->invocation.images.arena, &request->output);
	request->run.takes_stacks |= needs_stacks(request);
	request->invocation.planner.options.is_system_wide = request->run.is_system_wide;
	request->invocation.planner.options.takes_stacks = request->run.takes_stacks;
	request->invocation.planner.options.needs = request->run.needs;
	FOR_EACH(each, &request->invocation.requests)
		request->run.watches_variables |= each->spec->place.kind == PLACE_WRITE;
	TRY(check(request));
	return spans_check_requests(&request->invocation.requests);
}

struct error *record_options_read(const struct command_line *line, struct record_request *request)
{
	struct error *error = take_options(line, request);
	return error && !error->source ? command_line_error(line, error) : error;
}
