#include "dwarf/types/types.h"

#include "base/buf.h"
#include "dwarf/die.h"
#include "dwarf/names/globals.h"
#include "dwarf/types/base_types.h"
#include "dwarf/types/definitions.h"
#include "dwarf/types/transparent_union.h"
#include "dwarf/types/type_body.h"
#include "dwarf/understood.h"
#include "value/value.h"

static const struct type unknown_type = { .kind = TYPE_UNKNOWN, .name = "?" };

static const struct type *convert(struct debug_info *info, Dwarf_Die *die, unsigned depth);

static const struct type *target_of(struct debug_info *info, Dwarf_Die *die, unsigned depth)
{
	Dwarf_Die target;
	if (die_reference(die, DW_AT_type, &target))
		return convert(info, &target, depth + 1);
	return dwarf_hasattr_integrate(die, DW_AT_type) ? &unknown_type : &type_void;
}

static struct type *new_type(struct debug_info *info, enum type_kind kind, Dwarf_Die *die)
{
	struct type *type = ARENA_NEW(info->arena, struct type);
	*type = (struct type){ .kind = kind, .tag = die_name(die), .size = die_number(die, DW_AT_byte_size, 0) };
	type->name = type->tag ? type->tag : "?";
	type->go_kind = (enum go_kind)die_number(die, AT_GO_KIND, GO_OTHER);
	return type;
}

static const struct type *not_understood(struct debug_info *info, Dwarf_Die *die, const struct reason *reason)
{
	struct type *type = new_type(info, TYPE_UNKNOWN, die);
	type->why_unknown = reason;
	return type;
}

static const struct type *convert_base(struct debug_info *info, Dwarf_Die *die)
{
	struct type *type = new_type(info, TYPE_INTEGER, die);
	base_type_describe(info->arena, info->image->arch, die, type);
	type->is_code_point = die_number(die, DW_AT_encoding, 0) == DW_ATE_UTF && same_text(type->name, "char");
	return type;
}

static bool has_negative_enumerator(Dwarf_Die *die)
{
	FOR_EACH_CHILD(child, die)
		if ((int64_t)die_number(&child, DW_AT_const_value, 0) < 0)
			return true;
	return false;
}

static const struct type *convert_tagged(struct debug_info *info, Dwarf_Die *die, enum type_kind kind, unsigned depth)
{
	struct type *type = new_type(info, kind, die);
	const char *keyword = kind == TYPE_ENUM ? "enum" : kind == TYPE_UNION ? "union" : "struct";
	type->language = die_language(die);
	if (!type->tag || type->language == LANGUAGE_C)
		type->name = arena_printf(info->arena, "%s %s", keyword, type->tag ? type->tag : "{...}");
	if (kind == TYPE_ENUM) {
		const struct type *base = target_of(info, die, depth);
		type->is_signed = base->kind == TYPE_VOID ? has_negative_enumerator(die) : base->is_signed;
		type->size = type->size ? type->size : base->size;
		base_type_set_byte_order(die, type);
	}
	type->body = type_body_from_die(info, die, type);
	return type;
}

/*
 * clang passes the kernel's __user on as an annotation.
 * Seen with clang 14 in test_a_pointer_that_is_tagged_as_the_users_is_fetched_as_one.
 */
static bool is_tagged_user(Dwarf_Die *pointer)
{
	enum { TAG_LLVM_ANNOTATION = 0x6000 };
	FOR_EACH_CHILD(child, pointer)
		if (dwarf_tag(&child) == TAG_LLVM_ANNOTATION &&
		    same_text(die_string(&child, DW_AT_const_value), "user"))
			return true;
	return false;
}

static const struct type *convert_pointer(struct debug_info *info, Dwarf_Die *die, unsigned depth)
{
	if (die_number(die, DW_AT_byte_size, 8) != 8 || die_number(die, DW_AT_address_class, 0))
		return not_understood(info, die, UNREACHABLE("it points into another address space"));
	const struct type *target = target_of(info, die, depth);
	struct type *type = type_pointer(info->arena, target);
	type->points_to_user = is_tagged_user(die);
	type->language = die_language(die);
	type->go_kind = (enum go_kind)die_number(die, AT_GO_KIND, GO_OTHER);
	/* Go's linker gives no kind to the pointer types that it makes up, as for the results of a func type. */
	if (type->language == LANGUAGE_GO && type->go_kind == GO_OTHER)
		type->go_kind = GO_POINTER;
	int tag = dwarf_tag(die);
	if (tag != DW_TAG_pointer_type) {
		type->kind = TYPE_REFERENCE;
		type->name = type_declare(info->arena, target, tag == DW_TAG_reference_type ? "&" : "&&");
	}
	if (die_name(die))
		type->name = die_name(die);
	return type;
}

static bool lower_bound_of(Dwarf_Die *subrange, uint64_t *bound)
{
	Dwarf_Attribute attribute;
	Dwarf_Die unit;
	if (dwarf_attr(subrange, DW_AT_lower_bound, &attribute))
		return attribute_constant(&attribute, bound);
	enum language language = die_language(subrange);
	*bound = language == LANGUAGE_FORTRAN;
	return language != LANGUAGE_OTHER ||
	       dwarf_default_lower_bound(dwarf_srclang(dwarf_diecu(subrange, &unit, NULL, NULL)),
	                                 (Dwarf_Sword *)bound) == 0;
}

/* 0 if it is not a constant. */
static uint64_t count_of(Dwarf_Die *subrange, uint64_t lower_bound)
{
	Dwarf_Attribute attribute;
	uint64_t count = 0, upper_bound;
	if (!attribute_constant(dwarf_attr(subrange, DW_AT_count, &attribute), &count) &&
	    attribute_constant(dwarf_attr(subrange, DW_AT_upper_bound, &attribute), &upper_bound))
		count = upper_bound + 1 - lower_bound;
	return count <= UINT32_MAX ? count : 0;
}

/* A column-major array is shown as memory has it: an array of its columns. */
static const struct type *convert_array(struct debug_info *info, Dwarf_Die *die, unsigned depth)
{
#define ODD_BOUNDS UNREACHABLE("its bounds are of a kind that is not supported")
	Dwarf_Die dimensions[16];
	size_t rank = 0;
	FOR_EACH_CHILD(child, die) {
		if (rank == COUNT_OF(dimensions) || dwarf_tag(&child) != DW_TAG_subrange_type)
			return not_understood(info, die, ODD_BOUNDS);
		dimensions[rank++] = child;
	}
	uint64_t usual_order = die_language(die) == LANGUAGE_FORTRAN ? DW_ORD_col_major : DW_ORD_row_major;
	bool is_by_column = die_number(die, DW_AT_ordering, usual_order) == DW_ORD_col_major;
	const struct type *element = target_of(info, die, depth);
	struct type *array = rank ? NULL : type_array(info->arena, element, false, 0);
	for (size_t i = 0; i < rank; i++) {
		Dwarf_Die *subrange = &dimensions[is_by_column ? i : rank - 1 - i];
		uint64_t first;
		if (die_not_understood(info->arena, subrange) || !lower_bound_of(subrange, &first))
			return not_understood(info, die, ODD_BOUNDS);
		uint64_t count = count_of(subrange, first);
		/* In C an array of no elements is a flexible one. */
		bool may_be_empty = die_language(die) == LANGUAGE_GO || die_language(die) == LANGUAGE_RUST;
		element = array = type_array(info->arena, element,
		                             count || (may_be_empty && !die_number(subrange, DW_AT_count, 1)), count);
		array->first_index = (int64_t)first;
	}
	array->is_vector = array->is_padded = dwarf_hasattr(die, DW_AT_GNU_vector);
	if (dwarf_hasattr(die, DW_AT_byte_size) && array->has_count &&
	    die_number(die, DW_AT_byte_size, 0) != type_size(array))
		return not_understood(info, die, UNREACHABLE("its size is not that of its elements"));
	return array;
}

/* Fortran's, of a fixed length. */
static const struct type *convert_string(struct debug_info *info, Dwarf_Die *die)
{
	uint64_t size = die_number(die, DW_AT_byte_size, 0);
	if (!size || size > UINT32_MAX || dwarf_hasattr(die, DW_AT_type))
		return &unknown_type;
	struct type *text = type_array(info->arena, type_character(info->arena), true, size);
	text->first_index = 1;
	return text;
}

/* clang rounds the size of a small atomic struct up; gcc does not. Seen with clang 14: odd_types.c, cells. */
static const struct type *convert_atomic(struct debug_info *info, Dwarf_Die *die, unsigned depth)
{
	const struct type *plain = target_of(info, die, depth);
	if (!type_is_record(plain) || !strstr(die_producer(die), "clang") || type_size(plain) > 16)
		return plain;
	struct type *padded = type_renamed(info->arena, plain, plain->name);
	padded->is_padded = true;
	return padded;
}

static const struct type *convert_function(struct debug_info *info, Dwarf_Die *die, unsigned depth)
{
	struct type *type = new_type(info, TYPE_FUNCTION, die);
	type->name = type_declare(info->arena, target_of(info, die, depth), "(...)");
	if (type->size) { /* in Go, a func value is a pointer */
		type->kind = TYPE_POINTER;
		type->target = &type_void;
	}
	return type;
}

static const struct type *convert_typedef(struct debug_info *info, Dwarf_Die *die, unsigned depth)
{
	struct type *alias = type_alias(info->arena, target_of(info, die, depth), die_name(die) ? die_name(die) : "?");
	transparent_union_complete(info, die, alias);
	alias->go_kind = (enum go_kind)die_number(die, AT_GO_KIND, alias->go_kind);
	Dwarf_Die key, value;
	if (die_reference(die, AT_GO_KEY, &key) && die_reference(die, AT_GO_ELEMENT, &value)) {
		alias->map_key = convert(info, &key, depth + 1);
		alias->map_value = convert(info, &value, depth + 1);
	}
	return alias;
}

static const struct type *convert_new(struct debug_info *info, Dwarf_Die *die, unsigned depth)
{
	Dwarf_Die in_type_unit;
	if (dwarf_hasattr(die, DW_AT_signature))
		return die_reference(die, DW_AT_signature, &in_type_unit)
		               ? convert(info, &in_type_unit, depth + 1)
		               : not_understood(info, die, UNREACHABLE("its type unit is missing"));
	const struct reason *reason = die_not_understood(info->arena, die);
	if (reason)
		return not_understood(info, die, reason);
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		return convert_base(info, die);
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return convert_tagged(info, die, TYPE_STRUCT, depth);
	case DW_TAG_union_type:
		return convert_tagged(info, die, TYPE_UNION, depth);
	case DW_TAG_enumeration_type:
		return convert_tagged(info, die, TYPE_ENUM, depth);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return convert_pointer(info, die, depth);
	case DW_TAG_array_type:
		return convert_array(info, die, depth);
	case DW_TAG_subroutine_type:
		return convert_function(info, die, depth);
	case DW_TAG_typedef:
		return convert_typedef(info, die, depth);
	case DW_TAG_const_type:
		return type_qualified(info->arena, target_of(info, die, depth), "const");
	case DW_TAG_volatile_type:
		return type_qualified(info->arena, target_of(info, die, depth), "volatile");
	case DW_TAG_restrict_type:
	case DW_TAG_immutable_type:
		return target_of(info, die, depth);
	case DW_TAG_atomic_type:
		return convert_atomic(info, die, depth);
	case DW_TAG_ptr_to_member_type: /* to data, it is an offset */
		if (target_of(info, die, depth)->kind == TYPE_FUNCTION)
			return &unknown_type;
		return type_renamed(info->arena, type_integer(info->arena, 8, true), "pointer to member");
	case DW_TAG_string_type:
		return convert_string(info, die);
	case DW_TAG_unspecified_type:
		if (same_text(die_name(die), "decltype(nullptr)"))
			return type_renamed(info->arena, type_pointer(info->arena, &type_void), "nullptr_t");
		return &unknown_type;
	default:
		return &unknown_type;
	}
}

static const struct type *convert(struct debug_info *info, Dwarf_Die *die, unsigned depth)
{
	void **slot = cache_slot(info, &info->types, &die->addr, sizeof(die->addr));
	if (!*slot && depth < DIE_MAX_DEPTH) {
		*slot = (void *)&unknown_type; /* ends a cycle that passes through no struct */
		*slot = (void *)convert_new(info, die, depth);
	}
	return *slot ? *slot : &unknown_type;
}

const struct type *die_type(struct debug_info *info, Dwarf_Die *die)
{
	return target_of(info, die, 0);
}

const struct type *type_of_die(struct debug_info *info, Dwarf_Die *die)
{
	return convert(info, die, 0);
}

static bool is_tagged(Dwarf_Die *die)
{
	return die_is_record(die) || dwarf_tag(die) == DW_TAG_enumeration_type;
}

static bool is_alias(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_typedef || dwarf_tag(die) == DW_TAG_base_type;
}

static bool has_exact_name(struct arena *arena, struct debug_info *info, Dwarf_Die *die, const char *name)
{
	return same_text(die_qualified_name(arena, info, die), name);
}

/* If some have just that name, those of other namespaces and classes are left out. */
static die_list definitions_anywhere(struct arena *arena, struct debug_info *info, const struct global_query *query)
{
	die_list found = globals_anywhere(arena, info, query), exact = { 0 };
	FOR_EACH(die, &found)
		if (has_exact_name(arena, info, die, query->name))
			PUSH(arena, &exact, *die);
	return exact.count ? exact : found;
}

/* Returns whether the name is there at all. *type stays NULL if it has several meanings. */
static bool find_type(struct debug_info *info, struct unit *unit, struct global_query query, const struct type **type)
{
	AUTO_ARENA struct arena arena = { 0 };
	die_list found = unit ? globals_in_unit(&arena, unit, &query) : globals_anywhere(&arena, info, &query);
	if (!found.count)
		return false;
	query.limit = DEFINITIONS_COMPARED;
	/* If the first is a struct of just that name, record_definition finds the others. */
	if (!unit && !(die_is_record(&found.items[0]) && has_exact_name(&arena, info, &found.items[0], query.name)))
		found = definitions_anywhere(&arena, info, &query);
	Dwarf_Die definition = found.items[0];
	if (unit || (die_is_record(&definition) ? record_definition(info, &found.items[0], &definition)
	                                        : definitions_agree(info, &found)))
		*type = convert(info, &definition, 0);
	return true;
}

static const struct type *find_alias_or_tag(struct debug_info *info, struct unit *unit, const char *name,
                                            const char *tag)
{
	const struct type *type = NULL;
	if (tag != name || !find_type(info, unit, (struct global_query){ name, is_alias, 1 }, &type))
		find_type(info, unit, (struct global_query){ tag, is_tagged, 1 }, &type);
	return type;
}

const struct type *type_named(struct debug_info *info, struct unit *unit, const char *name)
{
	static const char *const keywords[] = { "struct ", "union ", "enum ", "class " };
	const char *tag = name;
	for (size_t i = 0; i < COUNT_OF(keywords); i++)
		if (starts_with(name, keywords[i]))
			tag = name + strlen(keywords[i]);
	const struct type *type = unit ? find_alias_or_tag(info, unit, name, tag) : NULL;
	return type ? type : find_alias_or_tag(info, NULL, name, tag);
}
