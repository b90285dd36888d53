/* probectl funcs */
#include "base/json_writer.h"
#include "cli/commands/commands.h"
#include "cli/commands/inspection.h"
#include "cli/terminal/diagnostics.h"
#include "image/kernel/btf.h"
#include "probe/inspect/functions.h"
#include "probe/spec/place.h"

static void add_prototype(struct arena *arena, const struct prototype *prototype, struct buf *out)
{
	buf_char(out, '(');
	FOR_EACH(parameter, &prototype->parameters)
		buf_printf(out, "%s%s", parameter == prototype->parameters.items ? "" : ", ",
		           type_declare(arena, parameter->type, parameter->name ? parameter->name : ""));
	if (prototype->is_variadic)
		buf_text(out, prototype->parameters.count ? ", ..." : "...");
	buf_char(out, ')');
	if (prototype->result && prototype->result->kind != TYPE_VOID)
		buf_printf(out, " -> %s", prototype->result->name);
	FOR_EACH(name, &prototype->further_results)
		buf_printf(out, ", %s", *name);
}

static void add_copy_counts(const struct listed_function *function, struct buf *out)
{
	size_t all = function->copies + function->inlined;
	if (function->is_ifunc)
		buf_printf(out, "  [IFUNC, %zu implementation%s]", all, plural(all));
	else if (function->sdt && all > 1)
		buf_printf(out, "  [%zu sites]", all);
	else if (function->inlined)
		buf_printf(out, "  [%zu cop%s, %zu inlined]", all, all == 1 ? "y" : "ies", function->inlined);
	else if (all > 1)
		buf_printf(out, "  [%zu copies]", all);
}

static void print_text(struct arena *arena, const struct listed_function *function, const struct prototype *prototype)
{
	AUTO_BUF struct buf line = { 0 };
	buf_text(&line, function->name);
	if (prototype->is_known)
		add_prototype(arena, prototype, &line);
	if (function->declared.file)
		buf_printf(&line, "  %s:%u", base_name(function->declared.file), function->declared.line);
	add_copy_counts(function, &line);
	result_line("%s", buf_string(&line));
}

static void add_json_parameters(const struct prototype *prototype, struct buf *out)
{
	if (!prototype->is_known) {
		json_put_null(out, "parameters");
		return;
	}
	json_open_array(out, "parameters");
	FOR_EACH(parameter, &prototype->parameters) {
		json_open_object(out, NULL);
		json_put_string(out, "name", parameter->name);
		json_put_string(out, "type", parameter->type->name);
		json_close_object(out);
	}
	json_close_array(out);
}

static const char *kind_of(const struct listed_function *function)
{
	if (function->event)
		return function->event->is_tracepoint ? "tracepoint" : "event";
	return function->sdt ? "sdt" : function->is_ifunc ? "ifunc" : "function";
}

static void print_json(const struct listed_function *function, const struct prototype *prototype)
{
	AUTO_BUF struct buf out = { 0 };
	json_open_object(&out, NULL);
	json_put_string(&out, "name", function->name);
	json_put_string(&out, "kind", kind_of(function));
	add_json_parameters(prototype, &out);
	json_put_bool(&out, "variadic", prototype->is_variadic);
	json_put_string(&out, "result", prototype->result ? prototype->result->name : NULL);
	if (prototype->further_results.count) {
		json_open_array(&out, "further_results");
		FOR_EACH(name, &prototype->further_results)
			json_put_string(&out, NULL, *name);
		json_close_array(&out);
	}
	json_put_string(&out, "file", function->declared.file);
	json_put_unsigned_if(&out, "line", function->declared.line != 0, function->declared.line);
	json_put_unsigned(&out, "copies", function->copies + function->inlined);
	json_put_unsigned(&out, "inlined", function->inlined);
	json_close_object(&out);
	result_json(&out);
}

static void print_function(const struct inspection *inspection, const struct listed_function *function)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct prototype prototype = inspect_prototype(&scratch, inspection->image, function);
	if (inspection->format == AS_JSON)
		print_json(function, &prototype);
	else
		print_text(&scratch, function, &prototype);
}

static struct error *list_functions(struct inspection *inspection)
{
	struct image *image = inspection->image;
	listed_functions functions;
	const char *pattern = inspection->operand ? inspection->operand : "*";
	bool lists_events = spec_names_event(pattern);
	TRY(lists_events ? inspect_events(&inspection->invocation.planner, pattern, &functions)
	                 : inspect_functions(&inspection->invocation.planner.arena, image, pattern, &functions));
	const char *last_name = NULL;
	FOR_EACH(function, &functions) {
		if (!name_filter_passes(inspection->filter, function->name))
			continue;
		if (inspection->format != AS_NAMES)
			print_function(inspection, function);
		else if (!same_text(function->name, last_name))
			result_line("%s", function->name);
		last_name = function->name;
	}
	if (!last_name)
		note(&terminal_notes, "no function passes the filter");
	if (!lists_events && !debug_info_of(image)->dwarf)
		note_error(&terminal_notes,
		           debug_info_missing(image, btf_is_present(image)
		                                             ? "listing inlined functions"
		                                             : "listing signatures and inlined functions"));
	return NULL;
}

static int run_command(const struct command_line *line)
{
	static const struct inspector inspector = { .operand = "GLOB", .run = list_functions };
	return inspector_main(&inspector, line);
}

static const struct option_row options[] = {
	{ "filter", OPTION_FILTER, "RULE",
	  .help = "keep only the names that pass; a rule is globs joined by !, & and |, as in 'parse* & !*_slow'" },
	{ "format", OPTION_FORMAT, "FORMAT", COMPLETE_CHOICE, .choices = text_json_or_names,
	  .help = "json is one object a line, and names prints each name once" },
	{ 0 },
};

const struct subcommand funcs_command = {
	.name = "funcs",
	.summary = "list functions and SDT probes, with their signatures",
	.usage = "[TARGET] [OPTION]... [GLOB]",
	.description = "List the functions and SDT probes that can be probed, with their signatures and how many "
		       "copies are inlined. GLOB is FUNC, FUNC@FILE or sdt_PROVIDER:NAME; or GROUP:EVENT, for "
		       "tracepoints with their fields. "
		       "Without a target, they are the running kernel's.",
	.examples = "probectl funcs -x libc 'str*cmp'",
	.options = { options, target_options, process_option, search_options, quiet_option },
	.operand_completion = COMPLETE_SPEC,
	.run = run_command,
};
