/* A library for host.c, whose first hits come before dlopen returns. SEED tells its builds apart. */
#include "fixture.h"

OPAQUE long grow(long n)
{
	sink = n;
	return n + 1;
}

/* The host has one of this name too. */
OPAQUE static int parse(int digit)
{
	sink = digit;
	return digit;
}

__attribute__((constructor)) static void start(void)
{
	sink = grow(SEED) + parse(-1);
}
