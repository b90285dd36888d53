/* Sinks that write a run as text, JSON Lines, tables or a picture. */
#pragma once

#include "base/buf.h"
#include "output/encoding/options.h"
#include "value/hit.h"

struct error *output_format_parse(const char *name, enum output_format *format);
/* Gives tables when summary, sort or hist is set. A failed write leaves its errno in the error's code. */
struct error *output_open(const struct output_options *options, struct sink **sink);
/* Appends "3 hits, 0 lost; lua exited with 0", with the other counts where they are not zero. */
void output_closing_line(const struct run_info *run, const struct run_totals *totals, struct buf *out);
