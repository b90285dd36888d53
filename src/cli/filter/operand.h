/* The words that a compiled condition reads from a record. */
#pragma once

#include "cli/filter/selection.h"

enum operand_kind {
	OPERAND_VALUE,    /* a number; or a string, which only a comparison reads */
	OPERAND_LENGTH,   /* of a string or an array */
	OPERAND_PRESENCE, /* whether it is no null pointer, and no empty optional or interface */
	OPERAND_NAMED,    /* whether the enum's value, or the function pointed to, has `name` */
	OPERAND_VARIANT,  /* whether it is the variant `variant` */
	OPERAND_COMPARISON,
};

struct operand {
	enum operand_kind kind;
	const struct selection *selection;
	struct name *name;
	size_t variant;
	const struct expr *comparison; /* of two strings, each an EXPR_TEXT or an EXPR_OPERAND */
};

typedef VEC(struct operand) operand_list;

/* In `expr`, each operand's word is the register of its index. */
const struct reason *evaluate_on_record(const struct expr *expr, const operand_list *operands, const struct hit *hit,
                                        uint64_t *result);
