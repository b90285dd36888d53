/*
 * The memory that the BPF programs and the recorder share.
 *
 * A program may sleep for a page, or be preempted, so it cannot keep its work in a buffer of its CPU; and BPF's stack
 * has 512 bytes. It claims a slot from a pool instead, builds its record there, and copies that to a ring:
 *
 *     | struct slot | what only BPF needs | struct hit_record | logged steps | strings, reads | struct logged_stack ...
 *     ^ SLOT                              ^ RECORD            `--------------- as much as was used ----------------'
 */
#pragma once

#include <linux/perf_event.h>

#include "tracefs/bpf/machine/assembly.h"

enum shared_map { MAP_CONTROL, MAP_SLOTS, MAP_PLACES, MAP_SAVED_WORDS, MAP_FAMILY, MAP_BYTECODE, MAP_FIRST_RING };

/* A program can use 64 maps. Further CPUs share rings. */
enum { MOST_RINGS = 32, MOST_MAPS = MAP_FIRST_RING + MOST_RINGS };

/* What a program keeps in the registers that a call preserves. */
enum { CONTEXT = R6, RECORD = R7, SLOT = R8, SPARE = R9 };

/* And on its stack, from R10. */
enum { AT_PID = -8, AT_TID = -4, AT_FIRED = -16, AT_PLACE = -32, AT_SCRATCH = -80, AT_COPY = -104 };

/* What is known of a step's word. Both bits count as the second. */
enum {
	STATUS_KNOWN = 0,
	STATUS_UNAVAILABLE = 1, /* the recorder would find it so too */
	STATUS_UNDECIDED = 2,   /* only the recorder can tell */
};

/* Hits that left no record. They are in the order of the statuses. */
struct dropped_hits {
	uint64_t filtered, unjudged;
};

struct control_block {
	uint64_t is_recording;
	uint64_t lost, first_lost_at; /* the recorder clears the time */
	uint64_t unplaced;            /* hits at an address that the table of places lacks */
	struct dropped_hits dropped;  /* in place of the slots' own counts, if each record is to have the sum so far */
};

struct slot {
	uint64_t is_claimed;
	struct dropped_hits dropped;
	uint64_t copy_from, copy_left;
	uint32_t logged_sites, wants_stack;
};

enum { RECORD_OF_BPF = PERF_RECORD_MAX + 0x1000 };

/* It has a type and a time where a perf sample has them, so that one queue can order both. */
struct hit_record {
	struct perf_event_header header;
	uint32_t size, place;
	int32_t pid, tid;
	uint64_t time;
	uint64_t bias;
	uint32_t cpu, stack_at; /* that is 0 without a stack */
	uint64_t last_read;     /* where its last struct logged_read is, or 0 */
};

/* How far one site of the place was run. */
enum site_outcome { OUTCOME_SKIPPED, OUTCOME_STOPPED, OUTCOME_WHOLE };

/* A string's bytes in the record. */
struct logged_string {
	uint32_t at, size;
};

/* One of the walker's. Its bytes follow it: none if it failed, and fewer than were wanted of a string that ends. */
struct logged_read {
	uint64_t address;
	uint32_t previous; /* in the record, or 0 */
	uint16_t wanted, size;
};

/* The part of a block of loads that could be read. */
struct logged_block {
	uint32_t from, to;
};

/* As `from`: BPF did not have the address. */
enum { NO_BLOCK_ADDRESS = INT32_MAX };

/* Room for any architecture's kernel.saved_registers. */
enum { SAVED_REGISTER_WORDS = 34 };

/* After it come the kernel's frames, at their greatest number, and then the program's stack up to the record's end. */
struct logged_stack {
	uint64_t fired_at;
	int64_t kernel_size; /* negative for an error */
	uint64_t registers[SAVED_REGISTER_WORDS];
};

/* Of MAP_PLACES. In the kernel, the address where a kprobe fires. In a program, the offset in the file. */
struct place_key {
	uint64_t address;
	char descriptor[8]; /* of that file, as its path ends: /proc/self/fd/12 */
};

struct place_entry {
	uint64_t linked_at;
	uint32_t number;
	uint16_t body, site_count;
};

/* Of MAP_SAVED_WORDS. */
struct saved_word_key {
	uint64_t frame, stack;
	int32_t pid;
	uint32_t state;
	uint64_t index;
};

/* MAP_FAMILY has a bit for each process id that there can be. */
enum { MOST_PIDS = 4 << 20 };
