/* Copying the traced memory in BPF. Memory is there or not a whole page at a time, so a copy that fails is split there.
 */
#pragma once

#include "tracefs/bpf/machine/shared.h"

enum memory_access {
	MEMORY_PAGED_IN,   /* a program's, which a uprobe can wait for */
	MEMORY_RESIDENT,   /* a program's, without waiting */
	MEMORY_BY_ADDRESS, /* the kernel's, or else the resident memory of the current process */
};

/* The smallest. The bounds of a larger page are among those of this. */
enum { MEMORY_PAGE_SIZE = 4096 };

/* Copies R2 bytes from R3 to R1, and leaves 0 in R0 if all came. */
void memory_copy(struct assembly *code, enum memory_access access);
/* The same up to a NUL, without waiting. R0 is negative, or counts the bytes with that NUL. */
void memory_copy_string(struct assembly *code, enum memory_access access);
/* From the address in `address` to the end of its page. */
void memory_rest_of_page(struct assembly *code, unsigned to, unsigned address);

/*
 * Adds slot.copy_left bytes from slot.copy_from to the record, up to the first missing page. There are `most` at most,
 * and the record has no more than `largest_record` then. The slot needs a page more, or `most` if that is less.
 */
void memory_append(struct assembly *code, enum memory_access access, size_t most, size_t largest_record);
