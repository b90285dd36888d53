/* Finding the definition of a struct that a unit only declares. */
#pragma once

#include "dwarf/die.h"

enum { DEFINITIONS_COMPARED = 64 };

/* Whether these typedefs or enums, of one name in several units, are the same type. If not, a note says so. */
bool definitions_agree(struct debug_info *info, const die_list *definitions);
/* Whether there are definitions across units, and they agree; *definition is one of them. */
bool record_definition(struct debug_info *info, Dwarf_Die *declaration, Dwarf_Die *definition);
/* After LTO or dwz, no unit can be ruled out for a name. One walk then serves every search. */
bool records_are_shared(struct debug_info *info);
const die_list *all_record_definitions(struct debug_info *info);
