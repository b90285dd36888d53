/*
 * An element that no arithmetic finds is searched for: the container's own loop runs until it comes to the position or
 * the key, and gives the element's address. That is a word like any other, so `m["k"].size > 3` needs nothing more.
 */
#include "probe/values/containers.h"

#include "base/notebook.h"
#include "base/text.h"
#include "dwarf/names/globals.h"
#include "probe/values/terms.h"
#include "value/capture/callees.h"
#include "value/language/shorthand.h"
#include "value/language/variants.h"

bool container_of_object(struct arena *arena, struct object *object, struct contents *contents)
{
	struct object inner = contents_innermost(arena, *object);
	bool has_contents = contents_of(arena, inner, contents);
	if (has_contents ? contents->kind == CONTENTS_CHOICE || contents->kind == CONTENTS_INTERFACE
	                 : inner.type->kind != TYPE_ARRAY &&
	                           (inner.type->kind != TYPE_POINTER || !type_is_record(object->type)))
		return false;
	*object = inner;
	return has_contents;
}

static const struct expr *equals_literal(struct arena *arena, const struct contents *text, const struct term *literal)
{
	const struct expr *is_same = expr_constant(arena, 1);
	for (uint64_t at = 0; at < literal->number; at += 8) {
		unsigned size = (unsigned)MIN(literal->number - at, 8);
		const struct expr *word =
			location_read(arena, location_part(arena, text->first.location, at * 8, size * 8), size * 8);
		is_same = both(arena, expr_with(arena, OP_EQUAL, word, read_number(literal->name + at, size)), is_same);
	}
	return only_if(arena, expr_with(arena, OP_EQUAL, text->length, literal->number), is_same);
}

static struct error *match_plain_key(struct lookup *lookup, struct traversal *traversal, struct object key,
                                     const struct term *wanted)
{
	struct arena *arena = lookup->arena;
	struct contents text;
	bool is_text = contents_of(arena, key, &text) && text.kind == CONTENTS_TEXT;
	if (is_text && wanted->kind == TERM_STRING) {
		traversal->is_wanted = equals_literal(arena, &text, wanted);
		return NULL;
	}
	if (is_text)
		return error_hint(error_new("the keys of this map are strings"),
		                  "write one in quotes, as in m[\"key\"]");
	if (!type_is_integral(key.type) && key.type->kind != TYPE_POINTER)
		return error_hint(error_new("a key of type %s cannot be looked up", key.type->name),
		                  "for the first entries, write m[:3]");
	if (key.type->size > 8)
		return error_new("a key of more than 64 bits cannot be looked up");
	struct number number;
	TRY(term_integer(lookup, wanted, &number));
	traversal->is_wanted = equals(arena, object_integer(arena, key), traversal_word(arena, traversal, number.expr));
	return NULL;
}

/* A key that holds something goes by that, and an empty one matches nothing. */
static struct error *match_key(struct lookup *lookup, struct traversal *traversal, const struct term *wanted)
{
	struct arena *arena = lookup->arena;
	struct object key = traversal->key;
	const struct expr *is_present = expr_constant(arena, 1);
	struct contents holder;
	for (unsigned depth = 0; depth < MOST_HOLDERS && contents_of_holder(arena, key, &holder); depth++) {
		if (holder.is_empty)
			is_present = only_if(arena, is_present, expr_not(arena, holder.is_empty));
		key = holder.first;
	}
	TRY(match_plain_key(lookup, traversal, key, wanted));
	traversal->is_wanted = only_if(arena, is_present, traversal->is_wanted);
	return NULL;
}

static struct error *tuple_element(const struct contents *tuple, const struct term *index, struct object *element)
{
	if (index->kind != TERM_INTEGER || index->number >= tuple->parts.count)
		return error_new("the index of this tuple must be a number below %zu", tuple->parts.count);
	*element = tuple->parts.items[index->number].object;
	return NULL;
}

struct error *container_element(struct lookup *lookup, const struct contents *contents, const struct term *index,
                                struct object *element)
{
	struct arena *arena = lookup->arena;
	struct traversal traversal = contents->traversal;
	struct number position;
	if (contents->kind == CONTENTS_TUPLE)
		return tuple_element(contents, index, element);
	if (traversal.is_wanted)
		return error_hint(error_new("a slice of this container cannot be indexed"),
		                  "index the container itself");
	if (traversal.key.type) {
		TRY(match_key(lookup, &traversal, index));
		*element = call_to_search(arena, &traversal, contents->length, FAULT("the map has no such key"));
		return NULL;
	}
	TRY(term_integer(lookup, index, &position));
	if (traversal.is_indexed) {
		*element = traversal_at(arena, &traversal, traversal.element, position.expr);
	} else {
		traversal.is_wanted = equals(arena, expr_parameter(arena, POSITION_WORD),
		                             traversal_word(arena, &traversal, position.expr));
		*element = call_to_search(arena, &traversal, contents->length, OUT_OF_RANGE);
	}
	if (contents->length)
		element->location = location_unless(arena, element->location, type_size(element->type) * 8,
		                                    expr_not(arena, is_below(arena, position.expr, contents->length)),
		                                    OUT_OF_RANGE);
	return NULL;
}

/* What has no bits has no location to be marked, so it becomes a holder that cannot say whether it is empty. */
static struct object payload_if_chosen(struct arena *arena, struct object whole, const struct variant *variant)
{
	const struct reason *reason = FAULT("it is another variant");
	const struct expr *is_other = expr_not(arena, variant_is_chosen(arena, whole, variant));
	struct object payload = variant_payload(arena, whole, variant);
	if (type_size(payload.type)) {
		payload.location =
			location_unless(arena, payload.location, type_size(payload.type) * 8, is_other, reason);
		return payload;
	}
	struct contents holder = { CONTENTS_HELD, payload,
		                   .is_empty = expr_unless(arena, expr_constant(arena, 0), is_other, reason) };
	return (struct object){ type_of_contents(arena, payload.type->name, &holder), payload.location, 0 };
}

bool container_member(struct arena *arena, struct object whole, const char *name, struct object *member)
{
	const struct variant *variant = variant_named(whole.type, name);
	struct contents tuple;
	if (variant) {
		*member = payload_if_chosen(arena, whole, variant);
		return true;
	}
	if (!starts_with(name, "__") || !contents_of(arena, whole, &tuple) || tuple.kind != CONTENTS_TUPLE)
		return false;
	char *end;
	size_t index = strtoul(name + 2, &end, 10);
	bool exists = !*end && end != name + 2 && index < tuple.parts.count;
	if (exists)
		*member = tuple.parts.items[index].object;
	return exists;
}

static struct error *no_such_variant(struct arena *arena, const struct type *type, const char *name)
{
	struct nearest nearest = { .wanted = name };
	string_list names = { 0 };
	FOR_EACH(variant, &type_body(type)->variants)
		PUSH(arena, &names, variant->member.name);
	FOR_EACH(enumerator, &type_body(type)->enumerators)
		PUSH(arena, &names, enumerator->name);
	if (!names.count)
		return error_hint(error_new("%s is not an enum", type->name), "'is' tests for a variant of one");
	FOR_EACH(each, &names)
		nearest_offer(&nearest, *each);
	return error_hint(error_new("%s has no variant '%s'", type->name, name), "%sit has %s",
	                  nearest_question(arena, &nearest), names_joined(arena, &names, 12));
}

static struct object truth_object(struct arena *arena, const struct expr *holds)
{
	return (struct object){ type_builtin(arena, "bool"), location_value(arena, holds), 0 };
}

struct error *variant_test(struct lookup *lookup, const struct term *term, struct object *object)
{
	struct arena *arena = lookup->arena;
	struct object whole;
	struct contents optional;
	TRY(term_referent(lookup, term->left, &whole));
	if (!term->name && contents_of(arena, whole, &optional)) {
		*object = truth_object(arena, expr_not(arena, optional.is_empty));
		return NULL;
	}
	const char *name = path_last(term->name ? term->name : "");
	whole = contents_innermost(arena, whole);
	const struct variant *variant = variant_named(whole.type, name);
	const struct expr *holds = variant ? variant_is_chosen(arena, whole, variant) : NULL;
	FOR_EACH(enumerator, &type_body(whole.type)->enumerators)
		if (same_text(enumerator->name, name) && whole.type->size <= 8)
			holds = expr_with(arena, OP_EQUAL, object_integer(arena, whole), enumerator->value);
	if (!holds)
		return no_such_variant(arena, whole.type, name);
	*object = truth_object(arena, holds);
	return NULL;
}

const struct term *term_as_truth(const struct lookup *lookup, const struct term *term)
{
	if (term->kind == TERM_BINARY || term->kind == TERM_UNARY || term->kind == TERM_CHOICE)
		return term;
	struct lookup scratch = *lookup;
	struct object object;
	struct contents contents;
	struct error *error = term_referent(&scratch, term, &object);
	bool is_optional = !error && contents_of_holder(lookup->arena, object, &contents) && contents.is_empty;
	error_free(error);
	struct term test = { .kind = TERM_IS, .span = term->span, .left = term };
	return is_optional ? arena_copy(lookup->arena, &test, sizeof(test)) : term;
}
