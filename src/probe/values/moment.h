/*
 * When an expression is read. A path, such as p->a[i] or *(p + 1), is read at one moment as a whole. In arithmetic each
 * operand has its own. At the return of `int get(char *buf, int *size)`:
 *
 *     *size                    ENTRY    it starts from a parameter
 *     *size + 1                ENTRY    so do all its operands
 *     *size + total            HIT      but *size is still read at the entry
 *     *size@return             RETURN   the word `size` is saved at the entry, and followed at the return
 *     buf[:$retval]            RETURN   so is `buf`
 *     $retval - *size@entry    RETURN   but for the operand that says otherwise
 */
#pragma once

#include "probe/values/lookup.h"

enum moment {
	MOMENT_HIT, /* or, inside another term, that term's moment */
	MOMENT_ENTRY,
	MOMENT_RETURN,
};

enum moment term_moment(const struct lookup *lookup, const struct term *term);
/* Whether it is an operator's result, cast to another number or not. */
bool term_is_arithmetic(const struct term *term);
/* Whether that kind of term is in any of its arguments or its condition. */
bool spec_has_term(const struct spec *spec, enum term_kind kind);
bool spec_has_builtin(const struct spec *spec, enum builtin builtin);
/* A register, or a part of the stack. In a call's record these stand for arguments. */
bool term_is_machine_state(const struct term *term);
/* Whether it is a parameter's name, or $argN. */
bool term_is_parameter(const struct lookup *lookup, const struct term *term);
