/* The types of Rust's standard library, its references and its tuples. */
#pragma once

#include "value/language/contents.h"

bool rust_contents_of(struct arena *arena, struct object object, struct contents *contents);
