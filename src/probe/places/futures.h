/* What FUNC() stands for where FUNC is a Rust async fn: its futures, each from its first poll to Ready. */
#pragma once

#include "probe/places/places.h"

/*
 * Adds a match for each poll function among the copies, and takes those out. So it does with the async fns that they
 * stand for. One whose futures cannot be followed stays, with a note.
 */
struct error *futures_take(struct arena *arena, const struct place *place, copy_list *copies, match_list *matches);
