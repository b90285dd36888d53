/* Source files, for ;PATTERN places and for listings. */
#pragma once

#include "image/image.h"

/* Line N is items[N - 1]. It says so if the file is newer than the image. */
struct error *source_read(struct arena *arena, struct image *image, const char *path, string_list *lines);
/* The lines from `first` to `last` that a glob matches, blanks aside: wholly, or failing that, in part. */
address_list source_lines_matching(struct arena *arena, const string_list *lines, const char *pattern, uint64_t first,
                                   uint64_t last);
