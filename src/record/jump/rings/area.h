/* The recorder's side of the memory that it shares with one process (arch/x86/stub/area.h). */
#pragma once

#include "arch/x86/stub/area.h"
#include "record/inferior/tracer.h"

#define AREA_NAME "probectl"

struct area {
	struct area_header *header; /* our own mapping */
	uint64_t address, size;     /* the process's */
	VEC(struct thread_block *) free_blocks;
	size_t blocks_used;
	unsigned users;
	struct arena arena;
	struct area *previous, *next;
};

/*
 * Has the thread map a new one, over `inherited` if that is not NULL. No other thread of its process may run. On
 * failure it gives NULL, and `problem` says why.
 */
struct area *area_new(struct tracer *tracer, struct task *task, const struct area *inherited, const char **problem);
void area_release(struct area *area);
/* NULL if all are in use. */
struct thread_block *area_take_block(struct area *area);
void area_return_block(struct area *area, struct thread_block *block);
void area_forget_pages(const struct area *area);
/* Whether the address is within some area, in the process that has it. */
bool areas_have(uint64_t address);
/* From now on every stub only passes through, as after the recorder's death. A signal handler may call it. */
void areas_abandon(void);

/* Sleeping takes two calls, between which the caller looks once more for a thread that waits. */
void areas_announce_sleep(void);
/* Until a stub needs the recorder, a traced thread stops, a signal comes or the time is up. */
void areas_sleep(uint64_t ns);
void thread_block_wake(struct thread_block *block);

/* Where the process has what we have at `ours`. */
static inline uint64_t area_address_of(const struct area *area, const void *ours)
{
	return area->address + (uint64_t)((const char *)ours - (const char *)area->header);
}

/* Each reads or writes once, as the program may be doing the other. */
#define SHARED_GET(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define SHARED_PUT(word, value) __atomic_store_n(&(word), value, __ATOMIC_SEQ_CST)
