/* Downloads from the servers in DEBUGINFOD_URLS. */
#pragma once

#include "image/image.h"

/* The cached path of the debug file, or of `source` if that is given. Else NULL, perhaps with *problem set. */
const char *debuginfod_fetch(struct image *image, const char *build_id, const char *source, const char **problem);
