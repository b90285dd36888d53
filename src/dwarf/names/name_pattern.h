/* Matching what a user typed against the names of functions. */
#pragma once

#include "dwarf/names/name_match.h"
#include "dwarf/names/name_tree.h"
#include "value/language.h"

struct name_pattern {
	const char *name;       /* without its version and parameters */
	const char *version;    /* or NULL */
	const char *parameters; /* "(int)", or NULL */
	/* The last component without template arguments, as DW_AT_name starts; NULL for a glob. */
	const char *stem;
	const char *go_stem; /* the same for a name of Go's, which DW_AT_name has whole */
	string_list words;   /* of a glob or a path: see glob_words.h */
	bool is_glob;
	bool is_structured; /* it is more than a word, so that it can have other spellings */
	bool may_be_go;
	bool in_any_namespace;
	const struct name_node *cxx, *cxx_parameters, *rust; /* NULL where it is none in that language */
};

struct name_pattern name_pattern_parse(struct arena *arena, const char *text, bool in_any_namespace);
/* Quick tests that rule most names out: of a DW_AT_name, and of a symbol. */
bool name_pattern_may_match_last(const struct name_pattern *pattern, enum language language, const char *last);
bool name_pattern_may_match_mangled(const struct name_pattern *pattern, enum language language, const char *mangled);

/* These leave the pattern's parameters aside. The first tries the next two. */
enum name_match name_pattern_match(const struct name_pattern *pattern, enum language language, const char *qualified);
bool name_pattern_matches_literally(const struct name_pattern *pattern, const char *qualified);
enum name_match name_pattern_match_spelling(const struct name_pattern *pattern, enum language language,
                                            const char *qualified);
/* `wanted` is one of the pattern's own trees. Either may be NULL. */
enum name_match name_pattern_match_tree(const struct name_pattern *pattern, const struct name_node *wanted,
                                        const struct name_node *actual);

/* By a mangled name, which may be NULL. A pattern without parameters matches any. */
enum name_match name_pattern_match_parameters(const struct name_pattern *pattern, const char *mangled);
/* By a text such as "(int) const", which is never taken for literal. */
enum name_match name_pattern_match_parameter_list(const struct name_pattern *pattern, const char *list);
