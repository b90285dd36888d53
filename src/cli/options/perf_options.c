#include "cli/options/perf_options.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/root_path.h"
#include "cli/options/options.h"
#include "cli/options/quantities.h"

enum { OPTION_TARGET_NS = OPTION_OWN, OPTION_IGNORED, OPTION_REFUSED };

const struct option_row perf_probe_options[] = {
	{ "add", 'a', "SPEC", COMPLETE_SPEC, .help = "run 'probectl add'; the words after the options are a spec too" },
	{ "definition", 'D', "SPEC", COMPLETE_SPEC, .help = "run 'probectl add --dry-run'" },
	{ "del", 'd', "GLOB", COMPLETE_ADDED_PROBE, .help = "run 'probectl del', before any add" },
	{ "list", 'l', "GLOB", .argument_is_optional = true, .help = "run 'probectl list'" },
	{ "funcs", 'F', "RULE", .argument_is_optional = true, .help = "run 'probectl funcs --format names'" },
	{ "line", 'L', "RANGE", COMPLETE_SPEC, .help = "run 'probectl lines'" },
	{ "vars", 'V', "PLACE", COMPLETE_SPEC, .help = "run 'probectl vars'" },
	{ "target-ns", OPTION_TARGET_NS, "PID", .help = "take the path of -x as this process sees it" },
	{ "verbose", 'v', .help = "print each command before it runs" },

	{ "exec", 'x', "FILE", COMPLETE_FILE, .help = "the target is a program or library" },
	{ "module", 'm', "MODULE", COMPLETE_FILE, .help = "the target is a kernel module" },
	{ "vmlinux", 'k', "FILE", COMPLETE_FILE, .help = "the kernel's debug file; ignored beside -x or -m" },
	{ "source", 's', "DIR", COMPLETE_FILE, .help = "look for source files here too" },
	{ "force", 'f', .help = "with -a, replace another spec of the same name" },
	{ "dry-run", 'n', .help = "with -a or -d, only print what would be done" },
	{ "externs", OPTION_EXTERNS, .help = "with -V, add the source file's globals" },
	{ "filter", OPTION_FILTER, "RULE", .help = "with -V or -F, keep only the names that pass" },
	{ "next-line", OPTION_NEXT_LINE,
	  .help = "for a line without code, take the next in its function that has some" },
	{ "no-inlines", OPTION_NO_INLINES, .help = "leave inlined copies out" },
	{ "max-probes", OPTION_MAX_PROBES, "N", .help = "allow N sites (probed addresses) rather than 50000" },

	{ "demangle", OPTION_IGNORED, .is_hidden = true },
	{ "demangle-kernel", OPTION_IGNORED, .is_hidden = true },
	{ "no-demangle-kernel", OPTION_IGNORED, .is_hidden = true },

	/* The help of these is the hint that comes with the refusal. */
	{ "cache", OPTION_REFUSED, .is_hidden = true,
	  .help = "SDT probes need no cache; keep other probes in a config file: 'probectl list --format config'" },
	{ "no-demangle", OPTION_REFUSED, .is_hidden = true,
	  .help = "a mangled name is accepted wherever a function is" },
	{ "range", OPTION_REFUSED, .is_hidden = true, .help = "'probectl vars' on a line says what can be read there" },
	{ "symfs", OPTION_REFUSED, "DIR", .argument_is_optional = true, .is_hidden = true,
	  .help = "name the file with -x, and its debug files' folder with 'probectl add --debug-dir'" },
	{ "bootconfig", OPTION_REFUSED, .is_hidden = true, .help = "-D prints the definitions in tracefs's syntax" },
	{ 0 },
};

static struct error *set_action(struct arena *arena, struct perf_options *options, const struct given_option *option)
{
	char letter = (char)option->row->key;
	if (options->action && options->action != letter)
		return error_usage("-%c and -%c cannot be combined", options->action, letter);
	options->action = letter;
	if (option->value)
		PUSH(arena, letter == 'D' ? &options->specs : &options->subjects, option->value);
	return NULL;
}

/* Those whose order or number matters. */
static struct error *take_option(struct arena *arena, struct perf_options *options, const struct given_option *option)
{
	switch (option->row->key) {
	case 'a':
		PUSH(arena, &options->specs, option->value);
		return NULL;
	case 'd':
		PUSH(arena, &options->deletions, option->value);
		return NULL;
	case 'l':
	case 'L':
	case 'V':
	case 'F':
	case 'D':
		return set_action(arena, options, option);
	case OPTION_TARGET_NS:
		return parse_count("--target-ns", option->value, INT32_MAX, &options->namespace_pid);
	case OPTION_REFUSED:
		return error_hint(error_usage("perf probe's --%s is not supported", option->row->name), "%s",
		                  option->row->help);
	default:
		return NULL;
	}
}

static bool names_target(const struct perf_options *options, const char *word)
{
	return !options->program && !options->module && word[0] == '/' &&
	       (file_is_regular(word) || !strpbrk(word, ":;"));
}

/* The words that are left are one spec, or what -l and -F are to match. */
static struct error *take_operands(struct arena *arena, struct perf_options *options, const string_list *operands)
{
	const char *const *words = operands->items;
	size_t count = operands->count;
	if (count && names_target(options, words[0])) {
		if (strstr(base_name(words[0]), ".ko"))
			options->module = words[0];
		else
			options->program = words[0];
		words++;
		count--;
	}
	if (!count)
		return NULL;
	bool is_pattern = options->action == 'l' || options->action == 'F';
	if (options->action && (!is_pattern || options->subjects.count || count > 1)) {
		const char *unwanted = is_pattern && count > 1 ? words[1] : words[0];
		return error_hint(error_usage("-%c has no use for '%s'", options->action, unwanted),
		                  "quote its value, so that it stays one word");
	}
	const char *text = words[0];
	for (size_t i = 1; i < count; i++)
		text = arena_printf(arena, "%s %s", text, words[i]);
	PUSH(arena, is_pattern ? &options->subjects : &options->specs, text);
	return NULL;
}

static struct error *enter_namespace(struct arena *arena, struct perf_options *options)
{
	uint64_t pid = options->namespace_pid;
	const char *root = arena_printf(arena, "/proc/%" PRIu64 "/root", pid);
	if (!options->program || options->program[0] != '/')
		return error_usage("--target-ns needs -x with an absolute path, as that process sees it");
	if (access(root, X_OK) != 0)
		return error_errno(errno == ENOENT ? ESRCH : errno, "cannot see the files of process %" PRIu64, pid);
	return root_path_resolve(arena, root, &options->program);
}

static struct error *check(const struct perf_options *options)
{
	bool adds = options->specs.count && options->action != 'D';
	if (options->action && (adds || options->deletions.count))
		return error_usage("-%c and -%c cannot be combined", options->action, adds ? 'a' : 'd');
	if (!options->action && !adds && !options->deletions.count)
		return error_usage("probe needs a probe to add, or one of -d, -l, -L, -V, -F and -D");
	if (options->program && options->module)
		return error_usage("-x and -m cannot be combined");
	if (options->is_quiet && options->is_verbose)
		return error_usage("-q and -v cannot be combined");
	if (options->with_externs && options->action != 'V')
		return error_usage("--externs applies only to -V");
	if (options->filter && options->action != 'V' && options->action != 'F')
		return error_usage("--filter applies only to -V and -F");
	return NULL;
}

struct error *perf_options_read(struct arena *arena, const struct command_line *line, struct perf_options *options)
{
	*options = (struct perf_options){
		.program = command_line_value(line, 'x'),
		.module = command_line_value(line, 'm'),
		.vmlinux = command_line_value(line, 'k'),
		.source = command_line_value(line, 's'),
		.filter = command_line_value(line, OPTION_FILTER),
		.max_probes = command_line_value(line, OPTION_MAX_PROBES),
		.with_externs = command_line_find(line, OPTION_EXTERNS),
		.skips_inlined = command_line_find(line, OPTION_NO_INLINES),
		.takes_next_line = command_line_find(line, OPTION_NEXT_LINE),
		.force = command_line_find(line, 'f'),
		.is_dry_run = command_line_find(line, 'n'),
		.is_quiet = command_line_find(line, 'q'),
		.is_verbose = command_line_find(line, 'v'),
	};
	FOR_EACH(option, &line->options)
		TRY(take_option(arena, options, option));
	TRY(take_operands(arena, options, &line->operands));
	TRY(check(options));
	bool uses_target = options->specs.count || options->action;
	return options->namespace_pid && uses_target ? enter_namespace(arena, options) : NULL;
}
