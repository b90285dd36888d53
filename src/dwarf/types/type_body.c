#include "dwarf/types/type_body.h"

#include "dwarf/die.h"
#include "dwarf/names/globals.h"
#include "dwarf/types/definitions.h"
#include "dwarf/types/dynamic_types.h"
#include "dwarf/types/go_types.h"
#include "dwarf/types/types.h"
#include "dwarf/understood.h"
#include "value/value.h"

struct lazy_body {
	struct type_body body;
	struct debug_info *info;
	Dwarf_Die die;
	const struct type *owner;
};

static bool small_constant(const Dwarf_Op *op, uint64_t *value)
{
	bool is_literal = op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31;
	*value = is_literal ? (uint64_t)op->atom - DW_OP_lit0 : op->number;
	return is_literal || (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
}

static bool place_member(Dwarf_Die *die, struct member *member)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	uint64_t bytes = 0;
	if (dwarf_attr(die, DW_AT_data_member_location, &attribute) && !attribute_constant(&attribute, &bytes)) {
		if (dwarf_getlocation(&attribute, &ops, &count) != 0)
			return false;
		/* dup, deref, N, minus, deref, plus: the offset is N bytes before the vtable. */
		member->is_virtual_base = count == 6 && ops[1].atom == DW_OP_deref && ops[3].atom == DW_OP_minus &&
		                          small_constant(&ops[2], &bytes);
		member->vtable_offset = (int64_t)(0 - bytes);
		if (member->is_virtual_base)
			return true;
		if (count != 1 || ops[0].atom != DW_OP_plus_uconst)
			return false;
		bytes = ops[0].number;
	}
	member->bit_size = (unsigned)die_number(die, DW_AT_bit_size, 0);
	member->bit_offset = bytes * 8 + die_number(die, DW_AT_data_bit_offset, 0);
	if (dwarf_hasattr(die, DW_AT_bit_offset)) { /* before DWARF 4: from the top of the storage unit */
		uint64_t storage = die_number(die, DW_AT_byte_size, type_size(member->type));
		member->bit_offset += storage * 8 - die_number(die, DW_AT_bit_offset, 0) - member->bit_size;
	}
	return true;
}

static const struct type *unreadable(struct lazy_body *lazy, const struct type *type, const struct reason *reason)
{
	struct type marked = { .kind = TYPE_UNKNOWN, .name = type->name, .why_unknown = reason };
	return arena_copy(lazy->info->arena, &marked, sizeof(marked));
}

static struct member member_of(struct lazy_body *lazy, Dwarf_Die *die)
{
	struct member member = { .name = die_name(die), .type = die_type(lazy->info, die) };
	member.is_embedded = die_flag(die, AT_GO_EMBEDDED_FIELD);
	if (dwarf_tag(die) == DW_TAG_inheritance) {
		member.is_base = true;
		member.name = member.type->tag;
	}
	const struct reason *reason = die_not_understood(lazy->info->arena, die);
	if (!reason && !place_member(die, &member))
		reason = UNREACHABLE("its place is computed in a way that is not supported");
	if (reason)
		member.type = unreadable(lazy, member.type, reason);
	return member;
}

static void add_static_member(struct lazy_body *lazy, Dwarf_Die *die)
{
	struct arena *arena = lazy->info->arena;
	const char *name = die_name(die);
	if (name && lazy->body.full_name)
		PUSH(arena, &lazy->body.statics,
		     { .name = name, .static_name = arena_printf(arena, "::%s::%s", lazy->body.full_name, name) });
}

/*
 * Under scalar_storage_order, gcc does not say that a bitfield is reversed, nor before gcc 14 that an enum is.
 * Seen with gcc 12: odd_types.c, receive. No test has such an enum.
 */
static void doubt_byte_orders(struct lazy_body *lazy)
{
	bool is_reversed = false;
	FOR_EACH(member, &lazy->body.members)
		is_reversed |= member->type->is_big_endian;
	FOR_EACH(member, &lazy->body.members) {
		const struct type *type = member->type;
		if (is_reversed &&
		    (member->bit_size || (type->kind == TYPE_ENUM && type->size > 1 && !type->is_big_endian)))
			member->type =
				unreadable(lazy, type, UNREACHABLE("the debug info does not give its byte order"));
	}
}

static bool is_own_reference(struct lazy_body *lazy, Dwarf_Die *parameter)
{
	const struct type *type = die_type(lazy->info, parameter);
	if (type->kind != TYPE_REFERENCE || !same_text(type->target->tag, lazy->owner->tag))
		return false;
	if (type->target->body == &lazy->body)
		return true;
	if (!type->target->body || type->target->is_complex)
		return false;
	AUTO_ARENA struct arena arena = { 0 };
	struct lazy_body *other = CONTAINER_OF(type->target->body, struct lazy_body, body);
	return same_text(die_qualified_name(&arena, lazy->info, &other->die),
	                 die_qualified_name(&arena, lazy->info, &lazy->die));
}

/*
 * One with further parameters is a copy constructor too if they have defaults, but gcc does not say so.
 * Seen with gcc 12 in test_a_class_is_returned_as_its_methods_imply.
 */
static bool takes_own_reference(struct lazy_body *lazy, Dwarf_Die *constructor, bool *takes_more)
{
	unsigned count = 0;
	bool is_own = false;
	FOR_EACH_CHILD(child, constructor)
		if (dwarf_tag(&child) == DW_TAG_formal_parameter && !dwarf_hasattr(&child, DW_AT_artificial) &&
		    !count++)
			is_own = is_own_reference(lazy, &child);
	*takes_more = count > 1;
	return is_own;
}

/*
 * Strict DWARF 4 has no word for "= default", and clang never uses it.
 * Seen with gcc 12 in test_a_class_is_returned_as_its_methods_imply. No test shows the case of clang.
 */
static bool tells_defaulted(Dwarf_Die *die)
{
	Dwarf_Half version = 0;
	const char *producer = die_producer(die);
	dwarf_cu_info(die->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
	return !strstr(producer, "clang") && (version >= 5 || !strstr(producer, " -gstrict-dwarf"));
}

/*
 * gcc does not say how a class is passed, so its copy constructors, destructor and virtual functions must.
 * Seen with gcc 12 in test_a_class_is_returned_as_its_methods_imply.
 */
static void judge_method(struct lazy_body *lazy, Dwarf_Die *method)
{
	const char *name = die_name(method), *tag = lazy->owner->tag;
	if (!name || !tag || dwarf_hasattr(method, DW_AT_artificial) ||
	    die_number(method, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class)
		return;
	bool is_constructor = strlen(name) == strcspn(tag, "<") && starts_with(tag, name);
	bool takes_more = false;
	if (name[0] != '~' && !(is_constructor && takes_own_reference(lazy, method, &takes_more)))
		return;
	if (takes_more)
		lazy->body.may_hide_copying = true;
	else if (!dwarf_hasattr(method, DW_AT_deleted) && tells_defaulted(method))
		lazy->body.passing = PASSED_BY_ADDRESS;
	else if (lazy->body.passing == PASSED_BY_VALUE)
		lazy->body.passing = PASSED_UNKNOWN;
}

static void judge_passing(struct lazy_body *lazy, Dwarf_Die *die)
{
	uint64_t stated = die_number(die, DW_AT_calling_convention, 0);
	if (stated == DW_CC_pass_by_value || stated == DW_CC_pass_by_reference || !die_may_be_qualified(die)) {
		lazy->body.passing = stated == DW_CC_pass_by_reference ? PASSED_BY_ADDRESS : PASSED_BY_VALUE;
		return;
	}
	FOR_EACH_CHILD(child, die)
		if (dwarf_tag(&child) == DW_TAG_subprogram)
			judge_method(lazy, &child);
	FOR_EACH(member, &lazy->body.members) {
		const struct type *type = member->type;
		while (type->kind == TYPE_ARRAY)
			type = type->target;
		lazy->body.may_hide_copying |= type_is_record(type) && type_body(type)->may_hide_copying;
		if (member->is_virtual_base || (member->name && starts_with(member->name, "_vptr")))
			lazy->body.passing = PASSED_BY_ADDRESS;
		else if (type_is_record(type) && lazy->body.passing != PASSED_BY_ADDRESS && type_body(type)->passing)
			lazy->body.passing = type_body(type)->passing;
	}
}

static void add_enumerator(struct lazy_body *lazy, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	uint64_t value;
	unsigned bits = (unsigned)MIN(lazy->owner->size, 8) * 8;
	if (!die_name(die) || !attribute_constant(dwarf_attr(die, DW_AT_const_value, &attribute), &value))
		return;
	value = lazy->owner->is_signed ? (uint64_t)sign_extend(value, bits) : low_bits(value, bits);
	/* Sorted as they come. Of equal ones the first declared goes last, where a search lands. */
	struct type_body *body = &lazy->body;
	size_t at = value ? COUNT_UP_TO(&body->enumerators, value - 1) : 0;
	PUSH(lazy->info->arena, &body->enumerators, { 0 });
	memmove(&body->enumerators.items[at + 1], &body->enumerators.items[at],
	        (body->enumerators.count - 1 - at) * sizeof(struct enumerator));
	body->enumerators.items[at] = (struct enumerator){ value, arena_strdup(lazy->info->arena, die_name(die)) };
}

/* LLVM takes the smallest form that holds the number with its sign. */
static unsigned bits_of_form(Dwarf_Attribute *attribute)
{
	unsigned form = dwarf_whatform(attribute);
	return form == DW_FORM_data1 ? 8 : form == DW_FORM_data2 ? 16 : form == DW_FORM_data4 ? 32 : 64;
}

static bool read_discriminant(Dwarf_Die *die, const struct type *type, struct variant *variant)
{
	uint64_t size = type->size;
	Dwarf_Attribute attribute;
	Dwarf_Block block;
	if (!dwarf_attr(die, DW_AT_discr_value, &attribute)) {
		variant->is_default = true;
		return !dwarf_hasattr(die, DW_AT_discr_list);
	}
	if (dwarf_formblock(&attribute, &block) == 0) {
		variant->low = read_number(block.data, block.length);
		variant->high = block.length > 8 ? read_number(block.data + 8, block.length - 8) : 0;
		return block.length == size;
	}
	bool is_known = attribute_constant(&attribute, &variant->low);
	if (type->is_signed) {
		variant->low = (uint64_t)sign_extend(variant->low, bits_of_form(&attribute));
		variant->high = size > 8 && (int64_t)variant->low < 0 ? UINT64_MAX : 0;
	}
	variant->low = low_bits(variant->low, (unsigned)MIN(size, 8) * 8);
	return is_known;
}

static bool add_variant(struct lazy_body *lazy, Dwarf_Die *die)
{
	const struct type *discriminant = lazy->body.discriminant.type;
	struct variant variant = { 0 };
	Dwarf_Die member, next;
	if (dwarf_child(die, &member) != 0 || dwarf_tag(&member) != DW_TAG_member ||
	    dwarf_siblingof(&member, &next) == 0)
		return false;
	variant.member = member_of(lazy, &member);
	variant.is_default = !discriminant;
	if (!variant.member.name || variant.member.type->kind != TYPE_STRUCT ||
	    (discriminant && !read_discriminant(die, discriminant, &variant)))
		return false;
	PUSH(lazy->info->arena, &lazy->body.variants, variant);
	return true;
}

/* As Infallible, or whatever has one. */
static bool has_no_values(const struct type *type, unsigned depth)
{
	enum { DEEPEST = 4 };
	const struct type_body *body = type_body(type);
	if (same_text(type->name, "!") || body->is_uninhabited || (type->kind == TYPE_ENUM && !body->enumerators.count))
		return true;
	FOR_EACH(member, &body->members)
		if (depth < DEEPEST && has_no_values(member->type, depth + 1))
			return true;
	return false;
}

static size_t count_defaults(const struct type_body *body)
{
	size_t defaults = 0;
	FOR_EACH(variant, &body->variants)
		defaults += variant->is_default;
	return defaults;
}

/* Only in the form that rustc writes. Any other is left without variants, and is marked where it is shown. */
static void add_variants(struct lazy_body *lazy, Dwarf_Die *part)
{
	struct type_body *body = &lazy->body;
	Dwarf_Die discriminant;
	body->has_variants = true;
	if (die_reference(part, DW_AT_discr, &discriminant))
		body->discriminant = member_of(lazy, &discriminant);
	const struct type *type = body->discriminant.type;
	bool is_understood = !type || (type->kind == TYPE_INTEGER && type->size && type->size <= 16);
	FOR_EACH_CHILD(child, part)
		if (is_understood && dwarf_tag(&child) == DW_TAG_variant)
			is_understood = add_variant(lazy, &child);
	if (count_defaults(body) > 1)
		KEEP_IF(variant, &body->variants, !has_no_values(variant->member.type, 0));
	body->is_uninhabited = is_understood && !body->variants.count;
	if (!is_understood || count_defaults(body) > 1)
		body->variants.count = 0;
}

static void add_template_argument(struct lazy_body *lazy, Dwarf_Die *die)
{
	struct template_argument argument = { .value = die_number(die, DW_AT_const_value, 0) };
	if (dwarf_tag(die) == DW_TAG_template_type_parameter)
		argument.type = die_type(lazy->info, die);
	PUSH(lazy->info->arena, &lazy->body.template_arguments, argument);
}

static void define_string_holder(struct arena *arena, struct type_body *body)
{
	*body = (struct type_body){ .is_defined = true, .size = 8 };
	PUSH(arena, &body->members, { .name = "_M_p", .type = type_pointer(arena, type_character(arena)) });
}

static void define_string(struct arena *arena, struct type_body *body)
{
	struct type *holder = ARENA_NEW(arena, struct type);
	*holder = (struct type){ .kind = TYPE_STRUCT,
		                 .name = "_Alloc_hider",
		                 .body = ARENA_NEW(arena, struct type_body) };
	define_string_holder(arena, holder->body);
	*body = (struct type_body){ .is_defined = true, .size = 32, .passing = PASSED_BY_ADDRESS };
	PUSH(arena, &body->members, { .name = "_M_dataplus", .type = holder });
	PUSH(arena, &body->members,
	     { .name = "_M_string_length", .type = type_integer(arena, 8, false), .bit_offset = 64 });
}

/*
 * clang leaves std::string to the library's own debug info, which is rarely installed. Its layout is part of the ABI.
 * Seen with clang 14: cxx_lifetime.cc, at -O0.
 */
static bool find_definition(struct lazy_body *lazy, Dwarf_Die *die)
{
#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
#define LIBCXX_STRING "std::__1::basic_string<char, std::__1::char_traits<char>, std::__1::allocator<char> >"
	if (!die_is_record(die))
		return false;
	if (record_definition(lazy->info, die, die))
		return true;
	const char *name = die_qualified_name(lazy->info->arena, lazy->info, die);
	if (same_text(name, STRING))
		define_string(lazy->info->arena, &lazy->body);
	else if (same_text(name, STRING "::_Alloc_hider"))
		define_string_holder(lazy->info->arena, &lazy->body);
	else if (same_text(name, LIBCXX_STRING))
		lazy->body = (struct type_body){
			.is_defined = true, .size = 24, .alignment = 8, .passing = PASSED_BY_ADDRESS
		};
	return false;
}

static const dynamic_type_list *find_dynamic_types(const struct type_body *body)
{
	const struct lazy_body *lazy = CONTAINER_OF(body, const struct lazy_body, body);
	return lazy->owner->language == LANGUAGE_GO ? go_runtime_types(lazy->info)
	                                            : derived_classes(lazy->info, body->full_name);
}

static bool has_dynamic_type(const struct lazy_body *lazy)
{
	if (lazy->owner->language == LANGUAGE_GO)
		return same_text(lazy->owner->tag, "runtime.iface") || same_text(lazy->owner->tag, "runtime.eface");
	FOR_EACH(member, &lazy->body.members)
		if (member->is_base ? type_body(member->type)->find_dynamic_types != NULL
		                    : member->name && starts_with(member->name, "_vptr"))
			return lazy->body.full_name != NULL;
	return false;
}

static void load_body(struct type_body *body)
{
	struct lazy_body *lazy = CONTAINER_OF(body, struct lazy_body, body);
	Dwarf_Die die = lazy->die;
	bool is_described = !dwarf_hasattr(&die, DW_AT_declaration) || find_definition(lazy, &die);
	if (die_may_be_qualified(&die))
		body->full_name = die_qualified_name(lazy->info->arena, lazy->info, &die);
	if (!is_described)
		return;
	body->is_defined = true;
	body->size = die_number(&die, DW_AT_byte_size, 0);
	body->alignment = die_number(&die, DW_AT_alignment, 0);
	FOR_EACH_CHILD(child, &die) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_inheritance || (tag == DW_TAG_member && !dwarf_hasattr(&child, DW_AT_declaration)))
			PUSH(lazy->info->arena, &body->members, member_of(lazy, &child));
		else if (tag == DW_TAG_member || tag == DW_TAG_variable)
			add_static_member(lazy, &child);
		else if (tag == DW_TAG_enumerator)
			add_enumerator(lazy, &child);
		else if (tag == DW_TAG_variant_part)
			add_variants(lazy, &child);
		else if (tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter)
			add_template_argument(lazy, &child);
		/* rustc states the whole's alignment, which is below a member's if it is packed. */
		if (tag == DW_TAG_member && die_language(&die) != LANGUAGE_RUST)
			body->alignment = MAX(body->alignment, die_number(&child, DW_AT_alignment, 0));
	}
	body->find_dynamic_types = has_dynamic_type(lazy) ? find_dynamic_types : NULL;
	doubt_byte_orders(lazy);
	judge_passing(lazy, &die);
}

struct type_body *type_body_from_die(struct debug_info *info, Dwarf_Die *die, const struct type *owner)
{
	struct lazy_body *lazy = ARENA_NEW(info->arena, struct lazy_body);
	*lazy = (struct lazy_body){ .body.load = load_body, .info = info, .die = *die, .owner = owner };
	return &lazy->body;
}
