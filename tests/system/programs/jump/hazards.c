/* argv[1] names something that a stub must not disturb, or must survive. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "fixture.h"

static volatile int faults, faults_in_place;
static volatile bool is_busy;
static long *page;
long load(long *from);
__asm__(".text\n.globl load\n.type load, @function\nload: xor %eax, %eax\n"
        "add (%rdi), %rax\nret\n.size load, . - load");

long peek(long *from);
__asm__(".text\n.globl peek\n.type peek, @function\npeek: mov (%rdi), %rax\ninc %rax\nret\n.size peek, . - peek");

OPAQUE void look(long *at)
{
	sink = (long)at;
}

static long *new_page(long value, int access)
{
	long *made = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*made = value;
	mprotect(made, 4096, access);
	return made;
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	greg_t pc = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	faults++;
	faults_in_place += signal == SIGSEGV && info->si_addr == page && pc == (greg_t)load + HIDE(2);
	mprotect(page, 4096, PROT_READ);
}

static void catch_faults(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO }, NULL);
}

/* A fault while it is blocked would make the kernel drop the handler, whatever a tracer did. */
static void bad_pointers(void)
{
	struct sigaction action;
	sigset_t all, mask;
	catch_faults();
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	long *gone = new_page(1, PROT_READ), *closed = new_page(2, PROT_READ);
	look(gone);
	look(closed);
	munmap(gone, 4096);
	look(gone);
	look(closed);
	mprotect(closed, 4096, PROT_NONE);
	look(closed);
	long *replaced = new_page(3, PROT_READ);
	look(replaced);
	syscall(SYS_mmap, replaced, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	look(replaced);
	void *library = dlopen("libm.so.6", RTLD_NOW);
	long *sign = dlsym(library, "signgam");
	look(sign);
	dlclose(library);
	look(sign);
	look((long *)8);
	look((long *)0xdeadbeefdeadbeef);
	sigaction(SIGSEGV, NULL, &action);
	sigprocmask(SIG_BLOCK, NULL, &mask);
	printf("%d faults, handler %d, blocked %d\n", faults, action.sa_sigaction == on_fault,
	       sigismember(&mask, SIGSEGV));
}

static void *close_page_unseen(void *unused)
{
	long *own = new_page(1, PROT_READ);
	do {
		for (long access = PROT_READ, result; access >= PROT_NONE; access--) {
			__asm__ volatile("syscall"
			                 : "=a"(result)
			                 : "a"(SYS_mprotect), "D"(own), "S"(4096L), "d"(access)
			                 : "rcx", "r11", "memory");
			look(own);
		}
	} while (is_busy);
	return unused;
}

static void page_that_goes_unseen(void)
{
	catch_faults();
	close_page_unseen(NULL);
	printf("%d faults\n", faults);
}

static void serve_until_told(void *(*work)(void *))
{
	pthread_t threads[3];
	char byte;
	is_busy = true;
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	dprintf(1, "ready %d\n", getpid());
	is_busy = read(0, &byte, 1) < 0;
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	printf("%d faults\n", faults);
}

static void pages_that_keep_going_unseen(void)
{
	catch_faults();
	serve_until_told(close_page_unseen);
}

static void skip_instruction(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	registers[REG_RIP] += 3;
	registers[REG_RAX] = signal + (long)info->si_addr;
}

static void fault_that_is_skipped(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = skip_instruction, .sa_flags = SA_SIGINFO }, NULL);
	printf("%ld\n", peek(NULL));
}

static void look_in_handler(int signal)
{
	static long number;
	number = signal;
	look(&number);
}

static void on_signal_stack(void)
{
	enum { SIZE = 65536 };
	void *stack = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = SIZE }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = look_in_handler, .sa_flags = SA_ONSTACK }, NULL);
	raise(SIGUSR1);
}

static void forbid(unsigned number)
{
	struct sock_filter all_others[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, all_others });
}

/* A tracer may pick the oldest thread or the newest to act for it, so the one between has the filter. */
static void *look_under_own_filter(void *unused)
{
	static int started;
	long value = 1;
	if (__atomic_add_fetch(&started, 1, __ATOMIC_SEQ_CST) != 2)
		return unused;
	forbid(SYS_futex);
	for (dprintf(1, "filtered\n"); is_busy; usleep(1000))
		look(&value);
	return unused;
}

static void one_thread_with_a_filter(void)
{
	serve_until_told(look_under_own_filter);
}

/* As a daemon with separated privileges does. */
static void sandboxed_child(void)
{
	int status;
	prctl(PR_SET_DUMPABLE, 0);
	forbid(SYS_futex);
	if (fork() == 0) {
		for (long i = 0; i < 3; i++)
			look((long *)(i + *new_page(0, PROT_READ)));
		_exit(0);
	}
	wait(&status);
	printf("status %d\n", status);
}

static void busy_children(void)
{
	int status, harmed = 0, ends[2];
	char byte;
	if (pipe2(ends, O_NONBLOCK) != 0)
		return;
	for (int i = 0; i < 24; i++) {
		if (fork() != 0)
			continue;
		for (close(ends[1]); read(ends[0], &byte, 1) != 0;)
			for (int k = 0; k < 10000; k++)
				look(NULL);
		_exit(0);
	}
	dprintf(1, "ready %d\n", getpid());
	harmed = read(0, &byte, 1) < 0;
	for (close(ends[1]); wait(&status) > 0;)
		harmed += status != 0;
	printf("%d harmed\n", harmed);
}

static void fault_within_window(void)
{
	page = new_page(5, PROT_NONE);
	catch_faults();
	long sum = load(page) + load(page);
	printf("%ld after %d fault in place\n", sum, faults_in_place);
}

/* More hits than a ring holds, on pages that no stub has seen. */
static void under_filter(const char *how)
{
	struct sock_filter only_output[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { 5, only_output };
	long *pages[] = { new_page(1, PROT_READ), new_page(2, PROT_READ), new_page(3, PROT_NONE) };
	bool is_strict = strcmp(how, "strict") == 0;
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (strcmp(how, "syscall") == 0)
		syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program);
	else
		prctl(PR_SET_SECCOMP, is_strict ? SECCOMP_MODE_STRICT : SECCOMP_MODE_FILTER,
		      is_strict ? NULL : &program);
	look(pages[2]);
	for (int i = 0; i < (is_strict ? 100 : 60000); i++)
		look(pages[i % 2]);
	syscall(SYS_exit, write(1, "alive\n", 6) != 6);
}

static void own_gs(void)
{
	static long own[64] = { 42 }, value = 1;
	long read;
	look(&value);
	syscall(SYS_arch_prctl, ARCH_SET_GS, own);
	value = 2;
	look(&value);
	__asm__ volatile("mov %%gs:0, %0" : "=r"(read));
	printf("%ld %d\n", read, memcmp(own + 1, own + 2, 62 * sizeof(long)));
}

static void scribble(void)
{
	unsigned char *block;
	long value = 1;
	syscall(SYS_arch_prctl, ARCH_GET_GS, &block);
	for (int round = 0; round < 200; round++) {
		unsigned char *record = *(unsigned char *volatile *)block; /* the cursor */
		for (int i = 0; i < 20; i++)
			look(&value);
		for (int i = 0; i < 40; i++)
			record[random() % 640] = (unsigned char)random();
	}
	puts("done");
}

static volatile long turn;
static long turns = 20000;

static void *take_turns(void *first)
{
	for (long mine = (long)first; mine < turns; mine += 2) {
		while (turn != mine)
			sched_yield();
		look(&mine);
		turn = mine + 1;
	}
	sink = 0; /* it held the address of `mine` */
	return NULL;
}

static void hand_over(void)
{
	pthread_t other;
	pthread_create(&other, NULL, take_turns, (void *)1);
	take_turns(NULL);
	pthread_join(other, NULL);
}

static void rename_threads(void)
{
	pthread_t other;
	long zero = 0;
	look(&zero);
	prctl(PR_SET_NAME, "a name that is far too long");
	look(&zero);
	turns = 4;
	pthread_create(&other, NULL, take_turns, (void *)1);
	for (turn = 1; turn != 2;)
		sched_yield();
	pthread_setname_np(other, "worker");
	pthread_setname_np(other, "a name that is refused");
	turn = 3;
	pthread_join(other, NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "pointers", bad_pointers },
		{ "unseen", page_that_goes_unseen },
		{ "keep-unseen", pages_that_keep_going_unseen },
		{ "fault", fault_within_window },
		{ "skip", fault_that_is_skipped },
		{ "signal-stack", on_signal_stack },
		{ "thread-filter", one_thread_with_a_filter },
		{ "sandbox", sandboxed_child },
		{ "children", busy_children },
		{ "gs", own_gs },
		{ "scribble", scribble },
		{ "turns", hand_over },
		{ "names", rename_threads },
	};
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
		if (strcmp(argv[1], ways[i].name) == 0)
			ways[i].run();
	if (argc > 2)
		under_filter(argv[2]);
	return 0;
}
