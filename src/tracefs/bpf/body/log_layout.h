/*
 * Which steps of a capture program BPF runs, and where it keeps their results. It logs every step that reads the
 * program, and the recorder computes the values from those as it does for any engine. BPF computes only what an
 * address, a length, a guard or a condition needs. For `f a[i] * 2 if n > 3`:
 *
 *     1  register %dx          logged       5  register %si              logged
 *     2  sign-extend 1         computed     6  multiply 5 by 4           computed
 *     3  3 < step 2            computed     7  add 4 and 6               computed
 *        stop unless 3         judged       8  load 4 bytes at 7         logged, with a status
 *     4  register %di          logged       9  multiply 8 by 2           left to the recorder
 *
 * What BPF cannot compute, such as a product of floats, has the status "undecided". A condition that needs it lets the
 * hit pass, and the recorder judges it.
 */
#pragma once

#include "probe/plan/plan.h"
#include "value/capture/gaps.h"
#include "value/capture/guard.h"

/*
 * Loads that lie side by side, as the members of a struct do, and are copied at once. If they are of several elements
 * of an array that knows its length, the guard is the first element's, and the copy ends where the array does.
 */
struct load_block {
	struct access access;
	int bytes_at, readable_at; /* that is a struct logged_block */
	uint64_t first_size;       /* what it has of the first element */
	uint64_t more_elements;    /* after that one */
	int size_at;               /* of what is copied at this hit, if there are more */
};

/* Offsets are from RECORD, and 0 stands for none. */
struct step_home {
	bool is_run, is_needed;          /* the second: BPF uses its result itself */
	bool rests_on_saved;             /* on a word from the call's entry, of which the recorder has the true copy */
	uint8_t fixed_status;            /* if there is no status_at */
	int word_at, status_at;          /* the word of a string is a struct logged_string */
	int length_at, length_status_at; /* of a string that BPF compares: its whole length, as far as it was read */
	const struct load_block *block;  /* in place of all that */
};

struct site_log {
	struct step_home *homes;          /* by step */
	const struct reason **unreadable; /* by step */
	int outcome_at;
	step_id condition_stop; /* the STEP_STOP_UNLESS of its condition, or NO_STEP */
	bool keeps_words;       /* it is an entry, and later sites of the call load through what it saves */
};

/* Of the sites at one address. A zeroed one has none. */
struct log_layout {
	size_t fixed_size;  /* of what follows the struct hit_record, up to the strings */
	size_t string_room; /* for all of them */
	size_t longest_string;
	size_t work_size;
	size_t weight;        /* about as many as its instructions */
	int free_statuses[2]; /* the next byte in a word of statuses, in the record and outside it */
	bool walks;           /* some site has a call */
	bool is_full;         /* some steps had no room */
};

/* Jumps reach 32,767 instructions, and the kernel adds some of its own. */
enum { MOST_BODY_WEIGHT = 20000 };

struct site_log log_layout_add(struct arena *arena, struct log_layout *layout, const struct site *site,
                               bool keeps_words);

/* Whether the site loads through a word that its call's entry saved. */
bool site_needs_saved_words(const struct site *site);
