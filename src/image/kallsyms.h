/* The running kernel's symbols. */
#pragma once

#include "image/symbols.h"

struct kallsyms_owner {
	const char *module; /* NULL for the kernel itself */
	struct symbol_table table;
	struct image *image; /* for naming addresses; made on first use */
};

struct kallsyms {
	VEC(struct kallsyms_owner) owners;
	const char *restriction; /* why the addresses are hidden, with the cure; or NULL */
};

/* Read once for each set. */
struct kallsyms *kallsyms_of(struct image_set *set);
struct kallsyms kallsyms_parse(struct arena *arena, char *text);
/* NULL if there is none. */
struct kallsyms_owner *kallsyms_owner(const struct kallsyms *kallsyms, const char *module);
/* An image with the owner's symbols at their run-time addresses, and no code. */
struct image *kallsyms_image(struct image_set *set, struct kallsyms_owner *owner);
size_t kallsyms_count_named(const struct kallsyms *kallsyms, const char *name);
