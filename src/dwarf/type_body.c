#include "dwarf/type_body.h"

#include "dwarf/die.h"
#include "dwarf/globals.h"
#include "dwarf/types.h"

struct lazy_body {
	struct type_body body;
	struct debug_info *info;
	Dwarf_Die die;
	const struct type *owner;
};

bool die_is_record(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_record_definition(Dwarf_Die *die)
{
	return die_is_record(die) && !dwarf_hasattr(die, DW_AT_declaration) && !dwarf_hasattr(die, DW_AT_signature);
}

static uint64_t layout_hash(Dwarf_Die *record)
{
	uint64_t hash = die_number(record, DW_AT_byte_size, 0);
	FOR_EACH_CHILD(child, record) {
		const char *name = die_name(&child);
		if (dwarf_tag(&child) == DW_TAG_member && name && !dwarf_hasattr(&child, DW_AT_declaration) &&
		    !dwarf_hasattr(&child, DW_AT_artificial))
			hash = hash * 31 + hash_bytes(name, strlen(name));
	}
	return hash;
}

/* C lets two files give one tag to different structs. */
bool record_definition(struct debug_info *info, const char *name, Dwarf_Die *definition)
{
	enum { COMPARED = 64 };
	AUTO_ARENA struct arena arena = { 0 };
	struct global_query query = { arena_printf(&arena, "::%s", name), is_record_definition, COMPARED };
	die_list found = globals_anywhere(&arena, info, &query);
	FOR_EACH(other, &found) {
		if (layout_hash(other) == layout_hash(&found.items[0]))
			continue;
		note(info->image->set->notes, "%s has several different types called %s, so none is assumed",
		     info->image->name, name);
		return false;
	}
	if (found.count)
		*definition = found.items[0];
	return found.count > 0;
}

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

static void add_member(struct lazy_body *lazy, Dwarf_Die *die)
{
	static const struct type unplaced = { .kind = TYPE_UNKNOWN, .name = "?" };
	struct member member = { .name = die_name(die), .type = die_type(lazy->info, die) };
	if (dwarf_tag(die) == DW_TAG_inheritance) {
		member.is_base = true;
		member.name = member.type->tag;
	}
	if (!place_member(die, &member))
		member.type = &unplaced;
	PUSH(lazy->info->arena, &lazy->body.members, member);
}

static bool takes_own_reference(struct lazy_body *lazy, Dwarf_Die *constructor)
{
	FOR_EACH_CHILD(child, constructor) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter || dwarf_hasattr(&child, DW_AT_artificial))
			continue;
		const struct type *type = die_type(lazy->info, &child);
		return type->kind == TYPE_REFERENCE && same_text(type->target->tag, lazy->owner->tag);
	}
	return false;
}

/* gcc does not say how a class is passed, so its copy constructors, destructor and virtual functions must. */
static void judge_method(struct lazy_body *lazy, Dwarf_Die *method)
{
	const char *name = die_name(method), *tag = lazy->owner->tag;
	if (!name || !tag || dwarf_hasattr(method, DW_AT_artificial) ||
	    die_number(method, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class)
		return;
	bool is_constructor = strlen(name) == strcspn(tag, "<") && starts_with(tag, name);
	if (name[0] != '~' && !(is_constructor && takes_own_reference(lazy, method)))
		return;
	if (!dwarf_hasattr(method, DW_AT_deleted))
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

/* clang leaves std::string to libstdc++'s own debug info, which is rarely installed. Its layout is part of the ABI. */
static void define_library_string(struct arena *arena, struct type_body *body)
{
	struct type *holder = ARENA_NEW(arena, struct type);
	*holder = (struct type){ .kind = TYPE_STRUCT,
		                 .name = "_Alloc_hider",
		                 .body = ARENA_NEW(arena, struct type_body) };
	*holder->body = (struct type_body){ .is_defined = true, .size = 8 };
	PUSH(arena, &holder->body->members, { .name = "_M_p", .type = type_pointer(arena, type_character(arena)) });
	*body = (struct type_body){ .is_defined = true, .size = 32, .passing = PASSED_BY_ADDRESS };
	PUSH(arena, &body->members, { .name = "_M_dataplus", .type = holder });
	PUSH(arena, &body->members,
	     { .name = "_M_string_length", .type = type_integer(arena, 8, false), .bit_offset = 64 });
}

static bool find_definition(struct lazy_body *lazy, Dwarf_Die *die)
{
	const char *name = die_is_record(die) ? die_qualified_name(lazy->info->arena, die) : NULL;
	if (name && record_definition(lazy->info, name, die))
		return true;
	if (name && starts_with(name, "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char>"))
		define_library_string(lazy->info->arena, &lazy->body);
	return false;
}

static void load_body(struct type_body *body)
{
	struct lazy_body *lazy = (struct lazy_body *)body;
	Dwarf_Die die = lazy->die;
	if (dwarf_hasattr(&die, DW_AT_declaration) && !find_definition(lazy, &die))
		return;
	body->is_defined = true;
	body->size = die_number(&die, DW_AT_byte_size, 0);
	body->alignment = die_number(&die, DW_AT_alignment, 0);
	FOR_EACH_CHILD(child, &die) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_inheritance || (tag == DW_TAG_member && !dwarf_hasattr(&child, DW_AT_declaration)))
			add_member(lazy, &child);
		else if (tag == DW_TAG_enumerator)
			add_enumerator(lazy, &child);
		body->has_variants |= tag == DW_TAG_variant_part;
		if (tag == DW_TAG_member)
			body->alignment = MAX(body->alignment, die_number(&child, DW_AT_alignment, 0));
	}
	judge_passing(lazy, &die);
}

struct type_body *type_body_from_die(struct debug_info *info, Dwarf_Die *die, const struct type *owner)
{
	struct lazy_body *lazy = ARENA_NEW(info->arena, struct lazy_body);
	*lazy = (struct lazy_body){ .body.load = load_body, .info = info, .die = *die, .owner = owner };
	return &lazy->body;
}
