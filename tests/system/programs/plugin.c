/* A library for servant.c. INNER tells its builds apart. */
#include "fixture.h"

OPAQUE long INNER(long (*callback)(long), long n)
{
	return callback(n) + 1;
}

long enter(long (*callback)(long), long n)
{
	return INNER(callback, n) + 1;
}
