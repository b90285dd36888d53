/*
 * The parser knows brackets and ::, and no language. `Box<const char *, 3>::get` is
 *
 *     path:  part Box   phrase: path const, path char, sign *
 *                       phrase: path 3
 *            part get
 *
 * cxx_names.c and rust_names.c then rewrite the tree, so that equal names have equal trees.
 */
#include "dwarf/names/name_tree.h"

#include <ctype.h>

enum { DEEPEST = 64 };

static const char anonymous[] = "(anonymous namespace)";

struct name_parser {
	struct arena *arena;
	const char *at;
	unsigned depth;
	bool takes_globs, has_failed;
};

struct name_node *name_node_new(struct arena *arena, enum name_kind kind, const char *text)
{
	struct name_node *node = ARENA_NEW(arena, struct name_node);
	*node = (struct name_node){ .kind = kind, .text = text };
	return node;
}

const char *name_word(const struct name_node *node)
{
	bool is_word = node->kind == NAME_PATH && node->children.count == 1 && !name_last(node)->has_arguments;
	return is_word ? name_last(node)->text : "";
}

static bool is_letter(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character == '$' || character & 0x80;
}

static bool take(struct name_parser *parser, const char *text)
{
	parser->at += strspn(parser->at, " ");
	bool is_there = starts_with(parser->at, text);
	parser->at += is_there ? strlen(text) : 0;
	return is_there;
}

static const char *take_until(struct name_parser *parser, const char *end)
{
	const char *text = arena_strndup(parser->arena, parser->at, (size_t)(end - parser->at));
	parser->at = end;
	return text;
}

/* Past the bracket that closes the one at `at`, or at the end of the text. */
static const char *skip_brackets(const char *at, char closer)
{
	char opener = *at;
	for (size_t depth = 0; *at; at++) {
		depth += *at == opener;
		if (*at == closer && --depth == 0)
			return at + 1;
	}
	return at;
}

static struct name_node *parse_phrase(struct name_parser *parser);

static void parse_list(struct name_parser *parser, const char *closer, struct name_node *owner)
{
	if (take(parser, closer))
		return;
	do
		PUSH(parser->arena, &owner->children, parse_phrase(parser));
	while (!parser->has_failed && take(parser, ","));
	parser->has_failed |= !take(parser, closer);
}

/* clang writes operator< <int> without the blank. */
static const char *skip_operator_sign(const char *at)
{
	if (starts_with(at, "()") || starts_with(at, "[]"))
		return at + 2;
	if (starts_with(at, "<<") && is_letter(at[2]))
		return at + 1;
	if (starts_with(at, "<<"))
		return at + 2 + (at[2] == '=');
	at += *at == '<';
	return at + strspn(at, "+-*/%^&|~!=>,");
}

/* The type that an operator converts to, or `new`, is kept as its argument. */
static void parse_operator(struct name_parser *parser, struct name_node *part)
{
	parser->at += strspn(parser->at, " ");
	const char *sign = take_until(parser, skip_operator_sign(parser->at));
	part->text = arena_printf(parser->arena, "operator%s", sign);
	if (*sign || !is_letter(*parser->at))
		return;
	part->has_arguments = true;
	PUSH(parser->arena, &part->children, parse_phrase(parser));
}

static const char *skip_part_word(const struct name_parser *parser)
{
	const char *at = parser->at;
	if (starts_with(at, anonymous))
		return skip_brackets(at, ')');
	if (*at == '{')
		return skip_brackets(at, '}');
	at += *at == '~';
	while (is_letter(*at) || (parser->takes_globs && !parser->depth && (*at == '*' || *at == '?')))
		at++;
	return at;
}

static struct name_node *parse_part(struct name_parser *parser)
{
	parser->at += strspn(parser->at, " ");
	struct name_node *part = name_node_new(parser->arena, NAME_PART, take_until(parser, skip_part_word(parser)));
	part->is_optional = same_text(part->text, anonymous) || same_text(part->text, "{anonymous}");
	if (same_text(part->text, "operator"))
		parse_operator(parser, part);
	while (starts_with(parser->at, "[abi:"))
		parser->at = skip_brackets(parser->at, ']');
	if (*part->text && starts_with(parser->at, "::<") && !starts_with(parser->at, "::<impl "))
		parser->at += strlen("::");
	if (take(parser, "<")) {
		part->has_arguments = true;
		parse_list(parser, ">", part);
	}
	/* The function that a local class is in has its parameters in the name. */
	if (*parser->at == '(' && !starts_with(parser->at, anonymous) &&
	    starts_with(skip_brackets(parser->at, ')'), "::"))
		parser->at = skip_brackets(parser->at, ')');
	return part;
}

static struct name_node *parse_path(struct name_parser *parser)
{
	struct name_node *path = name_node_new(parser->arena, NAME_PATH, "");
	take(parser, "::");
	do
		PUSH(parser->arena, &path->children, parse_part(parser));
	while (!parser->has_failed && take(parser, "::"));
	return path;
}

/* As the number that it is, which is how a mangled name has it. A lifetime of Rust's is none. */
static struct name_node *parse_character(struct name_parser *parser)
{
	const char *at = parser->at + 1;
	char *end = (char *)at + (*at != '\0');
	unsigned long number =
		*at == '\\' ? strtoul(at + 1 + (at[1] == 'x'), &end, at[1] == 'x' ? 16 : 8) : (uint8_t)*at;
	if (*end != '\'' || (*at == '\\' && end == at + 1))
		return NULL;
	parser->at = end + 1;
	return name_parse_path(parser->arena, arena_printf(parser->arena, "%lu", number));
}

static struct name_node *parse_item(struct name_parser *parser)
{
	const char *at = parser->at;
	struct name_node *node = *at == '\'' ? parse_character(parser) : NULL;
	if (node)
		return node;
	if (skip_part_word(parser) != at || *at == '<' || starts_with(at, "::"))
		return parse_path(parser);
	bool is_group = *at == '(' || *at == '[';
	node = name_node_new(parser->arena, is_group ? NAME_GROUP : NAME_SIGN,
	                     take_until(parser, at + 1 + starts_with(at, "->")));
	if (is_group)
		parse_list(parser, *at == '(' ? ")" : "]", node);
	return node;
}

static struct name_node *parse_phrase(struct name_parser *parser)
{
	struct name_node *phrase = name_node_new(parser->arena, NAME_PHRASE, "");
	parser->has_failed |= ++parser->depth > DEEPEST;
	while (!parser->has_failed && !strchr(",>)]", *(parser->at += strspn(parser->at, " "))))
		PUSH(parser->arena, &phrase->children, parse_item(parser));
	parser->depth--;
	return phrase;
}

struct name_node *name_parse_path(struct arena *arena, const char *text)
{
	struct name_parser parser = { .arena = arena, .at = text, .takes_globs = true };
	struct name_node *path = parse_path(&parser);
	return parser.has_failed || *parser.at ? NULL : path;
}

struct name_node *name_parse_phrase(struct arena *arena, const char *text)
{
	struct name_parser parser = { .arena = arena, .at = text };
	struct name_node *phrase = parse_phrase(&parser);
	return parser.has_failed || *parser.at ? NULL : phrase;
}
