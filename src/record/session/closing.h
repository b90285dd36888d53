/* The end of a session: its totals, and a note for each kind of hit that was not written. */
#pragma once

#include "record/session/session.h"

/* A note that starts with the count and its noun, unless that is 0. */
void session_explain(struct session *session, uint64_t count, const char *noun, const char *rest);
/* Settles the totals, and says what they mean. */
void session_finish(struct session *session);
