#include "cli/commands/inspection.h"

#include "cli/options/pids.h"
#include "cli/terminal/diagnostics.h"
#include "image/changes.h"
#include "probe/places/target.h"
#include "record/run_images.h"
#include "tracefs/formats.h"

const char *const text_json_or_names[] = { [AS_TEXT] = "text", [AS_JSON] = "json", [AS_NAMES] = "names", NULL };

const struct option_row process_option[] = {
	{ "pid", 'p', "PID",
	  .help = "the target is the program of a running process, given by id or by name, and then its libraries; -x "
	          "picks one of its files" },
	{ 0 },
};

static struct error *set_format(struct inspection *inspection, const struct command_line *line,
                                const struct given_option *option)
{
	unsigned index;
	struct error *error = option_choice(option, &index);
	if (error)
		return command_line_error(line, error);
	inspection->format = index;
	return NULL;
}

static struct error *take_option(struct inspection *inspection, const struct command_line *line,
                                 const struct given_option *option)
{
	struct invocation *invocation = &inspection->invocation;
	switch (option->row->key) {
	case OPTION_FORMAT:
		return set_format(inspection, line, option);
	case OPTION_FILTER:
		return name_filter_parse(&invocation->images.arena, option->value, &inspection->filter);
	case 'p':
		return pids_parse(&invocation->images.arena, option->value, &inspection->pids, NULL);
	case OPTION_EXTERNS:
		inspection->with_externs = true;
		return NULL;
	default:
		return invocation_take_option(invocation, option);
	}
}

static struct error *take_operand(const struct inspector *inspector, struct inspection *inspection,
                                  const struct command_line *line)
{
	const char *command = line->command->name;
	const string_list *operands = &line->operands;
	if (!operands->count && inspector->needs_operand)
		return command_line_error(line, error_usage("%s needs a %s", command, inspector->operand));
	if (!operands->count)
		return NULL;
	if (!inspector->operand)
		return error_hint(error_usage("%s takes only options, not '%s'", command, operands->items[0]),
		                  "name a program with -x");
	if (operands->count > 1)
		return error_hint(error_usage("%s takes one %s, and was given '%s' too", command, inspector->operand,
		                              operands->items[1]),
		                  "name a program with -x, and quote a glob so that the shell leaves it alone");
	inspection->operand = operands->items[0];
	return NULL;
}

struct error *inspection_open_target(struct inspection *inspection)
{
	image_list images;
	inspection->invocation.images.is_only_read = true;
	TRY(target_open(&inspection->invocation.images, inspection->invocation.target, NULL, &images));
	inspection->image = images.items[0];
	return NULL;
}

/* The first of the files that has the name answers, as in `record`. If none has, the error is the program's. */
static struct error *inspect_processes(const struct inspector *inspector, struct inspection *inspection)
{
	struct invocation *invocation = &inspection->invocation;
	image_list loaded, images;
	TRY(run_images(&(struct run_options){ .pids = inspection->pids }, &invocation->images, &loaded));
	TRY(target_open(&invocation->images, invocation->target, &loaded, &images));
	inspection->image = images.items[0];
	struct error *error = inspector->run(inspection);
	for (size_t i = 1; i < images.count && error && error->kind == ERROR_FAILURE && inspection->operand; i++) {
		inspection->image = images.items[i];
		struct error *in_library = inspector->run(inspection);
		if (!in_library) {
			note(&terminal_notes, "%s: found in %s", inspection->operand, inspection->image->path);
			error_free(error);
			return NULL;
		}
		error_free(in_library);
	}
	return error;
}

static struct error *inspect(const struct inspector *inspector, struct inspection *inspection,
                             const struct command_line *line)
{
	FOR_EACH(option, &line->options)
		TRY(take_option(inspection, line, option));
	TRY(take_operand(inspector, inspection, line));
	if (inspector->opens_target_itself)
		return inspector->run(inspection);
	if (inspection->pids.count)
		return inspect_processes(inspector, inspection);
	TRY(inspection_open_target(inspection));
	struct error *error = inspector->run(inspection);
	if (error && error->kind == ERROR_FAILURE && inspection->invocation.target.kind == TARGET_DEFAULT)
		note(&terminal_notes, "without a target this looks at the running kernel; name a program with -x");
	return error;
}

int inspector_main(const struct inspector *inspector, const struct command_line *line)
{
	struct inspection inspection = { 0 };
	invocation_init(&inspection.invocation);
	inspection.invocation.planner.find_events = event_formats_find;
	struct error *error = inspect(inspector, &inspection, line);
	error = error ? error : image_set_check_unchanged(&inspection.invocation.images);
	invocation_free(&inspection.invocation);
	return diagnostics_finish(error);
}
