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

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

static unsigned assignment_by(const char *sign)
{
	size_t prefix = starts_with(sign, "<<") || starts_with(sign, ">>") ? 2 : *sign && strchr("+-*/%&|^", *sign);
	if (sign[prefix] != '=' || sign[prefix + 1] == '=')
		return 0;
	const char *end = skip_blanks(sign + 1);
	for (end += *end == '-'; is_in_word(*end) && !islower((unsigned char)*end);)
		end++;
	end = skip_blanks(end);
	return prefix ? ASSIGNS_STEP : *end == ';' || *end == ',' ? ASSIGNS_LITERAL : ASSIGNS_COMPUTED;
}

/* `word` is within `line`. In p->n = 1, *n = 1 and ++n->count, it is not n that changes. */
static unsigned assignment_at(const char *line, const char *word, size_t length)
{
	const char *before = word, *after = skip_blanks(word + length);
	while (before > line && isblank((unsigned char)before[-1]))
		before--;
	const char *last = before > line ? before - 1 : "", *last_two = before - line >= 2 ? before - 2 : "";
	if (*last == '.' || starts_with(last_two, "->"))
		return 0;
	if (starts_with_step(last_two))
		return *after == '.' || *after == '[' || starts_with(after, "->") ? 0 : ASSIGNS_STEP;
	if (starts_with_step(after))
		return ASSIGNS_STEP;
	return *last == '*' ? 0 : assignment_by(after);
}

/* From `at` on, before any comment; or NULL. */
static const char *find_word(const char *line, const char *at, const char *word)
{
	size_t length = strlen(word);
	const char *block = strstr(line, "/*"), *rest = strstr(line, "//");
	for (; length && (at = strstr(at, word)); at += length) {
		if ((rest && rest < at) || (block && block < at && !strstr(block, "*/")) ||
		    starts_with(skip_blanks(line), "* "))
			break;
		if ((at == line || !is_in_word(at[-1])) && !is_in_word(at[length]))
			return at;
	}
	return NULL;
}

unsigned source_count_word(const char *line, const char *word, char next)
{
	unsigned count = 0;
	for (const char *at = line; (at = find_word(line, at, word)); at += strlen(word))
		count += !next || *skip_blanks(at + strlen(word)) == next;
	return count;
}

unsigned source_assignments(const struct instance *instance, const char *name, unsigned first, unsigned last)
{
	unsigned found = 0;
	for (unsigned number = first; number <= last; number++) {
		const char *line = source_line(instance->routine->image, instance_declared(instance).file, number);
		if (!line || !name)
			return found | ASSIGNS_UNKNOWN;
		for (const char *at = line; (at = find_word(line, at, name)); at += strlen(name))
			found |= assignment_at(line, at, strlen(name));
	}
	return found;
}
