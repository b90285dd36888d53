/* Finding the file that holds an image's DWARF. */
#pragma once

#include "image/image.h"

struct debug_file {
	Elf *elf; /* the image's own, another, or NULL */
	const char *path;
	const char *problem; /* what was found but cannot be used, or NULL */
};

const struct debug_file *image_debug_file(struct image *image);
/* The same search for any build id, with `paths` tried first. `elf` is NULL if there is none. */
struct debug_file debug_file_search(struct image *image, const char *build_id, const string_list *paths);
/* How to get debug info for the image. */
const char *debug_file_advice(struct image *image);
/* A source file from a debuginfod server, or NULL. */
const char *debug_file_fetch_source(struct image *image, const char *path);
/* The symbols-only file that some distributions embed, or NULL. */
Elf *debug_file_embedded(struct image *image);
