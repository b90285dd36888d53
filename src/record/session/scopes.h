/* Answering within(FUNC) from the open calls of its scope. */
#pragma once

#include "record/session/session.h"

/* Has the run ask the session. */
void session_answer_within(struct session *session, const struct firing *firing, struct capture_run *run);
/* The same for a call that never returned, and whose thread may be gone. */
void scopes_answer_for_call(struct session *session, const struct open_call *call, struct capture_run *run);
