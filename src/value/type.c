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
	uint64_t size = type_is_record(type) ? type_body(type)->size : type->size;
	if (type->kind == TYPE_ARRAY)
		size = type->count * type_size(type->target);
	while (type->is_padded && size & (size - 1))
		size += size & -size;
	return size;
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

struct type *type_alias(struct arena *arena, const struct type *type, const char *typedef_name)
{
	struct type *alias = type_renamed(arena, type, typedef_name);
	alias->is_network_order |= same_text(typedef_name, "__be16") || same_text(typedef_name, "__be32") ||
	                           same_text(typedef_name, "__be64");
	return alias;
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

struct lookup {
	const char *name;
	struct member_path path, found;
	const struct type *found_in; /* the class that declares it */
	unsigned budget;             /* damaged debug info can make a struct contain itself */
};

static bool derives_from(struct lookup *lookup, const struct type *derived, const struct type *base)
{
	FOR_EACH(member, &type_body(derived)->members) {
		if (!member->is_base || lookup->budget == 0)
			continue;
		lookup->budget--;
		if (member->type->body == base->body || derives_from(lookup, member->type, base))
			return true;
	}
	return false;
}

static const struct member *own_member(const struct type *type, const char *name)
{
	FOR_EACH(member, &type_body(type)->members)
		if (!member->is_base && same_text(member->name, name))
			return member;
	FOR_EACH(member, &type_body(type)->statics)
		if (same_text(member->name, name))
			return member;
	return NULL;
}

/* A class hides the names of its bases, even of a virtual one that another path reaches first. */
static void offer(struct lookup *lookup, const struct type *owner, const struct member *member)
{
	if (lookup->found_in && !derives_from(lookup, owner, lookup->found_in)) {
		lookup->found.is_ambiguous |=
			owner->body != lookup->found_in->body && !derives_from(lookup, lookup->found_in, owner);
		return;
	}
	lookup->found = lookup->path;
	lookup->found.steps[lookup->found.count++] = member;
	lookup->found_in = owner;
}

/* `owner` is `type`, unless that is an anonymous member. */
static void look_in(struct lookup *lookup, const struct type *type, const struct type *owner)
{
	if (lookup->path.count == MEMBER_PATH_MAX || lookup->budget == 0)
		return;
	lookup->budget--;
	const struct member *own = own_member(type, lookup->name);
	if (own) {
		offer(lookup, owner, own);
		return;
	}
	FOR_EACH(member, &type_body(type)->members) {
		if (same_text(member->name, lookup->name)) {
			offer(lookup, owner, member);
		} else if (!member->name || member->is_base) {
			lookup->path.steps[lookup->path.count++] = member;
			look_in(lookup, member->type, member->is_base ? member->type : owner);
			lookup->path.count--;
		}
	}
}

bool type_find_member(const struct type *type, const char *name, struct member_path *path)
{
	struct lookup lookup = { .name = name, .budget = 4096 };
	look_in(&lookup, type, type);
	*path = lookup.found;
	return path->count > 0;
}

const char *type_static_member(const struct type *type, const char *name)
{
	struct member_path path;
	return type_find_member(type, name, &path) ? path.steps[path.count - 1]->static_name : NULL;
}
