/* Writes that are hard to get past where a watchpoint traps first: exclusive stores, and one store to two variables. */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

enum { THREADS = 3, ROUNDS = 50 };

long counter, unwatched;
int swapped;
struct {
	long before, first, second;
} __attribute__((aligned(32))) row;

typedef long two_words __attribute__((vector_size(16), aligned(8), may_alias));

__attribute__((noipa)) void add(long *total)
{
	__atomic_fetch_add(total, 1, __ATOMIC_SEQ_CST);
}

/* It may fail for no reason, and does not try again. */
__attribute__((noipa)) bool swap(int from)
{
	return __atomic_compare_exchange_n(&swapped, &from, from + 1, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

__attribute__((noipa)) void fill(two_words *both, long n)
{
	*both = (two_words){ n, -n };
}

static void *count(void *unused)
{
	for (int i = 0; i < ROUNDS; i++) {
		add(&counter);
		add(&unwatched);
	}
	return unused;
}

int main(void)
{
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, count, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < 3; i++)
		while (!swap(i))
			swap(-1);
	fill((two_words *)&row.first, 1);
	fill((two_words *)&row.before, 2);
	printf("%ld %ld %d\n", counter, unwatched, swapped);
	return 0;
}
