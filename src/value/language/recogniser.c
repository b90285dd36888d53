#include "value/language/recogniser.h"

#include "base/text.h"

static const struct type absent = { .kind = TYPE_INTEGER, .name = "?", .size = 8 };

bool recognise(struct arena *arena, struct object object, const char *name, const struct library_type *types,
               size_t count, struct contents *contents)
{
	for (const struct library_type *type = types; name && type < types + count; type++) {
		if (!text_matches(type->name, name))
			continue;
		struct recogniser recogniser = { arena, object, contents, .path = type->path };
		*contents = (struct contents){ 0 };
		type->describe(&recogniser);
		if (!recogniser.has_failed)
			return true;
	}
	return false;
}

const char *template_name(struct arena *arena, const struct type *type, const char *prefix)
{
	const char *name = type_is_record(type) && type->tag ? type_body(type)->full_name : NULL;
	if (!name || !starts_with(name, prefix) || !ends_with(name, type->tag))
		return NULL;
	size_t scope = strlen(name) - strlen(type->tag);
	return memchr(name, '<', scope) ? NULL : arena_strndup(arena, name, scope + strcspn(type->tag, "<"));
}

static bool take_first_member(struct arena *arena, struct object *object)
{
	FOR_EACH(member, &type_body(object->type)->members) {
		if (type_size(member->type)) {
			*object = object_member(arena, *object, member);
			return true;
		}
	}
	return false;
}

static bool take_step(struct arena *arena, struct object *object, const char *step)
{
	enum { DEEPEST = 8 };
	if (same_text(step, "^"))
		return take_first_member(arena, object);
	if (!same_text(step, "*"))
		return object_find_member(arena, *object, step, object);
	for (unsigned depth = 0; type_is_record(object->type); depth++)
		if (depth == DEEPEST || !take_first_member(arena, object))
			return false;
	return true;
}

bool find_path(struct arena *arena, struct object *object, const char *paths)
{
	AUTO_FREE char *copy = xcopy(paths);
	for (char *others = copy, *path; (path = strsep(&others, "|"));) {
		struct object part = *object;
		bool is_found = true;
		for (const char *step; is_found && (step = strsep(&path, "."));)
			is_found = take_step(arena, &part, step);
		if (is_found) {
			*object = part;
			return true;
		}
	}
	return false;
}

void require(struct recogniser *recogniser, bool holds)
{
	recogniser->has_failed |= !holds;
}

static struct object stand_in(struct recogniser *recogniser)
{
	recogniser->has_failed = true;
	return (struct object){ &absent, location_missing(recogniser->arena, &reason_unreachable), 0 };
}

struct object part_of(struct recogniser *recogniser, struct object object, const char *paths)
{
	return find_path(recogniser->arena, &object, paths) ? object : stand_in(recogniser);
}

const struct expr *number_of(struct recogniser *recogniser, struct object object, const char *paths)
{
	struct object part = part_of(recogniser, object, paths);
	enum type_kind kind = part.type->kind;
	require(recogniser,
	        (kind == TYPE_INTEGER || kind == TYPE_BOOL || kind == TYPE_POINTER) && part.type->size <= 8);
	return object_integer(recogniser->arena, part);
}

struct object target_of(struct recogniser *recogniser, struct object object, const char *paths)
{
	struct object pointer = part_of(recogniser, object, paths);
	return pointer.type->kind == TYPE_POINTER ? object_target(recogniser->arena, pointer) : stand_in(recogniser);
}

const struct type *argument_of(struct recogniser *recogniser, const struct type *type, size_t index)
{
	const struct type_body *body = type_body(type);
	bool exists = index < body->template_arguments.count && body->template_arguments.items[index].type;
	return exists ? body->template_arguments.items[index].type : stand_in(recogniser).type;
}

uint64_t offset_of(struct recogniser *recogniser, const struct type *type, const char *paths)
{
	struct arena *arena = recogniser->arena;
	struct object part = part_of(recogniser, object_at(arena, type, expr_constant(arena, 0), 0), paths);
	const struct expr *address = location_address(arena, part.location);
	require(recogniser, address->kind == EXPR_CONSTANT);
	return address->kind == EXPR_CONSTANT ? address->number : 0;
}

const struct expr *checked_length(struct arena *arena, const struct expr *length, const struct expr *is_corrupt)
{
	return is_corrupt->kind == EXPR_MISSING ? length : expr_unless(arena, length, is_corrupt, CORRUPT);
}

struct traversal *begin_traversal(struct recogniser *recogniser, const struct expr *length)
{
	*recogniser->contents = (struct contents){ CONTENTS_TRAVERSED, .length = length };
	return &recogniser->contents->traversal;
}

void describe_holder(struct recogniser *recogniser)
{
	recogniser->contents->kind = CONTENTS_HELD;
	recogniser->contents->first = part_of(recogniser, recogniser->whole, recogniser->path);
}

void describe_atomic_bool(struct recogniser *recogniser)
{
	describe_holder(recogniser);
	recogniser->contents->first.type = type_builtin(recogniser->arena, "bool");
}

void describe_reference(struct recogniser *recogniser)
{
	*recogniser->contents =
		(struct contents){ CONTENTS_HELD, target_of(recogniser, recogniser->whole, recogniser->path),
		                   .is_indirect = true };
}

void describe_adapter(struct recogniser *recogniser)
{
	struct object part = part_of(recogniser, recogniser->whole, recogniser->path);
	require(recogniser, !same_text(part.type->tag, recogniser->whole.type->tag) &&
	                            contents_of(recogniser->arena, part, recogniser->contents));
}
