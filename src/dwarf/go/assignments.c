/*
 * Braces are enough to tell which assignments can reach a line. Of those above it, the last that cannot be skipped
 * hides the earlier ones. Those below it count only inside a loop that starts after that one:
 *
 *     1  n := 0              hidden by line 2
 *     2  n = first()         reaches line 5
 *     3  for more() {
 *     4      if odd { n++ }  reaches it
 *     5      use(n)
 *     6      n *= 2          reaches it, in the next turn
 *     7  }
 *     8  n = 0               does not
 *
 * Where the text is misread, too many lines are taken to reach, and a value is marked.
 */
#include "dwarf/go/assignments.h"

#include "dwarf/die.h"
#include "dwarf/rows.h"
#include "dwarf/source_text.h"
#include "dwarf/word_index.h"

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

static const char *skip_word(const char *text)
{
	return text + leading_word_length(text);
}

static bool starts_with_word(const char *line, const char *word)
{
	line = skip_blanks(line);
	return starts_with(line, word) && !is_word_character(line[strlen(word)]);
}

/* = := += <<= &^=, and not == != <= >=. */
static bool is_assigning_sign(const char *at)
{
	size_t prefix = strspn(at, "+-*/%&|^:");
	prefix = starts_with(at, "<<") || starts_with(at, ">>") ? 2 : prefix;
	return at[prefix] == '=' && at[prefix + 1] != '=';
}

/* Whether the list that goes on at `at` is the left side of an assignment. */
static bool leads_to_assignment(const char *at)
{
	for (int depth = 0; *at && depth >= 0 && (depth || !strchr("{;<>!", *at)); at++) {
		depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']' || *at == '}');
		if (depth == 0 && *at == '=')
			return at[1] != '=';
	}
	return false;
}

/* Past the members and indexes that stay within a value of this type: p.x = 1 does not change a pointer p. */
static const char *skip_own_parts(const char *at, const struct type *type)
{
	if (!(*at == '.' && type_is_record(type)) && !(*at == '[' && type->kind == TYPE_ARRAY))
		return at;
	for (int depth = 0; *at && (depth || *at == '.' || *at == '[' || is_word_character(*at)); at++)
		depth += (*at == '[') - (*at == ']');
	return at;
}

/* Whatever has its address may change it. */
static bool takes_address(const char *line, const char *word)
{
	return word > line && word[-1] == '&' &&
	       (word - 1 == line || !(is_word_character(word[-2]) || strchr("&)]", word[-2])));
}

static unsigned count_assignments(const char *line, const char *name, const struct type *type)
{
	unsigned count = 0;
	for (const char *at = line; *at; at = MAX(at + 1, skip_word(at))) {
		if (!starts_with(at, name) || skip_word(at) != at + strlen(name) || (at > line && strchr(".*", at[-1])))
			continue;
		const char *after = skip_blanks(skip_own_parts(at + strlen(name), type));
		count += starts_with(after, "++") || starts_with(after, "--") || is_assigning_sign(after) ||
		         (*after == ',' && leads_to_assignment(after)) ||
		         (takes_address(line, at) && !strchr(".[", *after ? *after : ' '));
	}
	return count;
}

struct scope_line {
	unsigned number, assignments;
	int depth, lowest; /* of braces: after any that close at its start; and the least within it */
	int after;
	const char *text;
	bool may_only_lend; /* it has &name */
};

typedef VEC(struct scope_line) scope_lines;

static bool declares_namesake(const struct instance *instance, const struct variable *variable, unsigned line)
{
	FOR_EACH(local, &instance_locals(instance)->all)
		if (local->decl_line == line && same_text(local->variable.name, variable->name))
			return true;
	return false;
}

static bool is_header(const char *text)
{
	return starts_with_word(text, "for") || starts_with_word(text, "if") || starts_with_word(text, "switch") ||
	       starts_with_word(text, "func") || *skip_blanks(text) == '}';
}

/* From the declaration to the end of its block. */
static scope_lines read_scope(struct arena *arena, const struct instance *instance, const struct variable *variable,
                              const struct type *type, unsigned declared)
{
	scope_lines lines = { 0 };
	const char *text;
	int depth = 0;
	for (unsigned number = declared;
	     (text = source_line(instance->routine->image, instance_declared(instance).file, number)); number++) {
		struct scope_line line = { .number = number, .depth = depth, .lowest = depth, .text = text };
		line.assignments = count_assignments(text, variable->name, type);
		line.may_only_lend = line.assignments && strstr(text, arena_printf(arena, "&%s", variable->name));
		if (number != declared && line.assignments && declares_namesake(instance, variable, number))
			line.assignments = 0;
		for (const char *at = text; *at; at++) {
			depth = MAX(depth + (*at == '{') - (*at == '}'), number == declared ? 0 : -1);
			line.lowest = MIN(line.lowest, depth);
		}
		line.after = depth;
		PUSH(arena, &lines, line);
		bool has_closed = depth == 0 && line.lowest < line.depth && is_header(lines.items[0].text);
		if (line.lowest < 0 || has_closed || *text == '}')
			break;
	}
	return lines;
}

/* Whether control can come to `last` without running the assignment on `line`. */
static bool can_be_skipped(const struct scope_line *line, const struct scope_line *last)
{
	if (line->lowest < line->depth || strchr(line->text, '{') || line->may_only_lend ||
	    starts_with_word(line->text, "case"))
		return true;
	for (const struct scope_line *at = line + 1; at <= last; at++) {
		bool is_next_case = at->depth == line->depth &&
		                    (starts_with_word(at->text, "case") || starts_with_word(at->text, "default"));
		if (at->lowest < line->depth || is_next_case)
			return true;
	}
	return false;
}

/* Whether the statement's own block goes on to leave the function, above `last`. */
static bool is_followed_by_return(const struct scope_line *line, const struct scope_line *last)
{
	static const char *const ways_on[] = { "break", "continue", "goto" };
	for (const struct scope_line *at = line + 1; at < last && at->lowest >= line->depth; at++) {
		for (size_t i = 0; i < COUNT_OF(ways_on); i++)
			if (strstr(at->text, ways_on[i]))
				return false;
		if (at->depth == line->depth &&
		    (starts_with_word(at->text, "case") || starts_with_word(at->text, "default")))
			return false;
		if (at->depth == line->depth && starts_with_word(at->text, "return"))
			return line->lowest == line->depth && !strchr(line->text, '{');
	}
	return false;
}

/* The last line of the outermost loop from `first` on that has `here` in it; or the line before `here`. */
static const struct scope_line *end_of_loop(const struct scope_line *first, const struct scope_line *here,
                                            const struct scope_line *end)
{
	for (const struct scope_line *loop = first; loop <= here; loop++) {
		if (!starts_with_word(loop->text, "for"))
			continue;
		const struct scope_line *last = loop;
		while (last + 1 < end &&
		       (last->after > loop->depth || (last->lowest >= last->depth && !strchr(last->text, '}'))))
			last++;
		if (last >= here)
			return last;
	}
	return here - 1;
}

static bool has_goto(const scope_lines *lines)
{
	FOR_EACH(line, lines)
		if (starts_with_word(line->text, "goto"))
			return true;
	return false;
}

static void find_reaching(struct arena *arena, const scope_lines *lines, const struct scope_line *here,
                          struct go_assignments *found)
{
	const struct scope_line *first = lines->items, *end = lines->items + lines->count, *last = end - 1;
	if (!has_goto(lines)) {
		for (const struct scope_line *line = first + 1; line < here; line++)
			if (line->assignments && !can_be_skipped(line, here))
				first = line;
		last = MAX(end_of_loop(first, here, end), first);
	}
	for (const struct scope_line *line = first; line <= last; line++) {
		if (line != first && (!line->assignments || is_followed_by_return(line, line < here ? here : end)))
			continue;
		PUSH(arena, &found->reaching, line->number);
		if (!starts_with_word(line->text, "for"))
			PUSH(arena, &found->certain, line->number);
		if (line->assignments > 1)
			PUSH(arena, &found->twice, line->number);
	}
	found->is_stepped_here = here->assignments && starts_with_word(here->text, "for");
}

/* Go ends a statement at the first line that ends with an operand, outside any brackets but a block's. */
static unsigned end_of_statement(const scope_lines *lines)
{
	int depth = 0;
	FOR_EACH(line, lines) {
		char last = ' ';
		for (const char *at = line->text; *at; at++) {
			depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
			last = strchr(" \t\r", *at) ? last : *at;
		}
		bool is_open = is_header(lines->items[0].text) ? last != '{' && last != ':'
		                                               : line->after > 0 || strchr(",.+-*/%&|^<>=", last);
		if (depth <= 0 && !is_open)
			return line->number;
	}
	return 0;
}

bool go_assignments_at(struct arena *arena, const struct point *point, const struct variable *variable,
                       const struct type *type, struct go_assignments *found)
{
	const struct instance *instance = point->instance;
	Dwarf_Die die = variable->die;
	bool is_in_signature = dwarf_tag(&die) == DW_TAG_formal_parameter;
	unsigned declared =
		is_in_signature ? instance_declared(instance).line : (unsigned)die_number(&die, DW_AT_decl_line, 0);
	scope_lines lines = read_scope(arena, instance, variable, type, declared);
	*found = (struct go_assignments){ .is_reassigned = is_in_signature && !variable->is_parameter,
		                          .declared = declared,
		                          .declaration_end = is_in_signature ? declared : end_of_statement(&lines) };
	FOR_EACH(line, &lines)
		found->is_reassigned |= line->assignments > (line == lines.items && !is_in_signature);
	unsigned line = point->line ? point->line : instance_line_at(instance, point->address);
	if (found->is_reassigned && line >= declared && line - declared < lines.count)
		find_reaching(arena, &lines, &lines.items[line - declared], found);
	return lines.count;
}
