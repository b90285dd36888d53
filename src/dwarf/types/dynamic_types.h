/* The types that a C++ object may turn out to have. Each list lives as long as the image. */
#pragma once

#include "dwarf/debug_info.h"
#include "value/type.h"

/* The class of that full name and all that derive from it, as far as the image has their vtables. */
const dynamic_type_list *derived_classes(struct debug_info *info, const char *full_name);
/* Sorts them, and leaves out those that share an address. */
void dynamic_types_sort(dynamic_type_list *list);
