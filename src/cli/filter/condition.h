/* The condition of --if, compiled for one site of a recording. */
#pragma once

#include "cli/filter/operand.h"

struct condition {
	const struct expr *expr; /* for evaluate_on_record */
	operand_list operands;
	bool lacks_values; /* the site does not have all that the condition names */
};

struct error *condition_parse(struct arena *arena, const char *text, const struct term **term, const char **copy);
/* It lives in the arena of `names`. Comparisons that the types alone settle get a note. */
struct error *condition_compile(struct names *names, const struct term *term, const struct site_fields *site,
                                const struct notes *notes, struct condition *condition);
