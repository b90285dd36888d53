/* Casts between pointers to C++ classes, which move the pointer where a base does not start its object. */
#pragma once

#include "base/error.h"
#include "value/object.h"

/* Gives a pointer another pointer's type. Unless one's class derives from the other's, its bits stay as they are. */
struct error *pointer_convert(struct arena *arena, struct object *pointer, const struct type *to);
