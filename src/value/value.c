#include "value/value.h"

static size_t padded(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

size_t values_size(const struct value *values, size_t count)
{
	size_t size = count * sizeof(*values);
	for (size_t i = 0; i < count; i++) {
		size += padded(values[i].length);
		if (values[i].count)
			size += values_size(values[i].children, values[i].count);
		if (values[i].view)
			size += values_size(values[i].view, 1);
	}
	return size;
}

static struct value *copy_into(char **space, const struct value *values, size_t count)
{
	struct value *copies = (struct value *)*space;
	*space += count * sizeof(*values);
	for (size_t i = 0; i < count; i++) {
		copies[i] = values[i];
		enum shape_kind kind = values[i].shape->kind;
		if ((kind == SHAPE_STRING || kind == SHAPE_UNKNOWN) && values[i].text) {
			copies[i].text = memcpy(*space, values[i].text, values[i].length);
			*space += padded(values[i].length);
		}
		if (values[i].count)
			copies[i].children = copy_into(space, values[i].children, values[i].count);
		if (values[i].view)
			copies[i].view = copy_into(space, values[i].view, 1);
	}
	return copies;
}

struct value *values_copy(void *room, const struct value *values, size_t count)
{
	char *space = room;
	return copy_into(&space, values, count);
}
