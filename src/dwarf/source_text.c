#include "dwarf/source_text.h"

#include <ctype.h>

#include "image/source.h"

const char *source_line(struct image *image, const char *file, unsigned line)
{
	struct debug_info *info = debug_info_of(image);
	if (!file || !line)
		return NULL;
	void **slot = cache_slot(info, &info->sources, file, strlen(file));
	if (!*slot) {
		string_list lines = source_at_hand(info->arena, image, file);
		*slot = arena_copy(info->arena, &lines, sizeof(lines));
	}
	const string_list *lines = *slot;
	return line <= lines->count ? lines->items[line - 1] : NULL;
}

static bool is_in_word(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

static bool starts_with_step(const char *text)
{
	return starts_with(text, "++") || starts_with(text, "--");
}

/* =, or one such as += and >>=. */
static bool starts_with_assignment(const char *text)
{
	if (starts_with(text, "<<") || starts_with(text, ">>"))
		text += 2;
	else if (*text && strchr("+-*/%&|^", *text))
		text++;
	return text[0] == '=' && text[1] != '=';
}

/* `word` is within `line`. In p->n = 1, *n = 1 and ++n->count, it is not n that changes. */
static bool is_assigned_at(const char *line, const char *word, size_t length)
{
	const char *before = word, *after = word + length + strspn(word + length, " \t");
	while (before > line && isblank((unsigned char)before[-1]))
		before--;
	char last = before > line ? before[-1] : ' ';
	const char *last_two = before - MIN(before - line, 2);
	if (last == '.' || starts_with(last_two, "->"))
		return false;
	if (before - line >= 2 && starts_with_step(last_two))
		return *after != '.' && *after != '[' && !starts_with(after, "->");
	return starts_with_step(after) || (last != '*' && starts_with_assignment(after));
}

static bool line_assigns(const char *line, const char *name)
{
	size_t length = strlen(name);
	for (const char *at = line; length && (at = strstr(at, name)); at += length)
		if ((at == line || !is_in_word(at[-1])) && !is_in_word(at[length]) && is_assigned_at(line, at, length))
			return true;
	return false;
}

enum assignment source_assignment(const struct instance *instance, const char *name, unsigned first, unsigned last)
{
	for (unsigned number = first; number <= last; number++) {
		const char *line = source_line(instance->routine->image, instance_declared(instance).file, number);
		if (!line || !name)
			return ASSIGNMENT_UNKNOWN;
		if (line_assigns(line, name))
			return ASSIGNMENT_SEEN;
	}
	return ASSIGNMENT_NONE;
}
