/* Does to its own code and memory what each line of its input or each argument says, and answers with a line. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fixture.h"

enum { GUARD_INSTALL = 102 };

extern char _init[], _fini[], __start_hot[], __ehdr_start[];

#ifdef __aarch64__
#define TRAPS 0xd4200000
#else
#define TRAPS 0xcccccccc
#endif

enum shade { LIGHT, DARK };

/* It has a page to itself. */
__attribute__((section("hot"), aligned(PAGE))) OPAQUE long work(long number, enum shade shade)
{
	KEEP(shade);
	return number * 3 + 1;
}

#define QUOTED(words) #words
#define ALIGN_TO(size) ".balign " QUOTED(size)
__asm__(".pushsection hot, \"ax\"\n.subsection 1\n" ALIGN_TO(PAGE) "\n.popsection");

OPAQUE void look(const long *at)
{
	KEEP(at);
}

static char *page_of(const void *address)
{
	return (char *)((long)address & -(long)getpagesize());
}

static char *new_memory(void *address, size_t size, int protection)
{
	return mmap(address, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
}

static char *copy_of(const char *code, size_t size)
{
	char *copy = memcpy(new_memory(NULL, size, PROT_READ | PROT_WRITE), code, size);
	mprotect(copy, size, PROT_READ | PROT_EXEC);
	return copy;
}

static long move_all_code(void)
{
	char *start = page_of(_init);
	size_t size = (size_t)(page_of(_fini + 16) + getpagesize() - start);
	return mremap(copy_of(start, size), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start;
}

static long replace_hot_page(void)
{
	char *copy = copy_of(__start_hot, PAGE);
	memcpy(new_memory(__start_hot, PAGE, PROT_READ | PROT_WRITE), copy, PAGE);
	return mprotect(__start_hot, PAGE, PROT_READ | PROT_EXEC);
}

typedef long work_function(long, enum shade);

static long call_moved_away(long number)
{
	char *elsewhere = new_memory(NULL, PAGE, PROT_NONE);
	return ((work_function *)mremap(__start_hot, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere))(number,
	                                                                                                    DARK);
}

/* As a hook does: the first instruction, and a jump back. */
static long call_through_trampoline(long number)
{
#ifdef __aarch64__
	enum { FIRST_LENGTH = 4 };
	static const unsigned jump_to_next_word[] = { 0x58000050, 0xd61f0200 }; /* ldr x16, . + 8; br x16 */
#else
	enum { FIRST_LENGTH = 5 };
	static const unsigned char jump_to_next_word[] = { 0xff, 0x25, 0, 0, 0, 0 };
#endif
	char *trampoline = new_memory(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC),
	     *rest = __start_hot + FIRST_LENGTH;
	char *jump = mempcpy(trampoline, __start_hot, FIRST_LENGTH);
	memcpy(mempcpy(jump, jump_to_next_word, sizeof(jump_to_next_word)), &rest, sizeof(rest));
	__builtin___clear_cache(trampoline, trampoline + PAGE);
	return ((work_function *)trampoline)(number, DARK);
}

static char *map_own_file(void *address, long offset, int protection)
{
	int file = open("/proc/self/exe", O_RDONLY);
	return mmap(address, PAGE, protection, MAP_PRIVATE | (address ? MAP_FIXED : 0), file, offset);
}

/* The file's first page, below what could pass for its code. Returns how many words there have changed since. */
static long check_decoy(void)
{
	enum { WORDS = 16 * (PAGE / 4) };
	static unsigned *decoy;
	long changed = 0;
	if (!decoy) {
		decoy = (unsigned *)new_memory(NULL, WORDS * sizeof(*decoy), PROT_READ | PROT_WRITE | PROT_EXEC);
		for (long i = 0; i < WORDS; i++)
			decoy[i] = TRAPS;
		map_own_file(decoy, 0, PROT_READ);
	}
	for (long i = PAGE / 4; i < WORDS; i++)
		changed += decoy[i] != TRAPS;
	return changed;
}

static long look_at_many_new_pages(long count)
{
	for (long i = 1; i <= count; i++) {
		long *page = (long *)new_memory(NULL, PAGE, i % 2 ? PROT_READ : PROT_READ | PROT_WRITE);
		if (i % 1000 == 0)
			look(page);
	}
	return 0;
}

static long look_at_guard_page(void)
{
	long *page = (long *)new_memory(NULL, PAGE, PROT_READ | PROT_WRITE);
	long result = madvise(page, PAGE, GUARD_INSTALL);
	look(page);
	return result;
}

static long obey(const char *order, const char *operand)
{
	long number = strtol(operand, NULL, 10);
	if (!strcmp(order, "call"))
		return work(number, DARK);
	if (!strcmp(order, "burst"))
		for (long i = 1; i <= number; i++)
			work(i, LIGHT);
	if (!strcmp(order, "call-copy"))
		return ((work_function *)copy_of(__start_hot, PAGE))(number, DARK);
	if (!strcmp(order, "call-moved"))
		return call_moved_away(number);
	if (!strcmp(order, "call-hooked"))
		return call_through_trampoline(number);
	if (!strcmp(order, "call-mapped"))
		return ((work_function *)map_own_file(NULL, __start_hot - __ehdr_start, PROT_READ | PROT_EXEC))(number,
		                                                                                                DARK);
	if (!strcmp(order, "decoy"))
		return check_decoy();
	if (!strcmp(order, "move"))
		return move_all_code();
	if (!strcmp(order, "replace"))
		return replace_hot_page();
	if (!strcmp(order, "discard"))
		return madvise(__start_hot, PAGE, MADV_DONTNEED);
	if (!strcmp(order, "discard-end"))
		return madvise(page_of(_fini), (size_t)getpagesize(), MADV_DONTNEED);
	if (!strcmp(order, "unprotect"))
		return mprotect(__start_hot, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
	if (!strcmp(order, "pages"))
		return look_at_many_new_pages(number);
	if (!strcmp(order, "guard"))
		return look_at_guard_page();
	if (!strcmp(order, "truncate"))
		return truncate(operand, 0);
	return 0;
}

static void answer(const char *line)
{
	char order[32] = "", operand[256] = "";
	sscanf(line, "%31s %255s", order, operand);
	printf("%ld\n", obey(order, operand));
	fflush(stdout);
}

int main(int argc, char **argv)
{
	char line[512];
	for (int i = 1; i < argc; i++)
		answer(argv[i]);
	while (argc == 1 && fgets(line, sizeof(line), stdin))
		answer(line);
	return 0;
}
