/* The hidden sites that show which calls an exception, a panic, longjmp or pthread_exit leaves. */
#pragma once

#include "probe/sites/draft.h"

/*
 * Adds them to `probe`, in those of `images` that have such code, if the program uses it. `probed` are the images whose
 * symbols have been read already; of the others only what they export is looked at.
 */
void drafts_add_nonlocal_exits(struct drafts *drafts, const struct probe *probe, const image_list *images,
                               const image_list *probed);
