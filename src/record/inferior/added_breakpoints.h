/*
 * The breakpoints of the plans that a run gains. The stand-in (ptrace/supervisor.h) has only the first plan, so the
 * tracer lists these in a file that the two share. It needs none of the probed files, which may be deleted by then.
 */
#pragma once

#include "image/loader/address_map.h"
#include "probe/plan/plan.h"
#include "record/inferior/space.h"

/* Call it before the fork. On failure, errno says why. */
bool added_breakpoints_share(void);
/* Before any of them is set. */
struct error *added_breakpoints_list(const struct plan *plan);
/* Takes out those that the process has. */
void added_breakpoints_lift(const struct space *space, const maps_lines *lines);
