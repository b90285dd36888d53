/*
 * A routine is a function as the machine has it: one entry, one frame. An instance is one copy of a source
 * function within it: the routine itself, or something inlined. Both live as long as the image.
 */
#pragma once

#include "dwarf/debug_info.h"

/* Stands for the view after every row of an address, at which its instruction runs. */
enum { VIEW_LAST = 1 << 30 };

struct source_position {
	const char *file; /* from source_path, or NULL */
	unsigned line, column;
};

struct instance {
	struct routine *routine;
	const struct instance *parent; /* NULL for the routine itself */
	bool has_die;
	Dwarf_Die die;
	range_list ranges;
	uint64_t entry; /* or 0 */
	unsigned entry_view;
	bool has_stated_entry; /* else `entry` is just where its first range starts */
	/* The compiler split its function in two, and this is the second part: entering it is no call. */
	bool is_piece;
	size_t index; /* in its routine's instances */
	/* On first use, by the functions of the same names. */
	bool has_declared, has_called_from, has_shares_code, shares_code;
	struct source_position declared, called_from;
};

/* Up to the next span, the instance is the innermost. */
struct owned_span {
	uint64_t start;
	struct instance *instance;
};

struct routine {
	struct image *image;
	struct unit *unit; /* or NULL */
	uint64_t entry;
	uint64_t described_from;     /* the entry, or past the nops there that the debug info leaves out */
	const struct symbol *symbol; /* or NULL */
	struct instance self;
	/* On first use. */
	bool has_is_optimised, is_optimised;
	bool has_is_untracked, is_untracked;
	bool has_starts_bare, has_no_frame_at_entry;
	VEC(struct instance *) instances;
	VEC(struct owned_span) spans; /* by address */
	const struct code *code;
	const struct routine_rows *rows;
	struct frame_layout *frame;
	struct map rows_by_line;
	struct map narrow_variables; /* from an instance's DIE to its variables that are a char or a short */
	struct map standing_depths;  /* by register */
	struct map slot_indexes;     /* by base register */
	struct map overwrites, unfilled, unwritten; /* from a question to its answers, for code_search_back */
	struct marker_index *markers;
	struct waypoint_index *waypoints;
};

/* By debug info, symbol or unwind table; NULL if none of them has the address. */
struct routine *routine_containing(struct image *image, uint64_t address);
/* By the unwind table alone, and so with no name: for when the debug info is not worth opening. It may be NULL. */
struct routine *routine_by_unwind_table(struct arena *arena, struct image *image, uint64_t address);
typedef VEC(struct routine *) routine_list;

/* The same, as one unit sees it: there are several where the linker folded its functions into one. */
routine_list unit_routines_containing(struct arena *arena, struct unit *unit, uint64_t address);
/* The one that starts at the symbol, which may lie inside another. */
struct routine *routine_of_symbol(struct image *image, const struct symbol *symbol);
/* NULL if the DIE has no code. */
struct routine *routine_of_die(struct unit *unit, Dwarf_Die *die);

/* The address at which the debug info and the CFI say what holds at this one. */
static inline uint64_t routine_described_address(const struct routine *routine, uint64_t address)
{
	return address >= routine->entry ? MAX(address, routine->described_from) : address;
}

/* Fills routine->instances: itself first, and parents before their children. Returns the routine. */
struct routine *routine_with_instances(struct routine *routine);
bool routine_is_go(const struct routine *routine);
/* The same, with or without debug info. */
bool routine_has_go_code(const struct routine *routine);

/* The innermost that has the instruction. */
struct instance *instance_at(struct routine *routine, uint64_t address);
struct source_position instance_declared(const struct instance *instance);
struct source_position instance_called_from(const struct instance *instance);
bool instance_is_within(const struct instance *inner, const struct instance *outer);
bool instances_share_source(const struct instance *left, const struct instance *right);
/* As in the source, with its namespaces. */
const char *instance_name(struct arena *arena, const struct instance *instance);

/* Fills unit->functions, by address. Returns the unit. */
struct unit *unit_with_functions(struct unit *unit);
/* Visits each function and inlined copy. `routine` is the DIE of the routine that has it, or NULL. */
void unit_visit_functions(struct unit *unit, void (*visit)(void *context, Dwarf_Die *die, Dwarf_Die *routine),
                          void *context);
