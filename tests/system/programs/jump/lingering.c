/* Threads that spend their time between the short instructions at linger(), or in handlers that interrupted those. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

static volatile int is_over;
long linger(long n);
__asm__(".text\n.globl linger\n.type linger, @function\nlinger: pause\npause\npause\nlea 1(%rdi), %rax\nret\n"
        ".size linger, . - linger");

static void on_timer(int signal)
{
	for (volatile int delay = 0; delay < 10000 * signal; delay++)
		;
}

static void *work(void *unused)
{
	long n = 0, sum = 0;
	for (; !is_over; n++)
		sum += linger(n) - n;
	return sum == n ? unused : "wrong";
}

int main(void)
{
	pthread_t threads[3];
	sigset_t timer;
	int wrong = 0;
	char byte;
	signal(SIGALRM, on_timer);
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	sigemptyset(&timer);
	sigaddset(&timer, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &timer, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
	dprintf(1, "ready %d\n", getpid());
	is_over = read(0, &byte, 1) >= 0;
	for (int i = 0; i < 3; i++) {
		void *result;
		pthread_join(threads[i], &result);
		wrong += result != NULL;
	}
	printf("%d wrong\n", wrong);
	return 0;
}
