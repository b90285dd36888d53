/* Where a global, a static or a thread-local really is, once the linker and the loader have had their say. */
#pragma once

#include "dwarf/debug_info.h"

/* `stated` may be any location; only those of such variables change. */
const struct location *static_storage_of(struct arena *arena, struct image *image, Dwarf_Die *variable,
                                         const struct location *stated);
/* Of one that the debug info only declares. */
const struct location *static_storage_of_thread_local(struct arena *arena, struct image *image, const char *name);
