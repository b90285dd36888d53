/* Drafting the sites of one probe, with the hidden ones that they need. */
#pragma once

#include "probe/sites/draft.h"
#include "probe/values/arguments.h"

struct site_builder {
	struct drafts *drafts;
	const struct probe *probe;
	struct map word_savers;      /* by routine: the entry that saves words for its EXPR_ENTRYs */
	struct map with_line_savers; /* the routines whose `return` statements have their sites */
	struct map futures;          /* by the mangled name of their poll function: the entry that opens their calls */
	size_t unsure, uncancellable;
	const struct routine *unsure_in; /* one of those */
};

/* With the point's bypasses, which follow it in the drafts. */
struct draft *site_add_at(struct site_builder *builder, enum site_role role, const struct point *point,
                          const char *func);
/* Adds a hidden site that cancels the next hit of `draft`, when control takes that way to `target`. */
void site_add_bypass(struct site_builder *builder, struct draft *draft, const struct bypass *bypass, uint64_t target);
bool bypass_can_be_probed(const struct drafts *drafts, const struct bypass *bypass, uint64_t target);
/* Sets which call the site is in, from its CFA. */
void site_set_frame(struct site_builder *builder, struct draft *draft, const struct expr *cfa);
/* `entry` may be NULL. */
void site_set_state(struct draft *draft, const struct entry_draft *entry);
/* The entry sites that read arguments->at_entry. */
struct entry_draft *site_add_entries(struct site_builder *builder, const struct match *match,
                                     const struct arguments *arguments);
const struct site_info *site_add_info(struct site_builder *builder, const struct match *match,
                                      const struct arguments *arguments);
/* Has the entry of `routine` save what the site's trees need of it. */
void site_save_entry_values(struct site_builder *builder, struct draft *draft, struct routine *routine);
/* Has the site report the arguments, whose entry values are those of `routine`. */
void site_set_arguments(struct site_builder *builder, struct draft *draft, struct routine *routine,
                        const struct arguments *arguments, const struct site_info *info);
/* Lets a call of FUNC() that never returns have its record. */
void site_plan_unfinished(struct site_builder *builder, struct entry_draft *entry, const struct arguments *arguments,
                          const struct site_info *info);

void sites_add_hit(struct site_builder *builder, const struct match *match, const struct arguments *arguments);
/* Where calls in Go are recorded, has Go's hits give their goroutine too, so that a tree can put them in those calls.
 */
void sites_add_goroutines(struct drafts *drafts);
