/*
 * Debug info seldom lists macros, and their spelling says nothing. So a name counts as one unless it is known to be
 * something else. Where it stands decides whether it could hold a `return`:
 *
 *     if (n < 0) fail;       at the start of a statement: yes
 *     n = check(p);          with arguments: yes
 *     n = NEXT_BYTE + 1;     elsewhere: only if the line table gives it code of its own, which a constant has not
 */
#include "probe/returns/hidden_returns.h"

#include <ctype.h>

#include "dwarf/code/calls.h"
#include "dwarf/code/code.h"
#include "dwarf/names/globals.h"
#include "dwarf/rows.h"
#include "dwarf/source_text.h"
#include "image/relocations.h"

/* Keywords, and names of the standard library that are macros or that compilers expand without a trace. */
static const char reserved_names[] =
	" alignof asm auto bool break case catch char class const const_cast constexpr continue decltype default delete"
	" do double dynamic_cast else enum extern false float for goto if inline int long new nullptr register"
	" reinterpret_cast restrict return short signed sizeof static static_assert static_cast struct switch this "
	"throw"
	" true try typedef typeof union unsigned using void volatile while _Alignof _Atomic _Bool _Generic"
	" _Static_assert __asm__ __attribute__ __extension__ __typeof__ __volatile__"
	" NULL abs alloca assert errno fprintf memcmp memcpy memmove memset offsetof printf strcmp strcpy strlen"
	" va_arg va_copy va_end va_start ";

struct scanner {
	struct arena *arena;
	struct routine *routine;
	const struct function_returns *returns;
	struct map known; /* names that are no macros */
	struct source_token previous;
	bool in_body, has_own_name;
};

static void add_known(struct scanner *scanner, const char *name)
{
	if (name)
		map_add(scanner->arena, &scanner->known, name, strcspn(name, "<.@"));
}

static bool add_name_of_die(void *scanner, Dwarf_Die *die)
{
	add_known(scanner, die_name(die));
	return false;
}

static void add_names_of_code(struct scanner *scanner)
{
	struct routine *routine = scanner->routine;
	Dwarf_Die origin = die_origin(&routine->self.die);
	die_search_body(&origin, NULL, add_name_of_die, scanner);
	FOR_EACH(copy, &routine_with_instances(routine)->instances)
		add_known(scanner, die_name(&(*copy)->die));
	FOR_EACH(at, &routine_code(routine)->instructions)
		add_known(scanner, callee_name(routine, at));
}

static bool is_named_at_top_level(Dwarf_Die *die)
{
	return die_name(die) != NULL;
}

static bool is_known(struct scanner *scanner, const char *name)
{
	if (map_find(&scanner->known, name, strlen(name)))
		return true;
	struct global_query query = { name, is_named_at_top_level, 1 };
	bool is_found = strstr(reserved_names, arena_printf(scanner->arena, " %s ", name)) ||
	                starts_with(name, "__builtin_") || starts_with(name, "__atomic_") ||
	                globals_in_unit(scanner->arena, scanner->routine->unit, &query).count ||
	                image_imports(scanner->routine->image, name);
	if (is_found)
		add_known(scanner, name);
	return is_found;
}

static bool has_own_code(struct routine *routine, struct source_position position)
{
	row_list rows = routine_rows_of_line(routine, position.file, position.line);
	FOR_EACH(row, &rows)
		if ((*row)->position.column == position.column || !(*row)->position.column)
			return true;
	return false;
}

/* A `return` that hides there has the line of the one that shows. */
static bool is_on_first_line_of_return(const struct function_returns *returns, struct source_position position)
{
	FOR_EACH(statement, &returns->statements)
		if (statement->start.line == position.line && return_statement_has(statement, position))
			return true;
	return false;
}

static bool may_hide_return(struct scanner *scanner, struct source_token token)
{
	if (!isalpha((uint8_t)*token.text) && *token.text != '_')
		return false;
	struct source_token previous = scanner->previous;
	const char *next = token.text + token.length;
	next += strspn(next, " \t\r");
	bool is_member = *previous.text == '.' || token_is(previous, "->") || token_is(previous, "::");
	if (is_member || is_on_first_line_of_return(scanner->returns, token.position))
		return false;
	bool starts_statement =
		strchr(";{}):", *previous.text) || token_is(previous, "else") || token_is(previous, "do");
	bool is_operand = *next && strchr(",)]=.-+*/%&|^<>?:[", *next);
	bool could_hold_one =
		*next == '(' || (starts_statement && !is_operand) || has_own_code(scanner->routine, token.position);
	return could_hold_one && !is_known(scanner, arena_strndup(scanner->arena, token.text, token.length));
}

/* A function that a macro defines does not have its name before its brace, and the text there may be another's. */
static bool token_is_suspect(struct scanner *scanner, struct source_token token)
{
	if (scanner->in_body)
		return may_hide_return(scanner, token);
	const char *name = die_name(&scanner->routine->self.die);
	if (name && token.length == source_token_length(name + (*name == '~')))
		scanner->has_own_name |= !strncmp(token.text, name + (*name == '~'), token.length);
	scanner->in_body = *token.text == '{';
	return scanner->in_body && !scanner->has_own_name;
}

static bool line_is_suspect(struct scanner *scanner, struct source_position position)
{
	const char *text = source_line(scanner->routine->image, position.file, position.line);
	const char *first = text + strspn(text, " \t");
	if (*first == '#')
		return strstr(first, "include") != NULL;
	for (const char *at = first; *at; at += source_token_length(at)) {
		if (isspace((uint8_t)*at))
			continue;
		position.column = (unsigned)(at - text) + 1;
		struct source_token token = { at, source_token_length(at), position };
		if (token_is_suspect(scanner, token))
			return true;
		scanner->previous = token;
	}
	return false;
}

bool routine_may_hide_return(struct routine *routine, const struct function_returns *returns)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct scanner scanner = { .arena = &arena, .routine = routine, .returns = returns };
	add_names_of_code(&scanner);
	for (struct source_position at = instance_declared(&routine->self); at.line <= returns->last_line; at.line++)
		if (line_is_suspect(&scanner, at))
			return true;
	return !scanner.in_body;
}
