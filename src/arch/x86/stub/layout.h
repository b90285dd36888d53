/*
 * Which steps of a place's capture programs its stub runs, and where it keeps their results. It logs each step that
 * reads the program, and the recorder computes the values from those. It computes only what an address, a length, a
 * guard or a condition needs.
 *
 * What it cannot compute, such as a product of floats or $duration, is *undecided*. A condition that is undecided lets
 * the hit pass, and the recorder judges it. If a read cannot be made, as through an
 * undecided address, the stub *asks*: the thread waits while the recorder does the whole hit, as under ptrace.
 */
#pragma once

#include "arch/x86/stub/area.h"
#include "value/capture/subcapture.h"

/* Of a step, at one hit. */
enum stub_status { STUB_KNOWN, STUB_UNAVAILABLE, STUB_UNDECIDED };

/* A record is sent only if some site's is above SITE_FILTERED. */
enum site_outcome {
	SITE_SKIPPED,  /* by its guard */
	SITE_FILTERED, /* by its condition, and it need only be counted */
	SITE_STOPPED,  /* the same, but the recorder must hear of it */
	SITE_WHOLE,
};

/* Offsets are in the record, or negated in the block's work memory; 0 stands for none. */
struct stub_home {
	bool is_run;
	uint8_t fixed_status;   /* if there is no status_at */
	int word_at, status_at; /* the word of a string, or of a call's log, is a struct copied_bytes */
};

struct stub_site {
	const struct capture *capture;
	bool only_reports; /* so nothing is missed if a hit that fails its condition is only counted */
	bool takes_stack;
	/* Filled by stub_lay_out. */
	struct stub_home *homes; /* by step */
	int outcome_at;          /* 0 if it is always SITE_WHOLE */
	step_id last_stop;       /* or NO_STEP */
};

struct place_layout {
	struct stub_site *sites;
	size_t count;
	/* Filled by stub_lay_out. */
	size_t fixed_size, work_size;
	size_t log_limit;        /* how far into the record the calls' logs may go */
	int counts_at, frame_at; /* of a struct filtered_hits and a struct copied_frame; or 0 */
	bool is_too_large;       /* so the stub always asks */
};

struct call_frame {
	uint64_t words[MOST_PARAMETERS];
	uint8_t statuses[MOST_PARAMETERS];
	uint32_t depth, yielded;
	uint64_t log_start;
};

struct stub_options;

void stub_lay_out(struct arena *arena, const struct stub_options *options, struct place_layout *layout);
/* For a subcapture. Returns the size of its work memory. */
size_t stub_lay_out_callee(struct arena *arena, struct stub_site *callee);
