/* probectl lines */
#include "probe/inspect/lines.h"
#include "base/json_writer.h"
#include "cli/commands/commands.h"
#include "cli/commands/inspection.h"
#include "cli/terminal/diagnostics.h"
#include "probe/spec/place.h"

/* A tab would be escaped like any other control character. */
static const char *without_tabs(const char *text, struct buf *out)
{
	out->length = 0;
	for (; *text; text++) {
		if (*text == '\t')
			buf_printf(out, "%*s", (int)(8 - out->length % 8), "");
		else
			buf_char(out, *text);
	}
	return buf_string(out);
}

static void print_text(struct arena *arena, const struct listing *listing)
{
	AUTO_BUF struct buf text = { 0 };
	if (listing->function)
		result_line("%s in %s", listing->function, listing->file);
	else
		result_line("%s", listing->file);
	FOR_EACH(line, &listing->lines) {
		const char *mark =
			line->is_usable ? arena_printf(arena, ":%" PRIu64, line->number - listing->decl_line) : "";
		const char *source = without_tabs(line->text ? line->text : "", &text);
		result_line("%6s %5" PRIu64 "%s%s", mark, line->number, *source ? "  " : "", source);
	}
}

static void print_json(const struct listing *listing)
{
	FOR_EACH(line, &listing->lines) {
		AUTO_BUF struct buf out = { 0 };
		json_open_object(&out, NULL);
		json_put_string(&out, "file", listing->file);
		json_put_unsigned(&out, "line", line->number);
		json_put_string(&out, "func", listing->function);
		json_put_unsigned_if(&out, "offset", listing->function != NULL, line->number - listing->decl_line);
		json_put_bool(&out, "probeable", line->is_usable);
		json_put_string(&out, "text", line->text);
		json_close_object(&out);
		result_json(&out);
	}
}

static struct error *list_lines(struct inspection *inspection)
{
	struct arena *arena = &inspection->invocation.planner.arena;
	struct line_range range;
	listing_list listings;
	TRY(line_range_parse(arena, inspection->operand, &range));
	TRY(inspect_lines(arena, inspection->image, &range, &listings));
	FOR_EACH(listing, &listings) {
		if (inspection->format == AS_JSON)
			print_json(listing);
		else
			print_text(arena, listing);
	}
	return NULL;
}

static int run_command(const struct command_line *line)
{
	static const struct inspector inspector = { .operand = "RANGE", .needs_operand = true, .run = list_lines };
	return inspector_main(&inspector, line);
}

static const struct option_row options[] = {
	{ "format", OPTION_FORMAT, "FORMAT", COMPLETE_CHOICE, .choices = text_or_json,
	  .help = "json is one object a line" },
	{ 0 },
};

const struct subcommand lines_command = {
	.name = "lines",
	.summary = "show source code, and the lines that can be probed",
	.usage = "[TARGET] [OPTION]... RANGE",
	.description = "Show source code, and mark each line that can be probed with the :N that names it. "
		       "RANGE is FUNC[@FILE] or FILE, perhaps with :FIRST, :FIRST-LAST or :FIRST+COUNT. "
		       "In a function, line 0 is the one that declares it.",
	.examples = "probectl lines -x ./isprime isprime\n"
		    "probectl lines -x ./isprime isprime.c:10+5",
	.options = { options, target_options, process_option, search_options, quiet_option },
	.operand_completion = COMPLETE_SPEC,
	.run = run_command,
};
