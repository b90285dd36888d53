#pragma once

#include "dwarf/debug_info.h"

/* For a variable that has no DW_AT_location. NULL unless it is, or may be, a thread-local. */
const struct location *undescribed_thread_local(struct arena *arena, struct image *image, Dwarf_Die *variable);
