/* A value that is read at a call's entry, though the function may be about to write it. */
#pragma once

#include "probe/values/lookup.h"
#include "value/capture/reading.h"

/* `lookup` is the entry's, and `reading` what it made of the term. */
void note_if_read_too_early(const struct lookup *lookup, const struct term *term, const struct reading *reading);
