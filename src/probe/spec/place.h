/* The first word of a spec, and perf's line ranges. */
#pragma once

#include "probe/spec/scan.h"

/* [[GROUP:]NAME=]PLACE */
struct error *parse_head(struct parser *parser, struct spec *spec);
/* FUNC[@FILE] */
struct error *parse_function_name(struct parser *parser, const char **function, const char **file);
/* Whether the text after -e is GROUP:EVENT alone, with no arguments or condition. */
bool spec_names_event(const char *text);

/* perf's line syntax: FUNC[@FILE][:FIRST[+COUNT|-LAST]] or FILE[:FIRST[+COUNT|-LAST]]. */
struct line_range {
	const char *function, *file;
	uint64_t first, last; /* from the function's line, if there is one; last is UINT64_MAX for "to the end" */
};

struct error *line_range_parse(struct arena *arena, const char *text, struct line_range *range);
/* WORD:* parses as an event. This is its other meaning, each line of that function; NULL for any other place. */
const struct spec *spec_as_lines(struct arena *arena, const struct spec *spec);
