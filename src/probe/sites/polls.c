/*
 * A future is polled many times, on any thread and from any frame. It is pinned from its first poll on, so its address
 * stands for it, and its state says which poll is the first and which the last:
 *
 *     poll:  push %rbx     SITE_ENTRY opens a call under the future's address, if its state is Unresumed
 *            ...           SITE_ENTRY saves that address for this poll, under its frame
 *            ret           SITE_POLL_END puts the call under this frame, if the state is Returned
 *                          SITE_RETURN reports the call that is under this frame, if any
 *
 * An engine that cannot load through a saved word goes by the Poll that is returned.
 */
#include "probe/sites/polls.h"

#include "base/notebook.h"
#include "dwarf/die.h"
#include "dwarf/futures/future.h"
#include "probe/sites/exits.h"

/* Several crates may each have a copy of one poll function, and a future may pass from one to another. */
static const struct entry_draft *shared_entry(struct site_builder *builder, const struct entry_draft *own)
{
	Dwarf_Die die = own->instance->die;
	const char *mangled = die_linkage_name(&die);
	if (!mangled)
		return own;
	const struct entry_draft **first =
		MAP_ENTER(builder->drafts->arena, &builder->futures, TEXT_KEY(mangled), const struct entry_draft *);
	*first = *first ? *first : own;
	return *first;
}

static const struct entry_state *add_first_poll(struct site_builder *builder, const struct match *match,
                                                const struct arguments *arguments, const struct site_info *info)
{
	const struct future *future = match->future;
	struct entry_draft *entry = site_add_entries(builder, match, arguments);
	struct draft *draft = entry->first_site;
	entry->state.awaits_return = entry->state.is_future = true;
	site_plan_unfinished(builder, entry, arguments, info);
	draft->site.state = &shared_entry(builder, entry)->state;
	draft->trees.guard = future_is_in(builder->drafts->arena, future, future->address, future->unresumed);
	draft->trees.frame = future->address;
	if (draft->site.bypassing != BYPASSED_NEVER)
		draft->site.bypassing = BYPASSED_BY_THREAD;
	return draft->site.state;
}

static struct draft *add_at_return(struct site_builder *builder, enum site_role role, const struct match *match,
                                   const struct entry_state *state, uint64_t address)
{
	struct routine *poll = match->point.instance->routine;
	struct draft *draft = draft_add(builder->drafts, builder->probe, role, poll, address, match->func);
	draft->site.state = state;
	site_set_frame(builder, draft, arch_entry_cfa(builder->drafts->arena, poll->image->arch));
	return draft;
}

static void add_poll_end(struct site_builder *builder, const struct match *match, const struct entry_state *state,
                         uint64_t address)
{
	struct arena *arena = builder->drafts->arena;
	const struct future *future = match->future;
	const struct expr *saved = expr_entry(arena, future->address);
	const struct expr *words[POLL_WORDS] = { [POLL_FUTURE] = saved,
		                                 [POLL_HAS_RETURNED] =
		                                         future_is_in(arena, future, saved, future->returned),
		                                 [POLL_IS_READY] = future->is_ready };
	struct draft *draft = add_at_return(builder, SITE_POLL_END, match, state, address);
	for (size_t i = 0; i < POLL_WORDS; i++)
		PUSH(arena, &draft->trees.saved_words, words[i]);
	site_save_entry_values(builder, draft, draft->routine);
}

void sites_add_polls(struct site_builder *builder, const struct match *match, const struct arguments *arguments)
{
	struct routine *poll = match->point.instance->routine;
	const struct site_info *info = site_add_info(builder, match, arguments);
	const struct entry_state *state = add_first_poll(builder, match, arguments, info);
	struct exits exits = exits_find(builder->drafts, builder->probe, poll, 0);
	FOR_EACH(way, &exits.ways) {
		if (way->routine != poll)
			continue;
		if (way->role == SITE_RETURN) {
			add_poll_end(builder, match, state, way->instruction->address);
			site_set_arguments(builder,
			                   add_at_return(builder, SITE_RETURN, match, state, way->instruction->address),
			                   poll, arguments, info);
		} else if (way->instruction->target) {
			note_about(
				builder->drafts->notes, NOTE_FOR_RECORDING, match->func,
				": a poll may end in a tail call, and a future that is ready there counts as unpaired");
		}
	}
}
