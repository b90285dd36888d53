/* A site and the shapes of its values, read back from a recording. */
#pragma once

#include "output/replay/decoder.h"
#include "value/hit.h"

/* One element of `sites`, copied into `arena`. The caller sets its index. */
struct site_info *decode_site(struct decoder *decoder, const struct json *json, struct arena *arena);
const struct shape *decode_shape(struct decoder *decoder, const struct json *json, struct arena *arena);
