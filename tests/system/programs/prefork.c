/*
 * A server whose workers each serve one request, once their input ends. It rewrites its title, as servers do. With
 * the argument "daemon" it first detaches by a double fork, and the process that was started exits with 3.
 */
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

OPAQUE long serve(long request)
{
	return request * 2;
}

static void work(long request)
{
	char byte;
	while (read(STDIN_FILENO, &byte, 1) > 0)
		;
	sink = serve(request);
}

static void detach(void)
{
	pid_t first = getpid();
	if (fork())
		_exit(3);
	setsid();
	while (getppid() == first)
		usleep(1000);
	if (fork())
		_exit(0);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		detach();
	int ready[2];
	if (pipe(ready) != 0)
		return 1;
	memset(argv[0], 'x', strlen(argv[0]));
	for (long worker = 1; worker <= 2; worker++) {
		if (fork())
			continue;
		prctl(PR_SET_NAME, "worker");
		long request = fork() ? worker : worker * 10;
		close(ready[1]);
		work(request);
		wait(NULL);
		return 0;
	}
	close(ready[1]);
	if (read(ready[0], &argc, 1) != 0)
		return 1;
	puts("ready");
	fflush(stdout);
	while (wait(NULL) > 0)
		;
	return 0;
}
