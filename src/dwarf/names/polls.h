/* The functions that hold the bodies of Rust's async fns. dwarf/futures/future.c says how they work. */
#pragma once

#include "dwarf/names/function_index.h"

/* Each of them in the image, and each inlined copy. */
const function_die_list *image_polls(struct image *image);
/* Whether it is an async fn itself, which only makes the future. */
bool instance_makes_future(const struct instance *instance);
