/* One page that needs no other file: what was recorded, flame graphs, a timeline, tables and histograms. */
#pragma once

#include "output/encoding/options.h"
#include "value/hit.h"

struct sink *html_sink_new(const struct output_options *options);
