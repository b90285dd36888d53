#include "dwarf/source_text.h"

#include <ctype.h>
#include <stdio.h>

#include "dwarf/rows.h"
#include "dwarf/word_index.h"
#include "image/source.h"

/* Over more lines than this, a question is answered from a table, so that a long function costs no more per line. */
enum { FEW_LINES = 64 };

struct source_file {
	string_list lines; /* none if it is not at hand */
	/* On first use. */
	struct word_index words;
	struct map assignments; /* from a name to its struct assignment_lines */
	struct map body_ends;   /* from a function's decl_line to the line of its closing brace */
	struct map repeats;     /* from a function's decl_line to its struct endings */
};

/* A comment or a string that has begun. */
struct enclosure {
	char closer[20]; /* empty if there is none */
	bool has_escapes, ends_with_line, is_comment;
	unsigned inner_comments; /* that are open, in Rust */
};

/* Whether the word that ends with the character at `at` is one of those, each of which stands between blanks. */
static bool ends_one_of(const char *line, const char *at, const char *words)
{
	const char *start = at;
	while (start > line && is_word_character(start[-1]))
		start--;
	AUTO_FREE char *word = xprintf(" %.*s ", (int)(at + 1 - start), start);
	return strstr(words, word);
}

/* Raw strings: Go's `...`, Rust's r#"..."#, and C++'s R"x(...)x". Returns the length of the opener, or 0. */
static size_t open_raw_string(const char *path, const char *line, const char *at, struct enclosure *open)
{
	size_t hashes = strspn(at + 1, "#"), room = sizeof(open->closer) - 3;
	if (ends_with(path, ".go"))
		return *at == '`' ? (size_t)snprintf(open->closer, sizeof(open->closer), "`") : 0;
	if (at[1 + hashes] != '"' || hashes > room)
		return 0;
	if (ends_with(path, ".rs") && ends_one_of(line, at, " r br cr "))
		return 1 + (size_t)snprintf(open->closer, sizeof(open->closer), "\"%.*s", (int)hashes, at + 1);
	size_t tag = strcspn(at + 2, "( \"");
	if (!hashes && tag <= room && at[2 + tag] == '(' && ends_one_of(line, at, " R LR uR UR u8R "))
		return 1 + (size_t)snprintf(open->closer, sizeof(open->closer), ")%.*s\"", (int)tag, at + 2);
	return 0;
}

/* Returns the length of the opener that stands at `at`, or 0. */
static size_t open_enclosure(const char *path, const char *line, const char *at, struct enclosure *open)
{
	*open = (struct enclosure){ 0 };
	if (starts_with(at, "/*") || starts_with(at, "//")) {
		*open = at[1] == '*' ? (struct enclosure){ "*/", .is_comment = true }
		                     : (struct enclosure){ "\n", .ends_with_line = true, .is_comment = true };
		return 2;
	}
	bool is_rust = ends_with(path, ".rs");
	bool is_lifetime = is_rust && *at == '\'' && is_word_character(at[1]) && at[2] != '\'';
	if (*at == '"' || (*at == '\'' && !is_lifetime && strchr(at + 1, '\''))) {
		*open = (struct enclosure){ { *at }, .has_escapes = true, .ends_with_line = !is_rust || *at != '"' };
		return 1;
	}
	return strchr("`rR", *at) ? open_raw_string(path, line, at, open) : 0;
}

/*
 * Blanks them, so that columns stay. A string keeps its opener, so that it still counts as an operand. False if one
 * never ends, which shows that the text was misread.
 */
static bool blank_comments_and_strings(const char *path, const string_list *lines)
{
	struct enclosure open = { 0 };
	FOR_EACH(line, lines) {
		for (char *at = (char *)*line; *at;) {
			size_t length = 1;
			bool is_blanked = true;
			if (!*open.closer) {
				length = open_enclosure(path, *line, at, &open);
				is_blanked = open.is_comment;
			} else if (open.has_escapes && at[0] == '\\' && at[1]) {
				length = 2;
			} else if (open.is_comment && ends_with(path, ".rs") && starts_with(at, "/*")) {
				length = 2;
				open.inner_comments++;
			} else if (open.inner_comments && starts_with(at, "*/")) {
				length = 2;
				open.inner_comments--;
			} else if (starts_with(at, open.closer)) {
				length = strlen(open.closer);
				*open.closer = '\0';
			}
			if (is_blanked)
				memset(at, ' ', length);
			at += MAX(length, 1);
		}
		if (open.ends_with_line)
			*open.closer = '\0';
	}
	return !*open.closer;
}

static struct source_file *source_file(struct image *image, const char *path)
{
	struct debug_info *info = debug_info_of(image);
	bool is_new;
	struct source_file *file = map_enter(info->arena, &info->sources, KEY(path), sizeof(*file), &is_new);
	if (is_new && path) {
		file->lines = source_at_hand(info->arena, image, path);
		if (!blank_comments_and_strings(path, &file->lines))
			file->lines.count = 0;
	}
	return file;
}

static const char *line_of(const struct source_file *file, uint64_t line)
{
	return line && line <= file->lines.count ? file->lines.items[line - 1] : NULL;
}

const char *source_line(struct image *image, const char *file, unsigned line)
{
	return line ? line_of(source_file(image, file), line) : NULL;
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
	for (end += *end == '-'; is_word_character(*end) && !islower((unsigned char)*end);)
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
		while (*end == '.' || is_word_character(*end))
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
		if ((at == line || !is_word_character(at[-1])) && !is_word_character(at[length]))
			return at;
	return NULL;
}

number_list source_lines_with_word(struct arena *arena, struct image *image, const char *path, const char *word)
{
	enum { MOST_SCANS = 16 };
	struct source_file *file = source_file(image, path);
	if (word_index_serves(&file->words, word, MOST_SCANS)) {
		for (size_t i = 0; !file->words.is_filled && i < file->lines.count; i++)
			word_index_add(&image->arena, &file->words, file->lines.items[i], i + 1);
		file->words.is_filled = true;
		return word_index_find(&file->words, word);
	}
	number_list lines = { 0 };
	for (size_t i = 0; i < file->lines.count; i++)
		if (find_word(file->lines.items[i], file->lines.items[i], word))
			PUSH(arena, &lines, i + 1);
	return lines;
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
		if (length > 1 && at[length] == '(' && (at == line || !is_word_character(at[-1])))
			return true;
	}
	return false;
}

bool source_starts_loop(const char *line)
{
	return find_word(line, line, "while") || find_word(line, line, "for");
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
	bool has_test = find_word(text, text, "if") || source_starts_loop(text);
	AUTO_FREE char *with_word = xprintf("%.*s", (int)(strlen(text) + strcspn(here, "(") + 1), line);
	return (has_test && (depth <= 0 || strchr(text, ';'))) || strchr(text, '?') || strstr(text, "&&") ||
	       strstr(text, "||") || source_has_macro_call(with_word);
}

static const unsigned assignment_kinds[] = { ASSIGNS_LITERAL, ASSIGNS_COMPUTED, ASSIGNS_STEP, ASSIGNS_MEMBER };

struct assignment_lines {
	number_list of_kind[COUNT_OF(assignment_kinds)];
};

static const struct assignment_lines *assignment_lines(struct image *image, const char *path, const char *name)
{
	struct source_file *file = source_file(image, path);
	bool is_new;
	struct assignment_lines *lines =
		map_enter(&image->arena, &file->assignments, TEXT_KEY(name), sizeof(*lines), &is_new);
	AUTO_ARENA struct arena scratch = { 0 };
	number_list mentions = is_new ? source_lines_with_word(&scratch, image, path, name) : (number_list){ 0 };
	FOR_EACH(line, &mentions) {
		unsigned found = assignments_in(line_of(file, *line), name);
		for (size_t i = 0; i < COUNT_OF(assignment_kinds); i++)
			if (found & assignment_kinds[i])
				PUSH(&image->arena, &lines->of_kind[i], *line);
	}
	return lines;
}

unsigned source_assignments(const struct instance *instance, const char *name, unsigned first, unsigned last)
{
	if (first > last)
		return 0;
	struct image *image = instance->routine->image;
	const char *path = instance_declared(instance).file;
	const struct source_file *file = source_file(image, path);
	if (!name || !line_of(file, first))
		return ASSIGNS_UNKNOWN;
	unsigned found = line_of(file, last) ? 0 : ASSIGNS_UNKNOWN;
	if (last - first < FEW_LINES) {
		for (unsigned line = first; line <= last && line_of(file, line); line++)
			found |= assignments_in(line_of(file, line), name);
		return found;
	}
	const struct assignment_lines *lines = assignment_lines(image, path, name);
	for (size_t i = 0; i < COUNT_OF(assignment_kinds); i++)
		if (COUNT_UP_TO(&lines->of_kind[i], last) > COUNT_UP_TO(&lines->of_kind[i], first - 1))
			found |= assignment_kinds[i];
	return found;
}

number_list source_assigning_lines(struct arena *arena, const struct instance *instance, const char *name,
                                   unsigned first, unsigned last, size_t limit)
{
	number_list lines = { 0 };
	while (first <= last && lines.count < limit && source_assignments(instance, name, first, last)) {
		unsigned low = first, high = last;
		while (low < high) {
			unsigned middle = low + (high - low) / 2;
			if (source_assignments(instance, name, low, middle))
				high = middle;
			else
				low = middle + 1;
		}
		PUSH(arena, &lines, low);
		if (low == last)
			break;
		first = low + 1;
	}
	return lines;
}

unsigned source_assignments_by(const struct instance *instance, const char *name, uint64_t address)
{
	unsigned line = instance_own_line_at(instance, address);
	return line ? source_assignments(instance, name, line, line) & ASSIGNS_ANYTHING : 0;
}

bool source_is_loop_header(const struct instance *instance, unsigned line)
{
	const char *text = source_line(instance->routine->image, instance_declared(instance).file, line);
	return text && (source_count_calls(text, "for") || source_count_calls(text, "while"));
}

bool source_opens_body(struct image *image, struct source_position declared, uint64_t line)
{
	enum { LONGEST_DECLARATION = 16 };
	for (unsigned number = declared.line; number <= line && line - declared.line < LONGEST_DECLARATION; number++) {
		const char *text = source_line(image, declared.file, number), *brace = text ? strchr(text, '{') : NULL;
		if (brace)
			return number == line && !*skip_blanks(brace + 1);
	}
	return false;
}

static unsigned find_body_end(const struct source_file *file, unsigned decl_line)
{
	unsigned last = decl_line, depth = 0;
	for (const char *text; (text = line_of(file, last)); last++) {
		for (; *text; text++) {
			depth += *text == '{';
			if (*text == '}' && depth-- <= 1)
				return last;
		}
	}
	return decl_line;
}

unsigned source_body_end(struct image *image, struct source_position declared)
{
	struct source_file *file = source_file(image, declared.file);
	unsigned *end = MAP_ENTER(&image->arena, &file->body_ends, KEY(declared.line), unsigned);
	if (!*end)
		*end = find_body_end(file, declared.line);
	return *end;
}

static size_t length_without_blanks(const char *text)
{
	size_t length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	return length;
}

/* All the tails of a generated line of a megabyte would not fit in memory. */
enum { LONGEST_TAIL = 512 };

/* How many lines of a function consist of a text, and how many end with it. */
struct ending {
	unsigned whole, as_tail;
};

struct endings {
	struct map by_text;
};

/*
 * The next end of the line after `tail` that could be a statement, or NULL: for `case 0: return f(x);` they are
 * `0: return f(x);`, `return f(x);` and `f(x);`.
 */
static const char *next_tail(const char *tail)
{
	tail = skip_blanks(tail + strcspn(tail, " \t"));
	return strpbrk(tail, "(=") ? tail : NULL;
}

static const struct endings *endings_of(struct image *image, struct source_position declared)
{
	struct arena *arena = &image->arena;
	struct source_file *file = source_file(image, declared.file);
	bool is_new;
	struct endings *endings = map_enter(arena, &file->repeats, KEY(declared.line), sizeof(*endings), &is_new);
	unsigned end = is_new ? source_body_end(image, declared) : 0;
	for (unsigned line = MAX(declared.line, 1); line <= end && line_of(file, line); line++) {
		const char *text = skip_blanks(line_of(file, line)), *stop = text + length_without_blanks(text);
		for (const char *tail = text; tail; tail = next_tail(tail)) {
			if (tail != text && stop - tail > LONGEST_TAIL)
				continue;
			struct ending *ending =
				map_enter(arena, &endings->by_text, tail, (size_t)(stop - tail), sizeof(*ending), NULL);
			ending->whole += tail == text;
			ending->as_tail += tail != text;
		}
	}
	return endings;
}

bool source_repeats_line(const struct instance *instance, unsigned line)
{
	struct image *image = instance->routine->image;
	struct source_position declared = instance_declared(instance);
	const char *text = source_line(image, declared.file, line);
	if (!text)
		return false;
	text = skip_blanks(text);
	const char *stop = text + length_without_blanks(text);
	const struct endings *endings = endings_of(image, declared);
	unsigned itself = declared.line <= line && line <= source_body_end(image, declared);
	const struct ending *own = map_find(&endings->by_text, text, (size_t)(stop - text));
	if (own && (own->whole > itself || own->as_tail))
		return true;
	for (const char *tail = text; (tail = next_tail(tail));) {
		const struct ending *ending =
			stop - tail > LONGEST_TAIL ? NULL : map_find(&endings->by_text, tail, (size_t)(stop - tail));
		if (ending && ending->whole)
			return true;
	}
	return false;
}
