/* A probe spec as the user wrote it. doc/specs.md has the grammar. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "probe/spec/format_kind.h"

enum { SPEC_MAX_LENGTH = 4096, SPEC_MAX_NESTING = 32 };

enum place_kind {
	PLACE_ENTRY,   /* FUNC */
	PLACE_RETURN,  /* FUNC%return */
	PLACE_CALL,    /* FUNC() */
	PLACE_OFFSET,  /* FUNC+number */
	PLACE_LINE,    /* FUNC:number counts from the function's line; FILE:number has no function */
	PLACE_PATTERN, /* FUNC;pattern, or FILE;pattern with no function */
	PLACE_LINES,   /* FUNC:*, or FILE:* with no function */
	PLACE_WRITE,   /* written%write */
	PLACE_SDT,     /* sdt_provider:function */
	PLACE_ADDRESS, /* 0xnumber */
	PLACE_EVENT,   /* GROUP:EVENT, which is `function` */
};

struct place {
	enum place_kind kind;
	const char *text; /* as typed */
	struct span span;
	/* Without escapes: fetch\@V1 is "fetch@V1". May be a glob, a path, or end in a parameter list. */
	const char *function;
	const char *file;
	const char *pattern;
	const char *provider;
	uint64_t number;
	const struct term *written;
	const char *written_source; /* the text that its spans are in */
};

enum term_kind {
	TERM_NAME,        /* name, perhaps with ::; `file` is set for perf's VAR@FILE */
	TERM_INTEGER,     /* number; also 'c', a time such as 2ms (in ns), and perf's \IMMEDIATE */
	TERM_REAL,        /* real */
	TERM_STRING,      /* name, with escapes undone, of `number` bytes */
	TERM_REGISTER,    /* %name */
	TERM_SYMBOL,      /* @name+offset, or @offset with no name: the memory there */
	TERM_FETCH,       /* +offset(left), or +uoffset(left) with `user` */
	TERM_BUILTIN,     /* builtin */
	TERM_MEMBER,      /* left.name, or left->name with `arrow` */
	TERM_INDEX,       /* left[right] */
	TERM_SLICE,       /* left[right:otherwise]; either bound may be NULL */
	TERM_DEREFERENCE, /* *left */
	TERM_ADDRESS,     /* &left */
	TERM_CAST,     /* (name, then `number` stars)left; name is like "struct conn" or "unsigned long", unqualified */
	TERM_AT_ENTRY, /* left@entry. It covers the postfix operators around it: p@entry->x and p->x@entry are alike */
	TERM_AT_RETURN, /* left@return, likewise */
	TERM_SIZEOF,    /* sizeof(left), or with no `left`, of a type that is written as a cast's is */
	TERM_LENGTH,    /* len(left) */
	TERM_LIST,      /* list(left, member) */
	TERM_CONTAINER, /* container_of(left, name, member) */
	TERM_WITHIN,    /* within(name), or within(name@file) */
	TERM_IS,        /* left is name; with no name, which is never parsed, whether an optional has a value */
	TERM_RECORDED,  /* never parsed: the NAME of the ARG `number`, whose term is `left` */
	TERM_UNARY,
	TERM_BINARY,
	TERM_CHOICE, /* left ? right : otherwise */
};

enum builtin {
	BUILTIN_RETVAL, /* `number` is N for $retvalN, from 2, and 0 for the first result */
	BUILTIN_PARAMS,
	BUILTIN_VARS,
	BUILTIN_PID,
	BUILTIN_TID,
	BUILTIN_COMM,
	BUILTIN_CPU,
	BUILTIN_GOROUTINE,
	BUILTIN_ERRNO,
	BUILTIN_LINE,
	BUILTIN_DURATION,
	BUILTIN_STACK,      /* $stack */
	BUILTIN_STACK_SLOT, /* $stackN, with N in `number` */
	BUILTIN_ARGUMENT,   /* $argN, with N from 1 in `number` */
};

enum term_operator {
	TERM_NEGATE,
	TERM_NOT,
	TERM_COMPLEMENT,
	TERM_MULTIPLY,
	TERM_DIVIDE,
	TERM_REMAINDER,
	TERM_ADD,
	TERM_SUBTRACT,
	TERM_SHIFT_LEFT,
	TERM_SHIFT_RIGHT,
	TERM_LESS,
	TERM_LESS_EQUAL,
	TERM_GREATER,
	TERM_GREATER_EQUAL,
	TERM_EQUAL,
	TERM_NOT_EQUAL,
	TERM_MATCHES, /* ~ */
	TERM_BIT_AND,
	TERM_BIT_XOR,
	TERM_BIT_OR,
	TERM_AND,
	TERM_OR,
};

struct term {
	enum term_kind kind;
	struct span span;
	const struct term *left, *right, *otherwise;
	const char *name, *file;
	const char *member; /* a name, or several with dots between them */
	uint64_t number;
	int64_t offset;
	double real;
	enum builtin builtin;
	enum term_operator operation;
	bool arrow, user;
	/* An integer's type by C's rules for literals; a time is a signed long. A minus sign is part of the integer. */
	bool is_unsigned, is_long;
	bool is_high_byte; /* a character above 127, which is negative here, as where char is signed */
	bool is_single;    /* a real that ends in f */
	unsigned height;   /* of the tree below: 0 for a leaf, and at most SPEC_MAX_NESTING */
};

struct argument {
	const char *name; /* its NAME=, or NULL */
	const char *text; /* its EXPR as typed */
	struct span span;
	const struct term *term;
	struct format format;
	bool user;
};

/* begins NAME(KEY, ...) or ends NAME(KEY, ...) */
struct span_mark {
	const char *name;
	bool is_end;
	struct span span;
	VEC(struct argument) keys; /* they have no NAME= */
};

struct spec {
	const char *text;
	const char *group, *name; /* or NULL */
	struct place place;
	VEC(struct argument) args;
	VEC(struct span_mark) marks;  /* the ends first, as they act first */
	const struct term *condition; /* or NULL */
};

/* The spec lives in `arena`. Errors are ERROR_USAGE, with a span. */
struct error *spec_parse(struct arena *arena, const char *text, const struct spec **spec);
/* NULL if it has no such mark. */
const struct span_mark *spec_mark(const struct spec *spec, const char *name, bool is_end);

static inline bool operator_compares(enum term_operator operation)
{
	return operation == TERM_LESS || operation == TERM_LESS_EQUAL || operation == TERM_GREATER ||
	       operation == TERM_GREATER_EQUAL || operation == TERM_EQUAL || operation == TERM_NOT_EQUAL;
}

static inline bool term_is_builtin(const struct term *term, enum builtin builtin)
{
	return term->kind == TERM_BUILTIN && term->builtin == builtin;
}

/* What its hits and notes are called. */
static inline const char *spec_name(const struct spec *spec)
{
	return spec->name ? spec->name : spec->place.text;
}

/* Those that it does not name. */
static inline bool spec_records_parameters(const struct spec *spec)
{
	if (spec->place.kind == PLACE_WRITE) {
		FOR_EACH(argument, &spec->args)
			if (argument->term->kind == TERM_NAME &&
			    (same_text(argument->term->name, "old") || same_text(argument->term->name, "new")))
				return false;
		return !spec->marks.count;
	}
	return !spec->args.count && !spec->marks.count &&
	       (spec->place.kind == PLACE_CALL || spec->place.kind == PLACE_EVENT);
}

static inline bool spec_fires_at_return(const struct spec *spec)
{
	return spec->place.kind == PLACE_RETURN || spec->place.kind == PLACE_CALL;
}
