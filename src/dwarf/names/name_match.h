/* How well a user's name fits a function's. */
#pragma once

#include "base/arena.h"

enum name_match {
	NAME_DIFFERS,
	NAME_LOOSE,      /* it counts only if no function fits better */
	NAME_EQUIVALENT, /* another spelling of the same name */
	NAME_LITERAL,    /* as the program spells it, but for blanks and whole lists of arguments */
};
