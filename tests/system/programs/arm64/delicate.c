/* Instructions that must not be probed where they stand. test_arm64_sites.py finds the lines by their comments. */
#include <stdio.h>
#include <unistd.h>

#include "fixture.h"

/* The linter reads this on any processor. */
#ifdef __aarch64__
#define IN_FLOAT_REGISTER "=w"
#else
#define IN_FLOAT_REGISTER "=X"
#endif

/* A trap between the two makes the store fail, every time. */
OPAQUE long add_exclusively(long *counter, long by)
{
	long value;
	int has_failed;
	do { // NOLINT(bugprone-infinite-loop): the store sets it
		__asm__ volatile("ldxr %0, %1" : "=r"(value) : "Q"(*counter));                         /* load */
		__asm__ volatile("add %0, %0, %1" : "+r"(value) : "r"(by));                            /* change */
		__asm__ volatile("stxr %w0, %2, %1" : "=&r"(has_failed), "=Q"(*counter) : "r"(value)); /* store */
	} while (has_failed);
	return value;
}

/* The compiler's own sequence, with a branch out of it. */
OPAQUE int replace(long *counter, long old, long new)
{
	sink = old;
	return __atomic_compare_exchange_n(counter, &old, new, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

__asm__(".pushsection .text\n.balign 8\nforty: .quad 40\nhalf: .double 0.5\n.popsection");

/* Run elsewhere, as a probed instruction is, a literal load reads something else. */
OPAQUE long add_forty(long n)
{
	long literal;
	__asm__ volatile("ldr %0, forty" : "=r"(literal)); /* integer literal */
	return n + literal;
}

OPAQUE double halve(long n)
{
	double literal;
	__asm__ volatile("ldr %d0, half" : IN_FLOAT_REGISTER(literal)); /* float literal */
	return (double)n * literal;
}

int main(void)
{
	long counter = 0, sum = 0, replaced = 0;
	double halves = 0;
	alarm(20); /* ends a livelock */
	for (long n = 1; n <= 3; n++) {
		add_exclusively(&counter, n);
		replaced += replace(&counter, 3, 10);
		sum += add_forty(n);
		halves += halve(n);
	}
	printf("%ld %ld %ld %.1f\n", counter, replaced, sum, halves);
	return 0;
}
