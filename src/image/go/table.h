/*
 * The table by which a Go program walks its own stacks, .gopclntab. Stripping leaves it. Nothing in it is trusted: what
 * points outside it reads as absent.
 */
#pragma once

#include "base/arena.h"

struct go_bytes {
	const uint8_t *data;
	size_t size;
};

/* What differs between the releases. */
struct go_format {
	uint32_t magic;
	const char *releases;
	/* All 0 for a format that is not read. Offsets in bytes: */
	size_t function_size;           /* of a function's record, up to its lists */
	size_t call_size, call_name_at; /* of an inlined call's record; its caller's position follows its name */
	size_t module_function_data_at; /* in the runtime's moduledata */
};

struct go_table {
	const struct go_format *format;
	struct go_bytes names, units, files, values, functions;
	size_t count;
	uint8_t wrapper_id;
	uint8_t length_unit; /* the size of the shortest instruction */
	/* For the caller of go_table_parse to fill. */
	uint64_t text;                 /* from which entries count */
	struct go_bytes function_data; /* has the inlined calls */
};

struct go_function {
	const char *name;
	uint64_t entry, size;
	bool is_go; /* else it is C that Go's linker took in, and nothing more is known */
	bool is_assembly;
	bool is_wrapper;   /* made by the compiler, to call another */
	bool is_outermost; /* of a goroutine or a thread */
	bool switches_stacks;
	struct go_bytes record;
};

struct go_frame {
	const char *name, *file; /* the file may be NULL */
	unsigned line;
};

typedef VEC(struct go_frame) go_frame_list;

/* NULL unless the bytes start as a table does. */
const struct go_format *go_format_of(struct go_bytes bytes);
/* For a format that is read. False if the table is damaged. */
bool go_table_parse(struct go_bytes bytes, struct go_table *table);

bool go_function_of_index(const struct go_table *table, size_t index, struct go_function *function);
bool go_function_containing(const struct go_table *table, uint64_t address, struct go_function *function);
/* How far the stack pointer is below the return address. */
bool go_frame_size(const struct go_table *table, const struct go_function *function, uint64_t address, uint64_t *size);
/* The inlined calls that the address is in, innermost first, and then the function itself. */
go_frame_list go_frames_at(struct arena *arena, const struct go_table *table, const struct go_function *function,
                           uint64_t address);
/* Adds the name of each call that is inlined in it. False if they cannot be read. */
bool go_add_inlined_names(struct arena *arena, const struct go_table *table, const struct go_function *function,
                          string_list *names);
