#include "record/late/holder.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "record/inferior/patched_pids.h"
#include "record/late/holding.h"
#include "record/ptrace/supervisor.h"

/* What is loaded already, the recorder looks at by itself. */
static struct error *await_ready(struct holder *holder)
{
	struct holder_message message;
	while (recv(holder->channel, &message, sizeof(message), 0) == sizeof(message)) {
		if (message.event == HOLDER_IS_READY)
			return NULL;
		if (message.event != HOLDER_LETS_GO)
			holder_release(holder);
		else if (message.pid)
			holder->postponed = message;
		else
			return error_new("%s", message.text);
	}
	return error_new("the tracing process did not start");
}

struct error *holder_start(struct holder *holder, const struct run_options *options, pid_t command)
{
	int ends[2];
	if (!patched_pids_share() || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return error_errno(errno, "cannot start the tracing process");
	pid_t recorder = getpid();
	fflush(NULL);
	pid_t pid = fork();
	if (pid == 0)
		holding_main(ends[1], recorder, options, command);
	struct error *error = pid < 0 ? error_errno(errno, "cannot start the tracing process") : NULL;
	close_descriptor(&ends[1]);
	*holder = (struct holder){ .pid = MAX(pid, 0), .channel = ends[0] };
	error = error ? error : await_ready(holder);
	if (error)
		error_free(holder_stop(holder));
	return error;
}

bool holder_receive(struct holder *holder, struct holder_message *message)
{
	if (holder->postponed.event == HOLDER_LETS_GO) {
		*message = holder->postponed;
		holder->postponed = (struct holder_message){ 0 };
		return true;
	}
	if (holder->channel < 0)
		return false;
	ssize_t size = recv(holder->channel, message, sizeof(*message), MSG_DONTWAIT);
	if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
		close_descriptor(&holder->channel);
	return size == sizeof(*message);
}

void holder_release(const struct holder *holder)
{
	send(holder->channel, "", 1, MSG_NOSIGNAL);
}

bool holder_traces(const struct holder *holder, int32_t pid)
{
	return holder->pid && (pid_t)proc_status_field(proc_living_thread(pid), "TracerPid", 10) == holder->pid;
}

bool holder_has_stopped(const struct holder *holder, int32_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	number_list tids = holder_traces(holder, pid) ? proc_threads(&arena, pid) : (number_list){ 0 };
	FOR_EACH(tid, &tids)
		if (proc_stat((pid_t)*tid).state == 't')
			return true;
	return false;
}

void holder_add_traced(const struct holder *holder, struct arena *arena, number_list *pids)
{
	for (pid_t pid = 0; holder->pid && (pid = patched_pids_next(pid));)
		if (!number_list_has(pids, (uint64_t)pid))
			PUSH(arena, pids, (uint64_t)pid);
}

struct error *holder_stop(struct holder *holder)
{
	int status = 0;
	close_descriptor(&holder->channel);
	if (!holder->pid)
		return NULL;
	kill(holder->pid, SIGTERM);
	while (waitpid(holder->pid, &status, 0) < 0 && errno == EINTR)
		;
	holder->pid = 0;
	return WIFSIGNALED(status) ? supervisor_clean_up_loaders(WTERMSIG(status)) : NULL;
}
