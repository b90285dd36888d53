/* Folded stacks for flame graphs: "comm;outermost;innermost COUNT". */
#pragma once

#include "output/encoding/options.h"
#include "value/hit.h"

struct sink *folded_sink_new(const struct output_options *options);
