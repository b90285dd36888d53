/* What is written as a call: sizeof, len, list and container_of. Anywhere but before a bracket, these are names. */
#pragma once

#include "probe/spec/scan.h"

/* Of TERM_SIZEOF, TERM_LENGTH, TERM_LIST or TERM_CONTAINER. */
const char *call_name(enum term_kind kind);
/* If such a call starts here, sets the kind and goes past the opening bracket. */
bool take_call_name(struct parser *parser, struct term *call);
/* Up to the closing bracket. */
struct error *parse_call_operands(struct parser *parser, struct term *call);
