/* Variables as objects that can be read at a point. */
#pragma once

#include "base/text.h"
#include "dwarf/scope.h"

/*
 * *stored_at is set for a parameter at a routine's entry: the address from which its stack slot has it, or 0.
 * That is where to go for one that arrives in a register that cannot be read.
 */
struct object variable_object(struct arena *arena, const struct point *point, const struct variable *variable,
                              uint64_t *stored_at);

/* A global or an enumerator as `point` sees it, from `file` if that is given. *found says whether there is one. */
struct error *global_object(struct arena *arena, const struct point *point, const char *name, const char *file,
                            struct object *object, bool *found);
/* The names of the globals that the point's own unit defines. */
string_list global_names(struct arena *arena, const struct point *point);
