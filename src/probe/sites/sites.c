/*
 * A site that reports may need hidden ones. For `f:3 n n@entry`, where n has left its register by then, and the
 * line is a loop of its own:
 *
 *     f:     push %rbx        SITE_ENTRY saves the value of n@entry
 *                             SITE_ENTRY saves the word %di, since the debug info gives n as its entry value
 *     line:  add  %esi,%eax   SITE_HIT finds both by its frame
 *            jne  line        SITE_BYPASS, guarded by the branch's condition, cancels the next hit
 *
 * The first kind of entry is one for each match. The second is shared by all of a probe's sites in the routine. For
 * $line at a return, it also has a site in each `return` statement (probe/returns/return_lines.c).
 */
#include "probe/sites/sites.h"

#include "dwarf/code/frame.h"
#include "dwarf/language_rules.h"
#include "probe/returns/return_lines.h"
#include "probe/sites/span_edges.h"
#include "probe/values/moment.h"

void site_set_frame(struct site_builder *builder, struct draft *draft, const struct expr *cfa)
{
	enum { STACK_TOP_IN_GOROUTINE = 8 };
	struct arena *arena = builder->drafts->arena;
	struct site_trees *trees = &draft->trees;
	trees->frame = cfa ? cfa : expr_missing(arena, UNREACHABLE("no call frame information covers it"));
	if (go_is_too_old(draft->routine->unit)) {
		trees->frame = expr_missing(arena, UNREACHABLE("calls cannot be told apart before Go 1.17"));
	} else if (routine_has_go_code(draft->routine)) {
		trees->stack = expr_register(arena, draft->routine->image->arch->go.goroutine);
		const struct expr *top =
			expr_load(arena, expr_with(arena, OP_ADD, trees->stack, STACK_TOP_IN_GOROUTINE), 8, SPACE_OWN);
		trees->frame = expr_binary(arena, OP_SUBTRACT, top, trees->frame);
	}
}

static void use_own_frame(struct site_builder *builder, struct draft *draft)
{
	if (!draft->trees.frame)
		site_set_frame(builder, draft,
		               frame_cfa_at(builder->drafts->arena, draft->routine, draft->site.address));
}

void site_set_state(struct draft *draft, const struct entry_draft *entry)
{
	if (!entry)
		return;
	draft->site.state = &entry->state;
	draft->serves = entry->instance->routine;
}

static const struct expr *bypass_guard(struct arena *arena, const struct bypass *bypass, uint64_t target)
{
	const struct arch *arch = bypass->routine->image->arch;
	if (bypass->by_jump && !bypass->from->target)
		return expr_binary(arena, OP_EQUAL, arch->jump_target(arena, bypass->from),
		                   expr_address(arena, target));
	const struct expr *taken = arch->branch_taken(arena, bypass->from);
	return !taken || bypass->by_jump ? taken : expr_not(arena, taken);
}

/* NULL if that way in cannot be cancelled. */
static const struct expr *usable_guard(struct arena *arena, const struct bypass *bypass, uint64_t target)
{
	const struct instruction *jump = bypass->from;
	bool is_dear = jump->is_switch && !bypass->routine->image->arch->uprobe_emulates(jump);
	return is_dear ? NULL : bypass_guard(arena, bypass, target);
}

bool bypass_can_be_probed(const struct drafts *drafts, const struct bypass *bypass, uint64_t target)
{
	AUTO_ARENA struct arena arena = { 0 };
	return !drafts_refusal(drafts, bypass->routine, bypass->from) && usable_guard(&arena, bypass, target);
}

void site_add_bypass(struct site_builder *builder, struct draft *draft, const struct bypass *bypass, uint64_t target)
{
	const struct expr *guard = usable_guard(builder->drafts->arena, bypass, target);
	if (!guard) {
		builder->uncancellable++;
		return;
	}
	struct draft *hidden = draft_add(builder->drafts, builder->probe, SITE_BYPASS, bypass->routine,
	                                 bypass->from->address, draft->site.func);
	hidden->trees.guard = guard;
	hidden->site.cancels = &draft->site;
	hidden->serves = draft->serves;
	use_own_frame(builder, hidden);
	use_own_frame(builder, draft);
	if (hidden->trees.frame->kind == EXPR_MISSING || draft->trees.frame->kind == EXPR_MISSING)
		draft->site.bypassing = BYPASSED_BY_THREAD;
	else if (draft->site.bypassing == BYPASSED_NEVER)
		draft->site.bypassing = BYPASSED_BY_FRAME;
}

struct draft *site_add_at(struct site_builder *builder, enum site_role role, const struct point *point,
                          const char *func)
{
	struct draft *draft =
		draft_add(builder->drafts, builder->probe, role, point->instance->routine, point->address, func);
	draft->point = arena_copy(builder->drafts->arena, point, sizeof(*point));
	builder->unsure += point->count_unsure;
	if (point->count_unsure)
		builder->unsure_in = draft->routine;
	FOR_EACH(bypass, &point->bypasses)
		site_add_bypass(builder, draft, bypass, point->address);
	return draft;
}

static struct entry_draft *new_entry(struct site_builder *builder, const struct instance *instance)
{
	struct entry_draft *entry = ARENA_NEW(builder->drafts->arena, struct entry_draft);
	*entry = (struct entry_draft){ .state.id = ++builder->drafts->last_id, .instance = instance };
	return entry;
}

static struct draft *add_entry_site(struct site_builder *builder, struct entry_draft *entry, const struct point *point,
                                    const char *func)
{
	struct draft *draft = site_add_at(builder, SITE_ENTRY, point, func);
	site_set_state(draft, entry);
	use_own_frame(builder, draft);
	entry->first_site = entry->first_site ? entry->first_site : draft;
	return draft;
}

static bool asks_for_return_line(const struct spec *spec)
{
	return spec_fires_at_return(spec) && spec_has_builtin(spec, BUILTIN_LINE);
}

static struct entry_draft *word_saver_of(struct site_builder *builder, struct routine *routine, const char *func)
{
	struct arena *arena = builder->drafts->arena;
	uintptr_t key = (uintptr_t)routine;
	struct entry_draft **saver = MAP_ENTER(arena, &builder->word_savers, KEY(key), struct entry_draft *);
	if (!*saver) {
		point_list points = { 0 };
		*saver = new_entry(builder, &routine->self);
		points_at_entry(arena, &routine->self, &points);
		struct draft *draft = add_entry_site(builder, *saver, &points.items[0], func);
		if (asks_for_return_line(builder->probe->request->spec))
			PUSH(arena, &draft->trees.saved_words, return_lines_of(arena, routine).otherwise);
	}
	return *saver;
}

struct entry_replacer {
	struct rewriter rewriter;
	struct site_builder *builder;
	struct draft *draft;
	struct routine *routine;
	bool reads_return_line;
};

/* An entry value is read here if this is the entry, and else by a site there. */
static const struct expr *replace_entry_value(struct rewriter *rewriter, const struct expr *expr)
{
	struct entry_replacer *replacer = CONTAINER_OF(rewriter, struct entry_replacer, rewriter);
	struct site *site = &replacer->draft->site;
	struct routine *routine = replacer->routine;
	replacer->reads_return_line |= expr->kind == EXPR_SAVED;
	if (expr->kind != EXPR_ENTRY)
		return NULL;
	if (replacer->draft->routine == routine && site->address == routine->entry && !site->after_return &&
	    !code_jumps_to(routine_code(routine), routine->entry).count)
		return expr_rewrite(rewriter, expr->left);
	const struct entry_draft *saver = word_saver_of(replacer->builder, routine, site->func);
	site->saved_words = &saver->state;
	expr_list *words = &saver->first_site->trees.saved_words;
	size_t index = 0;
	while (index < words->count && !expr_equal(words->items[index], expr->left))
		index++;
	if (index == words->count)
		PUSH(rewriter->arena, words, expr->left);
	return expr_new(rewriter->arena, (struct expr){ .kind = EXPR_SAVED, .index = index });
}

/* It replaces all that the entry saved, so it saves the other words again. */
static void add_line_saver(struct site_builder *builder, struct entry_draft *saver, struct point point,
                           const char *func)
{
	struct arena *arena = builder->drafts->arena;
	const struct expr *line = expr_constant(arena, point.line);
	FOR_EACH(bypass, &point.bypasses)
		if (!bypass_can_be_probed(builder->drafts, bypass, point.address))
			return;
	struct draft *draft = add_entry_site(builder, saver, &point, func);
	size_t count = saver->first_site->trees.saved_words.count;
	for (size_t i = 0; i < count; i++)
		PUSH(arena, &draft->trees.saved_words,
		     i == RETURN_LINE_WORD ? line : expr_new(arena, (struct expr){ .kind = EXPR_SAVED, .index = i }));
	draft->site.saved_words = count > 1 ? &saver->state : NULL;
}

/* All the returns of a routine read the same words, so the first of them has asked for them all. */
static void read_return_line(struct site_builder *builder, struct draft *draft, struct routine *routine)
{
	struct arena *arena = builder->drafts->arena;
	struct entry_draft *saver = word_saver_of(builder, routine, draft->site.func);
	draft->site.saved_words = &saver->state;
	if (!map_add(arena, &builder->with_line_savers, POINTER_KEY(routine)))
		return;
	struct return_lines lines = return_lines_of(arena, routine);
	FOR_EACH(point, &lines.points)
		add_line_saver(builder, saver, *point, draft->site.func);
}

void site_save_entry_values(struct site_builder *builder, struct draft *draft, struct routine *routine)
{
	struct entry_replacer replacer = {
		{ builder->drafts->arena, replace_entry_value }, builder, draft, routine, false
	};
	site_trees_rewrite(&draft->trees, &replacer.rewriter, NULL);
	if (replacer.reads_return_line)
		read_return_line(builder, draft, routine);
	if (draft->site.saved_words)
		use_own_frame(builder, draft);
}

struct entry_draft *site_add_entries(struct site_builder *builder, const struct match *match,
                                     const struct arguments *arguments)
{
	const struct instance *instance = match->point.instance;
	struct entry_draft *entry = new_entry(builder, instance);
	point_list points = { 0 };
	if (match->point.is_entry)
		PUSH(builder->drafts->arena, &points, match->point);
	else
		points_at_entry(builder->drafts->arena, instance, &points);
	FOR_EACH(point, &points) {
		reading_list readings = arguments_read_at_entry(&builder->drafts->context,
		                                                builder->probe->request->spec, match, arguments, point);
		struct draft *draft = add_entry_site(builder, entry, point, match->func);
		draft->trees.readings = readings;
		draft->trees.value_count = readings.count;
		site_save_entry_values(builder, draft, instance->routine);
	}
	return entry;
}

const struct site_info *site_add_info(struct site_builder *builder, const struct match *match,
                                      const struct arguments *arguments)
{
	struct arena *arena = builder->drafts->arena;
	site_info_list *infos = &builder->drafts->infos;
	const struct spec *spec = builder->probe->request->spec;
	const struct image *image = builder->probe->image;
	const struct shape **shapes = ARENA_ARRAY(arena, const struct shape *, arguments->count);
	for (size_t i = 0; i < arguments->count; i++)
		shapes[i] = arguments->readings.items[i].shape;
	struct source_position position = point_position(&match->point);
	struct site_info info = {
		.index = infos->count,
		.kind = spec->place.kind == PLACE_CALL ? HIT_CALL : HIT_PROBE,
		.probe = builder->probe->name,
		.spec = spec->text,
		.func = arena_strdup(arena, match->func),
		.dso = image->kind == IMAGE_PROGRAM ? image->path : arena_printf(arena, "[%s]", image->name),
		.build_id = image->build_id,
		.file = arena_strdup(arena, position.file),
		.line = position.line,
		.address = match->event || match->watched ? 0 : match->point.address,
		.inlined = match->point.instance->parent != NULL,
		.shows_place = spec->place.kind == PLACE_LINES || (match->watched && !spec->marks.count),
		.args = shapes,
		.arg_count = arguments->count,
		.retval = arguments->has_result ? arguments->readings.items[arguments->count].shape : NULL,
	};
	if (probe_has_spans(builder->probe))
		return span_place_add(builder, &info, arguments);
	const struct site_info *kept = arena_copy(arena, &info, sizeof(info));
	if (!builder->probe->is_scope)
		PUSH(arena, infos, kept);
	return kept;
}

void site_set_arguments(struct site_builder *builder, struct draft *draft, struct routine *routine,
                        const struct arguments *arguments, const struct site_info *info)
{
	draft->site.info = info;
	draft->trees.readings = arguments->readings;
	draft->trees.value_count = arguments_value_count(arguments);
	draft->trees.condition = arguments->condition;
	site_save_entry_values(builder, draft, routine);
}

void site_plan_unfinished(struct site_builder *builder, struct entry_draft *entry, const struct arguments *arguments,
                          const struct site_info *info)
{
	if (info->kind != HIT_CALL || probe_has_spans(builder->probe))
		return;
	struct site_trees trees = { .readings = arguments->readings,
		                    .value_count = arguments_value_count(arguments),
		                    .condition = arguments->condition };
	entry->state.info = info;
	entry->state.if_unfinished = capture_compile(builder->drafts->arena, &trees, NULL);
}

/* An exception that leaves its function may leave such a span too. */
static bool begins_nested_span(const struct spec *spec)
{
	FOR_EACH(mark, &spec->marks)
		if (!mark->is_end && !mark->keys.count)
			return true;
	return false;
}

void sites_add_hit(struct site_builder *builder, const struct match *match, const struct arguments *arguments)
{
	enum place_kind kind = builder->probe->request->spec->place.kind;
	struct draft *draft = site_add_at(builder, SITE_HIT, &arguments->point, match->func);
	draft->site.is_fixed = kind == PLACE_OFFSET || kind == PLACE_ADDRESS || kind == PLACE_SDT;
	draft->site.event = match->event;
	draft->site.watched_size = match->watched ? match->watched->size : 0;
	draft->site.semaphore = match->sdt ? match->sdt->semaphore : 0;
	if (arguments->at_entry.count) {
		site_set_state(draft, site_add_entries(builder, match, arguments));
		use_own_frame(builder, draft);
	}
	if (begins_nested_span(builder->probe->request->spec) && builder->probe->image->kind == IMAGE_PROGRAM)
		use_own_frame(builder, draft);
	site_set_arguments(builder, draft, draft->routine, arguments, site_add_info(builder, match, arguments));
}

void sites_add_goroutines(struct drafts *drafts)
{
	const struct expr *goroutine = NULL;
	FOR_EACH(draft, &drafts->all)
		if ((*draft)->site.role == SITE_RETURN && (*draft)->trees.stack)
			goroutine = (*draft)->trees.stack;
	FOR_EACH(draft, &drafts->all)
		if (goroutine && (*draft)->site.role == SITE_HIT && (*draft)->routine &&
		    routine_has_go_code((*draft)->routine))
			(*draft)->trees.stack = goroutine;
}
