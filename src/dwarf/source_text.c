#include "dwarf/source_text.h"

#include <ctype.h>

#include "dwarf/rows.h"
#include "image/source.h"

/* Blanks them, so that columns stay. */
static void blank_comments_and_strings(const string_list *lines)
{
	bool in_comment = false;
	FOR_EACH(line, lines) {
		char quote = 0;
		for (char *at = (char *)*line; *at; at++) {
			size_t blanks = in_comment || quote;
			if (in_comment ? starts_with(at, "*/") : !quote && starts_with(at, "/*")) {
				in_comment = !in_comment;
				blanks = 2;
			} else if (!blanks && starts_with(at, "//")) {
				blanks = strlen(at);
			} else if (quote && at[0] == '\\' && at[1]) {
				blanks = 2;
			} else if (quote && *at == quote) {
				quote = 0;
			} else if (!blanks && (*at == '"' || (*at == '\'' && strchr(at + 1, '\'')))) {
				quote = *at;
			}
			memset(at, ' ', blanks);
			at += blanks ? blanks - 1 : 0;
		}
	}
}

const char *source_line(struct image *image, const char *file, unsigned line)
{
	struct debug_info *info = debug_info_of(image);
	if (!file || !line)
		return NULL;
	void **slot = cache_slot(info, &info->sources, file, strlen(file));
	if (!*slot) {
		string_list lines = source_at_hand(info->arena, image, file);
		blank_comments_and_strings(&lines);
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
	if (*after == '.') {
		const char *end = after;
		while (*end == '.' || is_in_word(*end))
			end++;
		end = skip_blanks(end);
		return starts_with_step(last_two) || starts_with_step(end) || assignment_by(end) ? ASSIGNS_MEMBER : 0;
	}
	if (starts_with_step(last_two))
		return *after == '[' || starts_with(after, "->") ? 0 : ASSIGNS_STEP;
	if (starts_with_step(after))
		return ASSIGNS_STEP;
	return *last == '*' ? 0 : assignment_by(after);
}

/* From `at` on; or NULL. */
static const char *find_word(const char *line, const char *at, const char *word)
{
	size_t length = strlen(word);
	for (; length && (at = strstr(at, word)); at += length)
		if ((at == line || !is_in_word(at[-1])) && !is_in_word(at[length]))
			return at;
	return NULL;
}

static bool is_member_name(const char *line, const char *name)
{
	name -= name > line && name[-1] == '~';
	return (name > line && name[-1] == '.') ||
	       (name > line + 1 && (starts_with(name - 2, "->") || starts_with(name - 2, "::")));
}

unsigned source_count_calls(const char *line, const char *word)
{
	unsigned count = 0;
	for (const char *at = line; (at = find_word(line, at, word)); at += strlen(word))
		count += *skip_blanks(at + strlen(word)) == '(' && !is_member_name(line, at);
	return count;
}

static unsigned assignments_in(const char *line, const char *name)
{
	unsigned found = 0;
	for (const char *at = line; (at = find_word(line, at, name)); at += strlen(name))
		found |= assignment_at(line, at, strlen(name));
	return found;
}

/* The text before the position's column, or NULL. The caller frees it. */
static char *text_before(struct image *image, struct source_position position)
{
	const char *line = position.column ? source_line(image, position.file, position.line) : NULL;
	return line ? xprintf("%.*s", (int)MIN(position.column - 1, INT32_MAX), line) : NULL;
}

bool source_assigns_earlier_on_line(struct image *image, struct source_position position, const char *name)
{
	AUTO_FREE char *text = text_before(image, position);
	char *end = text && name ? strrchr(text, ';') : NULL;
	bool is_step_of_loop = end && source_count_calls(text, "for") && strchr(text, ';') != end;
	if (!end || is_step_of_loop)
		return false;
	end[1] = '\0';
	return assignments_in(text, name) != 0;
}

bool source_has_macro_call(const char *line)
{
	for (const char *at = line; *at; at++) {
		size_t length = strspn(at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
		if (length > 1 && at[length] == '(' && (at == line || !is_in_word(at[-1])))
			return true;
	}
	return false;
}

bool source_is_conditional(struct image *image, struct source_position position)
{
	AUTO_FREE char *text = text_before(image, position);
	if (!text)
		return false;
	const char *line = source_line(image, position.file, position.line), *here = line + strlen(text);
	int depth = 0;
	for (const char *at = text; *at; at++)
		depth += (*at == '(') - (*at == ')');
	bool has_test =
		source_count_calls(text, "if") || source_count_calls(text, "while") || source_count_calls(text, "for");
	AUTO_FREE char *with_word = xprintf("%.*s", (int)(strlen(text) + strcspn(here, "(") + 1), line);
	return (has_test && (depth <= 0 || strchr(text, ';'))) || strchr(text, '?') || strstr(text, "&&") ||
	       strstr(text, "||") || source_has_macro_call(with_word);
}

unsigned source_assignments(const struct instance *instance, const char *name, unsigned first, unsigned last)
{
	unsigned found = 0;
	for (unsigned number = first; number <= last; number++) {
		const char *line = source_line(instance->routine->image, instance_declared(instance).file, number);
		if (!line || !name)
			return found | ASSIGNS_UNKNOWN;
		found |= assignments_in(line, name);
	}
	return found;
}

unsigned source_assignments_by(const struct instance *instance, const char *name, uint64_t address)
{
	unsigned line = instance_own_line_at(instance, address);
	return line ? source_assignments(instance, name, line, line) & ASSIGNS_ANYTHING : 0;
}

bool source_is_loop_heading(const struct instance *instance, unsigned line)
{
	const char *text = source_line(instance->routine->image, instance_declared(instance).file, line);
	return text && (source_count_calls(text, "for") || source_count_calls(text, "while"));
}

bool source_opens_body(struct image *image, struct source_position heading, uint64_t line)
{
	enum { LONGEST_HEADING = 16 };
	for (unsigned number = heading.line; number <= line && line - heading.line < LONGEST_HEADING; number++) {
		const char *text = source_line(image, heading.file, number), *brace = text ? strchr(text, '{') : NULL;
		if (brace)
			return number == line && !*skip_blanks(brace + 1);
	}
	return false;
}

unsigned source_body_end(struct image *image, struct source_position heading)
{
	unsigned last = heading.line, depth = 0;
	for (const char *text; (text = source_line(image, heading.file, last)); last++) {
		for (; *text; text++) {
			depth += *text == '{';
			if (*text == '}' && depth-- <= 1)
				return last;
		}
	}
	return heading.line;
}

static size_t length_without_blanks(const char *text)
{
	size_t length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	return length;
}

/* As `case 0: return f(x);` does with `return f(x);`. */
static bool ends_with_statement(const char *line, const char *statement)
{
	line = skip_blanks(line);
	statement = skip_blanks(statement);
	size_t length = length_without_blanks(statement), whole = length_without_blanks(line);
	if (length > whole || memcmp(line + whole - length, statement, length) != 0)
		return false;
	return length == whole || (strpbrk(statement, "(=") && isblank((unsigned char)line[whole - length - 1]));
}

bool source_repeats_line(const struct instance *instance, unsigned line)
{
	struct image *image = instance->routine->image;
	struct source_position heading = instance_declared(instance);
	const char *text = source_line(image, heading.file, line);
	for (unsigned other = heading.line, end = text ? source_body_end(image, heading) : 0; other <= end && text;
	     other++) {
		const char *twin = other != line ? source_line(image, heading.file, other) : NULL;
		if (twin && (ends_with_statement(twin, text) || ends_with_statement(text, twin)))
			return true;
	}
	return false;
}
