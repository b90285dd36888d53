/* A routine's instructions, decoded from its start, and the jumps among them. */
#pragma once

#include "dwarf/routine.h"

struct jump {
	uint64_t target;
	const struct instruction *from;
};

typedef struct {
	const struct jump *items;
	size_t count;
} jump_span;

struct code {
	VEC(struct instruction) instructions; /* by address */
	VEC(struct jump) jumps;               /* by target, those of switch tables included */
	struct traced_frame *frames;          /* one for each instruction; NULL where the architecture traces none */
	register_set assigned;                /* by an instruction that is no call, and does more than widen */
	bool is_complete;                     /* every byte was decoded */
};

const struct code *routine_code(struct routine *routine);
/* The instruction that holds the address, or NULL. */
const struct instruction *code_containing(const struct code *code, uint64_t address);
/* The one that starts there, or NULL. */
const struct instruction *code_at(const struct code *code, uint64_t address);
jump_span code_jumps_to(const struct code *code, uint64_t address);
/* The instruction that runs on into this one, or NULL. Padding that nothing reaches does not. */
const struct instruction *code_previous(const struct code *code, const struct instruction *instruction);
const struct instruction *code_next(const struct code *code, const struct instruction *instruction);

/* Whether control can come to it from elsewhere: by a call, an exception or a computed goto. */
bool code_starts_at(struct routine *routine, const struct instruction *instruction);

/* The next or the first within a straight run, which no call, jump or label interrupts. */
const struct instruction *code_next_in_run(const struct code *code, const struct instruction *instruction);
const struct instruction *code_run_start(const struct code *code, const struct instruction *instruction,
                                         size_t farthest);
/* The shortest jump back across the address, or NULL. */
const struct jump *code_loop_around(const struct code *code, uint64_t address);
/*
 * Visits each instruction that can run before the one at `address`; a path ends where `visit` says false.
 * False if some path comes from an unknown place, as an exception's does.
 */
bool code_walk_back(struct routine *routine, uint64_t address,
                    bool (*visit)(void *context, const struct instruction *instruction), void *context);

/* Where a walk must stop: sorted lists of positions in code->instructions. */
typedef VEC(const number_list *) stop_lists;

/* The same, but it may skip what is not among `stops`. They must include each place where ways join or start. */
bool code_walk_back_among(struct routine *routine, uint64_t address, const stop_lists *stops,
                          bool (*visit)(void *context, const struct instruction *instruction), void *context);
/* The first stop after the instruction; NULL if it does not run on. `stops` must include each one that does not. */
const struct instruction *code_next_among(const struct code *code, const struct instruction *instruction,
                                          const stop_lists *stops);

enum way_verdict { WAY_GOES_ON, WAY_ENDS, WAY_IS_FOUND };

/*
 * Whether `judge` finds something on a way back from the address. `answers` keeps the results of one question, so that
 * asking it at each line of a long routine walks that routine only once. It lives in the image's arena.
 */
bool code_search_back(struct routine *routine, uint64_t address, struct map *answers,
                      enum way_verdict (*judge)(void *context, const struct instruction *instruction), void *context);
