/* A library for host.c, whose first hits come before dlopen returns. SEED tells its builds apart. */
#include "fixture.h"

#ifndef SEED
#define SEED 0
#endif

OPAQUE long grow(long n)
{
	sink = n;
	return n + 1;
}

/* The host has one of this name too. */
__attribute__((noinline, used)) static int parse(int digit)
{
	sink = digit;
	return digit;
}

__attribute__((constructor)) static void start(void)
{
	volatile int digit = -1;
	sink = grow(SEED) + parse(digit);
}
