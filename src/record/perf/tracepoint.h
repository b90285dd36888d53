/* An event that is recorded whole, with no spec: each of its fields is decoded as its format says. */
#pragma once

#include "probe/plan/plan.h"

struct tracepoint {
	struct site_info info;
	const struct traced_event *event;
};

typedef VEC(const struct tracepoint *) tracepoint_list;

/* Adds those that GROUP:EVENT matches to `list`, and to `infos`. */
struct error *tracepoints_find(struct arena *arena, site_info_list *infos, const char *pattern, tracepoint_list *list);
const struct value *tracepoint_decode(const struct tracepoint *tracepoint, const uint8_t *raw, size_t size,
                                      struct arena *arena);
