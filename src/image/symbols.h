/* An image's symbols, from every table that it and its debug file have. */
#pragma once

#include "image/image.h"

enum symbol_kind { SYMBOL_FUNCTION, SYMBOL_IFUNC, SYMBOL_DATA };

struct symbol {
	uint64_t address, size;
	const char *name;
	const char *version; /* or NULL */
	enum symbol_kind kind;
	bool is_global;
	bool is_go;          /* a function of Go's, or of its assembly */
	bool is_old_version; /* name@VERSION rather than nameVERSION */
};

/* Says what a section of code holds from there on. */
struct content_marker {
	uint64_t address;
	bool is_data;
};

struct thread_local_symbol {
	uint64_t address, size; /* its address is an offset in a thread's block */
	const char *name;
	const char *file; /* the source under which the table lists it, or NULL */
	bool is_global;
};

struct symbol_table {
	VEC(struct content_marker) markers; /* by address */
	VEC(struct symbol) all;             /* by address */
	VEC(struct thread_local_symbol) thread_locals;
	bool addresses_hidden; /* kallsyms showed zeros, so these only keep the symbols apart */
};

const struct symbol_table *image_symbols(struct image *image);

/* Whether the address is in data that begins within the code from `start` on. */
bool symbols_mark_as_data(struct image *image, uint64_t start, uint64_t address);
/* The function that contains the address, under its most public name; else NULL. */
const struct symbol *symbol_containing(struct image *image, uint64_t address);
/* The same for data. */
const struct symbol *symbol_data_containing(struct image *image, uint64_t address);
/* The symbols that start at the address are the result and the next *count - 1. */
const struct symbol *symbols_at(struct image *image, uint64_t address, size_t *count);
/* A global one if there is one. *count, unless it is NULL, gets the number of addresses with that name. */
const struct symbol *symbol_named(struct image *image, const char *name, size_t *count);
