/* The functions that Go's compiler writes around one in the source. Counting them too would count a call twice. */
#pragma once

#include "dwarf/names/functions.h"

/* Drops each wrapper that leads to another of the copies, which are by address. */
void copies_drop_go_wrappers(copy_list *copies);
/* For a wrapper, the name of the function that it leads to; else NULL. */
const char *go_wrapped_name(struct arena *arena, const struct instance *instance);
