/* Go's variables as objects. They are checked for the mistakes of Go's compiler, and not for those of gcc and LLVM. */
#pragma once

#include "dwarf/points/scope.h"
#include "value/object.h"

/* Sets what Go says by a variable's name: &n is n on the heap, and ~r0 or .dict is the compiler's own. */
void go_describe_variable(struct variable *variable);
struct object go_variable_object(struct arena *arena, const struct point *point, const struct variable *variable);
