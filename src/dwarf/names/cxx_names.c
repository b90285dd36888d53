/*
 * One function, as gcc's debug info, clang's with libc++, and a person have it:
 *
 *     biggest<std::__cxx11::basic_string<char>, long unsigned int, char const*, 3>
 *     biggest<std::__1::basic_string<char, std::__1::char_traits<char>, ...>, unsigned long, const char *, 3UL>
 *     biggest<std::string, size_t, const char*, 3>
 *
 * The standard library's inline namespaces, defaults and typedefs are in tables here, so they need no debug info.
 */
#include "dwarf/names/cxx_names.h"

#include <ctype.h>

#include "dwarf/names/name_compare.h"

/* Each word of such a list stands between blanks. */
static const char inline_namespaces[] = " __1 __2 __ndk1 __Cr __8 __cxx11 __debug __fs _V2 __n4861 ";

/* The defaults of the arguments from `first` on, which counts from 0. $1 is the first argument. */
static const struct std_template {
	const char *names;
	size_t first;
	const char *defaults[3];
} std_templates[] = {
	{ " vector deque list forward_list ", 1, { "std::allocator<$1>" } },
	{ " basic_string basic_stringbuf basic_stringstream basic_istringstream basic_ostringstream ",
	  1,
	  { "std::char_traits<$1>", "std::allocator<$1>" } },
	{ " basic_string_view basic_ios basic_streambuf basic_istream basic_ostream basic_iostream basic_filebuf "
	  "basic_ifstream basic_ofstream basic_fstream istreambuf_iterator ostreambuf_iterator ",
	  1,
	  { "std::char_traits<$1>" } },
	{ " set multiset ", 1, { "std::less<$1>", "std::allocator<$1>" } },
	{ " map multimap ", 2, { "std::less<$1>", "std::allocator<std::pair<$1 const, $2>>" } },
	{ " unordered_set unordered_multiset ", 1, { "std::hash<$1>", "std::equal_to<$1>", "std::allocator<$1>" } },
	{ " unordered_map unordered_multimap ",
	  2,
	  { "std::hash<$1>", "std::equal_to<$1>", "std::allocator<std::pair<$1 const, $2>>" } },
	{ " unique_ptr ", 1, { "std::default_delete<$1>" } },
	{ " stack queue ", 1, { "std::deque<$1>" } },
	{ " priority_queue ", 1, { "std::vector<$1>", "std::less<$1>" } },
	{ " span ", 1, { "18446744073709551615" } },
	{ " basic_regex ", 1, { "std::regex_traits<$1>" } },
	{ " less greater equal_to plus ", 0, { "void" } },
	{ " ratio ", 1, { "1" } },
};

/* std::wstring is std::basic_string<wchar_t>, and so for each of the library's basic_ templates. */
static const struct {
	const char *character, *prefix;
} character_prefixes[] = {
	{ "char", "" }, { "wchar_t", "w" }, { "char8_t", "u8" }, { "char16_t", "u16" }, { "char32_t", "u32" },
};

/* A mangled name has a short form for these, which the demangler keeps. */
static const char abbreviated[] = " string istream ostream iostream ";

/* As on 64-bit Linux, with or without std. */
static const struct {
	const char *names, *type;
} typedefs[] = {
	{ " int8_t ", "signed char" },
	{ " uint8_t ", "unsigned char" },
	{ " int16_t ", "short" },
	{ " uint16_t ", "unsigned short" },
	{ " int32_t pid_t ", "int" },
	{ " uint32_t ", "unsigned int" },
	{ " int64_t ssize_t ptrdiff_t intptr_t intmax_t off_t time_t ", "long" },
	{ " uint64_t size_t uintptr_t uintmax_t ", "unsigned long" },
	{ " nullptr_t ", "decltype(nullptr)" },
};

static bool is_among(const char *word, const char *words)
{
	size_t length = strlen(word);
	for (const char *at = words; length && (at = strstr(at + 1, word));)
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

static void normalise(struct arena *arena, struct name_node *node);

static struct name_node *type_of_text(struct arena *arena, const char *text)
{
	struct name_node *phrase = name_parse_phrase(arena, text);
	normalise(arena, phrase);
	return phrase;
}

static void append_children(struct arena *arena, name_list *list, const struct name_node *node)
{
	FOR_EACH(child, &node->children)
		PUSH(arena, list, *child);
}

static void substitute(struct arena *arena, struct name_node *node, const name_list *arguments)
{
	name_list children = { 0 };
	FOR_EACH(child, &node->children) {
		const char *word = name_word(*child);
		if (word[0] == '$') {
			append_children(arena, &children, arguments->items[word[1] - '1']);
			continue;
		}
		substitute(arena, *child, arguments);
		PUSH(arena, &children, *child);
	}
	node->children = children;
}

static bool is_default(struct arena *arena, const struct std_template *template, const struct name_node *part,
                       size_t index)
{
	size_t row = index - template->first;
	if (index < template->first || row >= COUNT_OF(template->defaults) || !template->defaults[row])
		return false;
	struct name_node *expected = name_parse_phrase(arena, template->defaults[row]);
	substitute(arena, expected, &part->children);
	return name_means(expected, part->children.items[index], REACH_EXACT);
}

static void describe_std_part(struct arena *arena, struct name_node *part)
{
	if (!part->has_arguments && is_among(part->text, abbreviated)) {
		part->text = arena_printf(arena, "basic_%s", part->text);
		part->has_arguments = true;
		PUSH(arena, &part->children, name_parse_phrase(arena, "char"));
	}
	size_t count = part->children.count;
	for (size_t i = 0; i < COUNT_OF(std_templates); i++)
		while (part->defaults < count && is_among(part->text, std_templates[i].names) &&
		       is_default(arena, &std_templates[i], part, count - part->defaults - 1))
			part->defaults++;
	if (!starts_with(part->text, "basic_") || count - part->defaults != 1 ||
	    part->children.items[0]->children.count != 1)
		return;
	for (size_t i = 0; i < COUNT_OF(character_prefixes); i++)
		if (same_text(name_word(name_last(part->children.items[0])), character_prefixes[i].character))
			part->alias = arena_printf(arena, "%s%s", character_prefixes[i].prefix,
			                           part->text + strlen("basic_"));
}

static void normalise_path(struct arena *arena, struct name_node *path)
{
	struct name_node *first = path->children.items[0];
	if (isdigit((unsigned char)first->text[0])) {
		char *suffix;
		uint64_t number = strtoull(first->text, &suffix, 0);
		if (!suffix[strspn(suffix, "uUlL")])
			first->text = arena_printf(arena, "%" PRIu64, number);
	}
	if (!same_text(first->text, "std"))
		return;
	bool is_in_std = true;
	for (size_t i = 1; i < path->children.count; i++) {
		struct name_node *part = path->children.items[i];
		part->is_optional |= is_among(part->text, inline_namespaces);
		if (is_in_std && !part->is_optional)
			describe_std_part(arena, part);
		is_in_std &= part->is_optional;
	}
}

/* What a path such as std::size_t stands for, or NULL. */
static const char *typedef_type(const struct name_node *item)
{
	bool is_in_std =
		item->kind == NAME_PATH && item->children.count == 2 && same_text(item->children.items[0]->text, "std");
	const char *word = is_in_std ? name_last(item)->text : name_word(item);
	for (size_t i = 0; i < COUNT_OF(typedefs); i++)
		if (is_among(word, typedefs[i].names))
			return typedefs[i].type;
	return NULL;
}

/* The words that a type starts with, in whatever order. */
struct specifiers {
	bool is_const, is_volatile, is_signed, is_unsigned, is_short;
	unsigned longs;
	struct name_node *base; /* or NULL, as in `unsigned long` */
};

static bool take_specifier(struct specifiers *seen, struct name_node *item)
{
	const char *word = name_word(item);
	bool *flag = same_text(word, "const")      ? &seen->is_const
	             : same_text(word, "volatile") ? &seen->is_volatile
	             : same_text(word, "signed")   ? &seen->is_signed
	             : same_text(word, "unsigned") ? &seen->is_unsigned
	             : same_text(word, "short")    ? &seen->is_short
	                                           : NULL;
	if (flag)
		*flag = true;
	else if (same_text(word, "long"))
		seen->longs++;
	else if (is_among(word, " struct class union enum typename "))
		return true;
	else if (item->kind == NAME_PATH && !seen->base)
		seen->base = item;
	else
		return false;
	return true;
}

static void add_word_if(struct arena *arena, name_list *items, bool condition, const char *word)
{
	if (condition)
		PUSH(arena, items, name_parse_path(arena, word));
}

static name_list in_order(struct arena *arena, const struct specifiers *seen)
{
	name_list items = { 0 };
	add_word_if(arena, &items, seen->is_unsigned, "unsigned");
	add_word_if(arena, &items, seen->is_signed && seen->base && same_text(name_word(seen->base), "char"), "signed");
	add_word_if(arena, &items, seen->is_short, "short");
	for (unsigned i = 0; i < seen->longs; i++)
		add_word_if(arena, &items, true, "long");
	if (!seen->base)
		add_word_if(arena, &items, items.count || seen->is_signed, "int");
	else if (typedef_type(seen->base))
		append_children(arena, &items, type_of_text(arena, typedef_type(seen->base)));
	else
		PUSH(arena, &items, seen->base);
	add_word_if(arena, &items, seen->is_const, "const");
	add_word_if(arena, &items, seen->is_volatile, "volatile");
	return items;
}

/* The demangler writes 'a' as (char)97. An enum's cast stays, since it tells two types apart. */
static bool starts_with_builtin_cast(const struct name_node *phrase)
{
	const struct name_node *cast = phrase->children.count > 1 ? phrase->children.items[0] : NULL;
	if (!cast || cast->kind != NAME_GROUP || cast->children.count != 1 || !name_last(cast)->children.count)
		return false;
	return is_among(name_word(name_last(name_last(cast))), " char int wchar_t char8_t char16_t char32_t ") &&
	       isdigit((unsigned char)name_word(name_last(phrase))[0]);
}

static void normalise_phrase(struct arena *arena, struct name_node *phrase)
{
	struct specifiers seen = { 0 };
	size_t next = starts_with_builtin_cast(phrase);
	while (next < phrase->children.count && take_specifier(&seen, phrase->children.items[next]))
		next++;
	name_list items = in_order(arena, &seen);
	for (; next < phrase->children.count; next++)
		PUSH(arena, &items, phrase->children.items[next]);
	phrase->children = items;
}

/* f(void) is f(), and f(const int) is f(int). */
static void normalise_parameters(struct name_node *group)
{
	FOR_EACH(parameter, &group->children)
		while ((*parameter)->children.count > 1 &&
		       is_among(name_word(name_last(*parameter)), " const volatile "))
			(*parameter)->children.count--;
	if (group->children.count == 1 && name_last(group)->children.count == 1 &&
	    same_text(name_word(name_last(name_last(group))), "void"))
		group->children.count = 0;
}

static void normalise(struct arena *arena, struct name_node *node)
{
	FOR_EACH(child, &node->children)
		normalise(arena, *child);
	if (node->kind == NAME_PATH)
		normalise_path(arena, node);
	else if (node->kind == NAME_PHRASE)
		normalise_phrase(arena, node);
	else if (node->kind == NAME_GROUP && node->children.count && name_last(node)->children.count &&
	         name_last(node)->children.items[0]->kind == NAME_PATH)
		normalise_parameters(node);
}

struct name_node *cxx_name_parse(struct arena *arena, const char *text)
{
	struct name_node *path = name_parse_path(arena, text);
	if (path)
		normalise(arena, path);
	return path;
}

struct name_node *cxx_parameters_parse(struct arena *arena, const char *text)
{
	struct name_node *phrase = name_parse_phrase(arena, text);
	if (phrase)
		normalise(arena, phrase);
	return phrase;
}
