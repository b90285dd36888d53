#include "probe/values/constants.h"

#include <errno.h>
#include <signal.h>

#include "base/text.h"
#include "dwarf/names/globals.h"
#include "image/relocations.h"
#include "image/symbols.h"
#include "probe/values/terms.h"

/* The C library gives each number one name, so the second names are here too. */
static const struct {
	const char *name;
	int value;
} constants[] = {
	{ "NULL", 0 },
	{ "nullptr", 0 },
	{ "nil", 0 },
	{ "false", 0 },
	{ "true", 1 },
	{ "EWOULDBLOCK", EWOULDBLOCK },
	{ "EDEADLOCK", EDEADLOCK },
	{ "ENOTSUP", ENOTSUP },
	{ "SIGIO", SIGIO },
};

int constant_named(const char *name)
{
	enum { ERRNO_LIMIT = 256 };
	for (size_t i = 0; i < COUNT_OF(constants); i++)
		if (same_text(name, constants[i].name))
			return constants[i].value;
	for (int number = 1; *name == 'E' && number < ERRNO_LIMIT; number++)
		if (same_text(name, strerrorname_np(number)))
			return number;
	for (int number = 1; starts_with(name, "SIG") && number < NSIG; number++)
		if (same_text(name + strlen("SIG"), sigabbrev_np(number)))
			return number;
	return -1;
}

bool constant_of_term(const struct lookup *lookup, const struct term *term, struct number *constant)
{
	int value = term->kind == TERM_NAME && !term->file ? constant_named(term->name) : -1;
	if (value < 0 || lookup_has_name(lookup, term->name))
		return false;
	*constant = (struct number){ .expr = expr_constant(lookup->arena, (uint64_t)value) };
	return true;
}

/* Where a file has a GOT slot for a function, only that says which address the loader has chosen for it. */
static struct error *constant_of_function(const struct lookup *lookup, const char *name, struct number *address,
                                          bool *found)
{
	struct arena *arena = lookup->arena;
	struct image *image = lookup->image;
	size_t count;
	const struct symbol *symbol = symbol_named(image, name, &count);
	*found = symbol ? symbol->kind != SYMBOL_DATA : image_imports(image, name);
	if (!*found)
		return NULL;
	uint64_t slot = image_variable_slot(image, 0, name);
	if (!slot && (!symbol || symbol->kind == SYMBOL_IFUNC))
		return error_hint(error_new("the address of %s is chosen as %s is loaded, and is not kept there", name,
		                            image->name),
		                  "record the pointer, and compare it with what you see");
	if (!slot && count > 1)
		return error_new("%s has several functions called '%s'", image->name, name);
	const struct expr *word =
		slot ? expr_load(arena, expr_address(arena, slot), 8, SPACE_OWN) : expr_address(arena, symbol->address);
	*address = number_of_type(word, type_pointer(arena, &type_void), 64);
	return NULL;
}

static bool is_unknown_name(const struct lookup *lookup, const struct term *term)
{
	return term->kind == TERM_NAME && !lookup_has_name(lookup, term->name);
}

/* Beside a value of an enum, that enum's names need no qualifying, wherever it was declared. */
static struct error *compile_beside_enum(struct lookup *lookup, struct operands *operands, const struct term *term,
                                         const struct number *other, struct number *result)
{
	struct nearest nearest = { .wanted = term->name };
	FOR_EACH(enumerator, &type_body(other->source)->enumerators) {
		nearest_offer(&nearest, enumerator->name);
		if (same_text(enumerator->name, path_last(term->name))) {
			*result = *other;
			result->expr = expr_constant(lookup->arena, enumerator->value);
			return NULL;
		}
	}
	struct error *error = term_number(lookup, operands, term, result);
	if (error && error->cause == CAUSE_NO_SUCH_NAME && nearest.count)
		return error_hint(error, "%sthe other side is %s", nearest_question(lookup->arena, &nearest),
		                  other->source->name);
	return error;
}

/* Only beside what may be an address does a name mean a function, so that `n > index` is still a mistake. */
static struct error *compile_beside(struct lookup *lookup, struct operands *operands, const struct term *whole,
                                    const struct term *term, const struct number *other, struct number *result)
{
	const struct type *type = other->source;
	if (term->kind == TERM_NAME && type && type->kind == TYPE_ENUM && !scope_find(&lookup->variables, term->name))
		return compile_beside_enum(lookup, operands, term, other, result);
	bool is_address = type && (type->kind == TYPE_POINTER || type == &raw_word), is_function = false;
	const struct term *name = term->kind == TERM_ADDRESS ? term->left : term;
	if (is_address && operator_compares(whole->operation) && is_unknown_name(lookup, name) && !name->file)
		TRY(term_error(lookup, term, constant_of_function(lookup, name->name, result, &is_function)));
	return is_function ? NULL : term_number(lookup, operands, term, result);
}

struct error *term_sides(struct lookup *lookup, struct operands *operands, const struct term *term, struct number *left,
                         struct number *right)
{
	if (is_unknown_name(lookup, term->left)) {
		TRY(term_number(lookup, operands, term->right, right));
		return compile_beside(lookup, operands, term, term->left, right, left);
	}
	TRY(term_number(lookup, operands, term->left, left));
	return compile_beside(lookup, operands, term, term->right, left, right);
}
