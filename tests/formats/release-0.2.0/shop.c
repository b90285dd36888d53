/* The program that the transcripts probe. They name its lines by number, so it stays as it is. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sdt.h>
#include <time.h>
#include <unistd.h>

enum size { SMALL, LARGE = 5 };

struct item {
	int id;
	char code[4];
	enum size size;
	bool fresh;
	unsigned shelf : 3;
	short stock[3];
	double weight;
	const char *name;
	struct item *next;
};

long takings = 100;
int days[70] = { 1, 2, 3 };
struct item pear = { 2, "PR", LARGE, false, 6, { 4, 5, -6 }, 0.1, "p\303\251ar \"\n\033\377", NULL };
struct item apple = { 1, "AP", SMALL, true, 3, { 1, 2, 3 }, 1.5, "apple", &pear };

static inline __attribute__((always_inline)) void tally(long amount)
{
	takings += amount;
}

long price(const struct item *item, int count)
{
	long total = 10L * item->id;
	/* in cents */
	total *= count;
	tally(total);
	return total;
}

void sell(struct item *item, int count)
{
	long paid = price(item, count);
	STAP_PROBE2(shop, sale, count, paid);
}

int label(const char *text, char mark, unsigned long serial, float ratio, void *data)
{
	return text && data && serial && ratio > 0 ? mark : -1;
}

void tick(int n)
{
	takings += n;
}

/* Something to attach to, for two minutes at most. */
static void serve(void)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	alarm(120);
	while (usleep(1000) == 0)
		tick(7);
}

/* Something to sample. */
static void spin(void)
{
	clock_t end = clock() + CLOCKS_PER_SEC / 20;
	while (clock() < end)
		for (int i = 0; i < 1000000; i++)
			takings++;
}

int main(int argc, char **argv)
{
	const char *action = argc > 1 ? argv[1] : "";
	sell(&apple, 3);
	sell(&pear, -2);
	sell(&apple, 40);
	label("GET /fruit", 'A', 18446744073709551615UL, 0.25F, &apple);
	label(NULL, '\t', 255, -2, NULL);
	if (strcmp(action, "serve") == 0)
		serve();
	if (strcmp(action, "spin") == 0)
		spin();
	if (strcmp(action, "speak") == 0)
		puts("the shop is closed");
	if (strcmp(action, "die") == 0)
		raise(SIGTERM);
	return strcmp(action, "fail") == 0 ? 3 : 0;
}
