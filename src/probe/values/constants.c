#include "probe/values/constants.h"

#include <errno.h>
#include <signal.h>

#include "image/relocations.h"
#include "image/symbols.h"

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

/* Or -1. */
static int value_named(const char *name)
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
	int value = term->kind == TERM_NAME && !term->file ? value_named(term->name) : -1;
	if (value < 0 || lookup_has_name(lookup, term->name))
		return false;
	*constant = (struct number){ .expr = expr_constant(lookup->arena, (uint64_t)value) };
	return true;
}

/* Where a file has a GOT slot for a function, only that says which address the loader has chosen for it. */
struct error *constant_of_function(const struct lookup *lookup, const char *name, struct number *address, bool *found)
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
