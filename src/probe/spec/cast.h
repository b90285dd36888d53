/* Telling a cast from a parenthesis. C knows its type names by then; a spec is parsed before any debug info is read. */
#pragma once

#include "probe/spec/scan.h"

/* Fills in `cast` and returns true if the parenthesis here opens a type. */
bool parse_cast_type(struct parser *parser, struct term *cast);
/* Reads a type into the term's `name`, and its stars into `number`. Returns where it ends, or NULL if there is none. */
const char *read_type_name(struct arena *arena, const char *start, struct term *term);
