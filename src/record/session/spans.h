/* What a hit of a spec with `begins` or `ends` does. */
#pragma once

#include "record/session/session.h"

struct span_hit {
	const struct span_place *place;
	const struct firing *firing;
	const struct value *values; /* the ARGs, and then the keys */
	struct stack stack;
	uint64_t frame;      /* its CFA, or 0 */
	bool is_early;       /* it stands for a return that cannot be seen */
	uint64_t entered_at; /* for the return of a call, when that began; else 0 */
};

struct error *spans_act(struct session *session, const struct span_hit *hit);
/* Says what became of the beginnings and ends that made no record, and returns how many are unpaired. */
uint64_t spans_explain(struct session *session);
