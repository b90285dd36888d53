/*
 * A method's name depends on the mangling, and on where its impl block is:
 *
 *     app::Version::bump                   app::parse::<impl app::Version>::bump          <app::Version>::bump
 *     <app::Version as app::Grow>::grow    app::parse::<impl app::Grow for app::Version>::grow
 *
 * Each becomes the type's path and then the method, whose part has the trait. A type that is no path, such as &str, is
 * the one argument of a part with no word.
 */
#include "dwarf/names/rust_names.h"

#include <ctype.h>

bool is_rust_symbol(const char *mangled)
{
	enum { HASH_DIGITS = 16 };
	if (!starts_with(mangled, "_ZN"))
		return starts_with(mangled, "_R");
	for (const char *at = mangled; (at = strstr(at, "17h")); at++)
		if (strspn(at + 3, "0123456789abcdef") == HASH_DIGITS && at[3 + HASH_DIGITS] == 'E')
			return true;
	return false;
}

static struct name_node *slice(struct arena *arena, const struct name_node *phrase, size_t first, size_t end)
{
	struct name_node *part = name_node_new(arena, NAME_PHRASE, "");
	for (size_t i = first; i < end; i++)
		PUSH(arena, &part->children, phrase->children.items[i]);
	return part;
}

/* Returns the type. *trait is NULL for an inherent impl. */
static struct name_node *split_impl(struct arena *arena, const struct name_node *inside, struct name_node **trait)
{
	size_t count = inside->children.count;
	size_t first = count && same_text(name_word(inside->children.items[0]), "impl"), word = first;
	while (word < count && !same_text(name_word(inside->children.items[word]), first ? "for" : "as"))
		word++;
	struct name_node *before = slice(arena, inside, first, word), *after = slice(arena, inside, word + 1, count);
	*trait = word == count ? NULL : first ? before : after;
	return first && word < count ? after : before;
}

static void unfold_impl(struct arena *arena, struct name_node *path, size_t index)
{
	struct name_node *impl = path->children.items[index], *method = path->children.items[index + 1];
	struct name_node *type = split_impl(arena, name_last(impl), &method->trait);
	name_list parts = { 0 };
	if (type->children.count == 1 && name_last(type)->kind == NAME_PATH) {
		FOR_EACH(part, &name_last(type)->children)
			PUSH(arena, &parts, *part);
	} else {
		impl->children.items[0] = type;
		PUSH(arena, &parts, impl);
	}
	for (size_t i = index + 1; i < path->children.count; i++)
		PUSH(arena, &parts, path->children.items[i]);
	path->children = parts;
}

static bool is_default_argument(const struct name_node *phrase)
{
	const struct name_node *path = phrase->children.count == 1 ? name_last(phrase) : NULL;
	if (!path || path->kind != NAME_PATH)
		return false;
	const char *crate = path->children.items[0]->text, *type = name_last(path)->text;
	return (same_text(crate, "alloc") && same_text(type, "Global")) ||
	       (same_text(crate, "std") && same_text(type, "RandomState"));
}

/* People write std::fmt::Display and regex::Regex for core::fmt::Display and regex::regex::string::Regex. */
static void mark_exports(struct name_node *path)
{
	struct name_node **parts = path->children.items;
	size_t type = 0;
	while (type < path->children.count && !isupper((unsigned char)parts[type]->text[0]))
		type++;
	for (size_t i = 1; i < type && type < path->children.count; i++)
		parts[i]->is_module = true;
	if (path->children.count > 1 && (same_text(parts[0]->text, "core") || same_text(parts[0]->text, "alloc")))
		parts[0]->alias = "std";
}

static void normalise(struct arena *arena, struct name_node *node)
{
	FOR_EACH(child, &node->children)
		normalise(arena, *child);
	size_t count = node->children.count;
	while (node->kind == NAME_PART && node->defaults + 1 < count &&
	       is_default_argument(node->children.items[count - node->defaults - 1]))
		node->defaults++;
	if (node->kind != NAME_PATH)
		return;
	for (size_t i = count - 1; i-- > 0;) {
		const struct name_node *part = node->children.items[i];
		if (!*part->text && part->children.count == 1) {
			unfold_impl(arena, node, i);
			break;
		}
	}
	mark_exports(node);
}

struct name_node *rust_name_parse(struct arena *arena, const char *text)
{
	struct name_node *path = name_parse_path(arena, text);
	if (path)
		normalise(arena, path);
	return path;
}
