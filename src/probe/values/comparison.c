#include "probe/values/comparison.h"

#include "base/notebook.h"
#include "dwarf/names/name_pattern.h"

struct interval {
	__int128 least, most;
};

static struct interval values_of(unsigned bits, bool is_signed)
{
	__int128 count = (__int128)1 << bits;
	return is_signed ? (struct interval){ -count / 2, count / 2 - 1 } : (struct interval){ 0, count - 1 };
}

static bool holds(enum term_operator operation, __int128 left, __int128 right)
{
	switch (operation) {
	case TERM_LESS:
		return left < right;
	case TERM_LESS_EQUAL:
		return left <= right;
	case TERM_GREATER:
		return left > right;
	case TERM_GREATER_EQUAL:
		return left >= right;
	default:
		return (left == right) == (operation == TERM_EQUAL);
	}
}

/* The outcome can change only at the constant, so the ends and the value nearest to it stand for all. */
static bool is_settled(const struct comparison *comparison, struct interval values, __int128 constant, bool *outcome)
{
	const struct term *whole = comparison->whole;
	__int128 samples[] = { values.least, values.most, MAX(values.least, MIN(constant, values.most)) };
	size_t holding = 0;
	for (size_t i = 0; i < COUNT_OF(samples); i++)
		holding += whole->left == comparison->operand ? holds(whole->operation, samples[i], constant)
		                                              : holds(whole->operation, constant, samples[i]);
	*outcome = holding > 0;
	return holding == 0 || holding == COUNT_OF(samples);
}

static const char *text_of(const struct lookup *lookup, const struct term *term)
{
	return arena_strndup(lookup->arena, lookup->spec->text + term->span.start, term->span.length);
}

static const char *cure_of(const struct lookup *lookup, const struct comparison *comparison)
{
	static const char *const casts[][2] = { { "signed char", "unsigned char" },
		                                { "short", "unsigned short" },
		                                { "int", "unsigned" },
		                                { "long", "unsigned long" } };
	const struct type *type = comparison->type;
	const char *operand = text_of(lookup, comparison->operand);
	enum term_kind kind = comparison->operand->kind;
	if (kind == TERM_BINARY || kind == TERM_CHOICE)
		operand = arena_printf(lookup->arena, "(%s)", operand);
	if (type == &raw_word)
		return arena_printf(lookup->arena,
		                    "%s has no type, and is taken as 64 bits without a sign; write (int)%s, or "
		                    "(long)%s if it is a long",
		                    operand, operand, operand);
	const char *cause = arena_printf(
		lookup->arena, "%s is %s%s", operand, type->name,
		comparison->bits < type->size * 8 ? arena_printf(lookup->arena, ":%u", comparison->bits) : "");
	int64_t as_written = sign_extend(comparison->constant, comparison->is_long ? 64 : 32);
	bool outcome;
	if (type->kind == TYPE_BOOL || comparison->bits != type->size * 8 ||
	    is_settled(comparison, values_of(comparison->bits, !type->is_signed), as_written, &outcome))
		return arena_printf(lookup->arena, "%s; check the constant", cause);
	return arena_printf(lookup->arena, "%s; write (%s)%s", cause,
	                    casts[__builtin_ctzll(type->size)][type->is_signed], operand);
}

/* In Rust, `n > 3` would follow a reference. */
static bool compares_reference(const struct lookup *lookup, const struct comparison *comparison)
{
	const struct type *type = comparison->type;
	if (type->kind != TYPE_POINTER || type->language != LANGUAGE_RUST || type->name[0] == '*' ||
	    (!type_is_integral(type->target) && type->target->kind != TYPE_FLOAT))
		return false;
	note_about(lookup->image->set->notes, NOTE_FOR_RECORDING, spec_name(lookup->spec),
	           ": '%s' compares an address; for the number there, write *%s", text_of(lookup, comparison->whole),
	           text_of(lookup, comparison->operand));
	return true;
}

void comparison_note_if_settled(const struct lookup *lookup, const struct comparison *comparison)
{
	const struct type *type = comparison->type;
	if (!comparison->bits || comparison->bits > 64 || compares_reference(lookup, comparison))
		return;
	struct interval values = values_of(type->kind == TYPE_BOOL ? 1 : comparison->bits, type->is_signed);
	if (comparison->is_unsigned && values.least < 0)
		values = values_of(comparison->is_long ? 64 : 32, false);
	__int128 constant = comparison->is_unsigned ? (__int128)comparison->constant : (int64_t)comparison->constant;
	bool outcome;
	const char *verdict = NULL;
	if (is_settled(comparison, values, constant, &outcome))
		verdict = outcome ? "always holds" : "can never hold";
	else if (type == &raw_word && (int64_t)comparison->constant < 0 && (int64_t)comparison->constant >= INT32_MIN)
		verdict = "is right for a long, but not for a negative int";
	const char *function = lookup->spec->place.function;
	/* A glob's functions have many types, and a note for each would bury the hits. */
	if (verdict && function && name_pattern_parse(lookup->arena, function, false).is_glob)
		note_about(lookup->image->set->notes, NOTE_FOR_RECORDING, lookup->match->func,
		           ": '%s' %s for the type that %s has there; cast it, or narrow the glob",
		           text_of(lookup, comparison->whole), verdict, text_of(lookup, comparison->operand));
	else if (verdict)
		note_about(lookup->image->set->notes, NOTE_FOR_RECORDING, spec_name(lookup->spec), ": '%s' %s: %s",
		           text_of(lookup, comparison->whole), verdict, cure_of(lookup, comparison));
}
