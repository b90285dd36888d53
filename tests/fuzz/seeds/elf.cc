// Built into the first input of elf_fuzz.c: it has a landing pad, an SDT probe, a thread-local and relocations.
#include <sys/sdt.h>

void work(int count);
thread_local int failures;
int total;

static void attempt(int count)
{
	STAP_PROBE2(seed, attempt, count, total);
	try {
		work(count);
	} catch (...) {
		failures++;
	}
}

void (*handler)(int) = attempt;
