/* Threads that spend their time between the short instructions at linger(), or in handlers that interrupted those. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

static volatile int is_over;
long linger(long n);
__asm__(".text\n.globl linger\n.type linger, @function\nlinger: pause\npause\npause\nlea 1(%rdi), %rax\nret\n"
        ".size linger, . - linger");

/* With an argument, the first handler that would return within them stays until SIGUSR1 comes. */
static volatile int is_to_hold, is_holding, is_released;

static void on_release(int signal)
{
	is_released = signal;
}

static void on_timer(int signal, siginfo_t *info, void *context)
{
	unsigned long into = (unsigned long)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] - (unsigned long)linger;
	if (info && into - 1 < 4 && __atomic_exchange_n(&is_to_hold, 0, __ATOMIC_SEQ_CST)) {
		setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
		for (is_holding = 1; !is_released;)
			usleep(1000);
	}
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

int main(int argc, char **argv)
{
	pthread_t threads[3];
	sigset_t timer;
	int wrong = 0;
	char byte;
	is_to_hold = argc > 1 && argv[1];
	signal(SIGUSR1, on_release);
	sigaction(SIGALRM, &(struct sigaction){ .sa_sigaction = on_timer, .sa_flags = SA_SIGINFO }, NULL);
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	sigemptyset(&timer);
	sigaddset(&timer, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &timer, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
	while (argc > 1 && !is_holding)
		usleep(1000);
	dprintf(1, "ready %d\n", getpid());
	if (argc > 1)
		dprintf(1, "%p\n", (void *)linger);
	is_over = read(0, &byte, 1) >= 0;
	for (int i = 0; i < 3; i++) {
		void *result;
		pthread_join(threads[i], &result);
		wrong += result != NULL;
	}
	printf("%d wrong\n", wrong);
	return 0;
}
