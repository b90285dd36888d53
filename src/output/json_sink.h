/* JSON Lines: the stream, and the recording. doc/json.md is the reference. */
#pragma once

#include "output/encoding/options.h"
#include "value/hit.h"

struct sink *json_sink_new(const struct output_options *options);
