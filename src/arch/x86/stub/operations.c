/* An operation has its left operand in RAX and its right in RCX, and leaves its result in RAX. */
#include "arch/x86/stub/operations.h"

#include "arch/x86/stub/texts.h"

enum { WORD_BITS = 64 };

static bool divides(enum operation operation)
{
	return operation == OP_DIVIDE || operation == OP_DIVIDE_UNSIGNED || operation == OP_REMAINDER ||
	       operation == OP_REMAINDER_UNSIGNED;
}

bool stub_operation_is_total(enum operation operation)
{
	return !divides(operation) && operation != OP_REAL_FROM_SINGLE && operation != OP_TEXT_MATCHES;
}

bool stub_can_compute(const struct step *steps, const struct step *step)
{
	enum operation operation = step->binary.operation;
	if (operation_takes_text(operation))
		return stub_can_compare_texts(steps, step);
	if (operation == OP_SIGN_EXTEND)
		return step->binary.right == NO_STEP;
	return operation < OP_SIGN_EXTEND || operation == OP_REAL_EQUAL || operation == OP_REAL_LESS ||
	       operation == OP_REAL_FROM_SINGLE;
}

static void compare(struct assembler *code, ZydisMnemonic set)
{
	OP(code, CMP, reg(RAX), reg(RCX));
	code_add(code, set, (operand[]){ low(RAX, 1) }, 1);
	OP(code, MOVZX, low(RAX, 4), low(RAX, 1));
}

/* The processor takes the count modulo 64. */
static void shift(struct assembler *code, ZydisMnemonic mnemonic)
{
	bool is_signed = mnemonic == ZYDIS_MNEMONIC_SAR;
	OP(code, MOV, low(RDX, 4), imm(is_signed ? WORD_BITS - 1 : 0));
	OP(code, CMP, reg(RCX), imm(WORD_BITS));
	OP(code, CMOVNB, reg(is_signed ? RCX : RAX), reg(RDX));
	code_add(code, mnemonic, (operand[]){ reg(RAX), low(RCX, 1) }, 2);
}

static void extend_sign(struct assembler *code, uint64_t bits)
{
	if (bits == 0 || bits >= WORD_BITS)
		return;
	OP(code, SHL, reg(RAX), imm(WORD_BITS - (int64_t)bits));
	OP(code, SAR, reg(RAX), imm(WORD_BITS - (int64_t)bits));
}

/* idiv traps on the lowest number over -1, so that divisor becomes 1. */
static void divide(struct assembler *code, enum operation operation, struct code_label *is_unavailable)
{
	struct code_label is_safe = { 0 };
	OP(code, TEST, reg(RCX), reg(RCX));
	GO(code, JZ, is_unavailable);
	if (operation == OP_DIVIDE || operation == OP_REMAINDER) {
		OP(code, CMP, reg(RCX), imm(-1));
		GO(code, JNZ, &is_safe);
		OP(code, NEG, reg(RAX));
		OP(code, NEG, reg(RCX));
		code_bind(code, &is_safe);
		BARE_OP(code, CQO);
		OP(code, IDIV, reg(RCX));
	} else {
		OP(code, XOR, low(RDX, 4), low(RDX, 4));
		OP(code, DIV, reg(RCX));
	}
	if (operation == OP_REMAINDER || operation == OP_REMAINDER_UNSIGNED)
		OP(code, MOV, reg(RAX), reg(RDX));
}

/* Makes a double's bits into a signed number of the same order, in which both zeros are 0. RSI is infinity. */
static void order_real(struct assembler *code, ZydisRegister real, struct code_label *is_nan)
{
	OP(code, MOV, reg(RDX), reg(real));
	OP(code, BTR, reg(real), imm(WORD_BITS - 1));
	OP(code, CMP, reg(real), reg(RSI));
	GO(code, JNBE, is_nan);
	OP(code, SAR, reg(RDX), imm(WORD_BITS - 1));
	OP(code, XOR, reg(real), reg(RDX));
	OP(code, SUB, reg(real), reg(RDX));
}

static void compare_reals(struct assembler *code, ZydisMnemonic set)
{
	struct code_label is_nan = { 0 }, done = { 0 };
	OP(code, MOV, reg(RSI), imm(INT64_C(0x7ff) << 52));
	order_real(code, RAX, &is_nan);
	order_real(code, RCX, &is_nan);
	compare(code, set);
	GO(code, JMP, &done);
	code_bind(code, &is_nan);
	OP(code, XOR, low(RAX, 4), low(RAX, 4));
	code_bind(code, &done);
}

/* Zeros and normal numbers. The recorder gets the rest. */
static void widen_single(struct assembler *code, struct code_label *is_undecided)
{
	enum { SMALLEST_NORMAL = 1 << 23, INFINITE = 0xff << 23, MORE_FRACTION_BITS = 29, MORE_BIAS = 1023 - 127 };
	struct code_label is_zero = { 0 };
	OP(code, MOV, low(RDX, 4), low(RAX, 4));
	OP(code, AND, low(RAX, 4), imm(INT32_MAX));
	GO(code, JZ, &is_zero);
	OP(code, CMP, low(RAX, 4), imm(SMALLEST_NORMAL));
	GO(code, JB, is_undecided);
	OP(code, CMP, low(RAX, 4), imm(INFINITE));
	GO(code, JNB, is_undecided);
	OP(code, SHL, reg(RAX), imm(MORE_FRACTION_BITS));
	OP(code, MOV, reg(RCX), imm((int64_t)MORE_BIAS << 52));
	OP(code, ADD, reg(RAX), reg(RCX));
	code_bind(code, &is_zero);
	OP(code, SHR, low(RDX, 4), imm(31));
	OP(code, SHL, reg(RDX), imm(WORD_BITS - 1));
	OP(code, OR, reg(RAX), reg(RDX));
}

static void apply(struct assembler *code, const struct step *step, struct code_label *is_unavailable,
                  struct code_label *is_undecided)
{
	static const struct {
		void (*compile)(struct assembler *code, ZydisMnemonic mnemonic); /* NULL: it is that one instruction */
		ZydisMnemonic mnemonic;
	} ways[OP_COUNT] = {
		[OP_ADD] = { NULL, ZYDIS_MNEMONIC_ADD },
		[OP_SUBTRACT] = { NULL, ZYDIS_MNEMONIC_SUB },
		[OP_MULTIPLY] = { NULL, ZYDIS_MNEMONIC_IMUL },
		[OP_AND] = { NULL, ZYDIS_MNEMONIC_AND },
		[OP_OR] = { NULL, ZYDIS_MNEMONIC_OR },
		[OP_XOR] = { NULL, ZYDIS_MNEMONIC_XOR },
		[OP_SHIFT_LEFT] = { shift, ZYDIS_MNEMONIC_SHL },
		[OP_SHIFT_RIGHT] = { shift, ZYDIS_MNEMONIC_SHR },
		[OP_SHIFT_RIGHT_SIGNED] = { shift, ZYDIS_MNEMONIC_SAR },
		[OP_EQUAL] = { compare, ZYDIS_MNEMONIC_SETZ },
		[OP_LESS] = { compare, ZYDIS_MNEMONIC_SETL },
		[OP_LESS_UNSIGNED] = { compare, ZYDIS_MNEMONIC_SETB },
		[OP_REAL_EQUAL] = { compare_reals, ZYDIS_MNEMONIC_SETZ },
		[OP_REAL_LESS] = { compare_reals, ZYDIS_MNEMONIC_SETL },
	};
	enum operation operation = step->binary.operation;
	if (divides(operation))
		divide(code, operation, is_unavailable);
	else if (operation == OP_SIGN_EXTEND)
		extend_sign(code, step->binary.constant);
	else if (operation == OP_REAL_FROM_SINGLE)
		widen_single(code, is_undecided);
	else if (ways[operation].compile)
		ways[operation].compile(code, ways[operation].mnemonic);
	else
		code_add(code, ways[operation].mnemonic, (operand[]){ reg(RAX), reg(RCX) }, 2);
}

bool stub_operation_is_plain(const struct step *step)
{
	enum operation operation = step->binary.operation;
	bool shifts = operation == OP_SHIFT_LEFT || operation == OP_SHIFT_RIGHT || operation == OP_SHIFT_RIGHT_SIGNED;
	return operation == OP_SIGN_EXTEND ? !step->binary.right
	                                   : operation < OP_SIGN_EXTEND && !shifts && !divides(operation);
}

void stub_apply_plain(struct assembler *code, const struct step *step)
{
	apply(code, step, NULL, NULL);
}

/* Ends the code of a step whose word is in RAX, unless it has gone to one of the labels. */
static void put_result(const struct site_code *site, step_id id, struct code_label *is_unavailable,
                       struct code_label *is_undecided)
{
	struct code_label done = { 0 };
	put_word(site, id, RAX);
	if (!site->homes[id].status_at)
		return;
	put_status(site, id, imm(STUB_KNOWN));
	GO(site->code, JMP, &done);
	code_bind(site->code, is_undecided);
	put_status(site, id, imm(STUB_UNDECIDED));
	GO(site->code, JMP, &done);
	code_bind(site->code, is_unavailable);
	put_status(site, id, imm(STUB_UNAVAILABLE));
	code_bind(site->code, &done);
}

void stub_compile_operation(const struct site_code *site, step_id id)
{
	const struct step *step = &site->steps[id];
	struct code_label is_unavailable = { 0 }, is_undecided = { 0 };
	for (size_t i = 0; step_operand(step, i); i++)
		go_by_status(site, step_operand(step, i), &is_unavailable, &is_undecided);
	if (operation_takes_text(step->binary.operation)) {
		stub_compare_texts(site, step, &is_undecided);
	} else {
		get_word(site, RAX, step->binary.left);
		if (step->binary.right)
			get_word(site, RCX, step->binary.right);
		else if (step->binary.operation != OP_SIGN_EXTEND)
			OP(site->code, MOV, reg(RCX), imm((int64_t)step->binary.constant));
		apply(site->code, step, &is_unavailable, &is_undecided);
	}
	put_result(site, id, &is_unavailable, &is_undecided);
}

/* Where both ways agree, the condition need not be known. */
static void select_without_condition(const struct site_code *site, const struct step *step, struct code_label *has_word,
                                     struct code_label *is_unavailable, struct code_label *is_undecided)
{
	struct code_label differ = { 0 };
	go_by_status(site, step->select.then, &differ, is_undecided);
	go_by_status(site, step->select.otherwise, &differ, is_undecided);
	get_word(site, RAX, step->select.then);
	get_word(site, RCX, step->select.otherwise);
	OP(site->code, CMP, reg(RAX), reg(RCX));
	GO(site->code, JZ, has_word);
	code_bind(site->code, &differ);
	go_by_status(site, step->select.condition, is_unavailable, is_undecided);
}

void stub_compile_select(const struct site_code *site, step_id id)
{
	struct assembler *code = site->code;
	const struct step *step = &site->steps[id];
	struct code_label is_unavailable = { 0 }, is_undecided = { 0 }, is_unknown = { 0 }, is_false = { 0 },
			  has_word = { 0 };
	go_by_status(site, step->select.condition, &is_unknown, &is_unknown);
	get_word(site, RAX, step->select.condition);
	OP(code, TEST, reg(RAX), reg(RAX));
	GO(code, JZ, &is_false);
	go_by_status(site, step->select.then, &is_unavailable, &is_undecided);
	get_word(site, RAX, step->select.then);
	GO(code, JMP, &has_word);
	code_bind(code, &is_unknown);
	if (!is_always_known(site, step->select.condition))
		select_without_condition(site, step, &has_word, &is_unavailable, &is_undecided);
	code_bind(code, &is_false);
	go_by_status(site, step->select.otherwise, &is_unavailable, &is_undecided);
	get_word(site, RAX, step->select.otherwise);
	code_bind(code, &has_word);
	put_result(site, id, &is_unavailable, &is_undecided);
}
