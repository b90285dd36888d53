/*
 * Symbolic expressions: how to compute one 64-bit word from a stopped thread.
 * Nodes are immutable and shared. The constructors fold constants, and pass a missing operand on.
 */
#pragma once

#include "base/buf.h"
#include "value/operation.h"
#include "value/register_set.h"

enum expr_kind {
	/* Where the debug info says that a value is: */
	EXPR_MISSING,  /* reason */
	EXPR_CONSTANT, /* number */
	EXPR_REGISTER, /* number; `word` picks a word of a wide register */
	EXPR_ADDRESS,  /* number, as linked; it moves with its file */
	EXPR_TLS,      /* the address at offset `number` in the file's thread-local block */
	EXPR_LOAD,     /* `size` bytes at left + number, in `space` */
	EXPR_OPERATION,
	EXPR_CHOICE, /* left ? right : otherwise */
	EXPR_ENTRY,  /* left, as it was when the function was entered */
	/* What a spec adds: */
	EXPR_CONTEXT, /* item; for CONTEXT_WITHIN, the scope `index`, and `left` is the stack pointer or NULL */
	EXPR_TEXT,    /* text, of `number` bytes */
	EXPR_OPERAND, /* in a condition: the site's value `index` */
	/* What the planner puts in place of EXPR_ENTRY: */
	EXPR_SAVED, /* the word `index` of those that the call's entry saved */
	/* For what lies behind pointers and in containers (value/capture/subcapture.h): */
	EXPR_CALL,      /* of `callee`, with the arguments `left` */
	EXPR_ARGUMENTS, /* `left`, and then those in `right`, which may be NULL */
	EXPR_PARAMETER, /* in a callee: its word `index` */
};

struct subcapture;

enum context_item { CONTEXT_PID, CONTEXT_TID, CONTEXT_COMM, CONTEXT_CPU, CONTEXT_DURATION, CONTEXT_WITHIN };

enum memory_space { SPACE_OWN, SPACE_USER /* seen from the kernel */ };

/* The kind says which name of each union applies; what it does not use is zero. */
struct expr {
	enum expr_kind kind;
	union {
		enum operation operation;
		enum memory_space space;
		enum context_item item;
	};
	union {
		unsigned size, word, is_eager;
	};
	unsigned weight; /* nodes in the tree, which is bounded */
	union {
		uint64_t number, index;
	};
	union {
		const char *text;
		const struct subcapture *callee;
	};
	const struct reason *reason;
	const struct expr *left, *right, *otherwise;
};

typedef VEC(const struct expr *) expr_list;

/* Copies the node. A missing operand, or too large a tree, gives a missing one. */
const struct expr *expr_new(struct arena *arena, struct expr node);
const struct expr *expr_missing(struct arena *arena, const struct reason *reason);
const struct expr *expr_constant(struct arena *arena, uint64_t number);
const struct expr *expr_real(struct arena *arena, double real);
const struct expr *expr_register(struct arena *arena, unsigned number);
const struct expr *expr_address(struct arena *arena, uint64_t address);
const struct expr *expr_context(struct arena *arena, enum context_item item);
const struct expr *expr_parameter(struct arena *arena, size_t index);
/* There is at least one argument. */
const struct expr *expr_call(struct arena *arena, const struct subcapture *callee, const expr_list *arguments);
const struct expr *expr_load(struct arena *arena, const struct expr *address, unsigned size, enum memory_space space);
const struct expr *expr_binary(struct arena *arena, enum operation operation, const struct expr *left,
                               const struct expr *right);
/* With a constant on the right. */
const struct expr *expr_with(struct arena *arena, enum operation operation, const struct expr *left, uint64_t right);
const struct expr *expr_not(struct arena *arena, const struct expr *expr);

enum relation { IS_EQUAL, IS_NOT_EQUAL, IS_LESS, IS_LESS_OR_EQUAL, IS_GREATER, IS_GREATER_OR_EQUAL };

/* 0 or 1. `less` is OP_LESS, OP_LESS_UNSIGNED or OP_REAL_LESS, and so says what the operands are. */
const struct expr *expr_compare(struct arena *arena, enum relation relation, enum operation less,
                                const struct expr *left, const struct expr *right);
/* Whether it is that operation, with a constant on the right. */
bool expr_is_with_constant(const struct expr *expr, enum operation operation);
/* The low `bits`, extended to 64. */
const struct expr *expr_extend(struct arena *arena, const struct expr *expr, unsigned bits, bool is_signed);
/* An integer as the nearest float of `size` bytes, and a float rounded to that size. Both are held as a double. */
const struct expr *expr_real_from_integer(struct arena *arena, const struct expr *integer, bool is_signed,
                                          uint64_t size);
const struct expr *expr_rounded(struct arena *arena, const struct expr *real, uint64_t size);
const struct expr *expr_choice(struct arena *arena, const struct expr *condition, const struct expr *then,
                               const struct expr *otherwise);
/* The same, but both ways are read at every hit. That must be harmless, and saves BPF from computing the condition. */
const struct expr *expr_eager_choice(struct arena *arena, const struct expr *condition, const struct expr *then,
                                     const struct expr *otherwise);
/* `value`, but missing for that reason in each hit where `is_bad` is not 0. */
const struct expr *expr_unless(struct arena *arena, const struct expr *value, const struct expr *is_bad,
                               const struct reason *reason);
const struct expr *expr_entry(struct arena *arena, const struct expr *expr);

/* Splits off a constant addend. */
const struct expr *expr_base(const struct expr *expr, int64_t *offset);
bool expr_is_register(const struct expr *expr, uint64_t number);
bool expr_equal(const struct expr *left, const struct expr *right);
bool expr_contains(const struct expr *expr, enum expr_kind kind);
/* The registers that it reads. */
register_set expr_registers(const struct expr *expr);

/* Replaces nodes from the top down. Where `replace` gives NULL, the node's operands are tried. */
struct rewriter {
	struct arena *arena;
	const struct expr *(*replace)(struct rewriter *rewriter, const struct expr *expr);
};

const struct expr *expr_rewrite(struct rewriter *rewriter, const struct expr *expr);
expr_list expr_list_rewrite(struct rewriter *rewriter, const expr_list *exprs);

void expr_print(const struct expr *expr, const char *(*register_name)(unsigned number), struct buf *out);
