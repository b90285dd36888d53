/* Calls work() with 60 keys for ever. Each SIGUSR1 makes it print a burst of numbered lines. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "fixture.h"

static volatile sig_atomic_t bursts_asked;

static void ask_for_burst(int number)
{
	(void)number;
	bursts_asked++;
}

OPAQUE void work(int key, const char *text)
{
	KEEP(key);
	KEEP(text);
}

int main(void)
{
	signal(SIGUSR1, ask_for_burst);
	setlinebuf(stdout);
	printf("ticker %d\n", getpid());
	for (int bursts = 0, line = 0;; usleep(20000)) {
		for (int key = 0; key < 60; key++)
			work(key,
			     key % 2 ? "wide 漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字"
			             : "\033[2J and then a text that is far too long for a narrow window to hold it");
		for (; bursts < bursts_asked; bursts++)
			for (int i = 0; i < 40; i++)
				printf("line %d\n", line++);
	}
}
