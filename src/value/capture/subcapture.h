/*
 * A subcapture is a capture program that another one calls, for what cannot be unrolled: the elements of a container,
 * a type that contains itself, a type that is known only at the hit. It reads nothing but its parameters and memory,
 * and has one value. For a std::list<Item> at %di:
 *
 *     the site                      the loop, whose words are position, length and node
 *     1  register %di               1  stop unless position < length
 *     2  load 8 bytes at 1 + 16     2  load 8 bytes at node + 0
 *     3  load 8 bytes at 1 + 0      3  load 4 bytes at node + 16 ...
 *     4  call with 0, 2 and 3       leaves position + 1, length and step 2
 *     emit: an array, from 4        emit: a struct, from 3 ...
 *
 * Each run of one is a turn. Turns and depth are bounded, so a corrupt container costs no more than a large one.
 */
#pragma once

#include "value/capture/run.h"

enum {
	MOST_PARAMETERS = 12,
	MOST_ELEMENTS = 32, /* that are shown of one container */
	MOST_TURNS = 2048,  /* for one argument, or one search */
	MOST_NESTED_CALLS = 8,
	LONGEST_STRING_IN_CALL = 4095,
};

enum subcapture_kind {
	SUBCAPTURE_ONCE,
	SUBCAPTURE_LOOP,     /* an array of the values of the turns that yield one */
	SUBCAPTURE_SEARCH,   /* a loop without values: the word that its first such turn finds */
	SUBCAPTURE_DISPATCH, /* the case that has its first argument */
};

/* What a search gives in place of an address. */
enum { FOUND_NOTHING, FOUND_CORRUPT, FOUND_NO_END };

/* The saved words of a loop's program. A search ends with the word that it has found. */
enum { YIELDS_WORD, FIRST_NEXT_WORD };

struct dispatch_case {
	uint64_t start, end;
	const struct subcapture *callee;
};

struct subcapture {
	enum subcapture_kind kind;
	const char *name;              /* by which links refer to its shape */
	const struct capture *capture; /* NULL if no call can reach it within the bounds */
	size_t parameter_count;
	VEC(struct dispatch_case) cases;    /* sorted */
	const struct subcapture *otherwise; /* for any other first argument */
};

struct subcapture_run {
	const struct subcapture *callee;
	struct capture_run run; /* of the latest turn */
	struct logged parameters[MOST_PARAMETERS];
	unsigned turns, yielded;
	/* Why it has ended early: */
	const struct reason *failure;
	bool is_cut;
};

void subcapture_begin(struct subcapture_run *inner, const struct capture_run *caller, const struct step *call);
/* Runs it up to the next turn that yields. False if there is none. */
bool subcapture_next(struct subcapture_run *inner);
struct logged subcapture_search(const struct capture_run *caller, const struct step *call);
