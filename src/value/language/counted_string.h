/* C structs that are just a length and a pointer to characters, as nginx's ngx_str_t is. */
#pragma once

#include "value/language/sequence.h"

/* `string` is left as it is if the object is none. */
bool counted_string_of(struct arena *arena, struct object object, struct sequence *string);
