/* The types that a C++ object or a Go interface may turn out to have. Each list lives as long as the image. */
#pragma once

#include "dwarf/debug_info.h"
#include "value/type.h"

/* The class of that full name and all that derive from it, as far as the image has their vtables. */
const dynamic_type_list *derived_classes(struct debug_info *info, const char *full_name);
/* Every type that has a descriptor in the image. */
const dynamic_type_list *go_runtime_types(struct debug_info *info);
