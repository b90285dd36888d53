/*
 * The memory that one process shares with the recorder: a header, and a block for each thread. A thread's gs base
 * points at its block. The program can write all of it, so the recorder checks whatever it reads here.
 *
 * A block's ring has one writer and one reader. The stub builds a record at `cursor`, where there is always room for
 * the largest, and publishes it by moving `cursor` past it. A record is never split: the one that crosses the ring's
 * end runs on into the overhang, `wrapped_at` says where it ends, and the next is at the start.
 *
 *     ring                                    RING_SIZE
 *     |########              #################|###     |
 *              ^cursor       ^tail                ^wrapped_at
 */
#pragma once

#include "arch/live.h"

enum {
	CACHE_LINE = 64,
	STUB_PAGE_SIZE = 4096,
	CACHED_PAGES = 512,
	AREA_HEADER_SIZE = 2 * STUB_PAGE_SIZE,
	THREAD_BLOCK_SIZE = 512 << 10,
	WORK_SIZE = 28 << 10,
	LARGEST_RECORD = (64 << 10) - 8,
	RING_SIZE = 416 << 10,
	TLS_SLOTS = 32,
};

struct area_header {
	/* The recorder's thread id, as a robust futex: the kernel clears it when that dies. */
	uint32_t recorder;
	/* The process may have a seccomp filter, so no stub makes a system call. */
	uint32_t has_filter;
	/* It may serve its own page faults, and so could wait for ever if a stub tried a page. */
	uint32_t has_userfaultfd;
	uint64_t main_stack_top;
	/* A futex. The recorder sets it before it sleeps, and a stub that needs the recorder clears it. */
	_Alignas(CACHE_LINE) uint32_t is_asleep;
	/* Pages that were readable, each by its last address. */
	_Alignas(CACHE_LINE) uint64_t readable_pages[CACHED_PAGES];
};

/* Hits that a stub has not sent, because of their condition. */
struct filtered_hits {
	uint64_t filtered, unjudged;
};

struct known_tls {
	uint64_t thread_pointer, block;
};

/* Addresses are the process's. */
struct thread_block {
	/* A stub writes these. */
	uint64_t cursor, wrapped_at;
	uint64_t limit; /* a record that ends by here needs no look at `tail` */
	struct filtered_hits counts;
	uint64_t lost, last_lost_at;
	uint64_t first_lost_at; /* since `lost` was `lost_seen`; both times are in ticks */
	int64_t turns_left;     /* of a call that is under way */
	uint64_t log_limit;     /* likewise: no read is logged that would end past here */
	uint64_t missed_page;   /* the last that was not among `readable_pages` */

	/* The recorder writes these. */
	_Alignas(CACHE_LINE) uint64_t tail;
	uint64_t lost_seen;
	/* A stub sets each of these two, and the recorder clears it. The second is a futex. */
	uint32_t is_asking, is_waiting;
	_Alignas(CACHE_LINE) int64_t pid;
	int64_t tid;
	int64_t no_time[2], patience[2]; /* each is a struct timespec */
	struct known_tls tls[TLS_SLOTS];

	/* While it is asking: its place, and the registers as they were there. */
	uint64_t asked_place;
	struct thread_registers general;
	_Alignas(CACHE_LINE) struct thread_registers floats;

	/* For the steps that are not logged. */
	_Alignas(STUB_PAGE_SIZE) uint8_t work[WORK_SIZE];
	uint8_t ring[RING_SIZE + LARGEST_RECORD];
};

/* What a place's layout says follows it. */
struct stub_record {
	uint16_t size; /* a multiple of 8 */
	uint16_t cpu;
	uint32_t place;
	uint64_t ticks; /* of the time-stamp counter */
};

/* Bytes that follow the fixed part of a record. */
struct copied_bytes {
	uint32_t at, size;
};

/* One read of a subcapture. Its bytes follow, up to a multiple of 8. */
struct stub_read {
	uint64_t address;
	uint32_t wanted;
	uint32_t size; /* 0 if it has faulted */
};

enum { COPIED_REGISTERS = 16 };

/* The stack from the start of the red zone, and the general registers by the architecture's numbers. */
struct copied_frame {
	struct copied_bytes stack;
	uint64_t stack_start;
	uint64_t registers[COPIED_REGISTERS];
};
