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

#ifdef __x86_64__
#define PC(context) (context)->uc_mcontext.gregs[REG_RIP]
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
#else
#define PC(context) (context)->uc_mcontext.pc
/* x16 and x17 are live throughout. The hints are bti c, paciasp and autiasp, which an older processor passes over. */
__asm__(".data\n"
        "seven: .quad 7\n"
        ".text\n"
        ".type add_one, @function\n"
        "add_one: hint 34\n"
        "	add x0, x0, 1\n"
        "	ret\n"
        ".size add_one, . - add_one\n"
        ".globl gauntlet\n"
        ".type gauntlet, @function\n"
        "gauntlet: hint 25\n"
        "	stp x29, x30, [sp, -16]!\n"
        "	mov x17, x0\n"
        "	adr x16, add_one\n"
        "	adrp x1, seven\n"
        "	ldr x1, [x1, :lo12:seven]\n"
        "	add x0, x0, x1\n"
        "	cmp x1, 7\n"
        "	b.ne 9f\n"
        "	cbz x1, 9f\n"
        "	tbnz x1, 40, 9f\n"
        "	bl add_one\n"
        "	blr x16\n"
        "	mov x30, x16\n"
        "	blr x30\n"
        "	mov x2, x16\n"
        "	blr x2\n"
        "	add x0, x0, 2\n"
        "	mov w3, 2\n"
        "1:	sub w3, w3, 1\n"
        "	cbnz w3, 1b\n"
        "	tbz w17, 0, 2f\n"
        "	add x0, x0, 100\n"
        "2:	b.eq 3f\n"
        "9:	mov x0, 0\n"
        "3:	b 4f\n"
        "4:	ldp x29, x30, [sp], 16\n"
        "	hint 29\n"
        "	br x16\n"
        ".size gauntlet, . - gauntlet\n");
#endif

static void on_alarm(int signal, siginfo_t *info, void *context)
{
	char *pc = (char *)PC((ucontext_t *)context);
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
