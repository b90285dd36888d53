/*
 * An attribute that is ignored gives a plausible wrong value: DW_AT_endianity turns 443 into 47873. So every attribute
 * must be on one of two lists: those that never bear on a value, and those that the code for this kind of DIE reads.
 * Any other marks the value, as DW_AT_data_location, DW_AT_byte_stride and DW_AT_binary_scale do.
 */
#include "dwarf/understood.h"

#include <dwarf.h>

#include "dwarf/die.h"
#include "value/value.h"

/* Vendors' attributes that dwarf.h may lack. */
enum {
	AT_GNU_ANNOTATION = 0x2139,
	AT_LLVM_EXTRA_INHABITANTS = 0x3e0b,
	AT_APPLE_ENUM_KIND = 0x3ff1,
};

static const unsigned harmless[] = {
	DW_AT_sibling,
	DW_AT_name,
	DW_AT_linkage_name,
	DW_AT_MIPS_linkage_name,
	DW_AT_description,
	DW_AT_decl_file,
	DW_AT_decl_line,
	DW_AT_decl_column,
	DW_AT_type,
	DW_AT_abstract_origin,
	DW_AT_specification,
	DW_AT_signature,
	DW_AT_declaration,
	DW_AT_external,
	DW_AT_artificial,
	DW_AT_accessibility,
	DW_AT_visibility,
	DW_AT_alignment,
	DW_AT_export_symbols,
	DW_AT_mutable,
	DW_AT_const_expr,
	DW_AT_inline,
	DW_AT_enum_class,
	DW_AT_containing_type,
	DW_AT_default_value,
	DW_AT_GNU_odr_signature,
	DW_AT_GNU_guarded_by,
	AT_GNU_ANNOTATION,
	AT_LLVM_EXTRA_INHABITANTS,
	AT_APPLE_ENUM_KIND,
};

static const struct {
	unsigned tags[5];
	unsigned attributes[8];
} read_by_kind[] = {
	{ { DW_TAG_base_type }, { DW_AT_encoding, DW_AT_byte_size, DW_AT_bit_size, DW_AT_endianity } },
	{ { DW_TAG_enumeration_type }, { DW_AT_encoding, DW_AT_byte_size, DW_AT_endianity } },
	{ { DW_TAG_pointer_type, DW_TAG_reference_type, DW_TAG_rvalue_reference_type },
	  { DW_AT_byte_size, DW_AT_address_class } },
	{ { DW_TAG_structure_type, DW_TAG_class_type, DW_TAG_union_type },
	  { DW_AT_byte_size, DW_AT_calling_convention } },
	{ { DW_TAG_member, DW_TAG_inheritance },
	  { DW_AT_data_member_location, DW_AT_data_bit_offset, DW_AT_bit_offset, DW_AT_bit_size, DW_AT_byte_size,
	    DW_AT_virtuality, DW_AT_const_value } },
	{ { DW_TAG_array_type }, { DW_AT_byte_size, DW_AT_ordering, DW_AT_GNU_vector } },
	{ { DW_TAG_subrange_type }, { DW_AT_count, DW_AT_lower_bound, DW_AT_upper_bound } },
	{ { DW_TAG_ptr_to_member_type }, { DW_AT_byte_size, DW_AT_use_location } },
	{ { DW_TAG_string_type }, { DW_AT_byte_size } },
	{ { DW_TAG_subroutine_type },
	  { DW_AT_prototyped, DW_AT_byte_size, DW_AT_calling_convention, DW_AT_object_pointer, DW_AT_reference,
	    DW_AT_rvalue_reference, DW_AT_noreturn } },
	{ { DW_TAG_constant }, { DW_AT_const_value } },
	{ { DW_TAG_variable, DW_TAG_formal_parameter, DW_TAG_enumerator, DW_TAG_template_value_parameter,
	    DW_TAG_dwarf_procedure },
	  { DW_AT_location, DW_AT_const_value, DW_AT_GNU_locviews, DW_AT_variable_parameter, DW_AT_is_optional } },
};

static bool is_among(unsigned wanted, const unsigned *codes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (codes[i] == wanted)
			return true;
	return false;
}

static bool is_understood(unsigned tag, unsigned attribute)
{
	for (size_t i = 0; i < COUNT_OF(read_by_kind); i++)
		if (is_among(tag, read_by_kind[i].tags, COUNT_OF(read_by_kind[i].tags)) &&
		    is_among(attribute, read_by_kind[i].attributes, COUNT_OF(read_by_kind[i].attributes)))
			return true;
	return is_among(attribute, harmless, COUNT_OF(harmless)) ||
	       (attribute >= AT_GO_KIND && attribute <= AT_GO_CLOSURE_OFFSET);
}

struct inspection {
	unsigned tag, stranger;
};

static int inspect(Dwarf_Attribute *attribute, void *context)
{
	struct inspection *inspection = context;
	if (is_understood(inspection->tag, dwarf_whatattr(attribute)))
		return DWARF_CB_OK;
	inspection->stranger = dwarf_whatattr(attribute);
	return DWARF_CB_ABORT;
}

const struct reason *die_not_understood(struct arena *arena, Dwarf_Die *die)
{
	struct inspection inspection = { .tag = (unsigned)dwarf_tag(die) };
	dwarf_getattrs(die, inspect, &inspection, 0);
	if (!inspection.stranger)
		return NULL;
	return reason_printf(arena, REASON_UNREACHABLE, "DWARF attribute 0x%02x is not supported", inspection.stranger);
}
