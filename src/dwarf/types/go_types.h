/* What a Go interface may hold. The linker gives each type's DIE the place of its descriptor, which an interface points
 * to. */
#pragma once

#include "dwarf/debug_info.h"

/* Every type that has a descriptor in the image. */
const dynamic_type_list *go_runtime_types(struct debug_info *info);
