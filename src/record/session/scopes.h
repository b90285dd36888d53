/* Answering within(FUNC) from the open calls of its scope. */
#pragma once

#include "record/session/session.h"

/* Has the run ask the session. */
void session_answer_within(struct session *session, const struct firing *firing, struct capture_run *run);
