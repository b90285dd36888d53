#include "arch/x86/stub/quick_test.h"

#include "arch/x86/regs/regs.h"
#include "arch/x86/stub/operations.h"

/* A left operand waits in one of the frame's slots that are not in use yet. */
enum { MOST_PARTS = 4, DEEPEST = 6 };

struct parts {
	step_id items[MOST_PARTS];
	size_t count;
};

static bool is_leaf(const struct step *step)
{
	return step->kind == STEP_CONSTANT || (step->kind == STEP_REGISTER && step->reg.number < X86_IP &&
	                                       step->reg.number != X86_SP && !step->reg.word);
}

static bool is_quick(const struct step *steps, step_id id, unsigned depth)
{
	const struct step *step = &steps[id];
	if (step->kind != STEP_OPERATION)
		return is_leaf(step);
	return depth < DEEPEST && stub_operation_is_plain(step) && is_quick(steps, step->binary.left, depth + 1) &&
	       (!step->binary.right || is_quick(steps, step->binary.right, depth + 1));
}

static bool is_negation(const struct step *step)
{
	return step->kind == STEP_OPERATION && step->binary.operation == OP_EQUAL && !step->binary.right &&
	       !step->binary.constant;
}

/* `a && b` is a select whose other way is 0. It is false if either is, even where the other is missing. */
static void find_parts(const struct step *steps, step_id id, struct parts *parts)
{
	const struct step *step = &steps[id];
	const struct step *otherwise = step->kind == STEP_SELECT ? &steps[step->select.otherwise] : NULL;
	if (is_negation(step) && is_negation(&steps[step->binary.left])) {
		find_parts(steps, steps[step->binary.left].binary.left, parts);
	} else if (otherwise && otherwise->kind == STEP_CONSTANT && !otherwise->constant) {
		find_parts(steps, step->select.condition, parts);
		find_parts(steps, step->select.then, parts);
	} else if (step->kind != STEP_CONSTANT && is_quick(steps, id, 0) && parts->count < MOST_PARTS) {
		parts->items[parts->count++] = id;
	}
}

static void get_leaf(struct assembler *code, ZydisRegister to, const struct step *leaf)
{
	OP(code, MOV, reg(to),
	   leaf->kind == STEP_CONSTANT ? imm((int64_t)leaf->constant) : runtime_quick_register(leaf->reg.number));
}

/* Into RAX. */
static void compute(struct assembler *code, const struct step *steps, step_id id, unsigned depth)
{
	const struct step *step = &steps[id];
	if (is_leaf(step)) {
		get_leaf(code, RAX, step);
		return;
	}
	step_id right = step->binary.right;
	compute(code, steps, step->binary.left, depth + 1);
	if (right && is_leaf(&steps[right])) {
		get_leaf(code, RCX, &steps[right]);
	} else if (right) {
		operand waiting = MEMBER(RSP, struct stub_frame, registers[QUICKLY_SAVED_REGISTERS]);
		waiting.mem.displacement += depth * (int64_t)sizeof(uint64_t);
		OP(code, MOV, waiting, reg(RAX));
		compute(code, steps, right, depth + 1);
		OP(code, MOV, reg(RCX), reg(RAX));
		OP(code, MOV, reg(RAX), waiting);
	} else if (step->binary.operation != OP_SIGN_EXTEND) {
		OP(code, MOV, reg(RCX), imm((int64_t)step->binary.constant));
	}
	stub_apply_plain(code, step);
}

/* Counting is harmless after the recorder's death, so that is not asked. */
void quick_test_compile(struct assembler *code, const struct runtime *runtime, const struct stub_site *site)
{
	const struct step *steps = site->capture->steps;
	struct parts parts = { .count = 0 };
	struct code_label is_false = { 0 }, goes_on = { 0 };
	if (site->only_reports && site->last_stop)
		find_parts(steps, steps[site->last_stop].condition, &parts);
	if (!parts.count)
		return;
	runtime_save_quickly(code);
	for (size_t i = 0; i < parts.count; i++) {
		compute(code, steps, parts.items[i], 0);
		OP(code, TEST, reg(RAX), reg(RAX));
		if (i + 1 < parts.count)
			GO(code, JZ, &is_false);
	}
	GO(code, JNZ, &goes_on);
	code_bind(code, &is_false);
	runtime_get_header(code, runtime);
	OP(code, RDGSBASE, reg(RAX));
	OP(code, SUB, reg(RAX), reg(RCX));
	OP(code, CMP, reg(RAX), imm((int64_t)runtime->options.area_size));
	GO(code, JNB, &goes_on);
	OP(code, ADD, reg(RAX), reg(RCX));
	OP(code, INC, MEMBER(RAX, struct thread_block, counts.filtered));
	runtime_restore_quickly(code, HIT_DONE);
	BARE_OP(code, RET);
	code_bind(code, &goes_on);
	runtime_restore_quickly(code, HIT_PENDING);
}
