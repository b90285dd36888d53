/*
 * usage: secretive CHILDREN [hidden] [sandboxed]
 * Each child calls mark, waits until they all have and the input has a line, and calls it again. "hidden" makes the
 * family not dumpable, as key agents are; "sandboxed" also gives it a seccomp filter, which allows everything.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

OPAQUE void mark(const long *number)
{
	KEEP(number);
}

static void enter_sandbox(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow });
}

int main(int argc, char **argv)
{
	int again[2], status, harmed = 0;
	char byte;
	if (pipe(again) != 0)
		return 1;
	if (argc > 2)
		prctl(PR_SET_DUMPABLE, 0);
	if (argc > 3)
		enter_sandbox();
	for (long number = 1; number <= strtol(argv[1], NULL, 10); number++) {
		if (fork() != 0)
			continue;
		close(again[1]);
		mark(&number);
		if (read(again[0], &byte, 1) != 0)
			_exit(1);
		mark(&number);
		_exit(prctl(PR_GET_DUMPABLE) != (argc <= 2));
	}
	getchar();
	close(again[1]);
	while (wait(&status) > 0)
		harmed += status != 0;
	printf("%d harmed\n", harmed);
	return 0;
}
