/* An image's DWARF and its units. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/map.h"
#include "image/image.h"
#include "value/language.h"

typedef VEC(struct range) range_list;

struct function_range {
	uint64_t start, end;
	Dwarf_Die die;
};

struct unit {
	uint64_t offset; /* in .debug_info */
	struct debug_info *info;
	Dwarf_Die skeleton; /* holds the addresses and lines */
	/* From unit_load. */
	bool loaded;
	Dwarf_Die die; /* holds the rest; differs from the skeleton in split DWARF */
	const char *producer;
	enum language language;
	bool by_gcc;
	/* On first use. */
	bool has_functions, has_rows, has_call_targets, has_optimising_votes;
	int optimising_votes; /* of a Rust unit: more than 0 if it seems optimised */
	VEC(struct function_range) functions;
	VEC(struct line_sequence) sequences;
	address_list call_targets; /* of jumps too; sorted, and once for each */
	struct global_index *globals;
	struct definitions *definitions; /* names/folding.c's */
};

typedef VEC(struct unit *) unit_list;

struct unit_range {
	uint64_t start, end;
	struct unit *unit;
};

/* Every image has one, with or without DWARF. */
struct debug_info {
	struct image *image;
	struct arena *arena;
	Dwarf *dwarf;        /* or NULL */
	const char *problem; /* why there is none, if there is more to say than that */
	VEC(struct unit) units;
	VEC(struct unit_range) unit_ranges;
	bool has_unit_ranges;
	bool has_unreadable_lines; /* and a note has said so */
	Elf *latest_split_file;
	Dwarf *writable_copy; /* split_file.c's */
	/* Caches. */
	struct map routines, types, paths, spellings, frames, traced_frames, sources, global_definitions;
	struct map location_lists, declarations, children, scopes, parameters, typed_units; /* by DIE */
	struct map locals;                                                                  /* by routine and DIE */
	struct function_index *functions;
	struct poll_index *polls;
	dynamic_type_list go_types;
	bool has_go_types;
	Dwarf_CFI *eh_frame, *debug_frame;
	bool has_cfi, has_calls, has_taken_addresses;
	address_list taken_addresses; /* of code, sorted */
	call_list calls;              /* by target */
};

struct debug_info *debug_info_of(struct image *image);
/* For an image without DWARF: says so, and how to get it. */
struct error *debug_info_missing(struct image *image, const char *needed_for);
/* The same where the image may have debug info, though none for this function. */
struct error *debug_info_missing_for(struct image *image, const char *needed_for, const char *function);

/* By its plain name, such as ".debug_line", whether it is compressed or in a .dwo. NULL if it is absent or empty. */
Elf_Data *debug_section(Dwarf *dwarf, const char *name);
/* Returns the unit. */
struct unit *unit_load(struct unit *unit);
/* By the flags that the compiler recorded. */
enum optimisation { OPTIMISATION_UNKNOWN, OPTIMISATION_NONE, OPTIMISATION_FOR_DEBUGGING, OPTIMISATION_FULL };
enum optimisation unit_optimisation(const struct unit *unit);
struct unit *unit_at_address(struct debug_info *info, uint64_t address);
struct unit *unit_at_offset(struct debug_info *info, uint64_t offset);

/* The place in a table for `key`, which holds NULL when it is new. */
void **cache_slot(struct debug_info *info, struct map *table, const void *key, size_t size);
/* A source file's path, made absolute. Equal paths are the same pointer. */
const char *source_path(struct debug_info *info, const char *directory, const char *name);
/* Whether a user's `wanted`, which may be a glob, names the end of `path`. */
bool source_path_matches(const char *wanted, const char *path);
