/* Reading the formats of the kernel's events. */
#pragma once

#include "probe/plan/traced_event.h"

struct error *event_format_read(struct arena *arena, const char *group, const char *name, struct traced_event *event);
/* False too where this user cannot look. */
bool event_formats_exist(const char *pattern);
/* An event_finder. */
struct error *event_formats_find(struct arena *arena, const char *pattern, traced_event_list *events);
