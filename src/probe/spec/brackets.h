/*
 * What stands between brackets: an operand, an index, a slice's bounds, or the operands of sizeof, len, list,
 * container_of and within. Anywhere but before a bracket, those five are names.
 */
#pragma once

#include "probe/spec/scan.h"

/* Of TERM_SIZEOF, TERM_LENGTH, TERM_LIST, TERM_CONTAINER or TERM_WITHIN. */
const char *call_name(enum term_kind kind);
/* If such a call starts here, sets the kind and goes past the opening bracket. */
bool take_call_name(struct parser *parser, struct term *call);

/* Each reads from after the opening bracket up to the closing one, and fills in the term's operands. */
struct error *parse_call_operands(struct parser *parser, struct term *call);
struct error *parse_sole_operand(struct parser *parser, struct term *parts);
/* It also sets the kind: TERM_INDEX or TERM_SLICE. */
struct error *parse_subscript(struct parser *parser, struct term *parts);
