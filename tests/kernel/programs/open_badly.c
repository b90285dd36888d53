/* Calls openat2 with pointers that the kernel can and cannot follow. Each bad one comes after a good one. */
#include <linux/openat2.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fixture.h"

enum { MARK = -77 };

static char *fresh_pages(void)
{
	return mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void call(const void *pointer)
{
	char good[sizeof(struct open_how)] = "stale!!!stale!!!";
	syscall(SYS_openat2, MARK, good, good, 0);
	syscall(SYS_openat2, MARK, pointer, pointer, 0);
}

int main(void)
{
	char *zeros = memset(fresh_pages(), 0, PAGE), *cut = memset(fresh_pages(), 'x', PAGE);
	munmap(cut + PAGE, PAGE);
	call(zeros);
	call(NULL);
	call((void *)0x10);
	call((void *)UINT64_C(0xdead000000000100));
	call(fresh_pages());
	call(cut + PAGE - 4);
	return 0;
}
