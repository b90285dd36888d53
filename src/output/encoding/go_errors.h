/* The messages of the errors of Go's standard library, from their recorded values. */
#pragma once

#include "base/buf.h"
#include "value/value.h"

/* False if the interface holds another type, or if a part that the message needs is missing. */
bool go_error_message(struct buf *out, const struct shape *shape, const struct value *interface, bool *is_cut);
