/* Whether a file has a place, as cheaply as that can be told, and with no note or error. */
#pragma once

#include "image/image.h"
#include "probe/spec/spec.h"

/* From worst to best. */
enum fit {
	FIT_UNKNOWN, /* it has not been looked for */
	FIT_NONE,
	FIT_LOOSE,    /* only under a longer name: parse for json::parse */
	FIT_INTERNAL, /* a static or inlined function, or a source line */
	FIT_EXPORTED,
};

/* Whether it has a name to look for, which an address or a tracepoint has not. */
bool place_can_be_sought(const struct place *place);
/* As `*` and `*()` do. */
bool place_means_every_function(const struct place *place);
enum fit place_fit(const struct place *place, struct image *image, bool skips_inlined);
