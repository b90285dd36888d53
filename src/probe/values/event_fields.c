#include "probe/values/event_fields.h"

#include "image/kernel/btf.h"
#include "probe/values/number.h"

/* Newer kernels add a system call's strings to perf's record, but not to the one that BPF sees. */
bool event_field_is_variable(const struct traced_event *event, const struct event_field *field)
{
	return !field->is_dynamic || !starts_with(event->name, "syscalls:");
}

/* The name without qualifiers, stars and bounds. */
static const char *bare_name(struct arena *arena, const char *spelling)
{
	static const char *const ignored[] = { "const", "volatile", "__user", "__data_loc", "__rel_loc" };
	AUTO_BUF struct buf name = { 0 };
	char *words = arena_strndup(arena, spelling, strcspn(spelling, "[")), *rest = NULL;
	for (char *word = strtok_r(words, " *", &rest); word; word = strtok_r(NULL, " *", &rest))
		if (!string_list_has(&(string_list){ (const char **)ignored, COUNT_OF(ignored), 0 }, word))
			buf_printf(&name, "%s%s", name.length ? " " : "", word);
	return arena_strdup(arena, buf_string(&name));
}

/* A system call's arguments take eight bytes each, whatever their types. NULL if the name says nothing sure. */
static const struct type *type_as_spelt(struct arena *arena, struct image *kernel, const char *spelling, unsigned size)
{
	const char *name = bare_name(arena, spelling), *star = strchr(spelling, '*');
	const struct type *type = type_builtin(arena, name);
	type = type ? type : btf_type_named(kernel, name);
	type = type || !star ? type : &type_void;
	for (; star; star = strchr(star + 1, '*'))
		type = type_pointer(arena, type);
	return type && type_is_scalar(type) && type->size <= size ? type : NULL;
}

static const struct type *number_type(struct arena *arena, struct image *kernel, const struct event_field *field)
{
	unsigned size = field->element_size ? field->element_size : field->size;
	const struct type *spelt = type_as_spelt(arena, kernel, field->type, size);
	if (spelt && field->element_size && (spelt->size != size || spelt->is_character))
		spelt = NULL;
	struct type *type =
		spelt ? type_renamed(arena, spelt, spelt->name) : type_integer(arena, size, field->is_signed);
	type->field_names = field->names;
	return type;
}

/* A string that the kernel could not fetch has no length, not even for its NUL. */
static struct object dynamic_array(struct arena *arena, const struct event_field *field, const struct type *element,
                                   const struct expr *own_address)
{
	const struct expr *word = expr_load(arena, own_address, 4, SPACE_OWN);
	const struct expr *size = expr_with(arena, OP_SHIFT_RIGHT, word, 16);
	const struct expr *origin = field->is_relative ? expr_with(arena, OP_ADD, own_address, field->size)
	                                               : expr_register(arena, REGISTER_EVENT_RECORD);
	const struct expr *address = expr_binary(arena, OP_ADD, origin, expr_extend(arena, word, 16, false));
	struct type *type = type_array(arena, element, false, 0);
	if (field->is_text)
		address = expr_unless(arena, address, expr_not(arena, size), &reason_fault);
	else
		type->length = expr_with(arena, OP_DIVIDE_UNSIGNED, size, field->element_size);
	return (struct object){ type, location_memory(arena, address, SPACE_OWN), 0 };
}

struct object event_field_object(struct arena *arena, struct image *kernel, const struct event_field *field)
{
	const struct expr *address =
		expr_with(arena, OP_ADD, expr_register(arena, REGISTER_EVENT_RECORD), field->offset);
	const struct type *type = field->is_text ? type_character(arena) : number_type(arena, kernel, field);
	if (field->is_dynamic)
		return dynamic_array(arena, field, type, address);
	if (field->element_size)
		type = type_array(arena, type, field->size != 0, field->size / field->element_size);
	return (struct object){ type, location_memory(arena, address, SPACE_OWN), 0 };
}
