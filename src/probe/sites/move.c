/*
 * The kernel refuses some instructions, and single-steps most others at several times the cost of those that it
 * emulates. The sites at one address move together, along instructions that run exactly as often and change
 * nothing that they read:
 *
 *     f:  endbr64          `f n` would be here, and be single-stepped
 *         push %rbp        it goes here: this is emulated, and %edi is as it was
 *         mov  %esi,%edi   it could not pass this
 */
#include "probe/sites/move.h"

#include "probe/sites/padding.h"

enum { FARTHEST_FOR_SPEED = 4, FARTHEST = 16 };

#define PASSED_OVER UNREACHABLE("the instruction there cannot be probed, and may change it")

/* What the sites read. */
struct inputs {
	struct rewriter rewriter;
	register_set registers;
	bool has_memory;
};

/* The sites at one address. */
struct move {
	struct drafts *drafts;
	struct draft **sites;
	size_t count;
	struct routine *routine;
	uint64_t previous, next; /* the addresses of the neighbouring sites, which these may not pass */
	struct inputs inputs;
	bool is_fixed;
};

static const struct expr *add_input(struct rewriter *rewriter, const struct expr *expr)
{
	struct inputs *inputs = CONTAINER_OF(rewriter, struct inputs, rewriter);
	registers_add(&inputs->registers, expr_registers(expr));
	inputs->has_memory |= expr_contains(expr, EXPR_LOAD) || expr_contains(expr, EXPR_CALL);
	return expr;
}

static void add_string_input(struct rewriter *rewriter, struct reading *part)
{
	CONTAINER_OF(rewriter, struct inputs, rewriter)->has_memory |= part->kind == READING_STRING;
}

static void find_inputs(struct move *move)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct inputs inputs = { .rewriter = { &scratch, add_input } };
	for (size_t i = 0; i < move->count; i++) {
		struct site_trees copy = move->sites[i]->trees;
		site_trees_rewrite(&copy, &inputs.rewriter, add_string_input);
		move->is_fixed |= move->sites[i]->site.is_fixed;
	}
	move->inputs = (struct inputs){ .registers = inputs.registers, .has_memory = inputs.has_memory };
}

static const char *refusal(const struct move *move, const struct instruction *instruction)
{
	return drafts_refusal(move->drafts, move->routine, instruction);
}

static bool is_cheap(const struct move *move, const struct instruction *instruction)
{
	return move->drafts->context.abilities->is_cheap(move->routine->image, instruction);
}

static bool can_pass(const struct move *move, const struct instruction *instruction)
{
	register_set changed = registers_union(instruction->writes, registers_of(move->routine->image->arch->pc));
	return instruction->flow == FLOW_NEXT && !registers_overlap(changed, move->inputs.registers) &&
	       !(instruction->writes_memory && move->inputs.has_memory);
}

static const struct instruction *step_forward(const struct move *move, const struct instruction *at)
{
	const struct code *code = routine_code(move->routine);
	const struct instruction *next = code_next(code, at);
	bool is_open =
		next && can_pass(move, at) && next->address <= move->next && !code_jumps_to(code, next->address).count;
	return is_open ? next : NULL;
}

static const struct instruction *step_back(const struct move *move, const struct instruction *at)
{
	const struct code *code = routine_code(move->routine);
	const struct instruction *previous = code_previous(code, at);
	bool is_open = previous && can_pass(move, previous) && previous->address > move->previous &&
	               at->address != move->routine->entry && !code_jumps_to(code, at->address).count;
	return is_open ? previous : NULL;
}

/* An instruction that touches memory may fault, and then the next never runs. A lone nop may be an SDT probe's. */
static const struct instruction *cheaper(const struct move *move, const struct instruction *start)
{
	const struct instruction *at = start;
	for (int steps = 0; at && steps <= FARTHEST_FOR_SPEED && at->address < move->next && !refusal(move, at);
	     steps++) {
		if (is_cheap(move, at) && (at == start || !at->does_nothing))
			return at;
		at = at->reads_memory || at->writes_memory ? NULL : step_forward(move, at);
	}
	return start;
}

static const struct instruction *first_accepted(const struct move *move, const struct instruction *at,
                                                const struct instruction *(*step)(const struct move *,
                                                                                  const struct instruction *))
{
	for (int steps = 0; at && steps <= FARTHEST; steps++, at = step(move, at))
		if (!refusal(move, at))
			return at;
	return NULL;
}

struct passed_over {
	struct rewriter rewriter;
	const struct instruction *instruction;
	unsigned sp;
};

/* A store spares only the stack's own slots, and those only if it goes through another register. */
static const struct expr *mark_changed(struct rewriter *rewriter, const struct expr *expr)
{
	const struct passed_over *passed = CONTAINER_OF(rewriter, struct passed_over, rewriter);
	const struct instruction *instruction = passed->instruction;
	bool is_changed = expr->kind == EXPR_REGISTER && instruction_writes(instruction, expr_registers(expr));
	if (expr->kind == EXPR_LOAD && instruction->writes_memory) {
		bool is_stack_slot = expr_is_register(expr->left, passed->sp);
		is_changed = !is_stack_slot || instruction->memory_base == passed->sp;
	}
	return is_changed ? expr_missing(rewriter->arena, PASSED_OVER) : NULL;
}

static void mark_changed_string(struct rewriter *rewriter, struct reading *part)
{
	if (part->kind == READING_STRING &&
	    CONTAINER_OF(rewriter, struct passed_over, rewriter)->instruction->writes_memory)
		part->string.address = expr_missing(rewriter->arena, PASSED_OVER);
}

/* The last resort: one instruction on, with the values that it may have changed marked. The frame must survive. */
static const struct instruction *pass_over(const struct move *move, const struct instruction *start)
{
	struct passed_over passed = { { move->drafts->arena, mark_changed }, start, move->routine->image->arch->sp };
	struct move frame_only = *move;
	frame_only.inputs = (struct inputs){ .registers = registers_of(passed.sp) };
	const struct instruction *next = step_forward(&frame_only, start);
	if (!next || refusal(move, next))
		return NULL;
	for (size_t i = 0; i < move->count; i++)
		site_trees_rewrite(&move->sites[i]->trees, &passed.rewriter, mark_changed_string);
	return next;
}

struct stepped_back {
	struct rewriter rewriter;
	const struct arch *arch;
	const struct instruction *instruction;
	bool is_lost;
};

static const struct expr *as_it_will_be(struct rewriter *rewriter, const struct expr *expr)
{
	struct stepped_back *back = CONTAINER_OF(rewriter, struct stepped_back, rewriter);
	if (expr->kind != EXPR_REGISTER || !instruction_writes(back->instruction, expr_registers(expr)))
		return NULL;
	const struct expr *value =
		back->arch->written_value(rewriter->arena, back->instruction, (unsigned)expr->number);
	back->is_lost |= !value && (expr->number == back->arch->sp || expr->number == back->arch->link);
	return value ? value : expr_missing(rewriter->arena, PASSED_OVER);
}

/*
 * A refused return has no instruction after it. So its sites go one back, and read what that is about to write:
 *
 *     ldp   x29, x30, [sp], #32     here the CFA is sp+32, and the return address at sp+8
 *     retaa
 */
static const struct instruction *step_back_over(const struct move *move, const struct instruction *start)
{
	struct move unbound = *move;
	unbound.inputs.registers = NO_REGISTERS;
	unbound.previous -= move->previous != 0; /* it may join the sites there, and act after them */
	const struct instruction *previous = step_back(&unbound, start);
	struct stepped_back back = {
		{ move->drafts->arena, as_it_will_be }, move->routine->image->arch, previous, false
	};
	if (!previous || refusal(move, previous) || !back.arch->written_value ||
	    registers_have(move->inputs.registers, back.arch->pc))
		return NULL;
	for (size_t i = 0; i < move->count; i++) {
		struct site_trees copy = move->sites[i]->trees;
		site_trees_rewrite(&copy, &back.rewriter, NULL);
	}
	for (size_t i = 0; i < move->count && !back.is_lost; i++)
		site_trees_rewrite(&move->sites[i]->trees, &back.rewriter, NULL);
	return back.is_lost ? NULL : previous;
}

static void move_to(const struct move *move, const struct instruction *target)
{
	if (!move->is_fixed && !move->drafts->options->keeps_addresses && move->routine->image->kind == IMAGE_PROGRAM)
		target = cheaper(move, target);
	for (size_t i = 0; i < move->count; i++)
		move->sites[i]->site.address = target->address;
}

static bool leave_refused(const struct move *move, const struct instruction *start)
{
	const struct instruction *target = NULL;
	if (!move->is_fixed) {
		target = first_accepted(move, start, step_forward);
		target = target ? target : first_accepted(move, start, step_back);
	}
	bool reads_pc = registers_have(move->inputs.registers, move->routine->image->arch->pc);
	if (!target && start->does_nothing && !reads_pc && padding_leave(move->drafts, move->sites, move->count, start))
		return true;
	if (!target && !move->is_fixed && start->flow != FLOW_NEXT && step_back_over(move, start)) {
		for (size_t i = 0; i < move->count; i++)
			move->sites[i]->site.address = start[-1].address;
		return true;
	}
	if (!target && !move->is_fixed)
		target = pass_over(move, start);
	if (target)
		move_to(move, target);
	return target != NULL;
}

/* NULL if they can stay or were moved; else why not. */
static const char *move_sites(struct move *move)
{
	const struct site *first = &move->sites[0]->site;
	bool is_in_kernel = move->routine->image->kind != IMAGE_PROGRAM;
	if (first->watched_size || first->event || first->after_return)
		return NULL;
	const struct instruction *start = code_at(routine_code(move->routine), first->address);
	/* The kernel tells at once which of its own instructions it refuses, but not which are unsafe. */
	if (is_in_kernel && (!start || !start->hazard))
		return NULL;
	if (!start)
		return "the code there cannot be decoded";
	const char *why = refusal(move, start);
	if (!why && (is_cheap(move, start) || move->drafts->options->keeps_addresses))
		return NULL;
	find_inputs(move);
	if (why)
		return leave_refused(move, start) ? NULL : why;
	move_to(move, start);
	return NULL;
}

static int compare_drafts(const void *left, const void *right)
{
	const struct site *a = &(*(struct draft *const *)left)->site, *b = &(*(struct draft *const *)right)->site;
	return site_compare(&a, &b);
}

refused_sites drafts_move(struct drafts *drafts)
{
	refused_sites refused = { 0 };
	SORT(&drafts->all, compare_drafts);
	struct draft **all = drafts->all.items;
	size_t count = drafts->all.count; /* those that are added need no move */
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct routine *routine = all[first]->routine;
		while (end < count && sites_share_address(&all[first]->site, &all[end]->site))
			end++;
		struct move move = { drafts, all + first, end - first, routine, .next = UINT64_MAX };
		if (first && all[first - 1]->routine->image == routine->image)
			move.previous = all[first - 1]->site.address;
		if (end < count && all[end]->routine->image == routine->image)
			move.next = all[end]->site.address;
		const char *why = move_sites(&move);
		for (size_t i = first; why && i < end; i++)
			PUSH(drafts->arena, &refused, { &all[i]->site, why });
	}
	KEEP_IF(draft, &drafts->all, !(*draft)->is_replaced);
	SORT(&drafts->all, compare_drafts);
	return refused;
}
