/* What an instance declares, whatever the point: its parameters, its results, and the locals of all its blocks. */
#pragma once

#include "base/intervals.h"
#include "dwarf/routine.h"

struct variable {
	const char *name; /* NULL for an unnamed parameter */
	Dwarf_Die die;
	bool is_parameter;
	bool is_artificial;
	bool is_concrete;    /* this copy describes it; otherwise only the function's abstract origin does */
	bool is_visible;     /* declared, and in scope */
	bool is_ambiguous;   /* another of its name may be the one in scope */
	bool is_off_address; /* its block does not have the point's address */
	bool has_namesake;   /* in any block of the function */
	bool is_extern;      /* a declaration of a global, which hides the outer blocks' variables */
	bool is_hidden;      /* the compiler's own, and never listed */
	bool is_on_heap;     /* Go: the DIE is that of a pointer to it */
	bool is_captured;    /* Go: it comes with the closure, and so is there at the entry */
	unsigned depth;      /* of blocks */
};

typedef VEC(struct variable) variable_list;

/* A block with code of its own. One without counts as part of the block around it. */
struct block {
	range_list ranges;  /* none for the function's body, which has every point */
	number_list locals; /* their places in `all` */
	unsigned last_line; /* see locals_by_line */
};

struct local {
	struct variable variable; /* as it is where it is out of scope */
	void *origin;
	uint64_t decl_line;
	const struct block *block; /* NULL if this copy lacks the block */
	bool is_borrowed;          /* from its block's abstract origin; it counts only at the block's addresses */
	bool hides_another;        /* a parameter or a local of its name, perhaps */
};

/* The locals of one name. */
struct local_name {
	size_t first;                /* the place in `all` of the first */
	const struct local *deepest; /* what the name means where none is in scope; or NULL */
	bool is_shared;              /* by several variables */
};

struct locals {
	VEC(struct local) all;      /* the copy's own, then the borrowed ones, then the rest of its origin's */
	VEC(struct block *) blocks; /* the body first */
	struct map names;           /* to a struct local_name */
	struct intervals by_address, by_line; /* to places in `blocks` */
	bool has_by_line;
};

struct variable variable_of_die(Dwarf_Die *die, bool is_concrete);
/* Whether `inner` is in a deeper block, or further down in one as deep. */
bool variable_is_deeper(const struct variable *inner, const struct variable *outer);
/* In the order declared. */
variable_list instance_parameters(struct arena *arena, const struct instance *instance);
/* Go's results are listed as parameters. */
variable_list instance_results(struct arena *arena, const struct instance *instance);
/* They live as long as the image. */
const struct locals *instance_locals(const struct instance *instance);
/* The blocks, each from its first declaration to the last line that has code in it. Sets their `last_line`. */
const struct intervals *locals_by_line(const struct instance *instance);
