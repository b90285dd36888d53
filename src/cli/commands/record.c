/* probectl record */
#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/options/output_options.h"
#include "cli/options/record_options.h"
#include "cli/terminal/diagnostics.h"
#include "cli/terminal/exit_status.h"
#include "cli/terminal/output_file.h"
#include "probe/plan/gap_notes.h"
#include "record/added_probes.h"
#include "record/engines.h"
#include "record/late/unfound.h"
#include "record/run.h"
#include "record/run_images.h"
#include "tracefs/formats.h"

struct recorder {
	struct run run;
	struct record_request request;
	image_list loaded;
	struct output_file output_file;
};

static struct error *take_added_probes(struct recorder *recorder)
{
	struct invocation *invocation = &recorder->request.invocation;
	struct arena *arena = &invocation->images.arena;
	const image_list *loaded = recorder->request.run.is_system_wide ? NULL : &recorder->loaded;
	TRY(added_probes_request(&invocation->images, loaded, &invocation->requests));
	if (invocation->requests.count)
		return NULL;
	char *const *argv = recorder->request.run.command.argv;
	const char *subject = argv                               ? text_shell_word(arena, argv[0])
	                      : recorder->request.run.pids.count ? "-p PID"
	                                                         : "-a";
	return error_hint(
		error_new("no probes were given, and none were added%s%s", argv ? " for " : "", argv ? argv[0] : ""),
		"name one, as in: probectl record -e 'FUNCTION $params' %s; for one that was added to the kernel, "
		"give -e GROUP:NAME",
		subject);
}

/* The status for a command that cannot run, or 0. */
static int find_command(struct recorder *recorder, struct error **error)
{
	struct command_options *command = &recorder->request.run.command;
	if (!command->argv)
		return 0;
	command->path = loader_find_command(&recorder->request.invocation.images.arena, command->argv[0]);
	int code = !command->path                     ? ENOENT
	           : access(command->path, X_OK) != 0 ? errno
	           : file_is_regular(command->path)   ? 0
	                                              : EISDIR;
	if (!code)
		return 0;
	*error = error_errno(code, "cannot run %s", command->argv[0]);
	if (code == ENOENT && !command->path && file_is_regular(command->argv[0]))
		*error = error_hint(*error, "a program in this folder is written ./%s", command->argv[0]);
	return code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static bool needs_program(const struct record_request *request)
{
	FOR_EACH(each, &request->invocation.requests)
		if (each->target.kind == TARGET_DEFAULT && each->spec->place.kind != PLACE_EVENT)
			return true;
	return !request->has_probes;
}

static struct error *gather_requests(struct recorder *recorder)
{
	struct record_request *request = &recorder->request;
	struct error *error = run_images(&request->run, &request->invocation.images, &recorder->loaded);
	if (error && (needs_program(request) || (request->run.pids.count && error->cause != CAUSE_NO_PROGRAM)))
		return error;
	error_free(error);
	if (!request->has_probes)
		TRY(take_added_probes(recorder));
	return request->run.events.count ? added_probes_check_events(&request->run.events, &terminal_notes) : NULL;
}

static struct error *finish_plan(struct recorder *recorder, const struct engine_choice *choice)
{
	const struct run_options *options = &recorder->request.run;
	recorder->run.type = choice->type;
	const struct abilities *abilities = choice->type->abilities_now
	                                            ? choice->type->abilities_now(options, recorder->request.is_dry_run)
	                                            : choice->type->abilities;
	TRY(invocation_finish_plan(&recorder->request.invocation, abilities, &recorder->run.plan));
	if (recorder->run.late)
		late_take_first_plan(recorder->run.late, choice->type, abilities, recorder->run.plan);
	else if (!recorder->run.plan->probes.count && !options->events.count && !options->sample_hz)
		return error_new("there is nothing to record");
	run_note_sources(options, recorder->run.plan);
	if (choice->fallback_cause)
		note(&terminal_notes, "using the slower %s engine (%s)", choice->type->abilities->name,
		     choice->fallback_cause->message);
	return NULL;
}

/* What is wrong with the specs comes before what is wrong with the machine. */
static struct error *make_plan(struct recorder *recorder)
{
	struct record_request *request = &recorder->request;
	struct planner *planner = &request->invocation.planner;
	TRY(gather_requests(recorder));
	planner->options.only_warns_of_size = request->is_dry_run && planner->options.max_sites == DEFAULT_MAX_SITES;
	planner->options.keeps_addresses = same_text(getenv("PROBECTL_PLACEMENT"), "off");
	planner->find_events = event_formats_find;
	planner->is_for_recording = true;
	recorder->run.late = late_new(&request->run, planner, &request->invocation.requests, &recorder->loaded);
	request->run.is_late = recorder->run.late != NULL;
	planner_locate(planner, &request->invocation.requests, recorder->loaded.count ? &recorder->loaded : NULL);
	struct engine_choice choice = engine_choose(&request->run, planner, request->is_dry_run);
	struct error *error = finish_plan(recorder, &choice);
	error_free(choice.fallback_cause);
	if (error)
		error_free(choice.error);
	if (error && !recorder->run.late)
		return unfound_suggest_late(error, planner);
	return error ? error : choice.error;
}

static struct error *print_dry_run(const struct recorder *recorder)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct coverage coverage = coverage_of(&arena, recorder->run.plan);
	string_list lines = { 0 };
	struct error *error = recorder->run.type->describe(&arena, &recorder->request.run, &coverage, &lines);
	coverage_note_gaps(&coverage);
	if (!error && recorder->run.late)
		error = late_describe(recorder->run.late, &arena, &lines);
	FOR_EACH(line, &lines)
		result_line("%s", *line);
	FOR_EACH(site, &recorder->run.plan->watchpoints)
		result_line("watchpoint %s:0x%" PRIx64 "/%u %s", site_image(*site)->path, (*site)->address,
		            (*site)->watched_size, (*site)->probe->name);
	return error;
}

static const char *input_that_is(const struct record_request *request, const struct output_file *output)
{
	struct stat status;
	FOR_EACH(image, &request->invocation.images.images) {
		if (output_file_is(output, &(*image)->status))
			return (*image)->path;
		FOR_EACH(file, &(*image)->files)
			if (output_file_is(output, &file->status))
				return file->path;
	}
	FOR_EACH(path, &request->invocation.config_paths)
		if (stat(*path, &status) == 0 && output_file_is(output, &status))
			return *path;
	const char *script = request->run.command.path;
	return script && stat(script, &status) == 0 && output_file_is(output, &status) ? script : NULL;
}

static struct error *open_output(struct recorder *recorder)
{
	struct record_request *request = &recorder->request;
	/* It will hold the program's memory, even if it was there before. */
	recorder->output_file.becomes_private = true;
	TRY(output_file_open(&recorder->output_file, request->output_path, &request->output));
	const char *input = input_that_is(request, &recorder->output_file);
	return input ? error_hint(error_new("the output would overwrite %s", input), "-o takes the file to write")
	             : NULL;
}

/* A table looks up its keys when it starts, by which time the command would be running. */
static struct error *check_tables(struct output_options options, const struct run_info *info)
{
	struct sink *trial;
	options.fd = -1;
	TRY(output_open(&options, &trial));
	struct error *error =
		options.sort || options.hist || options.stats || options.weight ? trial->start(trial, info) : NULL;
	trial->destroy(trial);
	return error;
}

static struct error *open_sink(struct run *run, struct sink **sink)
{
	struct recorder *recorder = CONTAINER_OF(run, struct recorder, run);
	struct output_options *output = &recorder->request.output;
	TRY(check_tables(*output, &run->info));
	output->fd = STDOUT_FILENO;
	output->name = "standard output";
	if (recorder->request.output_path)
		TRY(open_output(recorder));
	output->colour = diagnostics_use_colour(output->fd);
	output->notes = &terminal_notes;
	output->interrupted = run_is_interrupted;
	output->context = run;
	return output_open(output, sink);
}

static void say_ready(const char *text)
{
	diagnostics_say("recording %s", text);
}

static int conclude(const struct run *run, struct error *error)
{
	if (run->has_ended) {
		AUTO_BUF struct buf line = { 0 };
		output_closing_line(&run->info, &run->totals, &line);
		diagnostics_say("%s", buf_string(&line));
	}
	if (run->gave_up_on_output)
		diagnostics_say("the output was blocked, so its end is missing; use -o FILE");
	/* A reader that has had enough, as head does, and a signal are no failures of ours. */
	if (error && !error->next && (error->code == EPIPE || (error->code == EINTR && run->signal))) {
		error_free(error);
		error = NULL;
	}
	struct error *unfound = run->late && run->has_ended ? late_check_found(run->late) : NULL;
	bool lacks_a_name = unfound != NULL;
	int failure = diagnostics_finish(error_join(error, unfound));
	if (failure)
		return run->exec_error == ENOENT                    ? EXIT_NOT_FOUND
		       : run->exec_error                            ? EXIT_CANNOT_RUN
		       : run->options->command.argv || lacks_a_name ? EXIT_RECORD_FAILED
		                                                    : failure;
	if (run->totals.has_exit)
		return run->totals.exit;
	return run->signal && (run->options->command.argv || !run->has_ended) ? 128 + run->signal : 0;
}

static int record(struct recorder *recorder, const struct command_line *line)
{
	struct record_request *request = &recorder->request;
	struct error *error = record_options_read(line, request);
	bool runs_command = request->run.command.argv && !request->run.pids.count;
	diagnostics_guard_mapped_files(runs_command ? EXIT_RECORD_FAILED : EXIT_FAILURE);
	int status = error ? 0 : find_command(recorder, &error);
	error = error ? error : make_plan(recorder);
	if (!error && request->is_dry_run)
		error = print_dry_run(recorder);
	if (error || request->is_dry_run) {
		int usual = diagnostics_finish(error);
		return status ? status : usual && runs_command ? EXIT_RECORD_FAILED : usual;
	}
	FOR_EACH(each, &request->invocation.requests)
		PUSH(&request->invocation.images.arena, &recorder->run.specs, each->spec->text);
	recorder->run.options = &request->run;
	recorder->run.open_sink = open_sink;
	recorder->run.on_ready = say_ready;
	error = run_record(&recorder->run);
	return conclude(&recorder->run, output_file_close(&recorder->output_file, error));
}

static int run_command(const struct command_line *line)
{
	struct recorder recorder = { .output_file.fd = -1 };
	invocation_init(&recorder.request.invocation);
	int status = record(&recorder, line);
	late_free(recorder.run.late);
	invocation_free(&recorder.request.invocation);
	return status;
}

/* Any lower status could be taken for COMMAND's own. */
static int usage_status(const struct command_line *line)
{
	return line->operands.count && !command_line_find(line, 'p') ? EXIT_RECORD_FAILED : EXIT_USAGE;
}

const struct subcommand record_command = {
	.name = "record",
	.summary = "run or attach to a program, and stream its hits",
	.usage = "[OPTION]... [--] COMMAND [ARG]...\n"
		 "[OPTION]... -p PID|NAME[,...] | -a",
	.description = "Run a program, attach to one or watch the whole system, and stream the hits. "
		       "Without -e or -c, it records the probes that were added for the program and its libraries.\n"
		       "A target applies to the -e and -c after it. "
		       "Without one, names are looked up in the program and then in its libraries; under a script or a "
		       "launcher, in whatever that starts.",
	.examples = "probectl record -e 'isprime a' ./isprime\n"
		    "probectl record -p 1234 -e 'handle() if $duration > 5ms' -g -o slow.jsonl",
	.options = { record_options, table_options, format_options, plan_options, target_options, search_options,
	             quiet_option },
	.operand_completion = COMPLETE_FILE,
	.runs_operands = true,
	.run = run_command,
	.usage_status = usage_status,
};
