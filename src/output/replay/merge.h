/* Replays several recordings, of any hosts, as one run. */
#pragma once

#include "base/arena.h"
#include "output/replay/recording.h"

/*
 * As recording_read. The run begins with the earliest of them, each site names its host, and the totals are the sums.
 * Nothing reaches the sink unless all of them are recordings. The errors name each file that is damaged.
 */
struct error *recordings_merge(const string_list *paths, const struct notes *notes, struct sink *sink,
                               struct buf *closing_line);
