/* The ptrace engine in the table of engines: what it can do, and when it can be used. */
#pragma once

#include "record/engine/engine_type.h"

extern const struct engine_type ptrace_engine_type;
/* The same as this one's, to which the jump engine leaves whatever a stub cannot do. */
extern const struct abilities jump_abilities;
