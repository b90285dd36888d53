/* Chrome's trace event JSON, one event to a line. */
#pragma once

#include "output/encoding/options.h"
#include "value/hit.h"

struct sink *perfetto_sink_new(const struct output_options *options);
