#include "probe/values/moment.h"

#include "probe/values/constants.h"

/* sizeof reads nothing. */
static bool has_term(const struct term *term, const struct term *like)
{
	if (!term || term->kind == TERM_SIZEOF)
		return false;
	return (term->kind == like->kind && term->builtin == like->builtin) || has_term(term->left, like) ||
	       has_term(term->right, like) || has_term(term->otherwise, like);
}

static bool has_kind(const struct term *term, enum term_kind kind)
{
	return has_term(term, &(struct term){ .kind = kind });
}

static bool spec_has(const struct spec *spec, const struct term *like)
{
	FOR_EACH(argument, &spec->args)
		if (has_term(argument->term, like))
			return true;
	FOR_EACH(mark, &spec->marks)
		FOR_EACH(key, &mark->keys)
			if (has_term(key->term, like))
				return true;
	return has_term(spec->condition, like);
}

bool spec_has_term(const struct spec *spec, enum term_kind kind)
{
	return spec_has(spec, &(struct term){ .kind = kind });
}

bool spec_has_builtin(const struct spec *spec, enum builtin builtin)
{
	return spec_has(spec, &(struct term){ .kind = TERM_BUILTIN, .builtin = builtin });
}

bool term_is_arithmetic(const struct term *term)
{
	while (term->kind == TERM_CAST && !term->number)
		term = term->left;
	return term->kind == TERM_UNARY || term->kind == TERM_BINARY || term->kind == TERM_CHOICE;
}

bool term_is_machine_state(const struct term *term)
{
	return term->kind == TERM_REGISTER || term_is_builtin(term, BUILTIN_STACK) ||
	       term_is_builtin(term, BUILTIN_STACK_SLOT);
}

bool term_is_parameter(const struct lookup *lookup, const struct term *term)
{
	return term_is_builtin(term, BUILTIN_ARGUMENT) ||
	       (term->kind == TERM_NAME && !term->file && lookup_is_parameter(lookup, term->name));
}

static bool starts_from_parameter(const struct lookup *lookup, const struct term *term)
{
	while (term->left && term->kind != TERM_SIZEOF)
		term = term->left;
	return term_is_parameter(lookup, term) ||
	       (lookup->spec->place.kind == PLACE_CALL &&
	        (term_is_machine_state(term) || term_is_builtin(term, BUILTIN_GOROUTINE)));
}

static bool is_constant(const struct lookup *lookup, const struct term *term)
{
	struct number constant;
	return term->kind == TERM_INTEGER || term->kind == TERM_REAL || term->kind == TERM_SIZEOF ||
	       constant_of_term(lookup, term, &constant);
}

struct operand_count {
	unsigned at_entry, others;
};

/* Strings are compared only by the site that reports, so they count among the others. */
static void count_operands(const struct lookup *lookup, const struct term *term, struct operand_count *count)
{
	if (!term || is_constant(lookup, term))
		return;
	if (term_is_arithmetic(term)) {
		count->others += term->kind == TERM_BINARY && term->operation == TERM_MATCHES;
		count_operands(lookup, term->left, count);
		count_operands(lookup, term->right, count);
		count_operands(lookup, term->otherwise, count);
	} else if (term_moment(lookup, term) == MOMENT_ENTRY) {
		count->at_entry++;
	} else {
		count->others++;
	}
}

enum moment term_moment(const struct lookup *lookup, const struct term *term)
{
	bool has_result = has_term(term, &(struct term){ .kind = TERM_BUILTIN, .builtin = BUILTIN_RETVAL });
	if (term_is_arithmetic(term)) {
		struct operand_count count = { 0 };
		if (has_result)
			return MOMENT_RETURN;
		count_operands(lookup, term, &count);
		return count.at_entry && !count.others ? MOMENT_ENTRY : MOMENT_HIT;
	}
	bool is_parameter = lookup->at_return && !lookup->is_late && starts_from_parameter(lookup, term);
	bool is_at_entry = is_parameter || has_kind(term, TERM_AT_ENTRY);
	/* $retval[p->len] is at the return as it is, and its index keeps the moment that it would have alone. */
	if (has_kind(term, TERM_AT_RETURN) || (has_result && (is_at_entry || has_kind(term, TERM_SLICE))))
		return MOMENT_RETURN;
	return is_at_entry ? MOMENT_ENTRY : MOMENT_HIT;
}
