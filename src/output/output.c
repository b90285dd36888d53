#include "output/output.h"

#include "base/text.h"
#include "output/encoding/format.h"
#include "output/filter_sink.h"
#include "output/html/html_sink.h"
#include "output/json_sink.h"
#include "output/pictures/folded_sink.h"
#include "output/pictures/perfetto_sink.h"
#include "output/pictures/tree_sink.h"
#include "output/tables/report_sink.h"
#include "output/text_sink.h"

static const struct {
	const char *name;
	struct sink *(*open)(const struct output_options *options);
} formats[] = {
	[OUTPUT_TEXT] = { "text", text_sink_new },
	[OUTPUT_JSON] = { "json", json_sink_new },
	[OUTPUT_PERFETTO] = { "perfetto", perfetto_sink_new },
	[OUTPUT_FOLDED] = { "folded", folded_sink_new },
	[OUTPUT_TREE] = { "tree", tree_sink_new },
	[OUTPUT_HTML] = { "html", html_sink_new },
};

struct error *output_format_parse(const char *name, enum output_format *format)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct nearest nearest = { .wanted = name };
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (same_text(name, formats[i].name)) {
			*format = (enum output_format)i;
			return NULL;
		}
		nearest_offer(&nearest, formats[i].name);
	}
	return error_hint(error_usage("unknown format '%s'", name),
	                  "%sthe formats are text, json, tree, html, perfetto and folded",
	                  nearest_question(&arena, &nearest));
}

struct error *output_open(const struct output_options *options, struct sink **sink)
{
	bool tables = output_wants_tables(options) && options->format != OUTPUT_HTML; /* a page holds its own */
	if (tables && options->format != OUTPUT_TEXT && options->format != OUTPUT_JSON)
		return error_hint(error_usage("tables cannot be written as %s", formats[options->format].name),
		                  "use --format text, json or html");
	*sink = tables ? report_sink_new(options) : formats[options->format].open(options);
	bool counts_records = tables || options->format == OUTPUT_FOLDED || options->format == OUTPUT_HTML;
	if (options->counts_unfinished && !counts_records)
		*sink = unfinished_sink_new(*sink);
	return NULL;
}

void output_closing_line(const struct run_info *run, const struct run_totals *totals, struct buf *out)
{
	format_counts(out, totals);
	if (!totals->has_exit)
		return;
	buf_text(out, "; ");
	format_name(out, run->command ? run->command : "the program");
	if (totals->signal)
		buf_printf(out, " was killed by signal %d (%s)", totals->signal, strsignal(totals->signal));
	else
		buf_printf(out, " exited with %d", totals->exit);
}
