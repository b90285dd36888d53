/* The libraries that a program will be given, found as ld.so(8) says, without running anything. */
#pragma once

#include "image/loader/loader.h"

/* The program, then its libraries in the order in which the loader searches them. */
image_list libraries_of_program(struct image *program);
/* From /etc/ld.so.cache: by its whole name if `exact`, else as loader_name_matches has it. NULL if it is not there. */
struct image *library_in_cache(struct image_set *set, const struct arch *arch, const char *name, bool exact);
/* NULL where the loader would pass over the file. */
struct image *library_try_open(struct image_set *set, const struct arch *arch, const char *path);
