/* A site while it is being planned: it may still move, and it has trees and debug info. */
#pragma once

#include "probe/plan/plan.h"
#include "probe/values/lookup.h"
#include "value/capture/compile.h"

struct entry_draft {
	struct entry_state state;
	const struct instance *instance;
	struct draft *first_site;
};

struct draft {
	struct site site; /* draft_finish fills in the rest */
	struct routine *routine;
	const struct point *point; /* in the source, before any move; or NULL */
	struct site_trees trees;
	const struct routine
		*serves;  /* the one whose hits it gives, whose calls it follows, or whose hits it cancels */
	bool is_replaced; /* by other drafts */
};

struct plan_options {
	size_t string_size, max_sites;
	bool only_warns_of_size; /* a dry run defines nothing */
	bool skips_inlined;
	bool takes_next_line;    /* for a line without code */
	bool skips_tail_targets; /* the functions that a tail call through a pointer may go to */
	bool skips_nonlocal_exits;
	bool is_system_wide;  /* so a hidden site in a library would be in every process that has it */
	bool keeps_addresses; /* a site moves only if it would be refused */
	bool takes_stacks;
	struct hit_needs needs;
};

struct drafts {
	struct arena *arena; /* that the plan will be in */
	const struct notes *notes;
	const struct plan_options *options;
	struct lookup_context context;
	VEC(struct draft *) all;
	site_info_list infos;
	span_edge_list span_edges;
	unsigned last_id;
	size_t guessed_sites; /* in the likely targets of pointers and at non-local exits, which the limit leaves out */
	struct map pointer_indexes; /* by image */
};

struct draft *draft_add(struct drafts *drafts, const struct probe *probe, enum site_role role, struct routine *routine,
                        uint64_t address, const char *func);
/* Compiles its trees, and copies what the site needs of the debug info. */
void draft_finish(struct arena *arena, const struct abilities *abilities, struct draft *draft);
/* Has a site that would take a stack read its return address. It must have its final address. */
void draft_read_caller(struct draft *draft);
/* Has its stacks start with the function that it probes, even where its instruction is another inlined one's. */
void draft_name_own_frames(struct arena *arena, struct draft *draft);
/* The kernel walks its own stack by frame pointers, and so misses a caller that is still in the link register. */
void draft_read_unlinked_caller(struct arena *arena, struct draft *draft);
/* Whether the engine can work the word out at that address. */
bool drafts_can_compute(const struct drafts *drafts, const struct probe *probe, struct routine *routine,
                        uint64_t address, const struct expr *expr);

/* The word that a C function is given first, at its entry. */
const struct expr *first_argument(struct arena *arena, const struct arch *arch);

/* Why the engine cannot probe the instruction, or NULL. */
static inline const char *drafts_refusal(const struct drafts *drafts, const struct routine *routine,
                                         const struct instruction *instruction)
{
	return drafts->context.abilities->refusal(routine->image, instruction);
}
