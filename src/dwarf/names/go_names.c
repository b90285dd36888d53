/*
 *     The linker's name                         Is also                  And, if nothing fits better
 *     main.Map[go.shape.int]                    main.Map, main.Map[...]
 *     main.add.abi0                             main.add
 *     net/http.(*conn).serve                                             http.(*conn).serve, http.conn.serve
 *                                                                        (*conn).serve, conn.serve
 *     math/rand/v2.IntN                                                  rand.IntN, rand/v2.IntN
 *     gopkg.in/yaml%2ev3.Marshal                                         yaml.Marshal, yaml.v3.Marshal
 */
#include "dwarf/names/go_names.h"

#include <ctype.h>

#include "base/text.h"

bool go_name_is_possible(const char *wanted)
{
	return strchr(wanted, '.') && !strstr(wanted, "::");
}

static char *without_type_arguments(struct arena *arena, const char *name)
{
	char *plain = arena_strdup(arena, name), *end = plain;
	size_t depth = 0;
	for (const char *at = name; *at; at++) {
		depth += *at == '[';
		if (!depth)
			*end++ = *at;
		depth -= depth && *at == ']';
	}
	*end = '\0';
	if (ends_with(plain, ".abi0"))
		*strrchr(plain, '.') = '\0';
	return plain;
}

static const char *last_word(struct arena *arena, const char *name)
{
	const char *plain = without_type_arguments(arena, name), *dot = strrchr(plain, '.');
	return dot ? dot + 1 : plain;
}

/* Brackets are a glob's class, unless they hold what only a list of types can. */
static bool has_type_arguments(const char *wanted)
{
	return strstr(wanted, "[go.shape.") || strstr(wanted, "[...]");
}

const char *go_name_stem(struct arena *arena, const char *wanted)
{
	const char *word = last_word(arena, wanted);
	return !*word || text_is_glob(word) || (strchr(wanted, '[') && !has_type_arguments(wanted)) ? NULL : word;
}

/* The star of (*T) is no wildcard, and type arguments are no class. */
static const char *as_glob(struct arena *arena, const char *wanted)
{
	AUTO_BUF struct buf glob = { 0 };
	bool is_literal = has_type_arguments(wanted);
	for (const char *at = wanted; *at; at++) {
		bool is_receiver = *at == '*' && at > wanted && at[-1] == '(' && at[1] != ')';
		if (is_receiver || (is_literal && *at == '['))
			buf_char(&glob, '\\');
		buf_char(&glob, *at);
	}
	return arena_strdup(arena, buf_string(&glob));
}

/* The linker escapes the dots in the last part of an import path. */
static char *unescape_package(struct arena *arena, const char *name, size_t length)
{
	char *package = arena_strndup(arena, name, length);
	for (char *escape; (escape = strstr(package, "%2e"));) {
		*escape = '.';
		memmove(escape + 1, escape + 3, strlen(escape + 3) + 1);
	}
	return package;
}

/* NULL unless it ends in /v2 or .v2. */
static const char *without_major_version(struct arena *arena, const char *package)
{
	const char *digits = package + strlen(package);
	while (digits > package && isdigit((unsigned char)digits[-1]))
		digits--;
	if (!*digits || digits - package < 3 || digits[-1] != 'v' || !strchr("/.", digits[-2]))
		return NULL;
	return arena_strndup(arena, package, (size_t)(digits - 2 - package));
}

/* ".T.Method" for ".(*T).Method"; else NULL. */
static const char *without_pointer(struct arena *arena, const char *member)
{
	const char *end = starts_with(member, ".(*") ? strstr(member, ").") : NULL;
	return end ? arena_printf(arena, ".%.*s%s", (int)(end - member - 3), member + 3, end + 1) : NULL;
}

static bool matches_any_tail(struct arena *arena, const char *glob, const char *package, const char *member)
{
	for (const char *tail = member ? package : NULL; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
		if (text_matches(glob, arena_printf(arena, "%s%s", tail, member)))
			return true;
	return false;
}

static bool matches_short_name(struct arena *arena, const char *glob, const char *name)
{
	const char *path = arena_strndup(arena, name, strcspn(name, "[("));
	const char *dot = strchr(base_name(path), '.');
	if (!dot)
		return false;
	const char *package = unescape_package(arena, name, (size_t)(dot - path)), *member = name + (dot - path);
	const char *packages[] = { package, without_major_version(arena, package) };
	for (size_t i = 0; i < COUNT_OF(packages); i++)
		if (matches_any_tail(arena, glob, packages[i], member) ||
		    matches_any_tail(arena, glob, packages[i], without_pointer(arena, member)))
			return true;
	const char *plain = without_pointer(arena, member);
	return text_matches(glob, member + 1) || (plain && text_matches(glob, plain + 1));
}

enum name_match go_name_match(const char *wanted, const char *actual, bool is_loose)
{
	AUTO_ARENA struct arena arena = { 0 };
	if (same_text(wanted, actual))
		return NAME_EQUIVALENT;
	if (strstr(wanted, "[...]") && strchr(actual, '['))
		wanted = without_type_arguments(&arena, wanted);
	const char *glob = as_glob(&arena, wanted);
	const char *name = has_type_arguments(wanted) ? actual : without_type_arguments(&arena, actual);
	if (text_matches(glob, name))
		return NAME_EQUIVALENT;
	return is_loose && matches_short_name(&arena, glob, name) ? NAME_LOOSE : NAME_DIFFERS;
}

bool go_names_end_alike(const char *wrapper, const char *function)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *word = last_word(&arena, wrapper), *other = last_word(&arena, function);
	/* A method's value, as in f := t.Method, calls it through Method-fm. */
	return starts_with(word, other) && (!word[strlen(other)] || same_text(word + strlen(other), "-fm"));
}
