/* Functions whose first or last instruction belongs to another function, once the optimiser has inlined them. */
#include <stdio.h>

#define INLINED static inline __attribute__((always_inline))

volatile int seen;

INLINED void report(int n)
{
	printf("%d\n", n);
}

/* It is nothing but its copy of report. */
__attribute__((noinline)) void greet(int n)
{
	report(n);
}

INLINED void note(int n)
{
	seen = n;
}

INLINED void relay(int n)
{
	note(n);
}

/* It has no instruction of its own before note's. */
__attribute__((noinline)) int serve(int n)
{
	relay(n);
	return n;
}

int main(int argc, char **argv)
{
	(void)argv;
	greet(argc);
	return serve(argc) != argc;
}
