/* Folded stacks for flame graphs: "comm;outermost;innermost COUNT", or with a weight for the count. */
#pragma once

#include "output/encoding/options.h"
#include "value/hit.h"

struct sink *folded_sink_new(const struct output_options *options);
