/* What the dynamic relocations say about an image's pointers. */
#pragma once

#include "image/image.h"

/*
 * The GOT slot through which the image reaches the variable at `address`, or the undefined one called `name`;
 * else 0. A program may keep its own copy of a library's variable, and then only the slot leads to the live one.
 */
uint64_t image_variable_slot(struct image *image, uint64_t address, const char *name);
/* Where a program has its own copy of the library's variable called `name`; else 0. */
uint64_t image_copy_of(struct image *image, const char *name);
/* Finds a GOT slot of the library that leads to any such copy, and that copy's address in the program. */
bool image_slot_to_copy(struct image *library, struct image *program, uint64_t *slot, uint64_t *copy);
/* The symbol whose address the loader stores at `address`, or NULL. */
const char *image_slot_name(struct image *image, uint64_t address);
/* Adds each address of its code that its data holds. */
void image_add_pointers_to_code(struct image *image, struct arena *arena, address_list *pointers);
/* The pointer that is stored at `address` once the image is loaded, if it leads into the image; else 0. */
uint64_t image_stored_pointer(struct image *image, uint64_t address);
/* Whether it takes this symbol from another file. */
bool image_imports(struct image *image, const char *name);
/* Whether it defines this symbol, and yet leaves it to the loader whose definition it gets. */
bool image_lets_interpose(struct image *image, const char *name);
/* A slot that gets the address of that symbol, at the start if there is such a one; else 0. */
uint64_t image_import_slot(struct image *image, const char *name);

struct thread_local_slot {
	uint64_t address; /* 0 if there is none */
	uint64_t offset;  /* of its variable, in the image's block */
	/* Either no other file can define the variable in its place, or the block has nothing else. */
	bool is_sure;
};

/* A GOT slot with that relocation for one of the image's own thread-locals: a sure one, if there is any. */
struct thread_local_slot image_thread_local_slot(struct image *image, unsigned type, const GElf_Phdr *block);
