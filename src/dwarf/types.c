#include "dwarf/types.h"

#include "base/buf.h"
#include "dwarf/die.h"
#include "dwarf/globals.h"
#include "dwarf/type_body.h"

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
	return type;
}

static void make_float(struct type *type)
{
	type->kind = TYPE_FLOAT;
	if (type->size > 8 && !strstr(type->name, "128"))
		type->float_format = FLOAT_X87;
	if (strstr(type->name, "bf16") || (type->size != 2 && type->size != 4 && type->size != 8 && type->size != 16))
		type->kind = TYPE_UNKNOWN;
}

static void make_complex(struct arena *arena, struct type *type)
{
	struct type *part = type_renamed(arena, type, type->name);
	part->size /= 2;
	make_float(part);
	type->kind = TYPE_STRUCT;
	type->tag = "complex";
	type->body = ARENA_NEW(arena, struct type_body);
	*type->body = (struct type_body){ .is_defined = true, .size = type->size };
	PUSH(arena, &type->body->members, { .name = "real", .type = part });
	PUSH(arena, &type->body->members, { .name = "imag", .type = part, .bit_offset = part->size * 8 });
}

static const struct type *convert_base(struct debug_info *info, Dwarf_Die *die)
{
	struct type *type = new_type(info, TYPE_INTEGER, die);
	uint64_t encoding = die_number(die, DW_AT_encoding, 0);
	type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	type->is_character = type->size == 1 && (same_text(type->name, "char") || same_text(type->name, "char8_t"));
	if (type->size == 0)
		type->kind = TYPE_VOID; /* Rust's () */
	else if (encoding == DW_ATE_boolean)
		type->kind = TYPE_BOOL;
	else if (encoding == DW_ATE_float)
		make_float(type);
	else if (encoding == DW_ATE_complex_float)
		make_complex(info->arena, type);
	else if (!type->is_signed && encoding != DW_ATE_unsigned && encoding != DW_ATE_unsigned_char &&
	         encoding != DW_ATE_UTF && encoding != DW_ATE_address)
		type->kind = TYPE_UNKNOWN;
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
	Dwarf_Die unit;
	bool is_go = dwarf_diecu(die, &unit, NULL, NULL) && dwarf_srclang(&unit) == DW_LANG_Go;
	if (!type->tag || !(die_may_be_qualified(die) || is_go))
		type->name = arena_printf(info->arena, "%s %s", keyword, type->tag ? type->tag : "{...}");
	if (kind == TYPE_ENUM) {
		const struct type *base = target_of(info, die, depth);
		type->is_signed = base->kind == TYPE_VOID ? has_negative_enumerator(die) : base->is_signed;
		type->size = type->size ? type->size : base->size;
	}
	type->body = type_body_from_die(info, die, type);
	return type;
}

static const struct type *convert_pointer(struct debug_info *info, Dwarf_Die *die, unsigned depth)
{
	const struct type *target = target_of(info, die, depth);
	struct type *type = type_pointer(info->arena, target);
	int tag = dwarf_tag(die);
	if (tag != DW_TAG_pointer_type) {
		type->kind = TYPE_REFERENCE;
		type->name = type_declare(info->arena, target, tag == DW_TAG_reference_type ? "&" : "&&");
	}
	if (die_name(die))
		type->name = die_name(die);
	return type;
}

static bool subrange_count(Dwarf_Die *subrange, uint64_t *count)
{
	Dwarf_Attribute attribute;
	if (attribute_constant(dwarf_attr(subrange, DW_AT_count, &attribute), count))
		return *count <= UINT32_MAX;
	if (!attribute_constant(dwarf_attr(subrange, DW_AT_upper_bound, &attribute), count))
		return false;
	*count += 1 - die_number(subrange, DW_AT_lower_bound, 0);
	return *count <= UINT32_MAX;
}

static const struct type *convert_array(struct debug_info *info, Dwarf_Die *die, unsigned depth)
{
	Dwarf_Die dimensions[16];
	size_t rank = 0;
	FOR_EACH_CHILD(child, die)
		if (rank < COUNT_OF(dimensions) && dwarf_tag(&child) == DW_TAG_subrange_type)
			dimensions[rank++] = child;
	const struct type *element = target_of(info, die, depth);
	struct type *array = rank ? NULL : type_array(info->arena, element, false, 0);
	while (rank-- > 0) {
		uint64_t count = 0;
		bool has_count = subrange_count(&dimensions[rank], &count);
		element = array = type_array(info->arena, element, has_count && count, count);
	}
	array->is_vector = dwarf_hasattr(die, DW_AT_GNU_vector);
	return array;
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

static const struct type *convert_new(struct debug_info *info, Dwarf_Die *die, unsigned depth)
{
	Dwarf_Die in_type_unit;
	if (dwarf_hasattr(die, DW_AT_signature) && die_reference(die, DW_AT_signature, &in_type_unit))
		return convert(info, &in_type_unit, depth + 1);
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
		return type_renamed(info->arena, target_of(info, die, depth), die_name(die) ? die_name(die) : "?");
	case DW_TAG_const_type:
		return type_qualified(info->arena, target_of(info, die, depth), "const");
	case DW_TAG_volatile_type:
		return type_qualified(info->arena, target_of(info, die, depth), "volatile");
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		return target_of(info, die, depth);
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

const struct type *type_from_die(struct debug_info *info, Dwarf_Die *die)
{
	return convert(info, die, 0);
}

const struct type *die_type(struct debug_info *info, Dwarf_Die *die)
{
	return target_of(info, die, 0);
}

static bool is_tagged(Dwarf_Die *die)
{
	return die_is_record(die) || dwarf_tag(die) == DW_TAG_enumeration_type;
}

static bool is_alias(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_typedef || dwarf_tag(die) == DW_TAG_base_type;
}

static const struct type *find_type(struct debug_info *info, struct unit *unit, struct global_query query)
{
	AUTO_ARENA struct arena arena = { 0 };
	Dwarf_Die definition;
	die_list found = unit ? globals_in_unit(&arena, unit, &query) : globals_anywhere(&arena, info, &query);
	if (!found.count)
		return NULL;
	if (unit || !die_is_record(&found.items[0]))
		return type_from_die(info, &found.items[0]);
	return record_definition(info, die_qualified_name(&arena, &found.items[0]), &definition)
	               ? type_from_die(info, &definition)
	               : NULL;
}

const struct type *type_named(struct debug_info *info, struct unit *unit, const char *name)
{
	static const char *const keywords[] = { "struct ", "union ", "enum ", "class " };
	const char *tag = name;
	for (size_t i = 0; i < COUNT_OF(keywords); i++)
		if (starts_with(name, keywords[i]))
			tag = name + strlen(keywords[i]);
	const struct type *type = NULL;
	for (int everywhere = !unit; everywhere <= 1 && !type; everywhere++) {
		struct unit *within = everywhere ? NULL : unit;
		if (tag == name)
			type = find_type(info, within, (struct global_query){ name, is_alias, 1 });
		if (!type)
			type = find_type(info, within, (struct global_query){ tag, is_tagged, 1 });
	}
	return type;
}
