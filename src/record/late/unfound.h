/* What to say of names that are not found. */
#pragma once

#include "probe/planner.h"
#include "record/late/search.h"

/* An error for each such name: why it failed where it was found, or else the nearest names. */
struct error *search_check_found(struct search *search);
/* For a run that is not late: adds --late to the hint of each error about a name that none of its files has. */
struct error *unfound_suggest_late(struct error *errors, const struct planner *planner);
