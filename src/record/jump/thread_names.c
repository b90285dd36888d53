#include "record/jump/thread_names.h"

#include <stdio.h>

#include "base/proc.h"

enum { CHECK_INTERVAL_NS = 100 * 1000 * 1000 };

static struct thread *thread_of(struct tracer *tracer, pid_t pid, pid_t tid)
{
	return processes_thread(&tracer->engine.session->processes, pid, tid);
}

void thread_names_read(struct tracer *tracer, const struct hit_source *source)
{
	AUTO_CLOSE int file = proc_open_comm(source->pid, source->tid);
	proc_read_comm(file, thread_of(tracer, source->pid, source->tid)->comm);
}

static struct task *task_with_pointer(const struct tracer *tracer, const struct task *sibling, uint64_t thread_pointer)
{
	for (struct task *task = tracer->tasks; task; task = task->hh.next)
		if (task->pid == sibling->pid && task->source && task->source->thread_pointer == thread_pointer)
			return task;
	return NULL;
}

void thread_names_change(struct tracer *tracer, struct task *task, uint64_t own_pointer, uint64_t thread_pointer,
                         const char *name)
{
	if (task->source)
		task->source->thread_pointer = own_pointer; /* the main thread had none yet when it got its ring */
	struct task *renamed = thread_pointer == own_pointer ? task : task_with_pointer(tracer, task, thread_pointer);
	if (!renamed || !renamed->source)
		return;
	snprintf(thread_of(tracer, renamed->pid, renamed->tid)->comm, COMM_SIZE, "%s", name);
	renamed->source->renamed_at = monotonic_ns();
}

void thread_names_check(struct tracer *tracer)
{
	struct jump_engine *engine = jump_engine_of(tracer);
	uint64_t now = engine->recorder.horizon.ns;
	if (now - engine->names_checked_at < CHECK_INTERVAL_NS)
		return;
	engine->names_checked_at = now;
	FOR_EACH(each, &engine->recorder.sources) {
		struct hit_source *source = *each;
		/* Just after an interception, /proc may still have the name from before. */
		if (!source->has_new_hits || !source->ring.block || source->renamed_at + CHECK_INTERVAL_NS > now)
			continue;
		source->has_new_hits = false;
		thread_names_read(tracer, source);
	}
}
