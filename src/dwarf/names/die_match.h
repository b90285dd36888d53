/* Matching a pattern against a function of the debug info, under each name that it has. */
#pragma once

#include "dwarf/names/name_pattern.h"
#include "dwarf/routine.h"

/* For a function or an inlined copy in the unit. It leaves the pattern's parameters aside. */
enum name_match die_match_name(const struct name_pattern *pattern, struct unit *unit, Dwarf_Die *function);
enum name_match instance_match_parameters(const struct name_pattern *pattern, const struct instance *instance);
/* The name of the async fn whose body the function holds, or NULL; and how well the pattern fits that. */
const char *poll_owner_name(struct arena *arena, Dwarf_Die *poll);
enum name_match die_match_poll(const struct name_pattern *pattern, struct unit *unit, Dwarf_Die *poll);
