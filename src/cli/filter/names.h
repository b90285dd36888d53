/* What the names in --if mean across all the sites of a recording. */
#pragma once

#include "base/map.h"
#include "output/tables/key.h"
#include "probe/spec/spec.h"

/* A name means a recorded value if any site has one of that name. Otherwise it may be a key of the tables. */
struct name {
	const char *text;
	bool is_recorded;
	size_t sites_searched;
	struct key key;
	bool was_lacking, was_supplied; /* the key, by some hit; see key_is_lacking */
	bool is_enumerator, was_seen;   /* it is compared with an enum; some value has had this name */
};

/* A place in the condition that needs a value. */
struct mention {
	const struct term *term;
	const char *path; /* as --sort would take it */
	bool is_met;      /* some site has it */
};

/* It starts zeroed, but for the text. */
struct names {
	const char *condition;
	struct arena arena;
	site_fields_list sites;
	struct map by_text;
	VEC(struct name *) all;
	VEC(struct mention) mentions;
};

/* Up to date with the sites. */
struct name *name_of(struct names *names, const char *text);
const char *term_text(struct names *names, const struct term *term);
void names_mention(struct names *names, const struct term *term, const char *path, bool is_met);
/* Fails for the first mention that no site has met. */
struct error *names_check(struct names *names);
/* Once all hits are judged: says what may have been misspelt, and fails for a key that none of them had. */
struct error *names_conclude(const struct names *names, const struct notes *notes);
