/*
 * Opening the events on every thread of a running process, without stopping it. A new thread inherits the events
 * that its creator has when it calls clone, so one that is made meanwhile has none, some or all of them. Opening
 * them on each new thread would never end where threads keep coming, so there has to be proof of inheritance.
 *
 * The proof is a marker event, opened on a thread after all the others, which reports each time that a thread is
 * scheduled. Whoever inherited the marker has inherited the rest.
 *
 *     thread 10   opened, then marked
 *       thread 11   made before that: no marker record, so it is opened and marked too
 *       thread 12   made after that: its first marker record shows that it is covered
 *
 * Attaching is done when every listed thread is covered, and none that we opened can still be in a clone from before.
 * If threads end too fast for that, or descriptors run out, the events are opened for all processes instead.
 */
#pragma once

#include "record/perf/events.h"

struct error *perf_attach(struct perf_events *perf);
/* The new sources, on the processes that a run has come to have. */
struct error *perf_attach_again(struct perf_events *perf, const number_list *family);
/* Those of perf->attached, but for the ones that are left out, to which it may add. */
number_list perf_new_descendants(struct perf_events *perf);
