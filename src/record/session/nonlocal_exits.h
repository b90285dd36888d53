/* Finding the calls that an exception, a panic or longjmp has left. probe/sites/nonlocal_exits.c has the sites. */
#pragma once

#include "record/session/session.h"

/* At a SITE_NONLOCAL_EXIT, with its program's frame, stack and values. */
void nonlocal_exit_act(struct session *session, const struct firing *firing, enum nonlocal_step step,
                       const struct call_key *where, const struct value *values);
/* Another call has taken its frame, so it was left, and so were those that tail-called their way to it. */
void nonlocal_exit_found(struct session *session, struct open_call *call);
/* The call is entered, or returns, so nothing of its strand is deeper. `is_entry`: nor in that very frame. */
void nonlocal_exits_check(struct session *session, struct strand *strand, const struct open_call *call, bool is_entry);
/* Says what following them has cost, if it is much. */
void nonlocal_exits_explain(struct session *session);
