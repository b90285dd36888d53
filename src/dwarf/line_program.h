/* A unit's line table, sequence by sequence. */
#pragma once

#include "dwarf/routine.h"

struct row {
	uint64_t address;
	struct source_position position;
	unsigned view; /* its place among the rows of one address */
	bool is_statement, ends_prologue;
};

/* The rows of one stretch of code. Functions that the linker folded have one each, at the same addresses. */
struct line_sequence {
	uint64_t start, end;
	VEC(struct row) rows;
};

/* Fills unit->sequences, by address and without those of dropped code. Returns the unit. */
struct unit *unit_with_rows(struct unit *unit);
