/* The records of calls and spans that never ended. */
#pragma once

#include "record/session/session.h"

struct ending {
	const char *why; /* it lives as long as the session */
	uint64_t time;
	bool is_noticed_late; /* so how long it lasted is not known */
};

/*
 * Counts it, and queues its record: engines tell of exits in places where a sink must not run. A span is dropped. A
 * call only leaves its strand, since a coroutine may yet return from it.
 */
void unfinished_add(struct session *session, struct beginning *beginning, struct ending ending);
/* Hands the queued records to the sink. */
struct error *unfinished_write(struct session *session);
void unfinished_discard(struct session *session);
/* A text for `why`. */
const char *unfinished_why(struct session *session, const char *format, ...) PRINTF(2, 3);
