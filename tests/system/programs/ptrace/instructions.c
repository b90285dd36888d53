/* Runs each kind of instruction that needs its own detour, under a storm of signals whose handler checks the pc. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <ucontext.h>

long gauntlet(long n);
extern char __executable_start[], etext[];
static volatile long signals, strays, is_inside;

__asm__(".data\n"
        "seven: .quad 7\n"
        "pointer: .quad add_one\n"
        "block: .zero 4096\n"
        ".text\n"
        ".type add_one, @function\n"
        "add_one: incq %rax\n"
        "	ret\n"
        ".size add_one, . - add_one\n"
        ".globl gauntlet\n"
        ".type gauntlet, @function\n"
        "gauntlet: movq %rdi, %rax\n"
        "	addq seven(%rip), %rax\n"
        "	lock addq $0, seven(%rip)\n"
        "	cmpq $7, seven(%rip)\n"
        "	{disp32} jne 9f\n"
        "	call add_one\n"
        "	call *pointer(%rip)\n"
        "	leaq add_one(%rip), %r11\n"
        "	call *%r11\n"
        "	pushq %r11\n"
        "	call *(%rsp)\n"
        "	popq %r11\n"
        "	movl $2, %ecx\n"
        "1:	incq %rax\n"
        "	loop 1b\n"
        "	testb $1, %dil\n"
        "	jz 2f\n"
        "	addq $100, %rax\n"
        "2:	leaq block(%rip), %rdi\n"
        "	movl $4096, %ecx\n"
        "	rep stosb\n"
        "	addq %rcx, %rax\n"
        "	jmp 3f\n"
        "9:	xorl %eax, %eax\n"
        "3:	jmp *pointer(%rip)\n"
        ".size gauntlet, . - gauntlet\n");

static void on_alarm(int signal, siginfo_t *info, void *context)
{
	char *pc = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	signals++;
	strays += signal != SIGALRM || info->si_code != SI_KERNEL ||
	          (is_inside && (pc < __executable_start || pc >= etext));
}

int main(int argc, char **argv)
{
	long wrong = 0, rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0, n = 0;
	sigaction(SIGALRM, &(struct sigaction){ .sa_sigaction = on_alarm, .sa_flags = SA_SIGINFO }, NULL);
	for (; n < rounds; n++) {
		/* One signal at a time, at a varying moment: a steady timer could starve a traced program. */
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 1 + n * 7 % 600 }, NULL);
		is_inside = 1;
		wrong += gauntlet(n) != n + 14 + n % 2 * 100;
		is_inside = 0;
	}
	printf("%ld wrong, %ld stray, signals %s\n", wrong, strays, signals ? "came" : "are missing");
	return 0;
}
