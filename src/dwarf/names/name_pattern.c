/*
 * A name is first compared as text, in the program's own spelling. If that fails, it is compared by the rules of the
 * function's language: cxx_names.c, rust_names.c and go_names.c.
 */
#include "dwarf/names/name_pattern.h"

#include <ctype.h>

#include "base/text.h"
#include "dwarf/names/cxx_names.h"
#include "dwarf/names/glob_words.h"
#include "dwarf/names/globals.h"
#include "dwarf/names/go_names.h"
#include "dwarf/names/name_compare.h"
#include "dwarf/names/rust_names.h"
#include "image/symbol_names.h"
#include "image/symbols.h"

/* The opening of the parameter list that ends the name, or NULL. */
static const char *find_parameters(const char *name)
{
	const char *at = strrchr(name, ')');
	if (!at || strpbrk(at, ":.>"))
		return NULL;
	for (int depth = 0; at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (depth == 0)
			return at - name >= 8 && starts_with(at - 8, "operator()") ? NULL : at;
	}
	return NULL;
}

/* NULL for a conversion, whose type has many spellings. */
static const char *operator_stem(const struct name_pattern *pattern, const char *last)
{
	const struct name_node *part = pattern->cxx ? name_last(pattern->cxx) : NULL;
	if (!part || !part->has_arguments || starts_with(last, "operator new") || starts_with(last, "operator delete"))
		return last;
	return same_text(part->text, "operator") ? NULL : part->text;
}

static void find_stem(struct arena *arena, struct name_pattern *pattern)
{
	const char *name = pattern->name, *last = path_last(name);
	if (*last == '<' && last - name > 2) /* of Rust's name::<T> */
		last = path_last(arena_strndup(arena, name, (size_t)(last - name - 2)));
	bool is_operator = starts_with(last, "operator") && !isalnum((unsigned char)last[8]) && last[8] != '_';
	if (is_operator) {
		pattern->stem = operator_stem(pattern, last); /* its star is part of its name */
		return;
	}
	pattern->stem = arena_strndup(arena, last, strcspn(last, "<"));
	if (strstr(name, ".(*") && !text_is_glob(strstr(name, ".(*") + 3))
		return; /* so is that of Go's (*T).name */
	if (text_is_glob(pattern->stem))
		pattern->stem = NULL;
	pattern->is_glob = !pattern->stem || text_is_glob(arena_strndup(arena, name, strcspn(name, "<")));
}

struct name_pattern name_pattern_parse(struct arena *arena, const char *text, bool in_any_namespace)
{
	struct name_pattern pattern = { .in_any_namespace = in_any_namespace };
	const char *at = strchr(text, '@');
	pattern.version = at ? at + strspn(at, "@") : NULL;
	pattern.name = arena_strndup(arena, text, strcspn(text, "@"));
	pattern.parameters = find_parameters(pattern.name);
	if (pattern.parameters) {
		pattern.name = arena_strndup(arena, pattern.name, (size_t)(pattern.parameters - pattern.name));
		pattern.cxx_parameters = cxx_parameters_parse(arena, pattern.parameters);
	}
	pattern.is_structured = strpbrk(pattern.name, ":< ") != NULL;
	pattern.cxx = cxx_name_parse(arena, pattern.name);
	pattern.rust = rust_name_parse(arena, pattern.name);
	pattern.may_be_go = go_name_is_possible(pattern.name);
	pattern.go_stem = pattern.may_be_go ? go_name_stem(arena, pattern.name) : NULL;
	find_stem(arena, &pattern);
	if (pattern.is_glob || strstr(pattern.name, "::"))
		pattern.words = glob_words(arena, pattern.name);
	return pattern;
}

static bool may_match_go(const struct name_pattern *pattern, const char *name)
{
	return pattern->go_stem ? strstr(name, pattern->go_stem) != NULL : words_are_in(&pattern->words, name, NULL);
}

bool name_pattern_may_match_last(const struct name_pattern *pattern, enum language language, const char *last)
{
	if (language == LANGUAGE_GO && pattern->may_be_go)
		return may_match_go(pattern, last);
	if (!pattern->stem)
		return pattern->is_glob || starts_with(last, "operator");
	size_t length = strlen(pattern->stem);
	return strncmp(last, pattern->stem, length) == 0 &&
	       (!last[length] || last[length] == '<' || last[length] == ' ');
}

bool name_pattern_may_match_mangled(const struct name_pattern *pattern, enum language language, const char *mangled)
{
	const char *stem = pattern->stem;
	if (language == LANGUAGE_GO && pattern->may_be_go)
		return may_match_go(pattern, mangled);
	if (!stem || starts_with(stem, "operator") || stem[0] == '{')
		return words_are_in(&pattern->words, mangled, NULL);
	return strstr(mangled, stem + (stem[0] == '~')) && words_are_in(&pattern->words, mangled, NULL);
}

enum simplification { KEEP_ARGUMENTS, DROP_LAST_ARGUMENTS, DROP_ALL_ARGUMENTS };

/* Rust writes a method as <Type as Trait>::name, which people know as Type::name. */
static const char *skip_impl(const char *name, struct buf *out)
{
	const char *last = path_last(name);
	if (name[0] != '<' || last - name < 4)
		return name;
	const char *as = strstr(name, " as ");
	buf_add(out, name + 1, (size_t)((as && as < last ? as : last - 3) - name - 1));
	return last - 2;
}

/* Without blanks, ABI tags and anonymous namespaces, which people leave out or space differently. */
static const char *simplify(const char *name, enum simplification how, struct buf *out)
{
	static const char anonymous[] = "(anonymous namespace)::";
	const char *last = path_last(name);
	int depth = 0;
	out->length = 0;
	for (const char *at = how != KEEP_ARGUMENTS ? skip_impl(name, out) : name; *at; at++) {
		bool drops = how == DROP_ALL_ARGUMENTS || (how == DROP_LAST_ARGUMENTS && at >= last);
		drops &= at < last || !starts_with(last, "operator");
		if (starts_with(at, anonymous))
			at += sizeof(anonymous) - 2;
		else if (starts_with(at, "[abi:") && strchr(at, ']'))
			at = strchr(at, ']');
		else if (drops && (*at == '<' || depth))
			depth += (*at == '<') - (*at == '>');
		else if (*at != ' ')
			buf_char(out, *at);
	}
	while (how != KEEP_ARGUMENTS && out->length && out->data[out->length - 1] == ':')
		out->length--; /* of Rust's name::<T> */
	return buf_string(out);
}

static bool matches_spelling(const struct name_pattern *pattern, const char *wanted, const char *name)
{
	if (!pattern->is_glob)
		return pattern->in_any_namespace ? path_ends_with(name, wanted)
		                                 : same_text(name, wanted + (starts_with(wanted, "::") ? 2 : 0));
	for (const char *tail = name; tail; tail = strstr(tail, "::") ? strstr(tail, "::") + 2 : NULL) {
		if (text_matches(wanted, tail))
			return true;
		if (!pattern->in_any_namespace)
			break;
	}
	return false;
}

/* "const char *" is "char const*" when demangled. */
static const char *canonical_parameters(const char *text, struct buf *out)
{
	bool is_const = false;
	for (const char *at = text; *at; at++) {
		if (starts_with(at, "const ") && out->length && strchr("(,", out->data[out->length - 1])) {
			is_const = true;
			at += strlen("const");
			continue;
		}
		if (is_const && strchr("*&,)", *at)) {
			buf_text(out, *at == '*' || *at == '&' ? "const" : "");
			is_const = false;
		}
		if (*at != ' ')
			buf_char(out, *at);
	}
	return starts_with(buf_string(out), "(void)") ? "()" : out->data;
}

bool name_pattern_matches_literally(const struct name_pattern *pattern, const char *qualified)
{
	bool matches = matches_spelling(pattern, pattern->name, qualified);
	if (!matches && strpbrk(qualified, "<[( ")) {
		AUTO_BUF struct buf wanted = { 0 }, name = { 0 };
		simplify(pattern->name, KEEP_ARGUMENTS, &wanted);
		static const enum simplification ways[] = { KEEP_ARGUMENTS, DROP_LAST_ARGUMENTS, DROP_ALL_ARGUMENTS };
		for (size_t i = 0; i < COUNT_OF(ways) && !matches; i++)
			matches = matches_spelling(pattern, wanted.data, simplify(qualified, ways[i], &name));
	}
	return matches;
}

enum name_match name_pattern_match_tree(const struct name_pattern *pattern, const struct name_node *wanted,
                                        const struct name_node *actual)
{
	bool in_any_namespace = pattern->in_any_namespace && !starts_with(pattern->name, "::");
	if (!wanted || !actual)
		return NAME_DIFFERS;
	if (name_means(wanted, actual, in_any_namespace ? REACH_ANY_NAMESPACE : REACH_EXACT))
		return NAME_EQUIVALENT;
	return in_any_namespace && name_means(wanted, actual, REACH_LOOSE) ? NAME_LOOSE : NAME_DIFFERS;
}

enum name_match name_pattern_match_spelling(const struct name_pattern *pattern, enum language language,
                                            const char *qualified)
{
	AUTO_ARENA struct arena arena = { 0 };
	if (language == LANGUAGE_GO && pattern->may_be_go)
		return go_name_match(pattern->name, qualified, pattern->in_any_namespace);
	if (language == LANGUAGE_CXX && pattern->is_structured)
		return name_pattern_match_tree(pattern, pattern->cxx, cxx_name_parse(&arena, qualified));
	if (language == LANGUAGE_RUST && (pattern->is_structured || strstr(qualified, "::<")))
		return name_pattern_match_tree(pattern, pattern->rust, rust_name_parse(&arena, qualified));
	return NAME_DIFFERS;
}

enum name_match name_pattern_match(const struct name_pattern *pattern, enum language language, const char *qualified)
{
	return name_pattern_matches_literally(pattern, qualified)
	               ? NAME_LITERAL
	               : name_pattern_match_spelling(pattern, language, qualified);
}

enum name_match name_pattern_match_parameter_list(const struct name_pattern *pattern, const char *list)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct name_node *wanted = pattern->cxx_parameters;
	struct name_node *actual = wanted ? cxx_parameters_parse(&arena, list) : NULL;
	if (!actual)
		return NAME_DIFFERS;
	if (name_means(wanted, actual, REACH_EXACT))
		return NAME_EQUIVALENT;
	if (wanted->children.count == 1 && actual->children.count)
		actual->children.count = 1; /* a method's const may be left out */
	return pattern->in_any_namespace && name_means(wanted, actual, REACH_LOOSE) ? NAME_LOOSE : NAME_DIFFERS;
}

enum name_match name_pattern_match_parameters(const struct name_pattern *pattern, const char *mangled)
{
	if (!pattern->parameters)
		return NAME_LITERAL;
	AUTO_FREE char *whole = mangled ? symbol_demangle(mangled, true) : NULL;
	AUTO_BUF struct buf wanted = { 0 }, actual = { 0 };
	const char *list = whole ? find_parameters(whole) : NULL;
	if (!list)
		return NAME_DIFFERS;
	if (same_text(canonical_parameters(pattern->parameters, &wanted), canonical_parameters(list, &actual)))
		return NAME_LITERAL;
	return name_pattern_match_parameter_list(pattern, list);
}
