/* Stores to a variable under a storm of signals. The first store faults, and a handler mends that. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>

enum { LARGEST_PAGE = 65536 };

struct {
	long word;
} __attribute__((aligned(LARGEST_PAGE))) page;
static volatile int faults, signals;

__attribute__((noipa)) void store(long *at, long value)
{
	*at = value;
}

static void on_signal(int signal)
{
	signals += signal == SIGALRM;
	faults += signal == SIGSEGV && mprotect(&page, sizeof(page), PROT_READ | PROT_WRITE) == 0;
}

int main(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	mprotect(&page, sizeof(page), PROT_READ);
	for (long n = 1; n <= 200; n++) {
		if (n > 1) /* a signal at the fault would have that store run a third time */
			setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 1 + n * 37 % 3000 }, NULL);
		store(&page.word, n);
	}
	printf("%d fault, signals %s\n", faults, signals ? "came" : "are missing");
	return 0;
}
