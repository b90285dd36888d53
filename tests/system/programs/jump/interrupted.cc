/* argv[1] names a way to interrupt a thread that spends its time in probed code. */
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "fixture.h"

static volatile long signals, cut, destroyed;
static volatile bool is_running;
static void *outermost;

extern "C" OPAQUE long step(long n)
{
	return sink = 3 * n + 1;
}

extern "C" OPAQUE void in_handler(long n)
{
	sink = n;
}

static void *last_frame()
{
	void *frames[64];
	return frames[backtrace(frames, 64) - 1];
}

static void on_timer(int)
{
	cut = cut + (last_frame() != outermost);
	in_handler(signals);
	signals = signals + 1;
}

static void take_backtraces()
{
	struct itimerval often = { { 0, 700 }, { 0, 700 } }, never = {};
	long calls = 0, wrong = 0;
	outermost = last_frame();
	signal(SIGALRM, on_timer);
	setitimer(ITIMER_REAL, &often, NULL);
	for (; signals < 300; calls++) {
		wrong += step(calls) != 3 * calls + 1;
		for (volatile int delay = 0; delay < 100 * (calls % 64 == 0); delay = delay + 1)
			;
	}
	setitimer(ITIMER_REAL, &never, NULL);
	printf("%ld calls, %ld signals, %ld cut, %ld wrong\n", calls, signals, cut, wrong);
}

struct guard {
	~guard()
	{
		destroyed = destroyed + 1;
	}
};

OPAQUE static void spin()
{
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (is_running = true;;)
		step(1);
}

static void *guarded(void *)
{
	guard kept;
	void (*volatile may_throw)() = spin;
	may_throw();
	return NULL;
}

static void cancel_threads()
{
	for (int i = 0; i < 40; i++) {
		pthread_t thread;
		is_running = false;
		pthread_create(&thread, NULL, guarded, NULL);
		while (!is_running)
			usleep(100);
		pthread_cancel(thread);
		pthread_join(thread, NULL);
	}
	printf("%ld destroyed\n", destroyed);
}

int main(int, char **argv)
{
	if (strcmp(argv[1], "backtraces") == 0)
		take_backtraces();
	else
		cancel_threads();
}
