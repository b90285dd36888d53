/*
 * A JIT compiler in small. Its arguments are orders, and it prints its perf map's path:
 *
 *	list LINE	adds to the map, with @ as the address of the code
 *	rewrite		empties the map
 *	framed, bare	calls leaf() through code that keeps a frame pointer, or through code that keeps none
 *	wait		reads a line
 *	nap		lets the clock tick
 *	become UID
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fixture.h"

enum { BARE_OFFSET = 16 };

#ifdef __aarch64__
/* stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; b to the end of `bare` */
static const unsigned framed[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0x14000003 };
/* stp x29, x30, [sp, -16]!; blr x0; ldp x29, x30, [sp], 16; ret */
static const unsigned bare[] = { 0xa9bf7bfd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#else
/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const unsigned char framed[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
/* push $0; call *%rdi; pop %rcx; ret */
static const unsigned char bare[] = { 0x6a, 0x00, 0xff, 0xd7, 0x59, 0xc3 };
#endif

OPAQUE void leaf(void)
{
	sink++;
}

OPAQUE void enter(void *code)
{
	((void (*)(void (*)(void)))code)(leaf);
	sink++;
}

static void list(const char *path, const char *line, const char *code)
{
	FILE *map = fopen(path, "a");
	for (; *line; line++)
		if (*line == '@')
			fprintf(map, "%lx", (unsigned long)code);
		else
			fputc(*line, map);
	fclose(map);
}

static int obey(const char *order, const char *path, char *code)
{
	char line[10];
	if (!strcmp(order, "rewrite"))
		return truncate(path, 0);
	if (!strcmp(order, "wait"))
		return !fgets(line, sizeof(line), stdin);
	if (!strcmp(order, "nap"))
		return usleep(30000);
	if (!strncmp(order, "become ", strlen("become ")))
		return setuid((uid_t)strtoul(order + strlen("become "), NULL, 10));
	list(path, order + strlen("list "), code);
	return 0;
}

int main(int argc, char **argv)
{
	char path[40];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	dprintf(1, "%s\n", path);
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, framed, sizeof(framed));
	memcpy(code + BARE_OFFSET, bare, sizeof(bare));
	mprotect(code, 4096, PROT_READ | PROT_EXEC);
	for (char **order = argv + 1; order < argv + argc; order++) {
		if (!strcmp(*order, "framed") || !strcmp(*order, "bare"))
			enter(code + (**order == 'b' ? BARE_OFFSET : 0));
		else if (obey(*order, path, code))
			return 1;
	}
	return 0;
}
