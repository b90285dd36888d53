/* Hearing of the files that processes load: from the ptrace engine, from the holder, or from the side-band records. */
#pragma once

#include "record/late/state.h"

/* Becomes the engine's watcher, and starts the holder if the engine needs one. */
void watching_start(struct late *late);
struct error *watching_poll(struct late *late);
/* Says what was loaded too near the end to be probed. */
void watching_finish(struct late *late);
/* Gives the sink the sites that are new. */
void watching_announce_sites(struct late *late);
