/* Code that the loader writes addresses into, so that it differs in memory from the file. */
#pragma once

#include "image/image.h"

/* Whether the loader changes any of the bytes from `start` up to `end`. */
bool image_relocates_code(struct image *image, uint64_t start, uint64_t end);
