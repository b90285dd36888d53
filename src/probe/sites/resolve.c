#include "probe/sites/resolve.h"
#include "dwarf/language_rules.h"

#include "base/notebook.h"
#include "dwarf/names/wrappers.h"
#include "probe/places/advice.h"
#include "probe/sites/polls.h"
#include "probe/sites/returns.h"

struct attempt {
	struct arguments arguments;
	struct error *error;
};

static struct error *check_returns(struct drafts *drafts, const struct probe *probe, const match_list *matches)
{
	struct arena *arena = drafts->arena;
	const struct routine *host = NULL; /* of an inlined copy */
	size_t inlined = 0;
	FOR_EACH(match, matches) {
		struct routine *routine = match->point.instance->routine;
		if (probe->request->spec->place.kind == PLACE_CALL && go_is_too_old(routine->unit))
			return error_hint(
				error_new("%s was built by Go 1.%u, and calls can be paired only from 1.17 on",
			                  routine->image->name, go_release(routine->unit)),
				"probe %s and %s%%return apart, or rebuild it", match->func, match->func);
		inlined += match->point.instance->parent != NULL;
		if (match->point.instance->parent)
			host = routine;
		if (!match->point.instance->parent && routine->image->kind == IMAGE_PROGRAM &&
		    !routine_code(routine)->is_complete)
			note_about(drafts->notes, NOTE_FOR_RECORDING, match->func,
			           ": part of the code cannot be decoded, so a return there counts as unpaired");
	}
	if (!host)
		return NULL;
	if (inlined == matches->count)
		return error_hint(
			error_new("%s is always inlined, so its returns cannot be seen", matches->items[0].func),
			"probe its entry or one of its lines%s",
			advice_to_rebuild(arena, host, REBUILD_NOT_THIS_INLINED));
	note_about(drafts->notes, NOTE_FOR_RECORDING, probe->name,
	           ": the returns of inlined copies cannot be seen, so those calls count as unpaired; time a "
	           "caller%s",
	           advice_to_rebuild(arena, host, REBUILD_NO_INLINING));
	return NULL;
}

static bool has_working_twin(const match_list *matches, const struct attempt *attempts, const struct match *match)
{
	enum { MANY = 1000 }; /* then it is a glob, where skipping is what users expect */
	bool is_thunk = routine_is_thunk(match->point.instance->routine);
	for (size_t i = 0; i < matches->count && matches->count < MANY; i++)
		if (!attempts[i].error &&
		    (is_thunk || instances_share_source(matches->items[i].point.instance, match->point.instance)) &&
		    same_text(matches->items[i].func, match->func))
			return true;
	return false;
}

static void note_skipped(struct drafts *drafts, const struct probe *probe, const string_list *skipped,
                         const struct error *why, bool has_other_causes)
{
	enum { NAMED = 4 };
	note_about(drafts->notes, NOTE_FOR_RECORDING, probe->name, ": skipped %s%s: %s",
	           names_joined(drafts->arena, skipped, NAMED), has_other_causes ? "; for the first" : "",
	           why->message);
}

static const char *describe_function(struct arena *arena, const struct match *match)
{
	struct source_position declared = instance_declared(match->point.instance);
	return declared.file ? arena_printf(arena, "%s (%s:%u)", match->func, base_name(declared.file), declared.line)
	                     : match->func;
}

/*
 * A copy that lacks a variable still gives hits, with that value marked, if it is the same code as a copy that has it.
 * All the copies of a line are. But two static functions may share only their name, and then the other is skipped.
 */
static void settle_failures(struct drafts *drafts, const struct probe *probe, const match_list *matches,
                            struct attempt *attempts)
{
	const struct spec *spec = probe->request->spec;
	string_list skipped = { 0 };
	const struct error *why = NULL;
	bool has_other_causes = false;
	for (size_t i = 0; i < matches->count; i++) {
		const struct match *match = &matches->items[i];
		if (!attempts[i].error)
			continue;
		if (!spec->place.function || has_working_twin(matches, attempts, match)) {
			error_free(attempts[i].error);
			attempts[i].error =
				arguments_compile(&drafts->context, spec, match, true, &attempts[i].arguments);
			if (!attempts[i].error)
				continue;
		}
		const char *name = describe_function(drafts->arena, match);
		why = why ? why : attempts[i].error;
		has_other_causes |= !same_text(why->message, attempts[i].error->message);
		if (!skipped.count || !same_text(skipped.items[skipped.count - 1], name))
			PUSH(drafts->arena, &skipped, name);
	}
	if (why)
		note_skipped(drafts, probe, &skipped, why, has_other_causes);
}

static void note_doubts(const struct site_builder *builder)
{
	struct arena *arena = builder->drafts->arena;
	const struct notes *notes = builder->drafts->notes;
	if (builder->unsure)
		note_about(notes, NOTE_FOR_RECORDING,
		           arena_printf(arena, "%s (%zu site%s)", builder->probe->name, builder->unsure,
		                        plural(builder->unsure)),
		           ": the count may be off, as the optimiser may have joined, copied or skipped paths; "
		           "for a sure count probe a line with a call in it%s",
		           advice_to_rebuild(arena, builder->unsure_in, REBUILD_LESS_OPTIMISED));
	if (builder->uncancellable)
		note_about(notes, NOTE_FOR_RECORDING, builder->probe->name,
		           ": a jump that cannot be probed leads back to it, and counts as a hit; probe another line");
}

/* If no match works, the error is the first that says more than "no such name", which may be true of one copy only. */
static struct error *compile_all(struct drafts *drafts, const struct spec *spec, const match_list *matches,
                                 struct attempt *attempts)
{
	struct error **best = NULL;
	bool any_works = false;
	for (size_t i = 0; i < matches->count; i++) {
		const struct match *match = &matches->items[i];
		struct error **error = &attempts[i].error;
		if (spec_fires_at_return(spec) && match->point.instance->parent)
			continue;
		*error = arguments_compile(&drafts->context, spec, match, false, &attempts[i].arguments);
		if (!*error)
			any_works = true;
		else if (!best || ((*best)->cause == CAUSE_NO_SUCH_NAME && (*error)->cause != CAUSE_NO_SUCH_NAME))
			best = error;
	}
	if (any_works || !best)
		return NULL;
	struct error *error = *best;
	*best = NULL;
	return error;
}

static void add_sites(struct drafts *drafts, const struct probe *probe, const match_list *matches,
                      struct attempt *attempts)
{
	settle_failures(drafts, probe, matches, attempts);
	struct site_builder builder = { .drafts = drafts, .probe = probe };
	for (size_t i = 0; i < matches->count; i++) {
		if (attempts[i].error)
			continue;
		if (matches->items[i].future)
			sites_add_polls(&builder, &matches->items[i], &attempts[i].arguments);
		else if (spec_fires_at_return(probe->request->spec))
			sites_add_returns(&builder, &matches->items[i], &attempts[i].arguments);
		else
			sites_add_hit(&builder, &matches->items[i], &attempts[i].arguments);
	}
	note_doubts(&builder);
}

static struct error *check_marks(const struct spec *spec, const match_list *matches)
{
	FOR_EACH(mark, &spec->marks)
		if (!mark->keys.count && routine_has_go_code(matches->items[0].point.instance->routine))
			return error_at(
				error_hint(error_new("a goroutine moves among threads, so a span in Go needs a key"),
			                   "write %s($goid)", mark->name),
				spec->text, mark->span);
	return NULL;
}

struct error *drafts_add_probe(struct drafts *drafts, const struct probe *probe, const match_list *matches)
{
	TRY(check_marks(probe->request->spec, matches));
	if (spec_fires_at_return(probe->request->spec))
		TRY(check_returns(drafts, probe, matches));
	AUTO_FREE struct attempt *attempts = xalloc(matches->count * sizeof(*attempts));
	struct error *error = compile_all(drafts, probe->request->spec, matches, attempts);
	if (!error)
		add_sites(drafts, probe, matches, attempts);
	for (size_t i = 0; i < matches->count; i++)
		error_free(attempts[i].error);
	return error;
}
