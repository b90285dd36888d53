/* Whether a function may leave by a `return` that its own text does not show. */
#pragma once

#include "probe/returns/return_statements.h"

/* True unless the debug info and the code account for each name in its body that could be a macro with a `return`. */
bool routine_may_hide_return(struct routine *routine, const struct function_returns *returns);
