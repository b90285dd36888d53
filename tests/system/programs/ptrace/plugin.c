#include "fixture.h"

__thread long counter = 100;

OPAQUE void report(int n)
{
	sink = n;
}

__attribute__((constructor)) static void start(void)
{
	counter++;
	report(0);
}

void bump(int n)
{
	counter += n;
	report(n);
}
