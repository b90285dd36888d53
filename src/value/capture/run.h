/* Running a capture program for one hit. The steps that read the traced program are left to an engine's reader. */
#pragma once

#include "value/capture/program.h"

#define ENTRY_NOT_SEEN UNREACHABLE("the call's entry was not recorded")

/* What one step came to. */
struct logged {
	const struct reason *reason; /* if this is set, nothing else counts */
	uint64_t word;               /* of a string, its length */
	const char *bytes;           /* of a string */
	bool is_truncated;
};

struct saved_word {
	uint64_t word;
	const struct reason *reason;
};

struct capture_run;

struct reader {
	/*
	 * For STEP_REGISTER, STEP_ADDRESS, STEP_TLS, STEP_LOAD and STEP_COPY. `result` is zeroed. For STEP_CALL it
	 * gives a search's word. Of any other call it only says why it cannot read the callee's steps, in runs with a
	 * depth.
	 */
	void (*read)(const struct reader *reader, const struct capture_run *run, step_id id, struct logged *result);
};

/* Says whether the thread is in a call of a scope's function. `stack_pointer` may be NULL. */
struct scope_judge {
	struct logged (*is_within)(const struct scope_judge *judge, uint32_t scope, const struct logged *stack_pointer);
	void *session, *thread;
};

struct capture_run {
	const struct capture *capture;
	const struct reader *reader;
	struct arena *scratch; /* for the log, and the strings in it */
	int32_t pid, tid;
	int32_t cpu; /* negative if it is not known */
	const char *comm;
	struct scope_judge scopes;
	struct address_namer namer; /* for views; it may be all zeros */
	/* Of the call, and so known only after the keys. Each pointer is NULL if its entry was not seen. */
	const struct saved_word *saved_words;
	const struct value *saved_values;
	bool has_duration;
	uint64_t duration_ns;

	/* Of a subcapture's run: */
	unsigned depth;
	const struct logged *parameters;
	unsigned *turns_left; /* for the whole value */

	struct logged *log; /* by step */
};

enum run_verdict {
	RUN_GOES_ON,
	RUN_STOPPED,  /* by its guard or its condition */
	RUN_UNJUDGED, /* the same, but because that could not be computed */
};

/* The guard and the keys. It makes a log if the run has none. */
enum run_verdict capture_run_keys(struct capture_run *run);
/* The rest. It may be run again, for another call that ends at the same hit. */
enum run_verdict capture_run_rest(struct capture_run *run);

/* Whether the program has that step, and its word is known. */
static inline bool capture_word(const struct capture_run *run, step_id id, uint64_t *word)
{
	bool is_known = id != NO_STEP && !run->log[id].reason;
	*word = is_known ? run->log[id].word : 0;
	return is_known;
}

/* For readers. Why nothing can be read from that base, or NULL. */
static inline const struct reason *capture_base(const struct capture_run *run, const struct access *access,
                                                uint64_t *base)
{
	const struct logged *logged = &run->log[access->base];
	*base = logged->word;
	if (logged->reason)
		return logged->reason;
	return *base ? NULL : &reason_null_pointer;
}
