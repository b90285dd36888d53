#include "value/language/contents.h"

#include "value/language/cxx.h"
#include "value/language/go.h"
#include "value/language/rust.h"
#include "value/language/sequence.h"

/* A unit that dwz shares states no language. The full names of C++'s and Rust's types tell them apart there. */
static const struct {
	enum language language;
	bool (*recognise)(struct arena *arena, struct object object, struct contents *contents);
} languages[] = {
	{ LANGUAGE_CXX, cxx_contents_of },       { LANGUAGE_RUST, rust_contents_of },
	{ LANGUAGE_GO, go_contents_of },         { LANGUAGE_UNSTATED, cxx_contents_of },
	{ LANGUAGE_UNSTATED, rust_contents_of },
};

bool contents_of(struct arena *arena, struct object object, struct contents *contents)
{
	struct sequence sequence;
	if (object.type->contents) {
		*contents = *object.type->contents;
		return true;
	}
	if (sequence_of(arena, object, &sequence)) {
		*contents = (struct contents){ sequence.is_text ? CONTENTS_TEXT : CONTENTS_ARRAY, sequence.first,
			                       .length = sequence.length };
		return true;
	}
	for (size_t i = 0; i < COUNT_OF(languages); i++) {
		*contents = (struct contents){ 0 };
		if (object.type->language == languages[i].language && languages[i].recognise(arena, object, contents))
			return true;
	}
	return false;
}

bool contents_of_holder(struct arena *arena, struct object object, struct contents *contents)
{
	return contents_of(arena, object, contents) && contents->kind == CONTENTS_HELD;
}

struct object contents_held(struct arena *arena, const struct contents *contents)
{
	struct object held = contents->first;
	/* A load through a null pointer is marked as such in any case. */
	if (contents->is_empty &&
	    !(contents->is_indirect && expr_equal(contents->is_empty, expr_not(arena, contents->address))))
		held.location = location_unless(arena, held.location, type_size(held.type) * 8, contents->is_empty,
		                                contents->address ? &reason_null_pointer : FAULT("it is empty"));
	return held;
}

struct object contents_innermost(struct arena *arena, struct object object)
{
	struct contents contents;
	for (unsigned depth = 0; depth < MOST_HOLDERS; depth++) {
		if (!contents_of_holder(arena, object, &contents))
			break;
		object = contents_held(arena, &contents);
	}
	return object;
}

struct object contents_as_number(struct arena *arena, struct object object)
{
	struct contents contents;
	if (!type_is_record(object.type) || !contents_of(arena, object, &contents))
		return object;
	if (contents.address) {
		struct type *pointer = type_pointer(arena, contents.is_indirect ? contents.first.type : &type_void);
		pointer->go_kind = object.type->go_kind;
		return (struct object){ pointer, location_value(arena, contents.address), 0 };
	}
	if (contents.kind != CONTENTS_HELD)
		return object;
	if (!contents.is_indirect)
		return contents_as_number(arena, contents_held(arena, &contents));
	struct object held = contents_innermost(arena, object);
	return type_is_record(held.type) ? object : held;
}

const struct type *type_of_contents(struct arena *arena, const char *name, const struct contents *contents)
{
	struct type type = { .kind = TYPE_UNKNOWN, .name = name };
	type.contents = arena_copy(arena, contents, sizeof(*contents));
	return arena_copy(arena, &type, sizeof(type));
}
