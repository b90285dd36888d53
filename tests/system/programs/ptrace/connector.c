/* Waits in connect, with a timeout, for a listener that is full until a child has sent it an ignored signal. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "fixture.h"

OPAQUE void mark(void)
{
	sink = 1;
}

int main(void)
{
	struct sockaddr_un address = { AF_UNIX, "listener" };
	int listener = socket(AF_UNIX, SOCK_STREAM, 0), waiter = socket(AF_UNIX, SOCK_STREAM, 0);
	if (bind(listener, (void *)&address, sizeof(address)) != 0 || listen(listener, 0) != 0 ||
	    connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, sizeof(address)) != 0)
		return 1;
	setsockopt(waiter, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ .tv_sec = 100 }, sizeof(struct timeval));
	mark();
	if (fork() == 0) {
		for (int i = 0; i < 20; i++, usleep(10000))
			kill(getppid(), SIGWINCH);
		return accept(listener, NULL, NULL) < 0;
	}
	puts(connect(waiter, (void *)&address, sizeof(address)) == 0 ? "connected" : strerror(errno));
	return 0;
}
