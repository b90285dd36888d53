/*
 * --if means what a spec's `if` does, because the same parser and the same arithmetic make it. Only the operands
 * differ: there is no program to look them up in. So each is first replaced by a TERM_RECORDED, with the type that
 * its shape implies, and the compiler is left nothing to ask of a program:
 *
 *	req.size * 2 > limit && mode == FAST		becomes		#0 * 2 > #1 && #2 != 0
 *
 * A recording names an enum's values but does not list their numbers, so #2 is whether mode's value has that name.
 */
#include "cli/filter/condition.h"

#include "dwarf/names/globals.h"
#include "probe/spec/term.h"
#include "probe/values/constants.h"

struct binder {
	struct selector selector;
	struct operands operands;
	struct rewriter rewriter;
	struct lookup lookup;
	struct condition *condition;
};

static struct error *bind(struct binder *binder, const struct term *term, const struct term **bound);

struct error *condition_parse(struct arena *arena, const char *text, const struct term **term, const char **copy)
{
	struct parser parser;
	struct term *parsed;
	TRY(scan_start(arena, text, &parser));
	parser.place = PLACE_CALL; /* which has $retval and $duration */
	parser.in_condition = true;
	TRY(parse_term(&parser, &parsed));
	*term = parsed;
	*copy = parser.text;
	const char *rest = skip_blanks(parser.at);
	return *rest ? unexpected_after_term(&parser, rest, "an operator or the end of the condition") : NULL;
}

static struct error *misuse(const struct binder *binder, const struct term *term, struct error *error)
{
	return error_at(error, binder->selector.names->condition, term->span);
}

static const struct term *term_new(const struct binder *binder, struct term term)
{
	return arena_copy(binder->lookup.arena, &term, sizeof(term));
}

static const struct term *binary(const struct binder *binder, enum term_operator operation, const struct term *left,
                                 const struct term *right)
{
	return term_new(binder, (struct term){ .kind = TERM_BINARY,
	                                       .span = left->span,
	                                       .operation = operation,
	                                       .left = left,
	                                       .right = right });
}

static const struct term *compared_with_zero(const struct binder *binder, enum term_operator operation,
                                             const struct term *term)
{
	static const struct term zero = { .kind = TERM_INTEGER };
	return binary(binder, operation, term, &zero);
}

static const struct term *add_operand(struct binder *binder, const struct term *term, struct operand operand)
{
	static const struct term no_text = { .kind = TERM_NAME };
	struct condition *condition = binder->condition;
	condition->lacks_values |= !operand.selection->field;
	PUSH(binder->lookup.arena, &condition->operands, operand);
	return term_new(binder, (struct term){ .kind = TERM_RECORDED,
	                                       .span = term->span,
	                                       .left = &no_text,
	                                       .number = condition->operands.count - 1 });
}

static const struct shape *shape_of(const struct selection *selection)
{
	return selection->field ? selection->field->shape : NULL;
}

static bool is_selection(const struct term *term)
{
	return term->kind == TERM_NAME || term->kind == TERM_BUILTIN || term->kind == TERM_MEMBER ||
	       term->kind == TERM_INDEX || term->kind == TERM_DEREFERENCE;
}

/* A name that is neither a recorded value nor a key, and so may be a constant. */
static bool is_free_name(struct binder *binder, const struct term *term)
{
	if (term->kind != TERM_NAME || term->file || same_text(term->name, "retval"))
		return false;
	const struct name *name = name_of(binder->selector.names, term->name);
	return !name->is_recorded && name->key.kind == KEY_VALUE;
}

/* Or -1. */
static int constant_of(struct binder *binder, const struct term *term)
{
	return is_free_name(binder, term) ? constant_named(term->name) : -1;
}

/* A recording has what a `char *`, a smart pointer or an interface leads to, and not the address. */
static bool may_be_absent(const struct term *term, const struct shape *shape)
{
	return shape && (shape->kind == SHAPE_STRING || (shape->empty_word && term->kind != TERM_DEREFERENCE));
}

/* The compiler would ask the program whether a bare operand is an optional, so it gets a comparison. */
static struct error *bind_truth(struct binder *binder, const struct term *term, const struct term **bound)
{
	const struct selection *selection = NULL;
	*bound = term;
	if (is_selection(term) && constant_of(binder, term) < 0)
		TRY(select_term(&binder->selector, term, &selection));
	if (selection && may_be_absent(term, shape_of(selection)))
		*bound =
			add_operand(binder, term, (struct operand){ .kind = OPERAND_PRESENCE, .selection = selection });
	else
		TRY(bind(binder, term, bound));
	if ((*bound)->kind != TERM_BINARY && (*bound)->kind != TERM_UNARY && (*bound)->kind != TERM_CHOICE)
		*bound = compared_with_zero(binder, TERM_NOT_EQUAL, *bound);
	return NULL;
}

static const struct term *name_test(struct binder *binder, const struct term *term, const struct selection *selection,
                                    const char *text)
{
	struct name *name = name_of(binder->selector.names, text);
	name->is_enumerator |= selection->field && constant_named(text) < 0;
	return add_operand(binder, term,
	                   (struct operand){ .kind = OPERAND_NAMED, .selection = selection, .name = name });
}

static bool has_names(const struct shape *shape)
{
	return shape->kind == SHAPE_ENUM || (shape->kind == SHAPE_POINTER && shape->view && shape->view->is_optional);
}

/* An optional number is compared by what it holds, even with 0. */
static bool tests_for_null(struct binder *binder, const struct term *term, const struct shape *shape,
                           const struct term *other)
{
	bool is_zero = other->kind == TERM_INTEGER ? !other->number : constant_of(binder, other) == 0;
	return is_zero && may_be_absent(term, shape) &&
	       !(shape_is_word(shape) && same_text(shape->empty_word, "nullopt"));
}

/* Sets `holds` if `term == other` is more than a comparison of numbers or strings: with NULL, or with an enumerator. */
static struct error *bind_special_equality(struct binder *binder, const struct term *term, const struct term *other,
                                           const struct term **holds)
{
	const struct selection *selection;
	if (!is_selection(term) || is_free_name(binder, term))
		return NULL;
	TRY(select_term(&binder->selector, term, &selection));
	const struct shape *shape = shape_of(selection);
	if (tests_for_null(binder, term, shape, other)) {
		*holds = compared_with_zero(
			binder, TERM_EQUAL,
			add_operand(binder, term,
		                    (struct operand){ .kind = OPERAND_PRESENCE, .selection = selection }));
		return NULL;
	}
	if (!is_free_name(binder, other) || (shape && !has_names(shape)))
		return NULL;
	names_mention(binder->selector.names, other, other->name, shape != NULL || constant_of(binder, other) >= 0);
	*holds = compared_with_zero(binder, TERM_NOT_EQUAL, name_test(binder, term, selection, other->name));
	if (constant_of(binder, other) < 0)
		return NULL;
	/* EINVAL may be the enum's own name, or the C library's. */
	const struct term *left, *right;
	TRY(bind(binder, term, &left));
	TRY(bind(binder, other, &right));
	*holds = binary(binder, TERM_OR, *holds, binary(binder, TERM_EQUAL, left, right));
	return NULL;
}

static const struct shape *shape_if_recorded(const struct binder *binder, const struct term *bound)
{
	return bound->kind == TERM_RECORDED ? shape_of(binder->condition->operands.items[bound->number].selection)
	                                    : NULL;
}

/* Says more than that no probe records the name. */
static struct error *check_enumerator(struct binder *binder, const struct term *bound, const struct term *other)
{
	const struct shape *shape = shape_if_recorded(binder, bound);
	if (!shape || shape->kind != SHAPE_ENUM || !is_free_name(binder, other) || constant_of(binder, other) >= 0)
		return NULL;
	return misuse(binder, other,
	              error_hint(error_usage("no probe records '%s', and a recording does not list an enum's numbers",
	                                     other->name),
	                         "compare with == or !=, or write the number"));
}

/* The recording may be from a processor on which char has the other sign. */
static const struct term *as_recorded_char(const struct binder *binder, const struct term *literal,
                                           const struct term *other)
{
	const struct shape *shape = shape_if_recorded(binder, other);
	if (!literal->is_high_byte || !shape || !shape_is_word(shape) || shape->size != 1)
		return literal;
	uint64_t number = shape->kind == SHAPE_SIGNED ? literal->number : low_bits(literal->number, 8);
	return term_new(binder, (struct term){ .kind = TERM_INTEGER, .span = literal->span, .number = number });
}

static struct error *bind_binary(struct binder *binder, const struct term *term, const struct term **bound)
{
	struct term copy = *term;
	if (term->operation == TERM_EQUAL || term->operation == TERM_NOT_EQUAL) {
		const struct term *holds = NULL;
		TRY(bind_special_equality(binder, term->left, term->right, &holds));
		if (!holds)
			TRY(bind_special_equality(binder, term->right, term->left, &holds));
		if (holds) {
			*bound = term->operation == TERM_EQUAL ? holds : compared_with_zero(binder, TERM_EQUAL, holds);
			return NULL;
		}
	}
	bool is_logical = term->operation == TERM_AND || term->operation == TERM_OR;
	TRY((is_logical ? bind_truth : bind)(binder, term->left, &copy.left));
	TRY((is_logical ? bind_truth : bind)(binder, term->right, &copy.right));
	TRY(check_enumerator(binder, copy.left, term->right));
	TRY(check_enumerator(binder, copy.right, term->left));
	copy.left = as_recorded_char(binder, copy.left, copy.right);
	copy.right = as_recorded_char(binder, copy.right, copy.left);
	*bound = term_new(binder, copy);
	return NULL;
}

static struct error *bind_variant_test(struct binder *binder, const struct term *term, const struct term **bound)
{
	const struct selection *selection;
	TRY(select_term(&binder->selector, term->left, &selection));
	const struct shape *shape = shape_of(selection);
	if (!shape || shape->kind == SHAPE_ENUM) {
		*bound = name_test(binder, term, selection, term->name);
		return NULL;
	}
	for (size_t i = 0; shape->kind == SHAPE_VARIANT && i < shape->count; i++) {
		if (same_text(shape->children[i]->name, path_last(term->name))) {
			*bound = add_operand(
				binder, term,
				(struct operand){ .kind = OPERAND_VARIANT, .selection = selection, .variant = i });
			return NULL;
		}
	}
	return misuse(binder, term,
	              error_usage("%s has no variant '%s'", shape->type ? shape->type : "this", term->name));
}

static struct error *bind_selection(struct binder *binder, const struct term *term, const struct term **bound)
{
	bool is_length = term->kind == TERM_LENGTH;
	const struct selection *selection;
	TRY(select_term(&binder->selector, is_length ? term->left : term, &selection));
	const struct shape *shape = shape_of(selection);
	if (is_length && shape && shape->kind != SHAPE_ARRAY && shape->kind != SHAPE_STRING)
		return misuse(binder, term, error_usage("len takes an array, a container or a string"));
	*bound = add_operand(
		binder, term,
		(struct operand){ .kind = is_length ? OPERAND_LENGTH : OPERAND_VALUE, .selection = selection });
	return NULL;
}

static struct error *check_cast(const struct binder *binder, const struct term *cast)
{
	const struct type *type = cast->number ? NULL : type_builtin(binder->lookup.arena, cast->name);
	if (type && type_is_scalar(type) && type->size <= 8)
		return NULL;
	return misuse(binder, cast,
	              error_hint(error_usage("a recording does not have the program's types"),
	                         "--if casts to C's own numbers, such as int, uint8_t and double"));
}

static struct error *bind(struct binder *binder, const struct term *term, const struct term **bound)
{
	struct term copy = *term;
	bool is_literal = term->kind == TERM_INTEGER || term->kind == TERM_REAL || term->kind == TERM_STRING;
	const struct selection *verbatim = is_literal ? NULL : select_verbatim(&binder->selector, term);
	if (verbatim) {
		*bound = add_operand(binder, term, (struct operand){ .kind = OPERAND_VALUE, .selection = verbatim });
		return NULL;
	}
	if (constant_of(binder, term) >= 0) {
		copy = (struct term){ .kind = TERM_INTEGER,
			              .span = term->span,
			              .number = (uint64_t)constant_of(binder, term) };
	} else if (term->kind == TERM_UNARY) {
		TRY((term->operation == TERM_NOT ? bind_truth : bind)(binder, term->left, &copy.left));
	} else if (term->kind == TERM_CHOICE) {
		TRY(bind_truth(binder, term->left, &copy.left));
		TRY(bind(binder, term->right, &copy.right));
		TRY(bind(binder, term->otherwise, &copy.otherwise));
	} else if (term->kind == TERM_CAST) {
		TRY(check_cast(binder, term));
		TRY(bind(binder, term->left, &copy.left));
	} else if (!is_literal) {
		return (term->kind == TERM_BINARY ? bind_binary
		        : term->kind == TERM_IS   ? bind_variant_test
		                                  : bind_selection)(binder, term, bound);
	}
	*bound = term_new(binder, copy);
	return NULL;
}

/* NULL for what is no number. */
static const struct type *type_of_shape(struct arena *arena, const struct shape *shape)
{
	static const struct type unknown = { .kind = TYPE_UNKNOWN, .name = "what a recorded pointer points to" };
	if (shape->kind == SHAPE_FLOAT)
		return type_float(arena, shape->size == sizeof(float) ? sizeof(float) : sizeof(double));
	if (!shape_is_word(shape))
		return NULL;
	if (shape->kind == SHAPE_POINTER)
		return type_pointer(arena, &unknown);
	if (shape->kind == SHAPE_BOOL)
		return type_builtin(arena, "bool");
	bool is_whole_size = shape->size == 1 || shape->size == 2 || shape->size == 4;
	return type_integer(arena, is_whole_size ? shape->size : 8, shape_is_signed(shape));
}

static const struct type *type_of_operand(struct arena *arena, const struct operand *operand)
{
	const struct name *key = operand->selection->key;
	if (operand->kind == OPERAND_LENGTH || (key && key->key.kind == KEY_DURATION))
		return type_integer(arena, 8, true);
	return operand->kind == OPERAND_VALUE ? type_of_shape(arena, shape_of(operand->selection))
	                                      : type_integer(arena, 4, true);
}

/* Tells the compiler the type of a TERM_RECORDED. Nothing is read by the result. */
static struct error *describe_operand(struct operands *operands, const struct term *term, bool as_text, size_t *index,
                                      struct reading *reading)
{
	(void)as_text;
	struct binder *binder = CONTAINER_OF(operands, struct binder, operands);
	struct arena *arena = binder->lookup.arena;
	if (term->kind != TERM_RECORDED)
		return misuse(binder, term, error_usage("a string can only be compared with a string"));
	*index = term->number;
	const struct operand *operand = &binder->condition->operands.items[*index];
	const struct shape *recorded = shape_of(operand->selection);
	if (!recorded) {
		*reading = reading_missing(arena, "", &reason_unreachable);
		return NULL;
	}
	const struct type *type = type_of_operand(arena, operand);
	struct shape *shape = ARENA_NEW(arena, struct shape);
	*shape =
		type ? (struct shape){ .size = (unsigned)type->size }
		     : (struct shape){ .kind = recorded->kind, .type = recorded->type ? recorded->type : "this value" };
	*reading = (struct reading){ .kind = type ? READING_NUMBER : READING_GROUP,
		                     .shape = shape,
		                     .type = type ? type : &type_void };
	return NULL;
}

static const struct expr *operand_to_register(struct rewriter *rewriter, const struct expr *expr)
{
	operand_list *operands = &CONTAINER_OF(rewriter, struct binder, rewriter)->condition->operands;
	if (expr->kind == EXPR_OPERAND)
		return expr_register(rewriter->arena, (unsigned)expr->index);
	if (expr->kind != EXPR_OPERATION || !operation_takes_text(expr->operation))
		return NULL;
	PUSH(rewriter->arena, operands, { .kind = OPERAND_COMPARISON, .comparison = expr });
	return expr_register(rewriter->arena, (unsigned)operands->count - 1);
}

static struct error *compile_index(struct selector *selector, const struct term *term, const struct expr **index)
{
	struct binder *binder = CONTAINER_OF(selector, struct binder, selector);
	const struct term *bound;
	struct number number;
	TRY(bind(binder, term, &bound));
	TRY(term_number(&binder->lookup, &binder->operands, bound, &number));
	*index = expr_rewrite(&binder->rewriter, number.expr);
	return number.is_real ? misuse(binder, term, error_usage("an index must be an integer")) : NULL;
}

struct error *condition_compile(struct names *names, const struct term *term, const struct site_fields *site,
                                const struct notes *notes, struct condition *condition)
{
	struct arena *arena = &names->arena;
	/* The compiler finds its notes by way of the image. */
	struct image_set images = { .notes = notes };
	struct image no_program = { .set = &images, .arch = arch_of_host() };
	struct spec spec = { .text = names->condition, .name = "--if" };
	struct binder binder = { .selector = { names, site, compile_index },
		                 .operands = { .takes_all = true, .add = describe_operand },
		                 .rewriter = { arena, operand_to_register },
		                 .lookup = { .arena = arena, .spec = &spec, .image = &no_program },
		                 .condition = condition };
	*condition = (struct condition){ 0 };
	const struct term *bound;
	struct number number;
	TRY(bind_truth(&binder, term, &bound));
	TRY(term_number(&binder.lookup, &binder.operands, bound, &number));
	condition->expr = expr_rewrite(&binder.rewriter, number_truth(arena, number));
	return NULL;
}
