/* The jump engine in the table of engines. */
#pragma once

#include "record/engine/engine_type.h"

extern const struct engine_type jump_engine_type;
