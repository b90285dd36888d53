/*
 * Paths are compared from their ends. What is left out must be something that may be: all of a part's arguments, the
 * default ones, or an optional part. So Box<int> means Box<int, int> only if the second argument is known as a default.
 */
#include "dwarf/names/name_compare.h"

#include "base/text.h"

static bool node_means(const struct name_node *wanted, const struct name_node *actual, bool is_loose);

static bool children_mean(const struct name_node *wanted, const struct name_node *actual, bool is_loose)
{
	size_t shared = MIN(wanted->children.count, actual->children.count);
	if (wanted->children.count - shared > wanted->defaults || actual->children.count - shared > actual->defaults)
		return false;
	for (size_t i = 0; i < shared; i++)
		if (!node_means(wanted->children.items[i], actual->children.items[i], is_loose))
			return false;
	return true;
}

/* Rust's _ is any type. */
static bool is_placeholder(const char *word)
{
	return same_text(word, "_");
}

static bool word_means(const struct name_node *wanted, const char *word)
{
	if (is_placeholder(wanted->text))
		return true;
	bool is_glob = strpbrk(wanted->text, "*?") && !starts_with(wanted->text, "operator");
	return word && (is_glob ? text_matches(wanted->text, word) : same_text(wanted->text, word));
}

static bool part_means(const struct name_node *wanted, const struct name_node *actual, bool is_loose)
{
	if (wanted->trait && !(actual->trait && node_means(wanted->trait, actual->trait, is_loose)))
		return false;
	if (!wanted->has_arguments)
		return word_means(wanted, actual->text) || word_means(wanted, actual->alias);
	return word_means(wanted, actual->text) && actual->has_arguments && children_mean(wanted, actual, is_loose);
}

/* Of the first `end` parts of `actual`. */
static bool path_means(const struct name_node *wanted, const struct name_node *actual, size_t end,
                       enum name_reach reach)
{
	size_t left = wanted->children.count;
	bool is_loose = reach == REACH_LOOSE;
	for (size_t i = end; i-- > 0;) {
		const struct name_node *part = actual->children.items[i];
		if (left && part_means(wanted->children.items[left - 1], part, is_loose))
			left--;
		else if (!left && (reach != REACH_EXACT || is_placeholder(wanted->children.items[0]->text)))
			return true;
		else if (i + 1 == end || !(part->is_optional || (is_loose && part->is_module)))
			return false;
	}
	return left == 0;
}

static bool node_means(const struct name_node *wanted, const struct name_node *actual, bool is_loose)
{
	if (wanted->kind != actual->kind)
		return false;
	if (wanted->kind == NAME_PATH)
		return path_means(wanted, actual, actual->children.count, is_loose ? REACH_LOOSE : REACH_EXACT);
	if (wanted->kind == NAME_PHRASE && wanted->children.count == 1 && is_placeholder(name_word(name_last(wanted))))
		return true;
	return same_text(wanted->text, actual->text) && children_mean(wanted, actual, is_loose);
}

bool name_means(const struct name_node *wanted, const struct name_node *actual, enum name_reach reach)
{
	if (wanted->kind != NAME_PATH)
		return node_means(wanted, actual, reach == REACH_LOOSE);
	/* As in any glob, a star at the end stands for further parts too. */
	const struct name_node *last = name_last(wanted);
	bool is_open = ends_with(last->text, "*") && !starts_with(last->text, "operator") && !last->has_arguments;
	for (size_t end = actual->children.count; end > 0; end = is_open ? end - 1 : 0)
		if (path_means(wanted, actual, end, reach))
			return true;
	return false;
}
