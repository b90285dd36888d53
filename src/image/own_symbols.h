/* The symbols in a file's own tables, as they are there. Unlike symbols.h, it never searches for a debug file. */
#pragma once

#include "image/image.h"

struct own_symbol {
	GElf_Sym entry;
	const char *name; /* "" if it cannot be read */
	bool is_dynamic;
	/* Where the walk is. */
	Elf_Scn *section;
	Elf_Data *data;
	GElf_Word names;
	int index;
};

/* `symbol` starts zeroed. False after the last. */
bool image_next_own_symbol(const struct image *image, struct own_symbol *symbol);
/* The address of the one that it defines under that name, or 0. */
uint64_t image_own_symbol(const struct image *image, const char *name);

#define FOR_EACH_OWN_SYMBOL(symbol, image) \
	for (struct own_symbol symbol = { 0 }; image_next_own_symbol(image, &symbol);)
