/* Values that no kernel probe can read. */
#include <string.h>
#include <sys/mman.h>

#include "fixture.h"

__thread int own = 5;
__thread char aligned[3] __attribute__((aligned(64))) = "ok";

OPAQUE long double scale(double x, float y)
{
	return (long double)x * y;
}

OPAQUE int pick(const int *a, int i)
{
	return a[i];
}

OPAQUE void show(const char *text, const long *number)
{
	KEEP(text);
	KEEP(number);
}

int main(void)
{
	static const int squares[] = { 0, 1, 4, 9 };
	char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	     *end = pages + PAGE;
	mprotect(end, PAGE, PROT_NONE);
	own += (int)scale(1.5, -2.25F);
	sink = pick(squares, 3) + pick(squares, 2);
	strcpy(end - 5, "edge");
	show(end - 5, (long *)pages);
	end[-1] = '!';
	show(end - 5, (long *)(end - 4));
	return aligned[2];
}
