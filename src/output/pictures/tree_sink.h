/* Each thread's calls, indented in call order, with the other records in their places. */
#pragma once

#include "output/encoding/options.h"
#include "value/hit.h"

struct sink *tree_sink_new(const struct output_options *options);
