/* Random well-formed specs, for the tests of round trips. */
#pragma once

#include "base/buf.h"

#define PICK(random, choices) ((choices)[random_below(random, COUNT_OF(choices))])

/* The same numbers on every machine, from the seed in *state. */
static inline size_t random_below(uint64_t *state, size_t limit)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return (size_t)(*state >> 33) % limit;
}

/* Copies `shape`, with a random expression for each ` in it, and for ^ a mark that the place allows. */
static inline void random_expand(uint64_t *random, const char *shape, bool returns, unsigned depth, struct buf *out)
{
	static const char *const leaves[] = {
		"a",          "ns::b",
		"v@dir/x.c",  "größe",
		"%ax",        "(@sym-8)",
		"$arg2",      "$stack",
		"delta_t",    "0",
		"0xffffffff", "(-7)",
		"2ms",        "1.25",
		"'\\n'",      "\"a #\\\"\\0\"",
		"NULL",       "18446744073709551615",
	};
	static const char *const shapes[] = {
		"(`)->m",
		"(`).m",
		"(`)[`]",
		"(`)[ -1 ]",
		"*`",
		"&(`)",
		"(struct s **)`",
		"(T)(`)",
		"(long)`",
		"(`)@entry",
		"+8(`)",
		"-u0x10(`)",
		"-(`)",
		"!`",
		"~(`)",
		"` * `",
		"` - `",
		"(` - `)",
		"` << `",
		"` < `",
		"(` == `)",
		"` ~ `",
		"` & `",
		"` && `",
		"(` || `)",
		"` ? ` : `",
		"(` ? ` : `)",
		"` % `",
		"(`)[:`]",
		"(`)[` : `]",
		"(`)[` : ::g]",
		"(`)[` :]",
		"sizeof(`)",
		"sizeof(struct s *)",
		"len(`)",
		"list(`, a.b)",
		"container_of(`, struct s, m)",
		"(`)^",
	};
	for (; *shape; shape++) {
		if (*shape == '^')
			buf_text(out, returns ? "@return" : "@entry");
		else if (*shape != '`')
			buf_char(out, *shape);
		else if (depth == 0 || random_below(random, 4) == 0)
			buf_text(out, PICK(random, leaves));
		else
			random_expand(random, PICK(random, shapes), returns, depth - 1, out);
	}
}

static inline void random_spec(uint64_t *random, struct buf *out)
{
	static const char *const labels[] = { "", "", "n=", "g:n=" };
	static const char *const functions[] = {
		"f",           "a::operator<<", "a::operator()", "add(const char *)",
		"<T as U>::f", "m.(*T).f",      "x/y.Get",       "f\\@V1",
		"[gs]et*",     "[ab]",          "\"a \\n#\"",    "f<a #b>",
		"f<'a>",       "a.c",           "f@a.c",         "f@\"b c.c\"",
		"\\#f",        "f\\\\",
	};
	static const char *const suffixes[] = { "", "%return", "()", "+0x10", ":3", ";a=*", ";\"x = #\"" };
	/* None is a bare literal, and none has a blank outside brackets. */
	static const char *const arguments[] = { "a",    "%ax",   "(`)->m", "*(`)",    "+8(`)",   "(`)[`]", "(long)(`)",
		                                 "(`)^", "a-(`)", "!(`)",   "(` + `)", "a?(`):b", "a[:`]",  "len(`)" };
	static const char *const types[] = { "", "", ":u8", ":x", ":string[2]", ":ustring", ":b3@1/8", "@user" };
	buf_text(out, PICK(random, labels));
	buf_text(out, PICK(random, functions));
	const char *suffix = PICK(random, suffixes);
	bool returns = same_text(suffix, "%return") || same_text(suffix, "()");
	buf_text(out, suffix);
	for (size_t left = random_below(random, 4); left; left--) {
		buf_char(out, ' ');
		if (random_below(random, 2))
			buf_printf(out, "x%zu=", left);
		random_expand(random, PICK(random, arguments), returns, 3, out);
		buf_text(out, PICK(random, types));
	}
	if (random_below(random, 2))
		random_expand(random, " if `", returns, 3, out);
}
