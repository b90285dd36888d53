/* Whether a span's key that points to characters means its text or its address. */
#pragma once

#include "probe/planner.h"

/*
 * It means the text, as an ARG does, unless that key is a number or another pointer at some place: the `char *` that
 * xmalloc returns is the `void *` that free is given. Fills context->address_keys.
 */
void span_keys_choose_addresses(const struct planner *planner, struct lookup_context *context);
