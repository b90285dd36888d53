/* A C++ or Rust name, taken apart so that two spellings of it can be compared. */
#pragma once

#include "base/arena.h"

enum name_kind {
	NAME_PHRASE, /* a type or a value: paths, signs and groups in a row */
	NAME_PATH,   /* parts with :: between them */
	NAME_PART,   /* a word; its children are the phrases in its angle brackets */
	NAME_SIGN,
	NAME_GROUP, /* phrases in round or square brackets; its text is the opening one */
};

typedef VEC(struct name_node *) name_list;

struct name_node {
	enum name_kind kind;
	const char *text;
	name_list children;
	/* Of a part, as its language's rules or the debug info find: */
	bool has_arguments;
	size_t defaults;         /* how many of its last arguments may be left out */
	bool is_optional;        /* an inline or anonymous namespace */
	bool is_module;          /* of Rust, above a type, which may be exported from elsewhere */
	const char *alias;       /* stands for the word with its arguments, as string does */
	struct name_node *trait; /* of Rust: the phrase after `as` */
};

/* A function's name, in which * and ? are letters of the outermost path. NULL if it is malformed, or no path. */
struct name_node *name_parse_path(struct arena *arena, const char *text);
/* A type, or a parameter list with its qualifiers. NULL if it is malformed. */
struct name_node *name_parse_phrase(struct arena *arena, const char *text);

struct name_node *name_node_new(struct arena *arena, enum name_kind kind, const char *text);
/* The word of a path that is just one word; else "". */
const char *name_word(const struct name_node *node);

static inline struct name_node *name_last(const struct name_node *node)
{
	return node->children.items[node->children.count - 1];
}
