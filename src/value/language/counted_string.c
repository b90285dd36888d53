/*
 * C has no such type of its own, so the members' names must say that the integer counts the characters:
 *
 *     { size_t len; u_char *data; }          a string
 *     { char *name; int name_length; }       a string
 *     { char *name; size_t size; }           none: that may be a file's size
 *     { char *buffer; size_t size; }         none: that may be the room in it
 */
#include "value/language/counted_string.h"

#include <ctype.h>

static bool is_among(const char *word, const char *const *words)
{
	while (*words && !same_text(*words, word))
		words++;
	return *words != NULL;
}

/* In lower case, and without underscores. */
static const char *letters_of(struct arena *arena, const char *name)
{
	char *letters = arena_alloc(arena, strlen(name) + 1), *end = letters;
	for (; *name; name++)
		if (*name != '_')
			*end++ = (char)tolower((uint8_t)*name);
	return letters;
}

static bool names_agree(const char *pointer, const char *integer)
{
	static const char *const contents[] = { "data",  "ptr",   "p",   "s",     "str",   "string", "text",
		                                "chars", "bytes", "val", "value", "start", "begin",  NULL };
	static const char *const storage[] = { "buf", "buffer", "base", NULL };
	/* The abbreviation is strlen's, and is hardly used for the length of anything else. */
	if (same_text(integer, "len") || same_text(integer, "slen"))
		return true;
	static const char *const words[] = { "len", "length", "size" };
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (!ends_with(integer, words[i]))
			continue;
		/* What both start with: all of name beside name_len, and the bv of bv_val beside bv_len. */
		size_t stem = strlen(integer) - strlen(words[i]);
		if (strncmp(pointer, integer, stem) != 0)
			return false;
		bool may_be_room = same_text(words[i], "size");
		if (!pointer[stem])
			return !may_be_room || is_among(pointer, contents);
		return is_among(pointer + stem, contents) || (!may_be_room && is_among(pointer + stem, storage));
	}
	return false;
}

static bool points_to_characters(const struct member *member)
{
	const struct type *target = member->type->target;
	return member->name && member->type->kind == TYPE_POINTER && target->kind == TYPE_INTEGER && target->size == 1;
}

static bool is_count(const struct member *member)
{
	return member->name && member->type->kind == TYPE_INTEGER && !member->type->is_character &&
	       member->type->size <= 8;
}

bool counted_string_of(struct arena *arena, struct object object, struct sequence *string)
{
	enum language language = object.type->language;
	bool may_be_c = language == LANGUAGE_C || language == LANGUAGE_CXX || language == LANGUAGE_UNSTATED;
	if (object.type->kind != TYPE_STRUCT || !may_be_c || type_body(object.type)->members.count != 2)
		return false;
	const struct member *members = type_body(object.type)->members.items;
	const struct member *pointer = &members[is_count(&members[0])], *integer = &members[!is_count(&members[0])];
	if (!points_to_characters(pointer) || !is_count(integer) ||
	    !names_agree(letters_of(arena, pointer->name), letters_of(arena, integer->name)))
		return false;
	const struct expr *length = object_integer(arena, object_member(arena, object, integer));
	if (integer->type->is_signed)
		length = expr_choice(arena, expr_with(arena, OP_LESS, length, 0),
		                     expr_missing(arena, UNREACHABLE("its length is negative")), length);
	*string = (struct sequence){ object_target(arena, object_member(arena, object, pointer)), length, true };
	return true;
}
