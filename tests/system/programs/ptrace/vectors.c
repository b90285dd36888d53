/* Keeps a pattern in arm64's scalable registers, of which any system call would clear the most, until its input ends.
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static volatile int is_over;

/* Returns how many lanes of z1 or p1 have changed. */
long hold(volatile int *until);

__asm__(".arch armv8.2-a+sve\n"
        ".globl hold\n"
        ".type hold, @function\n"
        "hold: ptrue p1.b\n"
        "	index z1.b, 1, 1\n"
        "1:	ldr w1, [x0]\n"
        "	cbz w1, 1b\n"
        "	ptrue p0.b\n"
        "	index z2.b, 1, 1\n"
        "	cmpeq p2.b, p1/z, z1.b, z2.b\n"
        "	not p2.b, p0/z, p2.b\n"
        "	cntp x0, p0, p2.b\n"
        "	ret\n"
        ".size hold, . - hold\n");

static void *await_end(void *unused)
{
	while (getchar() != EOF)
		;
	is_over = 1;
	return unused;
}

static void *hold_too(void *wrong)
{
	dprintf(1, "ready %d\n", getpid());
	*(long *)wrong = hold(&is_over);
	return NULL;
}

/* The tracer may borrow the oldest thread or the newest. */
int main(void)
{
	pthread_t reader, newest;
	long wrong_in_newest;
	pthread_create(&reader, NULL, await_end, NULL);
	pthread_create(&newest, NULL, hold_too, &wrong_in_newest);
	long wrong = hold(&is_over);
	pthread_join(newest, NULL);
	printf("%ld wrong\n", wrong + wrong_in_newest);
	return 0;
}
