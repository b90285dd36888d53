/* Runs a DWARF expression on symbols rather than values. */
#pragma once

#include "dwarf/debug_info.h"

struct routine;

/* It is worked out only for DW_OP_fbreg, which few of the locations in optimised code have. */
struct frame_base {
	/* It may be NULL, or give NULL, where there is no frame. */
	const struct expr *(*find)(struct arena *arena, struct routine *routine, uint64_t address);
	struct routine *routine;
	uint64_t address;
};

struct expression_context {
	struct arena *arena;
	const struct arch *arch;
	struct frame_base frame_base;
	/* Where another DIE's object is, for the operations that refer to one. May be NULL. */
	const struct location *(*locate)(const struct expression_context *context, Dwarf_Die *die);
	/* What the caller would have passed for a parameter that was removed. May be NULL. */
	const struct expr *(*passed_value)(const struct expression_context *context, Dwarf_Die *parameter);
	const struct expr *object_address; /* for an expression in a type; else NULL */
	const void *data;
	unsigned depth; /* of such references */
};

/*
 * Translates the whole expression, or gives a missing location with the reason. The CFA comes out as
 * REGISTER_CFA. `attribute` is the one that `ops` came from; only operations that refer elsewhere need it.
 */
const struct location *expression_locate(const struct expression_context *context, Dwarf_Attribute *attribute,
                                         const Dwarf_Op *ops, size_t count);
/* The operations of an attribute that is one expression, and no list. */
bool attribute_expression(Dwarf_Attribute *attribute, Dwarf_Op **ops, size_t *count);
