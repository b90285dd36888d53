#include "value/expr.h"

/* DW_OP_dup can double a tree in one step. */
enum { MAX_WEIGHT = 32768 };

const struct expr *expr_new(struct arena *arena, struct expr node)
{
	const struct expr *operands[] = { node.left, node.right, node.otherwise };
	node.weight = 1;
	for (size_t i = 0; i < COUNT_OF(operands); i++) {
		if (!operands[i])
			continue;
		if (operands[i]->kind == EXPR_MISSING && (i == 0 || node.kind != EXPR_CHOICE))
			return operands[i];
		node.weight += operands[i]->weight;
	}
	if (node.weight > MAX_WEIGHT)
		return expr_missing(arena, UNREACHABLE("its expression is too large"));
	return arena_copy(arena, &node, sizeof(node));
}

const struct expr *expr_missing(struct arena *arena, const struct reason *reason)
{
	return expr_new(arena, (struct expr){ .kind = EXPR_MISSING, .reason = reason });
}

const struct expr *expr_constant(struct arena *arena, uint64_t number)
{
	return expr_new(arena, (struct expr){ .kind = EXPR_CONSTANT, .number = number });
}

const struct expr *expr_real(struct arena *arena, double real)
{
	return expr_constant(arena, real_to_bits(real));
}

const struct expr *expr_register(struct arena *arena, unsigned number)
{
	return expr_new(arena, (struct expr){ .kind = EXPR_REGISTER, .number = number });
}

const struct expr *expr_address(struct arena *arena, uint64_t address)
{
	return expr_new(arena, (struct expr){ .kind = EXPR_ADDRESS, .number = address });
}

const struct expr *expr_context(struct arena *arena, enum context_item item)
{
	return expr_new(arena, (struct expr){ .kind = EXPR_CONTEXT, .item = item });
}

const struct expr *expr_parameter(struct arena *arena, size_t index)
{
	return expr_new(arena, (struct expr){ .kind = EXPR_PARAMETER, .index = index });
}

const struct expr *expr_call(struct arena *arena, const struct subcapture *callee, const expr_list *arguments)
{
	const struct expr *list = NULL;
	for (size_t i = arguments->count; i-- > 0;)
		list = expr_new(arena,
		                (struct expr){ .kind = EXPR_ARGUMENTS, .left = arguments->items[i], .right = list });
	return expr_new(arena, (struct expr){ .kind = EXPR_CALL, .callee = callee, .left = list });
}

bool expr_is_with_constant(const struct expr *expr, enum operation operation)
{
	return expr->kind == EXPR_OPERATION && expr->operation == operation && expr->right->kind == EXPR_CONSTANT;
}

bool expr_is_register(const struct expr *expr, uint64_t number)
{
	return expr->kind == EXPR_REGISTER && expr->number == number;
}

const struct expr *expr_base(const struct expr *expr, int64_t *offset)
{
	bool has_addend = expr_is_with_constant(expr, OP_ADD);
	*offset = has_addend ? (int64_t)expr->right->number : 0;
	return has_addend ? expr->left : expr;
}

const struct expr *expr_load(struct arena *arena, const struct expr *address, unsigned size, enum memory_space space)
{
	int64_t offset;
	const struct expr *base = expr_base(address, &offset);
	/* tracefs cannot choose an address, but it can load from both. */
	if (base->kind == EXPR_CHOICE)
		return expr_choice(
			arena, base->left,
			expr_load(arena, expr_with(arena, OP_ADD, base->right, (uint64_t)offset), size, space),
			expr_load(arena, expr_with(arena, OP_ADD, base->otherwise, (uint64_t)offset), size, space));
	return expr_new(
		arena,
		(struct expr){
			.kind = EXPR_LOAD, .left = base, .number = (uint64_t)offset, .size = size, .space = space });
}

static bool is_neutral(enum operation operation, uint64_t right)
{
	switch (operation) {
	case OP_ADD:
	case OP_OR:
	case OP_XOR:
	case OP_SHIFT_LEFT:
	case OP_SHIFT_RIGHT:
	case OP_SHIFT_RIGHT_SIGNED:
		return right == 0;
	case OP_MULTIPLY:
		return right == 1;
	default:
		return operation == OP_SIGN_EXTEND && right >= 64;
	}
}

/* Keeps addresses in the form base + constant, which is all that tracefs can follow. */
static const struct expr *simplify(struct arena *arena, enum operation operation, const struct expr *left,
                                   uint64_t right)
{
	if (operation == OP_SUBTRACT)
		return expr_with(arena, OP_ADD, left, 0 - right);
	if (is_neutral(operation, right))
		return left;
	if (operation == OP_ADD && expr_is_with_constant(left, OP_ADD))
		return expr_with(arena, OP_ADD, left->left, left->right->number + right);
	if (operation == OP_SHIFT_RIGHT && right >= 64)
		return expr_constant(arena, 0);
	if (operation == OP_SHIFT_RIGHT && expr_is_with_constant(left, OP_SHIFT_RIGHT))
		return expr_with(arena, OP_SHIFT_RIGHT, left->left, left->right->number + right);
	if (operation == OP_AND && expr_is_with_constant(left, OP_AND))
		return expr_with(arena, OP_AND, left->left, left->right->number & right);
	if (operation == OP_AND && low_bits(~right, left->kind == EXPR_LOAD ? left->size * 8 : 64) == 0)
		return left;
	if (operation == OP_SIGN_EXTEND && expr_is_with_constant(left, OP_AND) &&
	    low_bits(~left->right->number, (unsigned)right) == 0)
		return expr_with(arena, OP_SIGN_EXTEND, left->left, right);
	return NULL;
}

const struct expr *expr_binary(struct arena *arena, enum operation operation, const struct expr *left,
                               const struct expr *right)
{
	if (left->kind == EXPR_CONSTANT && right->kind == EXPR_CONSTANT) {
		uint64_t result = 0;
		const struct reason *reason = operation_apply(operation, left->number, right->number, &result);
		return reason ? expr_missing(arena, reason) : expr_constant(arena, result);
	}
	if (operation == OP_ADD && left->kind == EXPR_CONSTANT)
		return expr_binary(arena, operation, right, left);
	const struct expr *simpler =
		right->kind == EXPR_CONSTANT ? simplify(arena, operation, left, right->number) : NULL;
	if (simpler)
		return simpler;
	return expr_new(arena,
	                (struct expr){ .kind = EXPR_OPERATION, .operation = operation, .left = left, .right = right });
}

const struct expr *expr_with(struct arena *arena, enum operation operation, const struct expr *left, uint64_t right)
{
	return expr_binary(arena, operation, left, expr_constant(arena, right));
}

const struct expr *expr_not(struct arena *arena, const struct expr *expr)
{
	return expr_with(arena, OP_EQUAL, expr, 0);
}

/* "Not greater" would not do for "less or equal", since a NaN is neither. */
const struct expr *expr_compare(struct arena *arena, enum relation relation, enum operation less,
                                const struct expr *left, const struct expr *right)
{
	const struct expr *equal = expr_binary(arena, less == OP_REAL_LESS ? OP_REAL_EQUAL : OP_EQUAL, left, right);
	switch (relation) {
	case IS_EQUAL:
		return equal;
	case IS_NOT_EQUAL:
		return expr_not(arena, equal);
	case IS_LESS:
		return expr_binary(arena, less, left, right);
	case IS_GREATER:
		return expr_binary(arena, less, right, left);
	case IS_LESS_OR_EQUAL:
		return expr_binary(arena, OP_OR, expr_binary(arena, less, left, right), equal);
	default:
		return expr_binary(arena, OP_OR, expr_binary(arena, less, right, left), equal);
	}
}

const struct expr *expr_extend(struct arena *arena, const struct expr *expr, unsigned bits, bool is_signed)
{
	return is_signed ? expr_with(arena, OP_SIGN_EXTEND, expr, bits)
	                 : expr_with(arena, OP_AND, expr, low_bits(UINT64_MAX, bits));
}

const struct expr *expr_real_from_integer(struct arena *arena, const struct expr *integer, bool is_signed,
                                          uint64_t size)
{
	if (size == 4)
		return expr_with(arena, is_signed ? OP_SINGLE_FROM_SIGNED : OP_SINGLE_FROM_UNSIGNED, integer, 0);
	return expr_with(arena, is_signed ? OP_REAL_FROM_SIGNED : OP_REAL_FROM_UNSIGNED, integer, 0);
}

const struct expr *expr_rounded(struct arena *arena, const struct expr *real, uint64_t size)
{
	return size == 4 ? expr_with(arena, OP_REAL_FROM_SINGLE, expr_with(arena, OP_REAL_TO_SINGLE, real, 0), 0)
	                 : real;
}

static const struct expr *choose(struct arena *arena, const struct expr *condition, const struct expr *then,
                                 const struct expr *otherwise, bool is_eager)
{
	if (condition->kind == EXPR_CONSTANT)
		return condition->number ? then : otherwise;
	if (expr_equal(then, otherwise))
		return then;
	return expr_new(arena, (struct expr){ .kind = EXPR_CHOICE,
	                                      .is_eager = is_eager,
	                                      .left = condition,
	                                      .right = then,
	                                      .otherwise = otherwise });
}

const struct expr *expr_choice(struct arena *arena, const struct expr *condition, const struct expr *then,
                               const struct expr *otherwise)
{
	return choose(arena, condition, then, otherwise, false);
}

const struct expr *expr_eager_choice(struct arena *arena, const struct expr *condition, const struct expr *then,
                                     const struct expr *otherwise)
{
	return choose(arena, condition, then, otherwise, true);
}

const struct expr *expr_unless(struct arena *arena, const struct expr *value, const struct expr *is_bad,
                               const struct reason *reason)
{
	return value->kind == EXPR_MISSING ? value : expr_choice(arena, is_bad, expr_missing(arena, reason), value);
}

const struct expr *expr_entry(struct arena *arena, const struct expr *expr)
{
	if (expr->kind == EXPR_CONSTANT || expr->kind == EXPR_ADDRESS || expr->kind == EXPR_ENTRY)
		return expr;
	if (expr->kind == EXPR_CHOICE)
		return expr_choice(arena, expr_entry(arena, expr->left), expr_entry(arena, expr->right),
		                   expr_entry(arena, expr->otherwise));
	if (expr->kind == EXPR_OPERATION && expr->left->kind == EXPR_ADDRESS && expr->right->kind == EXPR_CONSTANT)
		return expr;
	return expr_new(arena, (struct expr){ .kind = EXPR_ENTRY, .left = expr });
}

bool expr_equal(const struct expr *left, const struct expr *right)
{
	if (left == right || !left || !right)
		return left == right;
	return left->kind == right->kind && left->weight == right->weight && left->number == right->number &&
	       left->operation == right->operation && left->size == right->size && left->text == right->text &&
	       reason_equal(left->reason, right->reason) && expr_equal(left->left, right->left) &&
	       expr_equal(left->right, right->right) && expr_equal(left->otherwise, right->otherwise);
}

bool expr_contains(const struct expr *expr, enum expr_kind kind)
{
	return expr && (expr->kind == kind || expr_contains(expr->left, kind) || expr_contains(expr->right, kind) ||
	                expr_contains(expr->otherwise, kind));
}

register_set expr_registers(const struct expr *expr)
{
	if (!expr || expr->kind == EXPR_ENTRY)
		return NO_REGISTERS;
	if (expr->kind == EXPR_REGISTER)
		return registers_of(expr->number);
	register_set operands = registers_union(expr_registers(expr->left), expr_registers(expr->right));
	return registers_union(operands, expr_registers(expr->otherwise));
}

const struct expr *expr_rewrite(struct rewriter *rewriter, const struct expr *expr)
{
	if (!expr)
		return NULL;
	const struct expr *replacement = rewriter->replace(rewriter, expr);
	if (replacement)
		return replacement;
	struct arena *arena = rewriter->arena;
	struct expr node = *expr;
	node.left = expr_rewrite(rewriter, expr->left);
	node.right = expr_rewrite(rewriter, expr->right);
	node.otherwise = expr_rewrite(rewriter, expr->otherwise);
	if (!node.left || (node.left == expr->left && node.right == expr->right && node.otherwise == expr->otherwise))
		return expr;
	if (node.kind == EXPR_OPERATION && node.right)
		return expr_binary(arena, node.operation, node.left, node.right);
	if (node.kind == EXPR_LOAD)
		return expr_load(arena, expr_with(arena, OP_ADD, node.left, node.number), node.size, node.space);
	return expr_new(arena, node);
}

expr_list expr_list_rewrite(struct rewriter *rewriter, const expr_list *exprs)
{
	expr_list rewritten = { 0 };
	FOR_EACH(expr, exprs)
		PUSH(rewriter->arena, &rewritten, expr_rewrite(rewriter, *expr));
	return rewritten;
}

static void print_offset(struct buf *out, uint64_t offset)
{
	if (offset)
		buf_printf(out, "%+" PRId64, (int64_t)offset);
}

static void print_operation(const struct expr *expr, const char *(*register_name)(unsigned), struct buf *out)
{
	/* One that has no sign is a conversion, and is shown as its operand. */
	static const char *const signs[OP_COUNT] = {
		[OP_ADD] = "+",
		[OP_SUBTRACT] = "-",
		[OP_MULTIPLY] = "*",
		[OP_DIVIDE] = "/",
		[OP_DIVIDE_UNSIGNED] = "/",
		[OP_REMAINDER] = "%",
		[OP_AND] = "&",
		[OP_REMAINDER_UNSIGNED] = "%",
		[OP_OR] = "|",
		[OP_XOR] = "^",
		[OP_SHIFT_LEFT] = "<<",
		[OP_SHIFT_RIGHT] = ">>",
		[OP_EQUAL] = "==",
		[OP_SHIFT_RIGHT_SIGNED] = ">>",
		[OP_LESS] = "<",
		[OP_REAL_ADD] = "+",
		[OP_LESS_UNSIGNED] = "<",
		[OP_REAL_SUBTRACT] = "-",
		[OP_REAL_DIVIDE] = "/",
		[OP_REAL_MULTIPLY] = "*",
		[OP_REAL_EQUAL] = "==",
		[OP_REAL_LESS] = "<",
		[OP_TEXT_EQUAL] = "==",
		[OP_TEXT_MATCHES] = "~",
	};
	const char *sign = signs[expr->operation];
	bool is_offset = expr_is_with_constant(expr, OP_ADD);
	buf_text(out, sign && !is_offset ? "(" : "");
	expr_print(expr->left, register_name, out);
	if (is_offset) {
		print_offset(out, expr->right->number);
	} else if (sign) {
		buf_printf(out, " %s ", sign);
		expr_print(expr->right, register_name, out);
		buf_char(out, ')');
	}
}

void expr_print(const struct expr *expr, const char *(*register_name)(unsigned), struct buf *out)
{
	switch (expr->kind) {
	case EXPR_CONSTANT:
		buf_signed(out, (int64_t)expr->number);
		break;
	case EXPR_REGISTER:
		buf_printf(out, "%%%s", register_name((unsigned)expr->number));
		break;
	case EXPR_ADDRESS:
	case EXPR_TLS:
		buf_printf(out, "%s0x%" PRIx64, expr->kind == EXPR_TLS ? "tls+" : "", expr->number);
		break;
	case EXPR_LOAD:
		buf_char(out, '[');
		expr_print(expr->left, register_name, out);
		print_offset(out, expr->number);
		buf_char(out, ']');
		break;
	case EXPR_OPERATION:
		print_operation(expr, register_name, out);
		break;
	case EXPR_CHOICE:
		if (expr->right->kind == EXPR_MISSING) { /* a check, which says nothing of where the value is */
			expr_print(expr->otherwise, register_name, out);
			break;
		}
		buf_char(out, '(');
		expr_print(expr->left, register_name, out);
		buf_text(out, " ? ");
		expr_print(expr->right, register_name, out);
		buf_text(out, " : ");
		expr_print(expr->otherwise, register_name, out);
		buf_char(out, ')');
		break;
	case EXPR_ENTRY:
		expr_print(expr->left, register_name, out);
		buf_text(out, "@entry");
		break;
	default:
		buf_char(out, '?');
	}
}
