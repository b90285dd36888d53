#include "probe/spec/cast.h"

#include "probe/spec/leaf.h"
#include "probe/spec/term.h"

static const char *const plain_types[] = {
	"char",  "short", "int", "long", "signed", "unsigned", "float", "double", "bool",
	"_Bool", "u8",    "u16", "u32",  "u64",    "s8",       "s16",   "s32",    "s64",
	"i8",    "i16",   "i32", "i64",  "f32",    "f64",      "usize", "isize",
};

static bool is_plain_type(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(plain_types); i++)
		if (same_text(name, plain_types[i]))
			return true;
	return false;
}

static const char *skip_qualifiers(const char *at)
{
	for (at = skip_blanks(at); word_is(at, "const") || word_is(at, "volatile") || word_is(at, "__user");)
		at = skip_blanks(skip_word(at));
	return at;
}

/* Past the <...> at `start`, or `start` if there is none. */
static const char *skip_template_arguments(const char *start)
{
	if (*start != '<')
		return start;
	unsigned depth = 0;
	for (const char *at = start; is_one_of(*at, "<>,:*& "); at = skip_word(at + 1)) {
		depth += *at == '<';
		if (*at == '>' && --depth == 0)
			return at + 1;
	}
	return start;
}

static const char *take_type_words(const char *at, struct buf *name)
{
	for (const char *end; at = skip_qualifiers(at), (end = skip_qualified_name(at)) != at; at = end) {
		if (name->length && *at != ':')
			buf_char(name, ' ');
		end = skip_template_arguments(end);
		buf_add(name, at, (size_t)(end - at));
	}
	return at;
}

/* What an ARG commonly casts: *p, &x, a register, a raw fetch or a negative number. */
static bool at_signed_operand(const char *at)
{
	if (*at == '%')
		return !ends_word(at + 1);
	return is_one_of(*at, "*&") || at_fetch(at) || (*at == '-' && is_digit(*skip_blanks(at + 1)));
}

/* (a)b can only be a cast, but (a)-b is one only if a looks like a type. */
static bool operand_follows(const struct parser *parser, const char *name, const char *at)
{
	if (parser->in_condition || parser->open_brackets)
		at = skip_blanks(at);
	if (starts_with(at, "->") || starts_with(at, "&&") || starts_with(at, "!="))
		return false;
	if (*at == '@')
		return !word_is(at + 1, "entry") && !word_is(at + 1, "return") && !word_is(at + 1, "user");
	if (is_one_of(*at, "*&+-~%") && strchr(name, '.'))
		return false; /* (box.width)*2 */
	if (is_one_of(*at, "*&+-~%"))
		return (!parser->in_condition && at_signed_operand(at)) || is_plain_type(name) ||
		       (ends_with(name, "_t") && !ends_word(at + 1));
	return skip_word(at) != at || is_one_of(*at, "($!\"'\\") || starts_with(at, "::");
}

/* The .Rect of Go's main.Rect. */
static const char *take_name_in_package(const char *at, struct buf *name)
{
	if (*at != '.' || is_digit(at[1]) || skip_word(at + 1) == at + 1 || strpbrk(buf_string(name), " :<"))
		return at;
	const char *end = skip_word(at + 1);
	buf_add(name, at, (size_t)(end - at));
	return skip_blanks(end);
}

const char *read_type_name(struct arena *arena, const char *start, struct term *term)
{
	AUTO_BUF struct buf words = { 0 };
	const char *at = take_type_words(start, &words);
	if (!words.length)
		return NULL;
	at = take_name_in_package(at, &words);
	term->name = arena_strdup(arena, buf_string(&words));
	for (term->number = 0; *at == '*'; term->number++)
		at = skip_qualifiers(at + 1);
	return at;
}

bool parse_cast_type(struct parser *parser, struct term *cast)
{
	struct term type = { .kind = TERM_CAST };
	const char *end = read_type_name(parser->arena, parser->at + 1, &type);
	if (!end || *end != ')' || strstr(type.name, " is ") ||
	    !(type.number || strchr(type.name, ' ') || operand_follows(parser, type.name, end + 1)))
		return false;
	*cast = type;
	parser->at = end + 1;
	return true;
}
