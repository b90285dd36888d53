/* The types of libstdc++ and libc++. */
#pragma once

#include "value/language/contents.h"

bool cxx_contents_of(struct arena *arena, struct object object, struct contents *contents);
