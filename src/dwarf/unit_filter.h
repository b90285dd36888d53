/* Ruling out units by searching the raw sections, which is far quicker than having libdw walk them. */
#pragma once

#include "dwarf/debug_info.h"

unit_list units_all(struct arena *arena, struct debug_info *info);
/*
 * Each that may hold a DIE called `name`, name<...> or name[...], and perhaps a few more. A function's
 * declarations need not count.
 */
unit_list units_naming(struct arena *arena, struct debug_info *info, const char *name, bool for_function);
/* Adds the units that may refer, from afar, to the DIEs at these offsets: link-time optimisation makes such. */
void units_add_referring(struct arena *arena, struct debug_info *info, const number_list *offsets, unit_list *units);
/* Whether a function in one unit can take its name from another. */
bool units_share_origins(struct debug_info *info);
/* Each whose line table may list a file with this last component. */
unit_list units_listing_file(struct arena *arena, struct debug_info *info, const char *file);
