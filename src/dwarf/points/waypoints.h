/* The places in a routine at which the debug info says what line, and what inlined copy, control is in. */
#pragma once

#include "dwarf/points/point.h"

/*
 * Control passes it just before its instruction. It is one of gcc's statement markers, or stands for the instruction.
 */
struct waypoint {
	uint64_t address;
	const struct instruction *instruction;
	const struct row *row; /* NULL for an instruction that has none */
	const struct instance *instance;
	unsigned view;
	bool before_label;                  /* jumps to the instruction do not pass it */
	bool instance_unsure, count_unsure; /* as in struct point */
};

/* By address and view. */
typedef VEC(struct waypoint) waypoint_list;

/* One for each marker, so none unless the routine marks its statements. */
const waypoint_list *routine_marker_waypoints(struct routine *routine);
/* One for each instruction, in the same order. */
const waypoint_list *routine_instruction_waypoints(struct routine *routine);
/* For a row at the start of `instruction`, which need not be a statement's. */
struct waypoint waypoint_of_row(const struct row *row, const struct instruction *instruction,
                                const struct instance *owner);
/* Taking a page's address depends on nothing, so a scheduler puts it far ahead of the earlier lines' work. */
bool waypoint_is_hoisted(const struct waypoint *waypoint);
/* False for padding, for an instruction of no line, and for one that is hoisted. */
bool waypoint_has_line(const struct waypoint *waypoint);
struct point waypoint_point(const struct waypoint *waypoint);

/* Indexes into the routine's two lists. */
struct line_in_copy {
	const struct instance *copy;
	number_list markers;
	number_list instructions; /* those of calls that are inlined at the line too */
};

typedef VEC(struct line_in_copy *) line_in_copies;

/* Each copy that has a waypoint on the line or is declared there, in the order of the routine's instances. */
line_in_copies routine_line_in_copies(struct routine *routine, const char *file, unsigned line);
/*
 * With LTO, gcc may mark where an inlined copy is entered, but none of its statements.
 * Seen with gcc 12: lto.c.
 */
bool instance_has_statement_markers(const struct instance *copy);
