#include "tracefs/bpf/machine/arithmetic.h"

#define SIGN_BIT (UINT64_C(1) << 63)
#define INFINITY_BITS UINT64_C(0x7ff0000000000000)

static void plain(struct assembly *code, unsigned opcode)
{
	asm_apply(code, opcode, LEFT, RIGHT);
}

static void compare(struct assembly *code, unsigned test)
{
	struct label holds = { 0 };
	asm_set(code, R3, 1);
	asm_jump_if(code, LEFT, test, RIGHT, &holds);
	asm_set(code, R3, 0);
	asm_bind(code, &holds);
	asm_move(code, LEFT, R3);
}

static void shift(struct assembly *code, unsigned opcode)
{
	struct label is_short = { 0 };
	asm_jump_if_constant(code, RIGHT, BPF_JLT, 64, &is_short);
	asm_set(code, RIGHT, 63);
	if (opcode != BPF_ARSH)
		asm_set(code, LEFT, 0);
	asm_bind(code, &is_short);
	plain(code, opcode);
}

static void divide(struct assembly *code, unsigned opcode)
{
	struct label is_defined = { 0 };
	asm_jump_if_constant(code, RIGHT, BPF_JNE, 0, &is_defined);
	asm_apply_constant(code, BPF_OR, STATUS, STATUS_UNAVAILABLE);
	asm_bind(code, &is_defined);
	plain(code, opcode);
}

/* `sign` is 0 or all ones. */
static void negate_by(struct assembly *code, unsigned number, unsigned sign)
{
	asm_apply(code, BPF_XOR, number, sign);
	asm_apply(code, BPF_SUB, number, sign);
}

static void get_sign(struct assembly *code, unsigned sign, unsigned number)
{
	asm_move(code, sign, number);
	asm_apply_constant(code, BPF_ARSH, sign, 63);
}

/* BPF has had a signed division only since Linux 6.6. */
static void divide_signed(struct assembly *code, unsigned opcode)
{
	get_sign(code, R3, LEFT);
	negate_by(code, LEFT, R3);
	get_sign(code, R4, RIGHT);
	negate_by(code, RIGHT, R4);
	divide(code, opcode);
	if (opcode == BPF_DIV)
		asm_apply(code, BPF_XOR, R3, R4);
	negate_by(code, LEFT, R3);
}

static void extend_sign(struct assembly *code, unsigned unused)
{
	(void)unused;
	asm_apply_constant(code, BPF_NEG, RIGHT, 0);
	asm_apply_constant(code, BPF_AND, RIGHT, 63);
	plain(code, BPF_LSH);
	plain(code, BPF_ARSH);
}

/* A double's magnitude is ordered as an integer is; with its sign, the two zeros become one. */
static void order_as_integer(struct assembly *code, unsigned real, struct label *is_nan)
{
	get_sign(code, R3, real);
	asm_set(code, R4, ~SIGN_BIT);
	asm_apply(code, BPF_AND, real, R4);
	asm_set(code, R4, INFINITY_BITS);
	asm_jump_if(code, real, BPF_JGT, R4, is_nan);
	negate_by(code, real, R3);
}

static void compare_reals(struct assembly *code, unsigned test)
{
	struct label is_nan = { 0 }, done = { 0 };
	order_as_integer(code, LEFT, &is_nan);
	order_as_integer(code, RIGHT, &is_nan);
	compare(code, test);
	asm_jump(code, &done);
	asm_bind(code, &is_nan);
	asm_set(code, LEFT, 0);
	asm_bind(code, &done);
}

/* What is neither zero nor a normal number is left to the recorder. */
static void widen_single(struct assembly *code, unsigned unused)
{
	(void)unused;
	enum { SMALLEST_NORMAL = 0x00800000, SINGLE_INFINITY = 0x7f800000, MORE_FRACTION_BITS = 29 };
	struct label is_odd = { 0 }, done = { 0 };
	asm_move(code, R3, LEFT);
	asm_apply_constant(code, BPF_AND, R3, INT32_MAX);
	asm_apply_constant(code, BPF_RSH, LEFT, 31);
	asm_apply_constant(code, BPF_LSH, LEFT, 63);
	asm_jump_if_constant(code, R3, BPF_JEQ, 0, &done);
	asm_jump_if_constant(code, R3, BPF_JLT, SMALLEST_NORMAL, &is_odd);
	asm_jump_if_constant(code, R3, BPF_JGE, SINGLE_INFINITY, &is_odd);
	asm_apply_constant(code, BPF_LSH, R3, MORE_FRACTION_BITS);
	asm_set(code, R4, (uint64_t)(1023 - 127) << 52);
	asm_apply(code, BPF_ADD, R3, R4);
	asm_apply(code, BPF_OR, LEFT, R3);
	asm_jump(code, &done);
	asm_bind(code, &is_odd);
	asm_apply_constant(code, BPF_OR, STATUS, STATUS_UNDECIDED);
	asm_bind(code, &done);
}

/* What may be out of range is left to the recorder. */
static void truncate_real(struct assembly *code, unsigned is_signed)
{
	enum { EXPONENT = RIGHT, SIGN = R3, BIAS = 1023 };
	struct label is_small = { 0 }, is_odd = { 0 }, done = { 0 };
	get_sign(code, SIGN, LEFT);
	asm_move(code, EXPONENT, LEFT);
	asm_apply_constant(code, BPF_RSH, EXPONENT, 52);
	asm_apply_constant(code, BPF_AND, EXPONENT, 0x7ff);
	asm_jump_if_constant(code, EXPONENT, BPF_JLT, BIAS, &is_small);
	asm_jump_if_constant(code, EXPONENT, BPF_JGE, BIAS + 63, &is_odd);
	if (!is_signed)
		asm_jump_if_constant(code, SIGN, BPF_JNE, 0, &is_odd);
	asm_apply_constant(code, BPF_LSH, LEFT, 11);
	asm_set(code, R4, SIGN_BIT);
	asm_apply(code, BPF_OR, LEFT, R4);
	asm_set(code, R4, BIAS + 63);
	asm_apply(code, BPF_SUB, R4, EXPONENT);
	asm_apply(code, BPF_RSH, LEFT, R4);
	negate_by(code, LEFT, SIGN);
	asm_jump(code, &done);
	asm_bind(code, &is_odd);
	asm_apply_constant(code, BPF_OR, STATUS, STATUS_UNDECIDED);
	asm_bind(code, &is_small);
	asm_set(code, LEFT, 0);
	asm_bind(code, &done);
}

static const struct compiled_operation {
	void (*compile)(struct assembly *code, unsigned opcode);
	unsigned opcode;
	unsigned weight;
	bool is_partial;
} operations[OP_COUNT] = {
	[OP_ADD] = { plain, BPF_ADD, 1, false },
	[OP_SUBTRACT] = { plain, BPF_SUB, 1, false },
	[OP_MULTIPLY] = { plain, BPF_MUL, 1, false },
	[OP_DIVIDE] = { divide_signed, BPF_DIV, 20, true },
	[OP_DIVIDE_UNSIGNED] = { divide, BPF_DIV, 8, true },
	[OP_REMAINDER] = { divide_signed, BPF_MOD, 20, true },
	[OP_REMAINDER_UNSIGNED] = { divide, BPF_MOD, 8, true },
	[OP_AND] = { plain, BPF_AND, 1, false },
	[OP_OR] = { plain, BPF_OR, 1, false },
	[OP_XOR] = { plain, BPF_XOR, 1, false },
	[OP_SHIFT_LEFT] = { shift, BPF_LSH, 4, false },
	[OP_SHIFT_RIGHT] = { shift, BPF_RSH, 4, false },
	[OP_SHIFT_RIGHT_SIGNED] = { shift, BPF_ARSH, 4, false },
	[OP_EQUAL] = { compare, BPF_JEQ, 4, false },
	[OP_LESS] = { compare, BPF_JSLT, 4, false },
	[OP_LESS_UNSIGNED] = { compare, BPF_JLT, 4, false },
	[OP_SIGN_EXTEND] = { extend_sign, 0, 4, false },
	[OP_REAL_EQUAL] = { compare_reals, BPF_JEQ, 28, false },
	[OP_REAL_LESS] = { compare_reals, BPF_JSLT, 28, false },
	[OP_REAL_TO_SIGNED] = { truncate_real, true, 22, true },
	[OP_REAL_TO_UNSIGNED] = { truncate_real, false, 22, true },
	[OP_REAL_FROM_SINGLE] = { widen_single, 0, 16, true },
};

bool arithmetic_is_compiled(enum operation operation)
{
	return operations[operation].compile != NULL;
}

bool arithmetic_is_partial(enum operation operation)
{
	return operations[operation].is_partial;
}

size_t arithmetic_weight(enum operation operation)
{
	return operations[operation].weight;
}

void arithmetic_compile(struct assembly *code, enum operation operation)
{
	operations[operation].compile(code, operations[operation].opcode);
}
