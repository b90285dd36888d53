#include "record/inferior/wait.h"

#include <sys/wait.h>

/* The kernel reports threads in a fixed order, so taking one at a time would starve the later ones. */
static bool take_waits(struct tracer *tracer)
{
	size_t before = tracer->waits.count;
	int status;
	for (pid_t tid; (tid = waitpid(-1, &status, __WALL | WNOHANG)) > 0;)
		PUSH(&tracer->arena, &tracer->waits, { tid, status });
	return tracer->waits.count > before;
}

void tracer_collect(struct tracer *tracer)
{
	if (take_waits(tracer))
		return;
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigtimedwait(&child, NULL, &(struct timespec){ .tv_nsec = POLL_INTERVAL_MS * 1000000L });
	take_waits(tracer);
}

bool tracer_has_event(struct tracer *tracer)
{
	if (tracer->next_wait < tracer->waits.count)
		return true;
	tracer->next_wait = tracer->waits.count = 0;
	return take_waits(tracer);
}

struct error *tracer_advance(struct tracer *tracer)
{
	if (!tracer_has_event(tracer))
		tracer_collect(tracer);
	/* What comes in meanwhile is left for the next call: after the command's exec, the output has yet to start. */
	for (size_t end = tracer->waits.count; tracer->next_wait < MIN(end, tracer->waits.count);)
		TRY(tracer->hooks->on_wait(tracer, tracer->waits.items[tracer->next_wait++]));
	return NULL;
}
