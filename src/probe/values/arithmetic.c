/*
 * Every number is a 64-bit word, and C's types show only in how results are cut and compared. With an unsigned u and an
 * int i, `u + i < 0` becomes
 *
 *     ((u + (i & 0xffffffff)) & 0xffffffff) <unsigned 0
 *
 * which can never hold; comparison.c says so. && and || are choices, so a side that is not needed may be unavailable.
 */
#include "probe/values/arithmetic.h"

#include "base/notebook.h"
#include "probe/values/comparison.h"
#include "probe/values/constants.h"
#include "probe/values/containers.h"
#include "probe/values/moment.h"
#include "probe/values/terms.h"
#include "value/language/go.h"

struct compiler {
	struct lookup *lookup;
	struct operands *operands;
};

static struct error *compile(const struct compiler *compiler, const struct term *term, struct number *result);

static struct number truth(const struct expr *expr)
{
	return (struct number){ .expr = expr };
}

static struct error *string_is_no_number(const struct compiler *compiler, const struct term *term)
{
	return term_error(compiler->lookup, term,
	                  error_hint(error_new("this is a string, where a number is needed"),
	                             "compare it with == or ~ to a \"string\""));
}

static struct error *cannot_compute(const struct compiler *compiler, const struct term *term, const char *type)
{
	return term_error(compiler->lookup, term, error_new("an expression cannot compute with %s", type));
}

static bool is_small_number(const struct reading *reading)
{
	return reading->kind == READING_NUMBER && !reading->number.high;
}

static struct error *add_operand(const struct compiler *compiler, const struct term *term, bool as_text,
                                 const struct expr **operand, struct reading *reading)
{
	size_t index;
	TRY(compiler->operands->add(compiler->operands, term, as_text, &index, reading));
	*operand = expr_new(compiler->lookup->arena, (struct expr){ .kind = EXPR_OPERAND, .index = index });
	return NULL;
}

static struct error *compile_operand(const struct compiler *compiler, const struct term *term, struct number *result)
{
	const struct expr *operand;
	struct reading reading;
	TRY(add_operand(compiler, term, false, &operand, &reading));
	if (reading.shape->kind == SHAPE_STRING)
		return string_is_no_number(compiler, term);
	if (!reading.type)
		*result = truth(operand); /* absent from this copy, so never judged */
	else if (is_small_number(&reading))
		*result = number_of_reading(operand, &reading);
	else if (reading.shape->kind == SHAPE_VARIANT)
		return error_hint(cannot_compute(compiler, term, reading.shape->type),
		                  "test for a variant with 'is', as in r is Err");
	else
		return cannot_compute(compiler, term, reading.shape->type);
	return NULL;
}

/* An array stands for its address. */
static struct error *read_in_place(struct lookup *lookup, const struct term *term, struct number *result)
{
	struct arena *arena = lookup->arena;
	struct object object;
	TRY(term_referent(lookup, term, &object));
	object = contents_as_number(arena, object);
	if (term_is_builtin(term, BUILTIN_RETVAL) && lookup->typed_result)
		*result = *lookup->typed_result;
	else if (object.type->kind == TYPE_ARRAY)
		*result = number_of_type(location_address(arena, object.location),
		                         type_pointer(arena, object.type->target), 64);
	else if (type_is_scalar(object.type))
		*result = number_of_object(arena, object);
	else
		return term_error(lookup, term, error_new("this is %s, not a number or a pointer", object.type->name));
	return NULL;
}

/* Words are saved where a routine starts, which is not where an inlined copy or a piece of a function does. */
static struct error *read_as_entry_word(struct lookup *lookup, const struct term *term, struct number *result)
{
	const struct instance *instance = lookup->point.instance;
	TRY(read_in_place(lookup->entry, term, result));
	if (instance->parent || instance->is_piece)
		result->expr = expr_missing(
			lookup->arena,
			UNREACHABLE("in an inlined or split function, an address cannot come from the entry"));
	else
		result->expr = expr_entry(lookup->arena, result->expr);
	return NULL;
}

static struct error *compile_object(const struct compiler *compiler, const struct term *term, struct number *result)
{
	struct lookup *lookup = compiler->lookup;
	if (constant_of_term(lookup, term, result))
		return NULL;
	enum moment moment = lookup->entry ? term_moment(lookup, term) : MOMENT_HIT;
	if (compiler->operands && (compiler->operands->takes_all || moment == MOMENT_ENTRY))
		return compile_operand(compiler, term, result);
	if (moment == MOMENT_ENTRY)
		return read_as_entry_word(lookup, term, result);
	bool was_late = lookup->is_late;
	lookup->is_late |= moment == MOMENT_RETURN;
	struct error *error = read_in_place(lookup, term, result);
	lookup->is_late = was_late;
	return error;
}

static struct error *compile_truth(const struct compiler *compiler, const struct term *term, const struct expr **expr)
{
	struct number value;
	TRY(compile(compiler, term_as_truth(compiler->lookup, term), &value));
	*expr = number_truth(compiler->lookup->arena, value);
	return NULL;
}

static bool is_text_term(const struct term *term)
{
	if (term->kind == TERM_RECORDED)
		return is_text_term(term->left);
	return term->kind == TERM_STRING || term_is_builtin(term, BUILTIN_COMM);
}

static struct error *compile_text(const struct compiler *compiler, const struct term *term, const struct expr **text)
{
	struct arena *arena = compiler->lookup->arena;
	if (term->kind == TERM_RECORDED && is_text_term(term))
		term = term->left;
	if (term->kind == TERM_STRING) {
		*text = expr_new(arena, (struct expr){ .kind = EXPR_TEXT, .text = term->name, .number = term->number });
		return NULL;
	}
	if (is_text_term(term)) {
		*text = expr_context(arena, CONTEXT_COMM);
		return NULL;
	}
	struct reading reading;
	TRY(add_operand(compiler, term, true, text, &reading));
	if (reading.shape->kind == SHAPE_STRING || reading.kind == READING_MISSING)
		return NULL;
	if (!is_small_number(&reading))
		return cannot_compute(compiler, term, reading.shape->type);
	return term_error(compiler->lookup, term, error_new("this is a number, where a string is needed"));
}

static struct error *compare_texts(const struct compiler *compiler, const struct term *term, struct number *result)
{
	const struct expr *left = NULL, *right = NULL;
	if (!compiler->operands)
		return term_error(
			compiler->lookup, term,
			error_usage("strings cannot be compared inside an index, an address or a mark's brackets"));
	TRY(compile_text(compiler, term->left, &left));
	TRY(compile_text(compiler, term->right, &right));
	*result = truth(expr_binary(compiler->lookup->arena,
	                            term->operation == TERM_MATCHES ? OP_TEXT_MATCHES : OP_TEXT_EQUAL, left, right));
	if (term->operation == TERM_NOT_EQUAL)
		result->expr = expr_not(compiler->lookup->arena, result->expr);
	return NULL;
}

static const struct expr *compare(struct arena *arena, enum term_operator operation, struct number left,
                                  struct number right)
{
	static const enum relation relations[] = {
		[TERM_EQUAL] = IS_EQUAL,     [TERM_NOT_EQUAL] = IS_NOT_EQUAL,
		[TERM_LESS] = IS_LESS,       [TERM_LESS_EQUAL] = IS_LESS_OR_EQUAL,
		[TERM_GREATER] = IS_GREATER, [TERM_GREATER_EQUAL] = IS_GREATER_OR_EQUAL,
	};
	enum operation less = left.is_unsigned ? OP_LESS_UNSIGNED : OP_LESS;
	return expr_compare(arena, relations[operation], left.is_real ? OP_REAL_LESS : less, left.expr, right.expr);
}

static void check_comparison(const struct compiler *compiler, const struct term *term, struct number left,
                             struct number right)
{
	bool is_swapped = left.expr->kind == EXPR_CONSTANT;
	struct number operand = is_swapped ? right : left, constant = is_swapped ? left : right;
	struct comparison comparison = { .whole = term,
		                         .operand = is_swapped ? term->right : term->left,
		                         .type = operand.source,
		                         .bits = operand.bits };
	if (!operand.source && operand.is_unsigned) { /* a result of arithmetic */
		comparison.bits = operand.is_long ? 64 : 32;
		comparison.type = type_integer(compiler->lookup->arena, comparison.bits / 8, false);
	}
	numbers_balance(compiler->lookup->arena, &operand, &constant);
	if (!comparison.type || constant.expr->kind != EXPR_CONSTANT || operand.expr->kind == EXPR_CONSTANT)
		return;
	comparison.constant = constant.expr->number;
	comparison.is_unsigned = constant.is_unsigned;
	comparison.is_long = constant.is_long;
	comparison_note_if_settled(compiler->lookup, &comparison);
}

static bool is_pointer(const struct number *value)
{
	return value->source && value->source->kind == TYPE_POINTER;
}

/* 0 for what is no pointer, or points to something of unknown size. As in GNU C, void and functions take a byte. */
static uint64_t step_of(const struct number *value)
{
	if (!is_pointer(value))
		return 0;
	const struct type *target = value->source->target;
	return target->kind == TYPE_VOID || target->kind == TYPE_FUNCTION ? 1 : type_size(target);
}

static struct error *check_step(const struct compiler *compiler, const struct term *term, const struct number *value)
{
	if (!is_pointer(value) || step_of(value))
		return NULL;
	struct error *error =
		error_new("the size of %s is not known, so a pointer to it cannot be added to or subtracted",
	                  value->source->target->name);
	return term_error(compiler->lookup, term, error_hint(error, "to count in bytes, cast it to char *"));
}

static struct number pointer_arithmetic(struct arena *arena, bool adds, struct number left, struct number right)
{
	uint64_t left_step = step_of(&left), right_step = step_of(&right);
	const struct expr *a = expr_with(arena, OP_MULTIPLY, left.expr, left_step ? 1 : right_step);
	const struct expr *b = expr_with(arena, OP_MULTIPLY, right.expr, right_step ? 1 : left_step);
	struct number result = left_step ? left : right;
	result.expr = expr_binary(arena, adds ? OP_ADD : OP_SUBTRACT, a, b);
	if (left_step && right_step)
		return (struct number){ .expr = expr_with(arena, OP_DIVIDE, result.expr, left_step), .is_long = true };
	return result;
}

static bool is_interface(const struct number *value)
{
	return value->source && value->source->go_kind == GO_INTERFACE;
}

static bool is_nil(const struct number *value)
{
	return value->expr->kind == EXPR_CONSTANT && !value->expr->number;
}

/* As in Go itself. A glob then leaves out the functions whose second result is a count or a bool. */
static struct error *check_nil(const struct compiler *compiler, const struct term *term, struct number nil,
                               struct number other)
{
	bool is_named_nil = term->kind == TERM_NAME && same_text(term->name, "nil") && is_nil(&nil);
	if (!is_named_nil || !other.source || other.source == &raw_word || other.source->kind == TYPE_POINTER ||
	    !routine_is_go(compiler->lookup->point.instance->routine))
		return NULL;
	return term_error(compiler->lookup, term, error_new("%s is never nil", other.source->name));
}

static struct error *compile_within(const struct compiler *compiler, const struct term *whole, struct term part,
                                    const struct expr **word)
{
	struct number number;
	part.left = whole;
	part.span = whole->span;
	TRY(compile(compiler, arena_copy(compiler->lookup->arena, &part, sizeof(part)), &number));
	*word = number.expr;
	return NULL;
}

/* The numbers are their types. Two values of one type that lie apart may be equal or not, as only its code could tell.
 */
static struct error *compare_interfaces(const struct compiler *compiler, const struct term *term, struct number left,
                                        struct number right, struct number *result)
{
	static const struct term data = { .kind = TERM_MEMBER, .name = "data" };
	struct arena *arena = compiler->lookup->arena;
	if (!is_interface(&left) || !is_interface(&right) ||
	    (term->operation != TERM_EQUAL && term->operation != TERM_NOT_EQUAL))
		return term_error(compiler->lookup, term,
		                  error_hint(error_new("an interface can only be compared with nil, or with another"),
		                             "for what it holds, cast its data: ((fs.PathError*)err.data).Path"));
	const struct expr *first, *second, *flags;
	TRY(compile_within(compiler, term->left, data, &first));
	TRY(compile_within(compiler, term->right, data, &second));
	TRY(compile_within(compiler, term->left, (struct term){ .kind = TERM_FETCH, .offset = GO_TYPE_FLAGS_AT },
	                   &flags));
	const struct expr *differ = expr_unless(arena, expr_constant(arena, 0),
	                                        expr_not(arena, expr_with(arena, OP_AND, flags, GO_TYPE_IS_DIRECT)),
	                                        UNREACHABLE("two values of this type cannot be compared"));
	const struct expr *same = expr_choice(
		arena, expr_binary(arena, OP_EQUAL, left.expr, right.expr),
		expr_choice(arena, expr_binary(arena, OP_EQUAL, first, second), expr_constant(arena, 1), differ),
		expr_constant(arena, 0));
	*result = truth(term->operation == TERM_EQUAL ? same : expr_not(arena, same));
	return NULL;
}

static struct error *compile_arithmetic(const struct compiler *compiler, const struct term *term, struct number *result)
{
	enum { NONE = -1 };
	/* For signed, unsigned and real operands. */
	static const int operations[][3] = {
		[TERM_MULTIPLY] = { OP_MULTIPLY, OP_MULTIPLY, OP_REAL_MULTIPLY },
		[TERM_DIVIDE] = { OP_DIVIDE, OP_DIVIDE_UNSIGNED, OP_REAL_DIVIDE },
		[TERM_REMAINDER] = { OP_REMAINDER, OP_REMAINDER_UNSIGNED, NONE },
		[TERM_ADD] = { OP_ADD, OP_ADD, OP_REAL_ADD },
		[TERM_SUBTRACT] = { OP_SUBTRACT, OP_SUBTRACT, OP_REAL_SUBTRACT },
		[TERM_SHIFT_LEFT] = { OP_SHIFT_LEFT, OP_SHIFT_LEFT, NONE },
		[TERM_SHIFT_RIGHT] = { OP_SHIFT_RIGHT_SIGNED, OP_SHIFT_RIGHT, NONE },
		[TERM_BIT_AND] = { OP_AND, OP_AND, NONE },
		[TERM_BIT_XOR] = { OP_XOR, OP_XOR, NONE },
		[TERM_BIT_OR] = { OP_OR, OP_OR, NONE },
	};
	struct arena *arena = compiler->lookup->arena;
	enum term_operator wanted = term->operation;
	struct number left, right;
	TRY(term_sides(compiler->lookup, compiler->operands, term, &left, &right));
	TRY(check_nil(compiler, term->left, left, right));
	TRY(check_nil(compiler, term->right, right, left));
	if ((is_interface(&left) && !is_nil(&right)) || (is_interface(&right) && !is_nil(&left)))
		return compare_interfaces(compiler, term, left, right, result);
	bool has_real = left.is_real || right.is_real;
	bool needs_high_bits = has_real || (wanted != TERM_ADD && wanted != TERM_SUBTRACT && wanted != TERM_MULTIPLY);
	if (needs_high_bits && (left.is_cut || right.is_cut))
		return cannot_compute(compiler, term, "more than 64 bits");
	if ((wanted == TERM_ADD || wanted == TERM_SUBTRACT) && (is_pointer(&left) || is_pointer(&right)) && !has_real) {
		TRY(check_step(compiler, term->left, &left));
		TRY(check_step(compiler, term->right, &right));
		*result = pointer_arithmetic(arena, wanted == TERM_ADD, left, right);
		return NULL;
	}
	bool is_comparison = operator_compares(wanted);
	if (is_comparison && !has_real)
		check_comparison(compiler, term, left, right);
	if (wanted != TERM_SHIFT_LEFT && wanted != TERM_SHIFT_RIGHT)
		numbers_balance(arena, &left, &right);
	if (is_comparison) {
		*result = truth(compare(arena, wanted, left, right));
		return NULL;
	}
	int operation = operations[wanted][has_real ? 2 : left.is_unsigned];
	if (operation == NONE)
		return term_error(compiler->lookup, term, error_new("this operator needs integers"));
	*result = number_like(arena, expr_binary(arena, operation, left.expr, right.expr), left);
	return NULL;
}

static struct error *compile_binary(const struct compiler *compiler, const struct term *term, struct number *result)
{
	enum term_operator operation = term->operation;
	bool is_equality = operation == TERM_EQUAL || operation == TERM_NOT_EQUAL;
	if (operation == TERM_MATCHES || (is_equality && (is_text_term(term->left) || is_text_term(term->right))))
		return compare_texts(compiler, term, result);
	if (operation != TERM_AND && operation != TERM_OR)
		return compile_arithmetic(compiler, term, result);
	const struct expr *left, *right, *settled = expr_constant(compiler->lookup->arena, operation == TERM_OR);
	TRY(compile_truth(compiler, term->left, &left));
	TRY(compile_truth(compiler, term->right, &right));
	*result = truth(operation == TERM_AND ? expr_choice(compiler->lookup->arena, left, right, settled)
	                                      : expr_choice(compiler->lookup->arena, left, settled, right));
	return NULL;
}

static struct error *compile_unary(const struct compiler *compiler, const struct term *term, struct number *result)
{
	struct arena *arena = compiler->lookup->arena;
	if (term->operation == TERM_NOT) {
		const struct expr *operand;
		TRY(compile_truth(compiler, term->left, &operand));
		*result = truth(expr_not(arena, operand));
		return NULL;
	}
	TRY(compile(compiler, term->left, result));
	if (term->operation == TERM_COMPLEMENT && result->is_real)
		return term_error(compiler->lookup, term, error_new("~ needs an integer"));
	const struct expr *from = expr_constant(arena, term->operation == TERM_COMPLEMENT ? UINT64_MAX : 0);
	const struct expr *expr = result->is_real
	                                  ? expr_binary(arena, OP_REAL_SUBTRACT, expr_real(arena, -0.0), result->expr)
	                                  : expr_binary(arena, OP_SUBTRACT, from, result->expr);
	*result = number_like(arena, expr, *result);
	return NULL;
}

/* The type of `c ? a : b`, where it is more than a number: a pointer beside its like or NULL, or one enum. */
static const struct type *shared_source(const struct number *a, const struct number *b)
{
	const struct type *type = a->source;
	if (!type || (type->kind != TYPE_POINTER && type->kind != TYPE_ENUM))
		return NULL;
	if (b->source && same_text(type->name, b->source->name))
		return type;
	if (type->kind == TYPE_ENUM || b->is_real)
		return NULL;
	if (b->expr->kind == EXPR_CONSTANT && !b->expr->number)
		return type;
	bool is_alike = b->source && b->source->kind == TYPE_POINTER &&
	                ends_with(type->target->name, b->source->target->name) &&
	                type->target->kind == b->source->target->kind &&
	                type->target->is_signed == b->source->target->is_signed &&
	                type_size(type->target) == type_size(b->source->target);
	return is_alike ? type : NULL;
}

static struct error *compile_choice(const struct compiler *compiler, const struct term *term, struct number *result)
{
	const struct expr *condition;
	struct number otherwise;
	TRY(compile_truth(compiler, term->left, &condition));
	TRY(compile(compiler, term->right, result));
	TRY(compile(compiler, term->otherwise, &otherwise));
	const struct type *source = shared_source(result, &otherwise);
	source = source ? source : shared_source(&otherwise, result);
	numbers_balance(compiler->lookup->arena, result, &otherwise);
	result->source = source;
	result->bits = source ? (unsigned)source->size * 8 : 0;
	result->expr = expr_choice(compiler->lookup->arena, condition, result->expr, otherwise.expr);
	return NULL;
}

/* As a whole argument, the same cast says what the bits are (terms.c). */
static void note_raw_conversion(const struct lookup *lookup, const struct term *cast, const struct type *type)
{
	const struct spec *spec = lookup->spec;
	const char *operand =
		arena_strndup(lookup->arena, spec->text + cast->left->span.start, cast->left->span.length);
	note_about(
		lookup->image->set->notes, NOTE_FOR_RECORDING, spec_name(spec),
		": %s has no type, and in arithmetic a cast converts it to %s as an integer; for a %s in memory, write "
		"*(%s *)&%s",
		operand, type->name, type->name, type->name, operand);
}

/* A cast to anything but a number leads on to an object. */
static struct error *compile_cast(const struct compiler *compiler, const struct term *term, struct number *result)
{
	const struct type *type;
	TRY(term_cast_type(compiler->lookup, term, &type));
	if (!type_is_scalar(type) || type->kind == TYPE_POINTER || type->size > 8)
		return compile_object(compiler, term, result);
	TRY(compile(compiler, term->left, result));
	if (result->source == &raw_word && type->kind == TYPE_FLOAT)
		note_raw_conversion(compiler->lookup, term, type);
	*result = number_cast(compiler->lookup->arena, *result, type);
	return NULL;
}

static struct error *compile(const struct compiler *compiler, const struct term *term, struct number *result)
{
	struct arena *arena = compiler->lookup->arena;
	*result = (struct number){ 0 };
	if (is_text_term(term))
		return string_is_no_number(compiler, term);
	switch (term->kind) {
	case TERM_INTEGER:
		*result = (struct number){
			.expr = expr_extend(arena, expr_constant(arena, term->number), term->is_high_byte ? 8 : 64,
			                    !term->is_high_byte || lookup_plain_char(compiler->lookup)->is_signed),
			.is_unsigned = term->is_unsigned,
			.is_long = term->is_long
		};
		return NULL;
	case TERM_REAL:
		*result = (struct number){ .expr = expr_real(arena, term->real),
			                   .is_real = true,
			                   .is_long = !term->is_single };
		return NULL;
	case TERM_UNARY:
		return compile_unary(compiler, term, result);
	case TERM_BINARY:
		return compile_binary(compiler, term, result);
	case TERM_CHOICE:
		return compile_choice(compiler, term, result);
	case TERM_CAST:
		return compile_cast(compiler, term, result);
	case TERM_SIZEOF: /* a constant, as a rule */
		return read_in_place(compiler->lookup, term, result);
	default:
		return compile_object(compiler, term, result);
	}
}

struct error *term_number(struct lookup *lookup, struct operands *operands, const struct term *term,
                          struct number *number)
{
	return compile(&(struct compiler){ lookup, operands }, term, number);
}
