#include "tracefs/bpf/body/operations.h"

#include "tracefs/bpf/machine/arithmetic.h"

bool operation_is_compiled(const struct step *step)
{
	if (step->binary.operation == OP_SIGN_EXTEND)
		return !step->binary.right && step->binary.constant <= 64;
	return arithmetic_is_compiled(step->binary.operation);
}

bool operation_is_total(const struct step *step)
{
	return operation_is_compiled(step) && !arithmetic_is_partial(step->binary.operation);
}

size_t operation_weight(const struct step *step)
{
	enum { OPERANDS_AND_RESULT = 10 };
	return OPERANDS_AND_RESULT + arithmetic_weight(step->binary.operation);
}

void compile_operation_step(const struct site_code *site, step_id id)
{
	const struct step *step = &site->steps[id];
	get_word(site, LEFT, step->binary.left);
	if (step->binary.right)
		get_word(site, RIGHT, step->binary.right);
	else
		asm_set(site->code, RIGHT, step->binary.constant);
	if (!is_always_known(site, id)) {
		get_status(site, STATUS, step->binary.left);
		merge_status(site, STATUS, step->binary.right);
	}
	arithmetic_compile(site->code, step->binary.operation);
	put_result(site, id, LEFT, STATUS);
}

/* Where both ways agree, the condition need not be known. */
static void select_blindly(const struct site_code *site, const struct step *step, struct label *done)
{
	struct assembly *code = site->code;
	struct label differ = { 0 };
	get_word(site, LEFT, step->select.then);
	get_word(site, RIGHT, step->select.otherwise);
	get_status(site, STATUS, step->select.then);
	merge_status(site, STATUS, step->select.otherwise);
	asm_jump_if_constant(code, STATUS, BPF_JNE, STATUS_KNOWN, &differ);
	asm_jump_if(code, LEFT, BPF_JEQ, RIGHT, done);
	asm_bind(code, &differ);
	merge_status(site, STATUS, step->select.condition);
	asm_jump(code, done);
}

void compile_select_step(const struct site_code *site, step_id id)
{
	struct assembly *code = site->code;
	const struct step *step = &site->steps[id];
	struct label is_known = { 0 }, done = { 0 };
	if (!is_always_known(site, step->select.condition)) {
		get_status(site, STATUS, step->select.condition);
		asm_jump_if_constant(code, STATUS, BPF_JEQ, STATUS_KNOWN, &is_known);
		select_blindly(site, step, &done);
		asm_bind(code, &is_known);
	}
	get_word(site, R3, step->select.condition);
	get_word(site, LEFT, step->select.then);
	get_status(site, STATUS, step->select.then);
	asm_jump_if_constant(code, R3, BPF_JNE, 0, &done);
	get_word(site, LEFT, step->select.otherwise);
	get_status(site, STATUS, step->select.otherwise);
	asm_bind(code, &done);
	put_result(site, id, LEFT, STATUS);
}
