#include "cli/options/options.h"

#include <errno.h>

#include "cli/options/quantities.h"
#include "cli/terminal/diagnostics.h"
#include "output/output.h"
#include "probe/spec/place.h"
#include "tracefs/formats.h"

const struct option_row target_options[] = {
	{ "exec", 'x', "FILE", COMPLETE_FILE,
	  .help = "the target is a program or library; a bare name such as libc or python3 is found as the loader or "
	          "the shell would find it" },
	{ "kernel", 'K', .help = "the target is the running kernel" },
	{ "vmlinux", 'k', "FILE", COMPLETE_FILE, .help = "the target is the kernel, with this debug file" },
	{ "module", 'm', "MODULE", COMPLETE_FILE,
	  .help = "the target is a kernel module, given by name or by the path of its .ko file" },
	{ 0 },
};

const struct option_row search_options[] = {
	{ "debug-dir", OPTION_DEBUG_DIR, "DIR", COMPLETE_FILE, .help = "look for debug files here too" },
	{ "source", 's', "DIR", COMPLETE_FILE, .help = "look for source files here too" },
	{ 0 },
};

const struct option_row plan_options[] = {
	{ "config", 'c', "FILE", COMPLETE_FILE, .help = "take the specs of a config file; - is standard input" },
	{ "next-line", OPTION_NEXT_LINE,
	  .help = "for a line without code, take the next in its function that has some" },
	{ "no-inlines", OPTION_NO_INLINES, .help = "leave inlined copies out" },
	{ "no-tail-targets", OPTION_NO_TAIL_TARGETS,
	  .help = "record without probing the likely targets of tail calls through pointers" },
	{ "max-probes", OPTION_MAX_PROBES, "N", .help = "allow N sites (probed addresses) rather than 50000" },
	{ 0 },
};

const struct option_row quiet_option[] = {
	{ "quiet", 'q', .help = "print no notes" },
	{ 0 },
};

const char *const output_formats[] = { [OUTPUT_TEXT] = "text",
	                               [OUTPUT_JSON] = "json",
	                               [OUTPUT_PERFETTO] = "perfetto",
	                               [OUTPUT_FOLDED] = "folded",
	                               [OUTPUT_TREE] = "tree",
	                               [OUTPUT_HTML] = "html",
	                               NULL };
const char *const text_or_json[] = { "text", "json", NULL };

void invocation_init(struct invocation *invocation)
{
	*invocation = (struct invocation){ .images.notes = &terminal_notes };
	invocation->planner = planner_of(&invocation->images);
}

void invocation_free(struct invocation *invocation)
{
	error_free(invocation->config_errors);
	planner_free(&invocation->planner);
	image_set_free(&invocation->images);
}

struct target_name option_target(const struct given_option *option)
{
	switch (option->row->key) {
	case 'x':
		return (struct target_name){ TARGET_FILE, option->value };
	case 'm':
		return (struct target_name){ TARGET_MODULE, option->value };
	case 'K':
	case 'k':
		return (struct target_name){ TARGET_KERNEL, option->value };
	default:
		return (struct target_name){ TARGET_DEFAULT, NULL };
	}
}

static struct error *set_target(struct invocation *invocation, const struct given_option *option)
{
	int letter = option->row->key;
	struct target_name target = option_target(option);
	bool refines = target.kind == TARGET_KERNEL && invocation->target.kind == TARGET_KERNEL;
	if (invocation->unused_target && !refines)
		return error_hint(error_usage("%s applies to nothing", invocation->unused_target),
		                  "each target applies to the specs after it");
	if (target.name && !*target.name)
		return error_usage("-%c needs a name, and was given an empty one", letter);
	if (!refines || target.name || !invocation->unused_target)
		invocation->target = target;
	invocation->unused_target =
		target.name ? arena_printf(&invocation->images.arena, "-%c %s", letter, target.name) : "--kernel";
	return NULL;
}

static struct error *add_directory(struct invocation *invocation, const char *path, string_list *list)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return error_errno(errno, "cannot search %s", path);
	if (!S_ISDIR(status.st_mode))
		return error_errno(ENOTDIR, "cannot search %s", path);
	PUSH(&invocation->images.arena, list, path);
	return NULL;
}

struct error *invocation_take_option(struct invocation *invocation, const struct given_option *option)
{
	switch (option->row->key) {
	case 'x':
	case 'K':
	case 'k':
	case 'm':
		return set_target(invocation, option);
	case 's':
		return add_directory(invocation, option->value, &invocation->images.source_dirs);
	case OPTION_DEBUG_DIR:
		return add_directory(invocation, option->value, &invocation->images.debug_dirs);
	case OPTION_MAX_PROBES:
		return parse_count("--max-probes", option->value, INT32_MAX, &invocation->planner.options.max_sites);
	case OPTION_NEXT_LINE:
		invocation->planner.options.takes_next_line = true;
		return NULL;
	case OPTION_NO_INLINES:
		invocation->planner.options.skips_inlined = true;
		return NULL;
	case OPTION_NO_TAIL_TARGETS:
		invocation->planner.options.skips_tail_targets = true;
		return NULL;
	default:
		return NULL;
	}
}

const struct spec *spec_settled(struct arena *arena, const struct spec *spec)
{
	const struct spec *lines = spec_as_lines(arena, spec);
	return lines && !event_formats_exist(spec->place.function) ? lines : spec;
}

struct error *invocation_add_spec(struct invocation *invocation, const char *text)
{
	struct request request = { .target = invocation->target };
	TRY(spec_parse(&invocation->images.arena, text, &request.spec));
	request.spec = spec_settled(&invocation->images.arena, request.spec);
	PUSH(&invocation->images.arena, &invocation->requests, request);
	invocation->unused_target = NULL;
	return NULL;
}

void invocation_add_config(struct invocation *invocation, const char *path)
{
	size_t before = invocation->requests.count;
	struct error *error = config_read(&invocation->images.arena, path, invocation->target, &invocation->requests);
	invocation->config_errors = error_join(invocation->config_errors, error);
	PUSH(&invocation->images.arena, &invocation->config_paths, path);
	for (size_t i = before; i < invocation->requests.count; i++) {
		struct request *request = &invocation->requests.items[i];
		request->spec = spec_settled(&invocation->images.arena, request->spec);
		if (request->target.kind == invocation->target.kind && request->target.name == invocation->target.name)
			invocation->unused_target = NULL;
	}
	if (error)
		invocation->unused_target = NULL;
	else if (before == invocation->requests.count)
		note(&terminal_notes, "%s has no probes", path);
}

void invocation_add_configs(struct invocation *invocation, const struct command_line *line)
{
	FOR_EACH(option, &line->options)
		if (option->row->key == 'c')
			invocation_add_config(invocation, option->value);
}

struct error *invocation_finish_plan(struct invocation *invocation, const struct abilities *abilities,
                                     const struct plan **plan)
{
	struct error *errors = invocation->config_errors;
	invocation->config_errors = NULL;
	errors = error_join(errors, planner_finish(&invocation->planner, abilities, plan));
	note_step(&terminal_notes, NULL);
	return errors;
}
