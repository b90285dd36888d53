/*
 * Members are gathered into a path, which is followed as a table's key is, so a view stands for its value in the same
 * way. An index is computed at each hit, and so ends one path and starts the next:
 *
 *	cart.items[i].price	the route "cart.items" from the hit; its element i; the route ".price" from there
 */
#include "cli/filter/selection.h"

static struct selection *selection_new(const struct selector *selector)
{
	return ARENA_NEW(&selector->names->arena, struct selection);
}

static bool find(const struct selector *selector, struct selection *selection, const char *name, const char *path)
{
	struct arena *arena = &selector->names->arena;
	selection->route = (struct key_route){ 0 };
	route_find(arena, selector->site, arena_printf(arena, "%s%s", name, path), &selection->route);
	selection->field = selection->route.field;
	return selection->field != NULL;
}

static bool find_argument(const struct selector *selector, struct selection *selection, const char *name,
                          const char *path)
{
	struct arena *arena = &selector->names->arena;
	return find(selector, selection, arena_printf(arena, "args.%s", name), path) ||
	       (*path && find(selector, selection, arena_printf(arena, "args.*%s", name), path));
}

static bool find_result(const struct selector *selector, struct selection *selection, uint64_t number, const char *path)
{
	struct arena *arena = &selector->names->arena;
	if (!number)
		return find(selector, selection, "retval", path) || find_argument(selector, selection, "$retval", path);
	return find(selector, selection, arena_printf(arena, "args.retval%" PRIu64, number), path) ||
	       find(selector, selection, arena_printf(arena, "retval[%" PRIu64 "]", number - 1), path);
}

static bool find_key(const struct selector *selector, struct selection *selection, struct name *name)
{
	if (name->key.kind == KEY_VALUE || (name->is_recorded && *name->text != '$'))
		return false;
	selection->key = name;
	selection->field = name->key.routes.items[selector->site->site->index].field;
	return selection->field != NULL;
}

static const struct selection *select_named(struct selector *selector, const struct term *term, const char *path)
{
	struct names *names = selector->names;
	struct selection *selection = selection_new(selector);
	const char *text = term_text(names, term);
	bool is_found;
	if (term_is_builtin(term, BUILTIN_RETVAL))
		is_found = find_result(selector, selection, term->number, path);
	else
		is_found = find_argument(selector, selection, text, path) || find(selector, selection, text, path) ||
		           (!*path && find_key(selector, selection, name_of(names, text)));
	names_mention(names, term, arena_printf(&names->arena, "%s%s", text, path), is_found);
	return selection;
}

static bool has_argument(const struct selector *selector, const char *name)
{
	for (size_t i = 0; i < selector->site->site->arg_count; i++)
		if (same_text(selector->site->args[i].key, name))
			return true;
	return false;
}

const struct selection *select_verbatim(struct selector *selector, const struct term *term)
{
	const char *text = term_text(selector->names, term);
	if (term_is_builtin(term, BUILTIN_RETVAL) || !has_argument(selector, text))
		return NULL;
	return select_named(selector, term, "");
}

static struct error *misuse(const struct selector *selector, const struct term *term, struct error *error)
{
	return error_at(error, selector->names->condition, term->span);
}

static bool is_map(const struct field *field)
{
	return field->shape->style == STYLE_MAP && field->shape->kind == SHAPE_ARRAY &&
	       field->children->shape->kind == SHAPE_TUPLE && field->children->shape->count == 2;
}

/* Sets the index or the key, and gives the field of what it picks. */
static struct error *choose_element(struct selector *selector, const struct term *term, struct selection *selection)
{
	static const struct shape character = { .kind = SHAPE_SIGNED, .type = "char", .size = 1 };
	static const struct field character_field = { .shape = &character };
	const struct field *whole = selection->whole->field;
	const struct term *index = term->right;
	enum shape_kind kind = whole->shape->kind;
	if (is_map(whole)) {
		const struct shape *key = whole->children->children[0].shape;
		selection->element = &whole->children->children[1];
		selection->text_key = index->kind == TERM_STRING ? index : NULL;
		if (selection->text_key ? key->kind != SHAPE_STRING : !shape_is_word(key))
			return misuse(selector, index, error_usage("the keys of this map are not of this kind"));
		if (selection->text_key)
			return NULL;
	} else if (kind == SHAPE_TUPLE && index->kind == TERM_INTEGER && index->number < whole->shape->count) {
		selection->element = &whole->children[index->number];
	} else if ((kind == SHAPE_ARRAY && whole->shape->style != STYLE_MAP) || kind == SHAPE_STRING) {
		selection->element = kind == SHAPE_STRING ? &character_field : whole->children;
	} else {
		return misuse(selector, term, error_usage("the recording has no such elements of this"));
	}
	return selector->compile_index(selector, index, &selection->index);
}

static struct error *select_element(struct selector *selector, const struct term *term, const char *path,
                                    const struct selection **result)
{
	struct selection *selection = selection_new(selector);
	*result = selection;
	TRY(select_term(selector, term->left, &selection->whole));
	if (!selection->whole->field)
		return NULL;
	TRY(choose_element(selector, term, selection));
	if (!route_follow(&selector->names->arena, selection->element, path, &selection->route))
		return misuse(selector, term, error_usage("this was recorded without '%s'", path + 1));
	selection->field = selection->route.field;
	return NULL;
}

/* To a table, *v.n is the member n of a recorded *v. C would read it as *(v.n), which means nothing for a number. */
static bool is_spelt_as_key(const struct selector *selector, const struct term *term, const struct selection *member)
{
	const struct shape *shape = member->field->shape;
	bool is_number = shape->kind == SHAPE_FLOAT || (shape_is_word(shape) && shape->kind != SHAPE_POINTER);
	while (member->whole)
		member = member->whole;
	if (!is_number || member->key || member->route.from_retval)
		return false;
	const char *name = selector->site->args[member->route.argument].key;
	return *name == '*' && starts_with(term_text(selector->names, term), name);
}

/* A smart pointer's view is what it points to already. That of a reference comes beside its address. */
static struct error *select_target(struct selector *selector, const struct term *term, const struct selection **result)
{
	const struct selection *pointer;
	TRY(select_term(selector, term->left, &pointer));
	const struct field *field = pointer->field;
	const struct key_route *route = &pointer->route;
	bool is_view = route->steps.count && route->steps.items[route->steps.count - 1] == INTO_VIEW;
	*result = pointer;
	if (!field || (is_view && field->shape->kind != SHAPE_POINTER) || is_spelt_as_key(selector, term, pointer))
		return NULL;
	if (field->shape->kind == SHAPE_STRING || field->shape->kind == SHAPE_ARRAY) {
		static const struct term zero = { .kind = TERM_INTEGER };
		struct term first = { .kind = TERM_INDEX, .span = term->span, .left = term->left, .right = &zero };
		return select_element(selector, &first, "", result);
	}
	if (field->shape->kind != SHAPE_POINTER || !field->view || field->view->shape->is_optional)
		return misuse(selector, term,
		              error_hint(error_usage("the recording does not have what this points to"),
		                         "record %s itself", term_text(selector->names, term)));
	struct selection *target = arena_copy(&selector->names->arena, pointer, sizeof(*pointer));
	PUSH(&selector->names->arena, &target->route.steps, INTO_VIEW);
	target->field = field->view;
	*result = target;
	return NULL;
}

/* `path` has the members that follow the term. */
static struct error *select_path(struct selector *selector, const struct term *term, const char *path,
                                 const struct selection **selection)
{
	struct names *names = selector->names;
	bool is_name = term->kind == TERM_NAME || term->kind == TERM_BUILTIN;
	if (is_name || has_argument(selector, term_text(names, term))) {
		*selection = select_named(selector, term, path);
		return NULL;
	}
	switch (term->kind) {
	case TERM_MEMBER:
		return select_path(selector, term->left, arena_printf(&names->arena, ".%s%s", term->name, path),
		                   selection);
	case TERM_INDEX:
		return select_element(selector, term, path, selection);
	case TERM_DEREFERENCE:
		return *path ? select_path(selector, term->left, path, selection)
		             : select_target(selector, term, selection);
	default:
		return misuse(
			selector, term,
			error_hint(error_usage("--if cannot take this from a recording"),
		                   "it has the recorded values, with their members, elements and len(); for more, "
		                   "put the condition in the spec"));
	}
}

struct error *select_term(struct selector *selector, const struct term *term, const struct selection **selection)
{
	static const struct selection nothing = { 0 };
	*selection = &nothing;
	return select_path(selector, term, "", selection);
}

static bool is_key_of(const struct selection *selection, uint64_t number, const struct value *key)
{
	const struct term *text = selection->text_key;
	if (key->missing || key->is_null || key->note)
		return false;
	if (!text)
		return key->low == number;
	return key->length == text->number && (!key->length || memcmp(key->text, text->name, key->length) == 0);
}

/* NULL if the recording does not have it. */
static const struct value *element_of(const struct selection *selection, const struct value *whole, uint64_t index,
                                      struct value *storage)
{
	const struct field *field = selection->whole->field;
	if (field->shape->kind == SHAPE_STRING) {
		if (index > whole->length || (index == whole->length && whole->note))
			return NULL;
		storage->low = index < whole->length ? (uint64_t)sign_extend((uint8_t)whole->text[index], 8) : 0;
		return storage;
	}
	if (!is_map(field))
		return index < whole->count ? &whole->children[index] : NULL;
	for (size_t i = 0; i < whole->count; i++)
		if (whole->children[i].count == 2 && is_key_of(selection, index, &whole->children[i].children[0]))
			return &whole->children[i].children[1];
	return NULL;
}

const struct value *selection_value(const struct selection *selection, const struct hit *hit,
                                    const struct machine *machine, struct value *storage)
{
	*storage = (struct value){ 0 };
	struct name *name = selection->key;
	if (name) {
		*(key_is_lacking(&name->key, hit) ? &name->was_lacking : &name->was_supplied) = true;
		return key_value(&name->key, hit, storage);
	}
	if (!selection->whole)
		return route_value(&selection->route, hit, storage);
	uint64_t index = 0;
	if (selection->index && expr_evaluate(selection->index, machine, &index))
		return value_absent(storage, NOTE_UNREACHABLE);
	struct value whole_storage;
	const struct value *whole = selection_value(selection->whole, hit, machine, &whole_storage);
	const struct value *element =
		whole->missing || whole->is_null ? NULL : element_of(selection, whole, index, storage);
	if (!element)
		return value_absent(storage, NOTE_UNREACHABLE);
	return route_walk(&selection->route, selection->element->shape, element, storage);
}
