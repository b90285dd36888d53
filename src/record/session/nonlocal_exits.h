/* Finding the calls that an exception, a panic or longjmp has left. probe/sites/nonlocal_exits.c has the sites. */
#pragma once

#include "record/session/session.h"

/* At a SITE_NONLOCAL_EXIT, with its program's frame, stack and values. */
void nonlocal_exit_act(struct session *session, const struct firing *firing, enum nonlocal_step step,
                       const struct call_key *where, const struct value *values);
/* Another call has taken its frame, so it was left, and so were those that tail-called their way to it. */
void nonlocal_exit_found(struct session *session, struct open_call *call);
/* A goroutine is seen with nothing deeper than `depth` on its stack. */
void nonlocal_exit_at_depth(struct session *session, struct strand *goroutine, uint64_t depth);
