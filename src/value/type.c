#include "value/type.h"

const struct type type_void = { .kind = TYPE_VOID, .name = "void" };

const struct type_body *type_body(const struct type *type)
{
	static const struct type_body none;
	struct type_body *body = type->body;
	if (body && body->load) {
		void (*load)(struct type_body *) = body->load;
		body->load = NULL;
		load(body);
	}
	return body ? body : &none;
}

uint64_t type_size(const struct type *type)
{
	if (type->kind == TYPE_ARRAY)
		return type->count * type_size(type->target);
	return type_is_record(type) ? type_body(type)->size : type->size;
}

static uint64_t alignment_within(const struct type *type, unsigned *budget)
{
	if (type->kind == TYPE_ARRAY)
		return type->is_vector ? MAX(type_size(type), 1) : alignment_within(type->target, budget);
	if (!type_is_record(type))
		return MAX(type->size, 1);
	uint64_t alignment = MAX(type_body(type)->alignment, 1);
	FOR_EACH(member, &type_body(type)->members) {
		if (*budget == 0)
			break;
		--*budget;
		uint64_t own = alignment_within(member->type, budget);
		if (!member->bit_size && member->bit_offset / 8 % own)
			return MAX(type_body(type)->alignment, 1); /* packed */
		alignment = MAX(alignment, own);
	}
	return type_size(type) % alignment ? 1 : alignment;
}

uint64_t type_alignment(const struct type *type)
{
	unsigned budget = 4096; /* damaged debug info can make a struct contain itself */
	return alignment_within(type, &budget);
}

static struct type *copy(struct arena *arena, struct type type)
{
	return arena_copy(arena, &type, sizeof(type));
}

struct type *type_integer(struct arena *arena, unsigned size, bool is_signed)
{
	const char *name = arena_printf(arena, "%c%u", is_signed ? 's' : 'u', size * 8);
	return copy(arena, (struct type){ .kind = TYPE_INTEGER, .name = name, .size = size, .is_signed = is_signed });
}

struct type *type_float(struct arena *arena, unsigned size)
{
	return copy(arena, (struct type){ .kind = TYPE_FLOAT, .name = size == 4 ? "float" : "double", .size = size });
}

struct type *type_character(struct arena *arena)
{
	struct type *type = type_integer(arena, 1, true);
	type->name = "char";
	type->is_character = true;
	return type;
}

struct type *type_pointer(struct arena *arena, const struct type *target)
{
	const char *name = type_declare(arena, target, "*");
	return copy(arena, (struct type){ .kind = TYPE_POINTER, .name = name, .size = 8, .target = target });
}

struct type *type_array(struct arena *arena, const struct type *element, bool has_count, uint64_t count)
{
	const char *inner = element->kind == TYPE_ARRAY ? strchr(element->name, '[') : NULL;
	int stem = inner ? (int)(inner - element->name) : (int)strlen(element->name);
	const char *bound = has_count ? arena_printf(arena, "%" PRIu64, count) : "";
	const char *name = arena_printf(arena, "%.*s[%s]%s", stem, element->name, bound, inner ? inner : "");
	return copy(arena, (struct type){ .kind = TYPE_ARRAY,
	                                  .name = name,
	                                  .target = element,
	                                  .has_count = has_count,
	                                  .count = has_count ? count : 0 });
}

struct type *type_renamed(struct arena *arena, const struct type *type, const char *name)
{
	struct type *renamed = copy(arena, *type);
	renamed->name = name;
	return renamed;
}

struct type *type_qualified(struct arena *arena, const struct type *type, const char *qualifier)
{
	if (starts_with(type->name, qualifier) && type->kind == TYPE_ARRAY)
		return copy(arena, *type);
	return type_renamed(arena, type,
	                    ends_with(type->name, "*") ? arena_printf(arena, "%s%s", type->name, qualifier)
	                                               : arena_printf(arena, "%s %s", qualifier, type->name));
}

static const struct type *fixed_width_type(struct arena *arena, const char *name)
{
	static const struct {
		const char *prefix, *suffix;
		bool is_signed;
	} spellings[] = {
		{ "int", "_t", true }, { "uint", "_t", false }, { "s", "", true }, { "i", "", true }, { "u", "", false }
	};
	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		if (!starts_with(name, spellings[i].prefix))
			continue;
		char *rest;
		unsigned long bits = strtoul(name + strlen(spellings[i].prefix), &rest, 10);
		if ((bits == 8 || bits == 16 || bits == 32 || bits == 64) && same_text(rest, spellings[i].suffix))
			return type_renamed(arena, type_integer(arena, bits / 8, spellings[i].is_signed), name);
	}
	return NULL;
}

/* C lets the words of an integer type come in any order. */
static const struct type *keyword_type(struct arena *arena, const char *name)
{
	static const struct {
		const char *word;
		unsigned size;
		bool is_unsigned;
	} words[] = { { "char", 1, false },  { "short", 2, false },    { "int", 0, false },
		      { "long", 8, false },  { "signed", 0, false },   { "unsigned", 0, true },
		      { "size_t", 8, true }, { "ssize_t", 8, false },  { "uintptr_t", 8, true },
		      { "usize", 8, true },  { "intptr_t", 8, false }, { "isize", 8, false } };
	unsigned size = 4;
	bool is_signed = true;
	for (const char *at = name; *at; at += strspn(at, " ")) {
		size_t length = strcspn(at, " "), i = 0;
		while (i < COUNT_OF(words) && (strlen(words[i].word) != length || !starts_with(at, words[i].word)))
			i++;
		if (i == COUNT_OF(words))
			return NULL;
		size = words[i].size ? words[i].size : size;
		is_signed &= !words[i].is_unsigned;
		at += length;
	}
	return type_renamed(arena, type_integer(arena, size, is_signed), name);
}

const struct type *type_builtin(struct arena *arena, const char *name)
{
	if (same_text(name, "void"))
		return &type_void;
	if (same_text(name, "char"))
		return type_character(arena);
	if (same_text(name, "float") || same_text(name, "double"))
		return type_float(arena, name[0] == 'f' ? 4 : 8);
	if (same_text(name, "bool") || same_text(name, "_Bool"))
		return copy(arena, (struct type){ .kind = TYPE_BOOL, .name = name, .size = 1 });
	const struct type *type = fixed_width_type(arena, name);
	return type ? type : keyword_type(arena, name);
}

const char *type_declare(struct arena *arena, const struct type *type, const char *name)
{
	bool tight = !*name || ends_with(type->name, "*") || ends_with(type->name, "&");
	return arena_printf(arena, "%s%s%s", type->name, tight ? "" : " ", name);
}

static bool find_member(const struct type *type, const char *name, struct member_path *path, unsigned *budget)
{
	if (path->count == MEMBER_PATH_MAX || *budget == 0)
		return false;
	--*budget;
	FOR_EACH(member, &type_body(type)->members) {
		if (!member->is_base && same_text(member->name, name)) {
			path->steps[path->count++] = member;
			return true;
		}
	}
	FOR_EACH(member, &type_body(type)->members) {
		if (member->name && !member->is_base)
			continue;
		path->steps[path->count++] = member;
		if (same_text(member->name, name) || find_member(member->type, name, path, budget))
			return true;
		path->count--;
	}
	return false;
}

bool type_find_member(const struct type *type, const char *name, struct member_path *path)
{
	unsigned budget = 4096;
	path->count = 0;
	return find_member(type, name, path, &budget);
}
