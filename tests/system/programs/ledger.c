/* Serves requests from two callers, and prints a line of JSON for each: the truth that the tables must agree with. */
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "fixture.h"

enum method { GET, PUT, DELETE };

struct request {
	enum method method;
	unsigned size;
	short parts[3];
	float weight;
};

OPAQUE long serve(int fd, const char *path, struct request *request, int slot, void (*done)(void))
{
	KEEP(path);
	KEEP(slot);
	KEEP(done);
	return !request ? -EINVAL : (long)request->size * fd;
}

OPAQUE void on_read(void)
{
	sink = 1;
}

OPAQUE void on_write(void)
{
	sink = 2;
}

/* Its parameters have the names of keys. */
OPAQUE void place(int cpu, const char *host)
{
	KEEP(cpu);
	KEEP(host);
}

struct job {
	int fd, slot;
	const char *path;
	struct request request, *given;
	void (*done)(void);
};

OPAQUE long from_network(struct job *job)
{
	return serve(job->fd, job->path, job->given, job->slot, job->done);
}

OPAQUE long from_timer(struct job *job)
{
	return serve(job->fd, job->path, job->given, job->slot, job->done);
}

static void ask(int number)
{
	static const char *const paths[] = { "/api/users", "/api/cart", "/index.html", NULL, "/api" };
	struct job job = { .fd = 3 + number % 7 * (number % 7) % 7,
		           .slot = number % 4,
		           .path = paths[number % 5],
		           .request = { number % 3, number * 7919U % 1000, { number % 2, -number, 5 }, number / 10.0F },
		           .given = number % 11 ? &job.request : NULL,
		           .done = number % 2 ? on_read : on_write };
	long result = (number % 8 ? from_network : from_timer)(&job);
	printf("{\"caller\":\"%s\",\"cpu\":%d,\"fd\":%d,", number % 8 ? "from_network" : "from_timer", sched_getcpu(),
	       job.fd);
	printf(job.given ? "\"size\":%u," : "\"size\":null,", job.request.size);
	printf("\"result\":%ld}\n", result);
}

static void move_to_cpu(const cpu_set_t *allowed, int turn)
{
	int skipped = turn % CPU_COUNT(allowed), cpu = 0;
	while (!CPU_ISSET(cpu, allowed) || skipped--)
		cpu++;
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

int main(int argc, char **argv)
{
	int count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 300;
	cpu_set_t allowed;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	place(77, "elsewhere");
	for (int number = 0; number < count; number++) {
		if (number % 100 == 0)
			move_to_cpu(&allowed, number / 100);
		ask(number);
	}
	return 0;
}
