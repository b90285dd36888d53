/* The dynamic segment, read as the loader reads it: the section headers may be gone. */
#pragma once

#include "image/image.h"

/* The value of each entry with this tag, in order. */
number_list image_dynamic_values(struct arena *arena, const struct image *image, int64_t tag);
/* That of the last, which is the one that counts; 0 if there is none. */
uint64_t image_dynamic_value(const struct image *image, int64_t tag);
/* Whether it is linked to be a process's main program, and not a library. */
bool image_is_program(const struct image *image);
