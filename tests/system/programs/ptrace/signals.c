/* argv[1] names a way to meet a signal. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "fixture.h"

static volatile int traps, unblocked, faults_in_place;
static int *page;
int load(int *from);

#ifdef __aarch64__
#define PC_IN(context) (((ucontext_t *)(context))->uc_mcontext.pc)
#define TRAP "brk 0"
__asm__(".text\n.globl load\n.type load, @function\nload: ldr w0, [x0]\nret\n.size load, . - load\n");
#else
#define PC_IN(context) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_RIP])
#define TRAP "int3"
__asm__(".text\n.globl load\n.type load, @function\nload: movl (%rdi), %eax\nret\n.size load, . - load\n");
#endif

OPAQUE void mark(int n)
{
	sink = n;
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
	sigset_t mask;
	mark(++traps);
	sigprocmask(SIG_BLOCK, NULL, &mask);
	unblocked += !sigismember(&mask, signal);
#ifdef __aarch64__
	if (info->si_code == TRAP_BRKPT) /* the pc stays on a brk */
		PC_IN(context) += 4;
#else
	(void)info, (void)context;
#endif
}

static void traps_of_its_own(void)
{
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO }, NULL);
	mark(0);
	raise(SIGTRAP);
	__asm__ volatile(TRAP);
	kill(getpid(), SIGTRAP);
	printf("%d traps, %d unblocked\n", traps, unblocked);
	fflush(stdout);
	signal(SIGTRAP, SIG_DFL);
	mark(4);
	raise(SIGTRAP);
}

static void *mark_twice(void *unused)
{
	mark(-1);
	mark(-2);
	return unused;
}

static void mark_in_handler(int signal)
{
	sink = signal;
	mark_twice(NULL);
}

static void hit_with_all_blocked(int in_thread)
{
	struct sigaction action = { .sa_handler = mark_in_handler };
	sigset_t usual;
	pthread_t thread;
	sigfillset(&action.sa_mask);
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO }, NULL);
	if (in_thread) {
		pthread_sigmask(SIG_BLOCK, &action.sa_mask, &usual);
		pthread_create(&thread, NULL, mark_twice, NULL);
		pthread_sigmask(SIG_SETMASK, &usual, NULL);
		pthread_join(thread, NULL);
	} else {
		raise(SIGUSR1);
	}
	raise(SIGTRAP);
}

/* As Valgrind does. */
static void unmap_vdso(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4096];
	void *start, *end;
	while (fgets(line, sizeof(line), maps))
		if (strstr(line, "[vdso]") && sscanf(line, "%p-%p", &start, &end) == 2)
			munmap(start, (size_t)((char *)end - (char *)start));
	fclose(maps);
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	faults_in_place += signal == SIGSEGV && info->si_addr == page && (long)PC_IN(context) == (long)load;
	mprotect(page, 4096, PROT_READ);
}

static void fault(void)
{
	page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO }, NULL);
	int value = load(page);
	printf("loaded %d after %d fault in place\n", value, faults_in_place);
}

static void on_user_signal(int signal)
{
	sink = signal;
}

/* Says how each wait for input ended. Unlike read, epoll_wait is not restarted by the kernel. */
static void wait_for_input(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0);
	char byte;
	epoll_ctl(poller, EPOLL_CTL_ADD, 0, &event);
	signal(SIGUSR1, on_user_signal);
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("ready %d\n", getpid());
	for (;;) {
		if (epoll_wait(poller, &event, 1, -1) < 0) {
			puts(errno == EINTR ? "interrupted" : "failed");
		} else if (read(0, &byte, 1) == 1) {
			mark(byte);
			puts("input");
		} else {
			return;
		}
	}
}

int main(int argc, char **argv)
{
	const char *way = argv[argc - 1];
	if (strstr(way, "without-vdso"))
		unmap_vdso();
	if (strcmp(way, "trap") == 0)
		traps_of_its_own();
	else if (strncmp(way, "blocked", 7) == 0)
		hit_with_all_blocked(strcmp(way, "blocked-thread") == 0);
	else if (strcmp(way, "fault") == 0)
		fault();
	else
		wait_for_input();
	return 7;
}
