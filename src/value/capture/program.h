/*
 * A capture program is all that one site reads and computes at a hit, as numbered steps. A step uses only earlier
 * ones, runs at most once, and leaves a word, a string or the reason why it has none. `f n->next->val if n->len > 3`:
 *
 *     1  register %di              5  stop unless 4
 *     2  load 4 bytes at 1 + 16    6  load 8 bytes at 1 + 0      step 1 is shared
 *     3  sign-extend 2 from 32     7  load 8 bytes at 6 + 8
 *     4  3 < step 3                emit val: a number, from 7
 *
 * The order is: the guard, the keys that say which call this is, the condition, and then the values. So a hit that is
 * filtered out reads no more than its condition. A failed load stops nothing: its reason passes to the steps that use
 * it. A load whose result cannot be used at this hit is not made (guard.h).
 *
 * An engine supplies only the steps that read the program (run.h). The emits say how values are made from the log of
 * all the steps (values.h).
 */
#pragma once

#include "value/view/view.h"

typedef uint32_t step_id;

enum { NO_STEP = 0 };

enum step_kind {
	/* These read the program. */
	STEP_REGISTER, /* reg */
	STEP_ADDRESS,  /* constant, as linked; the result is where that is now */
	STEP_TLS,      /* the address at offset `constant` in the file's thread-local block */
	STEP_LOAD,     /* load */
	STEP_COPY,     /* copy: a string of bounded length */
	STEP_CALL,     /* call: of a subcapture (subcapture.h) */
	/* These read what the recorder knows. */
	STEP_CONTEXT,     /* item */
	STEP_SAVED_WORD,  /* saved_index, of the words that the call's entry saved */
	STEP_SAVED_VALUE, /* saved_index, of its values: a number or a string */
	STEP_PARAMETER,   /* parameter_index, in a subcapture */
	/* These compute. */
	STEP_MISSING,     /* reason */
	STEP_CONSTANT,    /* constant */
	STEP_TEXT,        /* text */
	STEP_OPERATION,   /* binary */
	STEP_SELECT,      /* select */
	STEP_SPELL,       /* spell: a string from its characters */
	STEP_STOP_UNLESS, /* condition: the program ends here unless that is known, and not 0 */
};

struct guard;

/* `size` bytes at base + offset. A base of 0 is a null pointer. */
struct access {
	step_id base;
	enum memory_space space;
	int64_t offset;
	uint64_t size;
	bool cannot_fault;         /* it is in the frame, or in the image's own data */
	const struct guard *guard; /* when its result can be used (guard.h); NULL for always */
};

struct string_bounds {
	uint64_t size;     /* the most that is shown */
	step_id length;    /* NO_STEP if it ends at a NUL */
	bool ends_at_size; /* a char array, which needs no NUL when it is full */
};

struct step {
	enum step_kind kind;
	union {
		struct {
			unsigned number, word;
		} reg;
		uint64_t constant;
		struct access load;
		struct {
			struct access access;
			struct string_bounds bounds;
		} copy;
		struct {
			enum context_item item;
			uint32_t scope;        /* of CONTEXT_WITHIN */
			step_id stack_pointer; /* likewise; it may be NO_STEP */
		};
		struct {
			const struct subcapture *callee;
			const step_id *arguments;
			uint32_t count;
			uint32_t value; /* the index of the one that it is part of, whose calls share a budget */
			const struct guard *guard;
		} call;
		size_t saved_index, parameter_index;
		const struct reason *reason;
		struct {
			const char *bytes;
			size_t length;
		} text;
		struct {
			enum operation operation;
			step_id left, right;
			uint64_t constant; /* in place of a `right` that is NO_STEP */
		} binary;
		struct {
			step_id condition, then, otherwise;
		} select;
		struct {
			const step_id *characters;
			size_t count;
			struct string_bounds bounds;
		} spell;
		step_id condition;
	};
};

enum emit_kind { EMIT_MISSING, EMIT_NUMBER, EMIT_STRING, EMIT_GROUP, EMIT_CALL, EMIT_SAVED };

/* Which steps make up one value. */
struct emit {
	enum emit_kind kind;
	const struct shape *shape;
	union {
		const struct reason *reason;
		struct {
			step_id low, high;
			const struct enumerator *names; /* of an enum, by value */
			size_t name_count;
		} number;
		struct {
			step_id step;
			bool is_asked_for; /* by :string */
			step_id room;      /* where this is known, the string ends there at the latest */
		} string;
		struct {
			const struct emit *parts;
			size_t count;
			step_id length; /* of an array that knows its own */
			bool is_truncated;
			const step_id *conditions; /* as in struct reading; or NULL */
			bool is_optional;
			const struct reason *if_none;
			struct access
				extent; /* for a back end that would rather copy it whole; its base may be NO_STEP */
			const struct renderer *renderer; /* which makes a string of the parts; or NULL */
			const void *renderer_data;
		} group;
		struct {
			step_id step;
			bool is_linked; /* the callee's value is the child of a link */
		} call;
		size_t saved_index;
	};
	const struct emit *view; /* or NULL */
};

struct capture {
	const struct step *steps; /* from 1 to `last` */
	step_id last;
	/* Each may be NO_STEP. */
	step_id guard;        /* the site acts only if this is not 0 */
	step_id frame, stack; /* which call this is: the CFA, and which stack if stacks move */
	step_id return_address;
	step_id last_key; /* no step up to here needs anything of the call */
	/* What an entry saves for EXPR_SAVED, or a loop's turn leaves. */
	const step_id *saved_words;
	size_t saved_word_count;
	/* The values that are shown or saved; after them, those that only the condition uses. */
	const struct emit *emits;
	size_t value_count, emit_count;

	bool asks_for_cpu;    /* which costs some engines a system call */
	bool names_addresses; /* a view does */
};

/* The steps that its result is made from, one for each `index` from 0; NO_STEP after the last. */
step_id step_operand(const struct step *step, size_t index);
bool capture_has_step(const struct capture *capture, enum step_kind kind);
bool capture_step_uses(const struct capture *capture, step_id id, enum step_kind kind);

/* Of a load or a copy; else NULL. */
static inline const struct access *step_access(const struct step *step)
{
	if (step->kind == STEP_COPY)
		return &step->copy.access;
	return step->kind == STEP_LOAD ? &step->load : NULL;
}

static inline bool step_is_text(const struct step *step)
{
	return step->kind == STEP_COPY || step->kind == STEP_TEXT || step->kind == STEP_SPELL ||
	       (step->kind == STEP_CONTEXT && step->item == CONTEXT_COMM);
}

/* What a string may take, its NUL included. */
static inline uint64_t string_extent(const struct string_bounds *bounds)
{
	return bounds->size + !bounds->ends_at_size;
}
