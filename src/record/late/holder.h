/*
 * The kernel engine hears of a new file only after the process has run on. So a child of the recorder, the *holder*,
 * runs the ptrace engine with an empty plan: that stops each process at its exec and in the loader, and nowhere else.
 * If the process has a file that is new, it stays stopped until the recorder has set the kernel's probes:
 *
 *     the program           the holder                      the recorder
 *     maps plugin.so   ->   HOLDER_HOLDS, with its pid  ->  searches the file, extends the run
 *     runs on          <-   resumes it                  <-  holder_release
 *
 * It is a process of its own for the reasons in ptrace/supervisor.h: when the recorder is killed or stopped, it can
 * still let the programs go, or pass their signals on. It lets go of any program that uses ptrace itself.
 */
#pragma once

#include "record/engine/engine.h"

enum holder_event {
	HOLDER_IS_READY,
	HOLDER_HOLDS,
	HOLDER_HOLDS_AT_EXEC,
	HOLDER_LETS_GO, /* of a process and its later descendants, or with pid 0, of all. The text says why */
};

struct holder_message {
	enum holder_event event;
	int32_t pid;
	char text[512];
};

struct holder {
	pid_t pid;                       /* or 0 */
	int channel;                     /* or -1 */
	struct holder_message postponed; /* that came before it was ready */
};

/* Takes hold of the command, which has not been released, or of the processes of -p. */
struct error *holder_start(struct holder *holder, const struct run_options *options, pid_t command);
/* False if none is waiting. If the holder has ended, its channel is closed. */
bool holder_receive(struct holder *holder, struct holder_message *message);
/* The answer to HOLDER_HOLDS. */
void holder_release(const struct holder *holder);
bool holder_traces(const struct holder *holder, int32_t pid);
/* Some thread of the process, so that a HOLDER_HOLDS may be on its way. */
bool holder_has_stopped(const struct holder *holder, int32_t pid);
void holder_add_traced(const struct holder *holder, struct arena *arena, number_list *pids);
/* Returns when it has let every process go. It is an error if it was killed before. It may be called again. */
struct error *holder_stop(struct holder *holder);
