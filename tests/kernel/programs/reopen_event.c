/*
 * reopen_event ID FILE: holds the event, cuts FILE short, and prints the errno of opening the event again, first
 * while it is held and then while it is not.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_event(const char *id)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_TRACEPOINT,
		                              .size = sizeof(attributes),
		                              .config = strtoull(id, NULL, 10),
		                              .disabled = 1 };
	return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
}

static int try_event(const char *id)
{
	int fd = open_event(id);
	return fd < 0 ? errno : close(fd);
}

int main(int argc, char **argv)
{
	int held = argc == 3 ? open_event(argv[1]) : -1;
	if (held < 0 || truncate(argv[2], 0) != 0)
		return 1;
	printf("held %d\n", try_event(argv[1]));
	printf("held %d\n", try_event(argv[1]));
	close(held);
	printf("free %d\n", try_event(argv[1]));
	return 0;
}
