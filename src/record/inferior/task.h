/* The traced threads, and the plain requests on them. */
#pragma once

#include <signal.h>
#include <sys/ptrace.h>
#include <uthash.h>

#include "arch/live.h"

struct hit_source;
struct space;
struct tracer;

/* A traced thread. */
struct task {
	pid_t tid, pid;
	struct space *space; /* NULL until its creator has reported it */
	uint64_t appeared_at;
	unsigned changes_seen; /* of its space, when it last went on */
	int comm_file;
	struct hit_source *source; /* of its records, on the jump engine; or NULL */

	bool is_held; /* stopped, where it can be left or be made to run a system call */
	bool is_group_stopped;
	bool was_interrupted; /* alone, and is to go on as if it had not been */
	bool awaits_first_stop;
	bool awaits_vfork; /* kept at its vfork stop, since it could not be stopped while it waits */
	pid_t vfork_parent;
	bool is_to_be_left; /* alone, while the others stay traced */
	bool is_loading;    /* libraries, so its system calls are watched */

	bool is_in_sigreturn; /* between the two stops of that call */

	/* See restart.h. */
	bool is_in_doubt;
	struct system_call seen_call;

	/* A signal that has to wait until the thread has left the engine's code. */
	bool is_postponing, runs_to_breakpoint;
	siginfo_t postponed;
	uint64_t mask_before;
	int signal_to_repeat;

	/* It is being stepped out of a stub whose frame cannot be read; the second, past a trap for a hit. */
	bool steps_out, owes_hit;

	struct hardware_watch watches[MOST_WATCHPOINTS]; /* that it was last given */
	bool is_unwatched;                               /* it could not get past a write with them */

	bool enters_handler, guards_trap_action;
	unsigned stops_left;     /* at system calls, to see whether that action or the mask changes */
	uint64_t trap_action[4]; /* as rt_sigaction has it */
	UT_hash_handle hh;
};

static inline uint64_t signal_bit(int signal)
{
	return UINT64_C(1) << (signal - 1);
}

struct task *task_find(const struct tracer *tracer, pid_t tid);
/* NULL if no thread of the process is traced. */
struct space *tracer_space_of(const struct tracer *tracer, pid_t pid);
struct task *task_add(struct tracer *tracer, pid_t pid, pid_t tid, struct space *space);
void task_set_space(struct tracer *tracer, struct task *task, struct space *space);
void task_remove(struct tracer *tracer, struct task *task);
long task_request(const struct task *task, int request, uint64_t address, uint64_t data);
/* These fail if the thread has been killed, or runs a program of another architecture. */
bool task_get_registers(const struct tracer *tracer, const struct task *task, struct thread_registers *general);
bool task_set_registers(const struct tracer *tracer, const struct task *task, const struct thread_registers *general);
uint64_t task_signal_mask(const struct task *task);
void task_set_signal_mask(const struct task *task, uint64_t mask);
void task_resume(struct tracer *tracer, struct task *task, int signal);
uint64_t fault_signals(void);
/* Raised by the instruction itself, and not sent. */
bool is_fault(const siginfo_t *info);
/* Or any fault. */
bool task_has_trap_pending(const struct task *task);
