#include "tracefs/perf_event.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_open(struct perf_event_attr *attributes, int pid, int cpu)
{
	attributes->size = sizeof(*attributes);
	return (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_open_on_self(uint64_t event_id)
{
	return perf_open(&(struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT, .config = event_id, .disabled = 1 },
	                 0, -1);
}

struct error *perf_open_error(int code, const char *what)
{
	struct error *error = error_errno(code, "cannot open %s", what);
	switch (code) {
	case EACCES:
	case EPERM:
		return error_hint(error,
		                  "perf_event_open needs root or CAP_PERFMON, and a seccomp filter that allows it");
	case EINTR:
		return error_hint(
			error, "ftrace has this event enabled, and it can serve only one of the two; disable it there");
	case EMFILE:
		return error_hint(error, "each thread needs a descriptor for each CPU and event; raise 'ulimit -Hn', "
		                         "or use --engine ptrace");
	case ENOSYS:
		return error_hint(error, "the kernel needs CONFIG_PERF_EVENTS");
	default:
		return error;
	}
}
