/*
 * Each tree is walked operands first. A step that the program has already is used again, so for p->a and p->b
 *
 *     load(load(%di) + 0)     load(load(%di) + 8)
 *
 * there are four steps and not six. A load gets the guard of the place in the tree where it is met, and is shared only
 * where that guard is sure to pass. So `*p  ok ? *p : 0` loads once, but `a ? *p : 0  b ? *p : 0` has two loads.
 */
#include "value/capture/compile.h"

#include "base/map.h"
#include "value/capture/guard.h"
#include "value/capture/subcapture.h"

struct compiler {
	struct arena *arena, scratch;
	const struct site_trees *trees;
	struct sure_memory *sure;
	VEC(struct step) steps;
	struct map known;            /* from a step's key to its id */
	struct map guards;           /* from a guard's key to the guard */
	const struct guard *guard;   /* of what is being compiled */
	const struct guard *certain; /* tests that have passed if the program has come this far */
	uint32_t value;              /* the index of the one that is being compiled */
	bool names_addresses;
};

/* What tells a step from all others. The last word counts the loads that differ only in their guards. */
struct step_key {
	uint64_t kind, words[7];
};

static step_id compile_expr(struct compiler *compiler, const struct expr *expr);

void site_trees_rewrite(struct site_trees *trees, struct rewriter *rewriter,
                        void (*before)(struct rewriter *rewriter, struct reading *part))
{
	const struct expr **keys[] = { &trees->guard, &trees->frame, &trees->stack, &trees->return_address };
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		*keys[i] = expr_rewrite(rewriter, *keys[i]);
	trees->saved_words = expr_list_rewrite(rewriter, &trees->saved_words);
	trees->readings = reading_list_rewrite(rewriter, &trees->readings, before);
}

static struct step_key key_of(const struct step *step)
{
	const struct access *access = step_access(step);
	switch (step->kind) {
	case STEP_REGISTER:
		return (struct step_key){ step->kind, { step->reg.number, step->reg.word } };
	case STEP_ADDRESS:
	case STEP_TLS:
	case STEP_CONSTANT:
		return (struct step_key){ step->kind, { step->constant } };
	case STEP_LOAD:
		return (struct step_key){ step->kind, { access->base, access->offset, access->size, access->space } };
	case STEP_COPY:
		return (struct step_key){ step->kind,
			                  { access->base, access->offset, access->size, access->space,
			                    step->copy.bounds.size, step->copy.bounds.length } };
	case STEP_CONTEXT:
		return (struct step_key){ step->kind, { step->item, step->scope } };
	case STEP_SAVED_WORD:
	case STEP_SAVED_VALUE:
	case STEP_PARAMETER:
		return (struct step_key){ step->kind, { step->saved_index } };
	case STEP_CALL:
		return (struct step_key){ step->kind,
			                  { (uintptr_t)step->call.callee, step->call.value,
			                    hash_bytes(step->call.arguments, step->call.count * sizeof(step_id)) } };
	case STEP_MISSING:
		return (struct step_key){ step->kind, { (uintptr_t)step->reason } };
	case STEP_TEXT:
		return (struct step_key){ step->kind, { (uintptr_t)step->text.bytes, step->text.length } };
	case STEP_OPERATION:
		return (struct step_key){ step->kind,
			                  { step->binary.operation, step->binary.left, step->binary.right,
			                    step->binary.constant } };
	case STEP_SELECT:
		return (struct step_key){ step->kind,
			                  { step->select.condition, step->select.then, step->select.otherwise } };
	case STEP_SPELL:
		return (struct step_key){ step->kind, { (uintptr_t)step->spell.characters } };
	case STEP_STOP_UNLESS:
		return (struct step_key){ step->kind, { step->condition } };
	}
	abort();
}

static bool test_passes_here(const struct compiler *compiler, const struct guard *test)
{
	return guard_implies_test(compiler->guard, test) || guard_implies_test(compiler->certain, test);
}

static bool is_made_here(const struct compiler *compiler, step_id id)
{
	for (const struct guard *test = step_guard(&compiler->steps.items[id]); test; test = test->outer)
		if (!test_passes_here(compiler, test))
			return false;
	return true;
}

static step_id add(struct compiler *compiler, struct step step)
{
	for (struct step_key key = key_of(&step);; key.words[COUNT_OF(key.words) - 1]++) {
		step_id *id = MAP_ENTER(&compiler->scratch, &compiler->known, KEY(key), step_id);
		if (*id == NO_STEP) {
			*id = (step_id)compiler->steps.count;
			PUSH(&compiler->scratch, &compiler->steps, step);
			return *id;
		}
		if (is_made_here(compiler, *id))
			return *id;
	}
}

static const struct guard *chain(struct compiler *compiler, struct guard test, const struct guard *outer)
{
	struct step_key key = { test.kind, { test.step, test.index, test.stride, (uintptr_t)outer } };
	const struct guard **guard = MAP_ENTER(&compiler->scratch, &compiler->guards, KEY(key), const struct guard *);
	test.outer = outer;
	if (!*guard)
		*guard = arena_copy(compiler->arena, &test, sizeof(test));
	return *guard;
}

/* The test of the innermost array stays first, so that the guards of its elements differ in nothing else. */
static const struct guard *guard_with(struct compiler *compiler, struct guard test)
{
	const struct guard *guard = compiler->guard;
	if (test_passes_here(compiler, &test))
		return guard;
	if (guard && guard->kind == GUARD_LONGER && test.kind != GUARD_LONGER)
		return chain(compiler, *guard, chain(compiler, test, guard->outer));
	return chain(compiler, test, guard);
}

/* It looks through any `!`, which BPF then need not compute. */
static struct guard truth_test(const struct compiler *compiler, step_id id, bool is_true)
{
	const struct step *step = &compiler->steps.items[id];
	if (step->kind == STEP_OPERATION && step->binary.operation == OP_EQUAL && !step->binary.right &&
	    !step->binary.constant)
		return truth_test(compiler, step->binary.left, !is_true);
	return (struct guard){ is_true ? GUARD_NOT_ZERO : GUARD_ZERO, .step = id };
}

static bool is_constant_truth(const struct compiler *compiler, step_id id, bool is_true)
{
	const struct step *step = &compiler->steps.items[id];
	return step->kind == STEP_CONSTANT && (step->constant != 0) == is_true;
}

/* After `if p && p->n`, the value of p->n is the one that the condition saw. */
static void assume(struct compiler *compiler, step_id id, bool is_true)
{
	struct guard test = truth_test(compiler, id, is_true);
	compiler->certain = chain(compiler, test, compiler->certain);
	const struct step *step = &compiler->steps.items[test.step];
	if (step->kind != STEP_SELECT)
		return;
	bool holds = test.kind == GUARD_NOT_ZERO;
	if (is_constant_truth(compiler, step->select.otherwise, !holds)) {
		assume(compiler, step->select.condition, true);
		assume(compiler, step->select.then, holds);
	} else if (is_constant_truth(compiler, step->select.then, !holds)) {
		assume(compiler, step->select.condition, false);
		assume(compiler, step->select.otherwise, holds);
	}
}

static struct access compile_access(struct compiler *compiler, const struct expr *base, int64_t offset, uint64_t size,
                                    enum memory_space space)
{
	struct access access = { .base = compile_expr(compiler, base), .space = space, .offset = offset, .size = size };
	access.cannot_fault =
		compiler->sure && compiler->sure->has(compiler->sure, base, offset, (int64_t)(offset + size));
	access.guard = access.cannot_fault ? NULL : compiler->guard;
	return access;
}

static struct access compile_address(struct compiler *compiler, const struct expr *address, uint64_t size,
                                     enum memory_space space)
{
	int64_t offset;
	const struct expr *base = expr_base(address, &offset);
	return compile_access(compiler, base, offset, size, space);
}

static const step_id *compile_list(struct compiler *compiler, const expr_list *exprs)
{
	step_id *ids = ARENA_ARRAY(compiler->arena, step_id, exprs->count);
	for (size_t i = 0; i < exprs->count; i++)
		ids[i] = compile_expr(compiler, exprs->items[i]);
	return ids;
}

static step_id compile_string(struct compiler *compiler, const struct reading *reading)
{
	if (reading->kind == READING_COMM)
		return add(compiler, (struct step){ STEP_CONTEXT, .item = CONTEXT_COMM });
	if (reading->kind == READING_TEXT)
		return add(compiler, (struct step){ STEP_TEXT, .text = { reading->text, strlen(reading->text) } });
	struct string_bounds bounds = { reading->string.size, compile_expr(compiler, reading->string.length),
		                        reading->string.ends_at_size };
	if (reading->kind == READING_SPELT) {
		const expr_list *characters = &reading->string.characters;
		return add(compiler, (struct step){ STEP_SPELL, .spell = { compile_list(compiler, characters),
		                                                           characters->count, bounds } });
	}
	struct access access =
		compile_address(compiler, reading->string.address, string_extent(&bounds), reading->string.space);
	return add(compiler, (struct step){ STEP_COPY, .copy = { access, bounds } });
}

static step_id compile_operand(struct compiler *compiler, const struct reading *reading)
{
	switch (reading->kind) {
	case READING_MISSING:
		return add(compiler, (struct step){ STEP_MISSING, .reason = reading->reason });
	case READING_NUMBER:
		return compile_expr(compiler, reading->number.low);
	case READING_SAVED:
		return add(compiler, (struct step){ STEP_SAVED_VALUE, .saved_index = reading->saved_index });
	case READING_GROUP:
	case READING_CALL:
		return add(compiler, (struct step){ STEP_MISSING, .reason = &reason_unreachable });
	default:
		return compile_string(compiler, reading);
	}
}

static step_id compile_operation(struct compiler *compiler, const struct expr *expr)
{
	struct step step = { STEP_OPERATION,
		             .binary = { .operation = expr->operation, .left = compile_expr(compiler, expr->left) } };
	if (expr->right->kind == EXPR_CONSTANT)
		step.binary.constant = expr->right->number;
	else
		step.binary.right = compile_expr(compiler, expr->right);
	return add(compiler, step);
}

static step_id compile_way(struct compiler *compiler, const struct expr *choice, step_id condition, bool is_true)
{
	const struct guard *outer = compiler->guard;
	if (!choice->is_eager)
		compiler->guard = guard_with(compiler, truth_test(compiler, condition, is_true));
	step_id way = compile_expr(compiler, is_true ? choice->right : choice->otherwise);
	compiler->guard = outer;
	return way;
}

static step_id compile_choice(struct compiler *compiler, const struct expr *expr)
{
	struct step step = { .kind = STEP_SELECT };
	step.select.condition = compile_expr(compiler, expr->left);
	step.select.then = compile_way(compiler, expr, step.select.condition, true);
	step.select.otherwise = compile_way(compiler, expr, step.select.condition, false);
	return add(compiler, step);
}

static step_id compile_call(struct compiler *compiler, const struct expr *expr)
{
	VEC(step_id) arguments = { 0 };
	for (const struct expr *list = expr->left; list; list = list->right)
		PUSH(compiler->arena, &arguments, compile_expr(compiler, list->left));
	/* Its callees may not be planned yet, so whether any of them needs names is not known. */
	compiler->names_addresses = true;
	return add(compiler,
	           (struct step){ STEP_CALL, .call = { expr->callee, arguments.items, (uint32_t)arguments.count,
	                                               expr->callee->kind == SUBCAPTURE_SEARCH ? 0 : compiler->value,
	                                               compiler->guard } });
}

static step_id compile_expr(struct compiler *compiler, const struct expr *expr)
{
	if (!expr)
		return NO_STEP;
	switch (expr->kind) {
	case EXPR_MISSING:
		return add(compiler, (struct step){ STEP_MISSING, .reason = expr->reason });
	case EXPR_CONSTANT:
		return add(compiler, (struct step){ STEP_CONSTANT, .constant = expr->number });
	case EXPR_REGISTER:
		return add(compiler, (struct step){ STEP_REGISTER, .reg = { (unsigned)expr->number, expr->word } });
	case EXPR_ADDRESS:
		return add(compiler, (struct step){ STEP_ADDRESS, .constant = expr->number });
	case EXPR_TLS:
		return add(compiler, (struct step){ STEP_TLS, .constant = expr->number });
	case EXPR_LOAD:
		return add(compiler,
		           (struct step){ STEP_LOAD, .load = compile_access(compiler, expr->left, (int64_t)expr->number,
		                                                            expr->size, expr->space) });
	case EXPR_OPERATION:
		return compile_operation(compiler, expr);
	case EXPR_CHOICE:
		return compile_choice(compiler, expr);
	case EXPR_CONTEXT:
		return add(compiler, (struct step){ STEP_CONTEXT, .item = expr->item, .scope = (uint32_t)expr->index,
		                                    .stack_pointer = compile_expr(compiler, expr->left) });
	case EXPR_TEXT:
		return add(compiler, (struct step){ STEP_TEXT, .text = { expr->text, expr->number } });
	case EXPR_OPERAND:
		return compile_operand(compiler, &compiler->trees->readings.items[expr->index]);
	case EXPR_SAVED:
		return add(compiler, (struct step){ STEP_SAVED_WORD, .saved_index = expr->index });
	case EXPR_PARAMETER:
		return add(compiler, (struct step){ STEP_PARAMETER, .parameter_index = expr->index });
	case EXPR_CALL:
		return compile_call(compiler, expr);
	case EXPR_ARGUMENTS:
	case EXPR_ENTRY:
		break;
	}
	return add(compiler, (struct step){ STEP_MISSING, .reason = &reason_unreachable });
}

static struct emit compile_with_view(struct compiler *compiler, const struct reading *reading);

static struct emit compile_number(struct compiler *compiler, const struct reading *reading)
{
	struct emit emit = { EMIT_NUMBER, reading->shape,
		             .number = { .low = compile_expr(compiler, reading->number.low) } };
	emit.number.high = compile_expr(compiler, reading->number.high);
	if (reading->shape->kind == SHAPE_ENUM && !emit.number.high) {
		emit.number.names = type_body(reading->type)->enumerators.items;
		emit.number.name_count = type_body(reading->type)->enumerators.count;
	}
	return emit;
}

static const struct guard *guard_of_part(struct compiler *compiler, const struct reading *group, step_id length,
                                         size_t index)
{
	const struct step *step = &compiler->steps.items[length];
	if (!length || group->group.ends_by_itself || (step->kind == STEP_CONSTANT && step->constant > index))
		return compiler->guard;
	uint64_t stride = group->group.size / group->group.parts.count;
	return guard_with(compiler, (struct guard){ GUARD_LONGER, length, index, .stride = stride });
}

static const struct emit *compile_parts(struct compiler *compiler, const struct reading *group, step_id length,
                                        const step_id *conditions)
{
	const struct guard *outer = compiler->guard;
	struct emit *emits = ARENA_ARRAY(compiler->arena, struct emit, group->group.parts.count);
	for (size_t i = 0; i < group->group.parts.count; i++) {
		compiler->guard = conditions ? guard_with(compiler, truth_test(compiler, conditions[i], true))
		                             : guard_of_part(compiler, group, length, i);
		emits[i] = compile_with_view(compiler, &group->group.parts.items[i]);
		compiler->guard = outer;
	}
	return emits;
}

static struct emit compile_group(struct compiler *compiler, const struct reading *reading)
{
	struct emit emit = { EMIT_GROUP, reading->shape,
		             .group = { .count = reading->group.parts.count,
		                        .is_truncated = reading->group.is_truncated,
		                        .is_optional = reading->group.is_optional,
		                        .if_none = reading->group.if_none,
		                        .renderer = reading->group.renderer,
		                        .renderer_data = reading->group.renderer_data } };
	compiler->names_addresses |= emit.group.renderer && emit.group.renderer->names_addresses;
	emit.group.length = compile_expr(compiler, reading->group.length);
	if (reading->group.address)
		emit.group.extent =
			compile_address(compiler, reading->group.address, reading->group.size, reading->group.space);
	if (reading->group.conditions.count)
		emit.group.conditions = compile_list(compiler, &reading->group.conditions);
	emit.group.parts = compile_parts(compiler, reading, emit.group.length, emit.group.conditions);
	return emit;
}

static struct emit compile_text(struct compiler *compiler, const struct reading *reading)
{
	struct emit emit = { EMIT_STRING, reading->shape, .string = { .step = compile_string(compiler, reading) } };
	if (reading_is_string(reading)) {
		emit.string.is_asked_for = reading->string.is_asked_for;
		emit.string.room = compile_expr(compiler, reading->string.room);
	}
	return emit;
}

static struct emit compile_reading(struct compiler *compiler, const struct reading *reading)
{
	switch (reading->kind) {
	case READING_MISSING:
		return (struct emit){ EMIT_MISSING, reading->shape, .reason = reading->reason };
	case READING_NUMBER:
		return compile_number(compiler, reading);
	case READING_GROUP:
		return compile_group(compiler, reading);
	case READING_CALL:
		return (struct emit){ EMIT_CALL, reading->shape,
			              .call = { compile_expr(compiler, reading->call.expr), reading->call.is_linked } };
	case READING_SAVED:
		return (struct emit){ EMIT_SAVED, reading->shape, .saved_index = reading->saved_index };
	default:
		return compile_text(compiler, reading);
	}
}

static struct emit compile_with_view(struct compiler *compiler, const struct reading *reading)
{
	struct emit emit = compile_reading(compiler, reading);
	if (reading->view) {
		struct emit view = compile_with_view(compiler, reading->view);
		emit.view = arena_copy(compiler->arena, &view, sizeof(view));
	}
	return emit;
}

/* The condition has read what it needs of its operands, and no value is made of them. */
static const struct emit *compile_readings(struct compiler *compiler, const reading_list *readings, size_t value_count)
{
	static const struct guard never = { .kind = GUARD_NEVER };
	struct emit *emits = ARENA_ARRAY(compiler->arena, struct emit, readings->count);
	for (size_t i = 0; i < readings->count; i++) {
		compiler->guard = i < value_count ? NULL : &never;
		compiler->value = (uint32_t)i + 1;
		emits[i] = compile_with_view(compiler, &readings->items[i]);
	}
	compiler->guard = NULL;
	return emits;
}

static step_id stop_unless(struct compiler *compiler, const struct expr *expr)
{
	step_id condition = compile_expr(compiler, expr);
	if (condition) {
		add(compiler, (struct step){ STEP_STOP_UNLESS, .condition = condition });
		assume(compiler, condition, true);
	}
	return condition;
}

const struct capture *capture_compile(struct arena *arena, const struct site_trees *trees, struct sure_memory *sure)
{
	struct compiler compiler = { .arena = arena, .trees = trees, .sure = sure };
	struct capture *capture = ARENA_NEW(arena, struct capture);
	PUSH(&compiler.scratch, &compiler.steps, { STEP_MISSING, .reason = &reason_unreachable }); /* NO_STEP */
	capture->guard = stop_unless(&compiler, trees->guard);
	capture->frame = compile_expr(&compiler, trees->frame);
	capture->stack = compile_expr(&compiler, trees->stack);
	capture->return_address = compile_expr(&compiler, trees->return_address);
	capture->last_key = (step_id)compiler.steps.count - 1;
	stop_unless(&compiler, trees->condition);
	capture->saved_words = compile_list(&compiler, &trees->saved_words);
	capture->saved_word_count = trees->saved_words.count;
	capture->emits = compile_readings(&compiler, &trees->readings, trees->value_count);
	capture->emit_count = trees->readings.count;
	capture->value_count = trees->value_count;
	capture->last = (step_id)compiler.steps.count - 1;
	capture->steps = arena_copy(arena, compiler.steps.items, compiler.steps.count * sizeof(struct step));
	FOR_EACH(step, &compiler.steps)
		capture->asks_for_cpu |= step->kind == STEP_CONTEXT && step->item == CONTEXT_CPU;
	capture->names_addresses = compiler.names_addresses;
	arena_free(&compiler.scratch);
	return capture;
}
