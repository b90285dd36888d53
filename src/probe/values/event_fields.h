/* The fields of an existing event, as objects in the record that REGISTER_EVENT_RECORD points to. */
#pragma once

#include "image/image.h"
#include "probe/plan/traced_event.h"

/* False for a field that the kernel does not give to every reader. */
bool event_field_is_variable(const struct traced_event *event, const struct event_field *field);
struct object event_field_object(struct arena *arena, struct image *kernel, const struct event_field *field);
