/* What of each hit an output will look at. */
#pragma once

#include "output/encoding/options.h"
#include "value/hit.h"

struct hit_needs output_needs(struct arena *arena, const struct output_options *options);
