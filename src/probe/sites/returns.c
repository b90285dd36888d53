/*
 * A uretprobe rewrites the return address, which kills programs that throw or switch stacks. So the return
 * instructions are probed instead, and a call is known by its CFA. A tail call keeps the CFA: where it goes to
 * code in the same image, that code's returns are probed too; elsewhere, the instructions after the direct calls.
 * exits.c finds the ways out, and follows the jumps through pointers.
 *
 *     main:  call f
 *            mov %eax,%ebx    SITE_AFTER_CALL, since f may leave through puts
 *     f:     test %edi,%edi   SITE_ENTRY
 *            js   g           SITE_TAIL_CALL, with the branch's condition as its guard
 *            jne  puts@plt    SITE_TAIL_CALL_OUT
 *            ret              SITE_RETURN
 *     g:     neg  %edi        SITE_TAIL_TARGET, which tells f's jump from a plain call of g
 *            ret              SITE_RETURN, foreign
 */
#include "probe/sites/returns.h"

#include "base/notebook.h"
#include "dwarf/code/calls.h"
#include "dwarf/code/frame.h"
#include "dwarf/code/traced_frames.h"
#include "probe/places/advice.h"
#include "probe/sites/exits.h"

/* The targets of pointers may add a tenth to the most sites that a plan may have. */
enum { MAX_CALLERS = 64, GUESSED_SHARE = 10 };

struct walk {
	struct site_builder *builder;
	struct arena *arena;
	struct exits exits;
};

/* calloc ends in a jump to memset. */
static bool returns_first_argument(const struct way_out *way)
{
	static const char *const callees[] = { "memset", "memcpy", "memmove" };
	for (size_t i = 0; i < COUNT_OF(callees); i++)
		if (callee_is(way->routine, way->instruction, callees[i]))
			return true;
	return false;
}

/* Whether it is the word in the result's register, and reads no memory, which the callee has yet to write. */
static bool is_plain_result(struct arena *arena, const struct arch *arch, const struct reading *reading)
{
	return reading->kind == READING_NUMBER && !reading->view && !reading->number.high &&
	       expr_equal(reading->number.low, location_read(arena, arch->place_result(arena, &raw_word), 64));
}

/* within(), $pid and $tid are the same at the jump as at the return. */
static bool is_of_thread(const struct reading *reading)
{
	const struct expr *expr = reading->kind == READING_NUMBER ? reading->number.low : NULL;
	while (expr && expr->kind == EXPR_OPERATION && (!expr->right || expr->right->kind == EXPR_CONSTANT))
		expr = expr->left;
	return expr && expr->kind == EXPR_CONTEXT &&
	       (expr->item == CONTEXT_WITHIN || expr->item == CONTEXT_PID || expr->item == CONTEXT_TID);
}

/* What a call that left for unknown code reports, where its return cannot be seen. */
static struct arguments without_return(struct arena *arena, const struct way_out *way,
                                       const struct arguments *arguments)
{
	const struct arch *arch = way->routine->image->arch;
	bool knows_result = returns_first_argument(way);
	const struct reason *reason = UNREACHABLE("the function left by a tail call, and its return cannot be seen");
	struct arguments partial = *arguments;
	partial.readings = (reading_list){ 0 };
	FOR_EACH(reading, &arguments->readings) {
		struct reading known = *reading;
		if (knows_result && is_plain_result(arena, arch, reading))
			known.number.low = first_argument(arena, arch);
		else if (reading->kind != READING_SAVED && !is_of_thread(reading))
			known = (struct reading){ READING_MISSING, reading->shape, reading->type, .reason = reason };
		PUSH(arena, &partial.readings, known);
	}
	return partial;
}

/* False if it cannot be probed, or if other ways lead to it that would be dear to tell apart. */
static bool point_after_call(const struct walk *walk, struct routine *caller, const struct instruction *call,
                             struct point *point)
{
	const struct drafts *drafts = walk->builder->drafts;
	const struct instruction *after = code_next(routine_code(caller), call);
	if (!after || drafts_refusal(drafts, caller, after))
		return false;
	*point = (struct point){ .instance = &caller->self, .address = after->address };
	jump_span jumps = code_jumps_to(routine_code(caller), after->address);
	FOR_EACH(jump, &jumps) {
		struct bypass bypass = { caller, jump->from, true };
		if (!drafts->context.abilities->is_cheap(caller->image, jump->from) ||
		    !bypass_can_be_probed(drafts, &bypass, after->address))
			return false;
		PUSH(walk->arena, &point->bypasses, bypass);
	}
	return true;
}

static void add_after_calls(struct walk *walk, struct entry_draft *entry, const struct arguments *arguments,
                            const struct site_info *info)
{
	struct drafts *drafts = walk->builder->drafts;
	struct routine *function = walk->exits.routines.items[0];
	call_site_list callers = routine_callers(walk->arena, function, MAX_CALLERS);
	FOR_EACH(caller, &callers) {
		struct point point;
		if (!point_after_call(walk, caller->caller, caller->call, &point))
			continue;
		size_t first = drafts->all.count;
		struct draft *draft = site_add_at(walk->builder, SITE_AFTER_CALL, &point, info->func);
		/* Back in the caller, the stack pointer is what the call's CFA was. So it is for the bypasses. */
		for (size_t i = first; i < drafts->all.count; i++) {
			site_set_frame(walk->builder, drafts->all.items[i],
			               expr_register(walk->arena, function->image->arch->sp));
			drafts->all.items[i]->serves = function;
		}
		site_set_state(draft, entry);
		draft->site.is_fixed = true;
		site_set_arguments(walk->builder, draft, function, arguments, info);
		PUSH(walk->arena, &entry->state.after_calls, point.address);
	}
	SORT(&entry->state.after_calls, compare_leading_u64);
}

static void add_exit(struct walk *walk, const struct way_out *way, const struct entry_draft *entry,
                     const struct arguments *arguments, const struct site_info *info)
{
	struct site_builder *builder = walk->builder;
	struct routine *function = walk->exits.routines.items[0];
	const struct arch *arch = function->image->arch;
	uint64_t address = way->instruction->address;
	struct draft *draft = draft_add(builder->drafts, builder->probe, way->role, way->routine, address, info->func);
	site_set_state(draft, entry);
	draft->trees.guard = way->guard;
	draft->site.is_foreign = way->routine != function;
	const struct expr *cfa = way->role == SITE_TAIL_CALL ? frame_cfa_at(walk->arena, way->routine, address) : NULL;
	if (entry)
		site_set_frame(builder, draft, cfa ? cfa : arch_entry_cfa(walk->arena, arch));
	if (way->role == SITE_TAIL_CALL)
		return;
	if (entry && (draft->site.is_foreign || way->role == SITE_TAIL_CALL_OUT))
		draft->trees.return_address = arch->return_address(walk->arena);
	struct arguments reported =
		way->role == SITE_TAIL_CALL_OUT ? without_return(walk->arena, way, arguments) : *arguments;
	site_set_arguments(builder, draft, function, &reported, info);
}

static void add_tail_targets(struct walk *walk, const struct entry_draft *entry, const char *func)
{
	struct site_builder *builder = walk->builder;
	for (size_t i = 1; i < walk->exits.routines.count; i++) {
		struct routine *target = walk->exits.routines.items[i];
		if (!frame_is_bare(target, target->entry))
			continue;
		struct draft *draft =
			draft_add(builder->drafts, builder->probe, SITE_TAIL_TARGET, target, target->entry, func);
		site_set_state(draft, entry);
		site_set_frame(builder, draft, arch_entry_cfa(walk->arena, target->image->arch));
	}
}

static struct entry_draft *add_call_entry(struct site_builder *builder, const struct match *match,
                                          const struct arguments *arguments)
{
	struct entry_draft *entry = site_add_entries(builder, match, arguments);
	entry->state.awaits_return = true;
	return entry;
}

/* Once a call has left its function, the return address shows that a return at its CFA is its own. */
static void save_return_address(struct arena *arena, struct draft *entry)
{
	struct image *image = entry->routine->image;
	if (frame_is_bare(entry->routine, entry->site.address)) {
		entry->trees.return_address = image->arch->return_address(arena);
		return;
	}
	const struct frame_rules *rules = traced_rules(image, entry->site.address);
	entry->trees.return_address = rules ? rules->caller[image->arch->pc] : NULL;
}

/* In the kernel nothing unwinds or switches stacks behind a kretprobe's back. */
static void add_kernel_return(struct site_builder *builder, const struct match *match,
                              const struct arguments *arguments, bool needs_entry)
{
	struct routine *routine = match->point.instance->routine;
	struct entry_draft *entry = needs_entry ? add_call_entry(builder, match, arguments) : NULL;
	struct draft *draft =
		draft_add(builder->drafts, builder->probe, SITE_RETURN, routine, routine->entry, match->func);
	draft->site.after_return = draft->site.is_fixed = true;
	site_set_state(draft, entry);
	site_set_frame(builder, draft, expr_register(builder->drafts->arena, routine->image->arch->sp));
	const struct site_info *info = site_add_info(builder, match, arguments);
	site_set_arguments(builder, draft, routine, arguments, info);
	if (entry)
		site_plan_unfinished(builder, entry, arguments, info);
}

static void note_guesses(const struct walk *walk, const char *func)
{
	const struct exits *exits = &walk->exits;
	const struct notes *notes = walk->builder->drafts->notes;
	string_list names = { 0 };
	for (size_t i = exits->routines.count - exits->guessed_routines; i < exits->routines.count; i++)
		PUSH(walk->arena, &names, instance_name(walk->arena, &exits->routines.items[i]->self));
	if (names.count)
		note_about(
			notes, NOTE_FOR_USER,
			arena_printf(walk->arena, "%s (%zu sites, for %s)", func, names.count + exits->guessed_ways,
		                     names_joined(walk->arena, &names, 2)),
			": it may end in a jump through a pointer, so the likely targets are probed too, which slows "
			"every call of them; --no-tail-targets leaves them out");
	if (exits->has_unreadable_pointer)
		note_about(
			notes, NOTE_FOR_USER, func,
			": it may end in a jump through a table that this engine cannot read, so some calls may have "
			"no result or duration; use --engine ptrace");
	if (exits->has_too_many_targets)
		note_about(
			notes, NOTE_FOR_USER, func,
			": it may end in a jump through a pointer that has too many likely targets to probe, so some "
			"calls may have no result or duration; time a caller%s",
			advice_to_rebuild(walk->arena, exits->routines.items[0], REBUILD_NO_TAIL_CALLS));
}

/* Of a symbol with no size and no unwind table, only the first instruction is known. */
static bool has_unknown_code(const struct exits *exits)
{
	FOR_EACH(routine, &exits->routines) {
		const struct code *code = routine_code(*routine);
		if (!code->is_complete ||
		    (code->instructions.count == 1 && code->instructions.items[0].flow == FLOW_NEXT))
			return true;
	}
	return false;
}

void sites_add_returns(struct site_builder *builder, const struct match *match, const struct arguments *arguments)
{
	struct routine *function = match->point.instance->routine;
	struct walk walk = { .builder = builder, .arena = builder->drafts->arena };
	bool needs_entry = builder->probe->request->spec->place.kind == PLACE_CALL || arguments->at_entry.count ||
	                   builder->probe->is_scope;
	if (match->point.instance->parent) {
		site_add_at(builder, SITE_UNSEEN_CALL, &match->point, match->func);
		return;
	}
	if (function->image->kind != IMAGE_PROGRAM) {
		add_kernel_return(builder, match, arguments, needs_entry);
		return;
	}
	struct drafts *drafts = builder->drafts;
	walk.exits = exits_find(drafts, builder->probe, function,
	                        drafts->options->max_sites / GUESSED_SHARE - drafts->guessed_sites);
	drafts->guessed_sites += walk.exits.guessed_routines + walk.exits.guessed_ways;
	note_guesses(&walk, match->func);
	bool makes_tail_calls = walk.exits.routines.count > 1 || walk.exits.has_tail_call_out;
	struct entry_draft *entry = NULL;
	if (needs_entry || makes_tail_calls || !walk.exits.ways.count)
		entry = add_call_entry(builder, match, arguments);
	if (entry && makes_tail_calls)
		save_return_address(walk.arena, entry->first_site);
	const struct site_info *info = site_add_info(builder, match, arguments);
	if (entry) {
		entry->state.may_return_unseen = has_unknown_code(&walk.exits);
		site_plan_unfinished(builder, entry, arguments, info);
	}
	FOR_EACH(way, &walk.exits.ways)
		add_exit(&walk, way, entry, arguments, info);
	add_tail_targets(&walk, entry, match->func);
	if (entry && walk.exits.has_tail_call_out)
		add_after_calls(&walk, entry, arguments, info);
}
