#include "dwarf/types/base_types.h"

#include "dwarf/die.h"
#include "value/value.h"

static void give_up(struct type *type, const struct reason *reason)
{
	type->kind = TYPE_UNKNOWN;
	type->why_unknown = reason;
}

/* DWARF gives only a float's size. Two formats take 2 bytes and two take 16, so there the name must tell. */
static void make_float(const struct arch *arch, Dwarf_Die *die, struct type *type)
{
	const struct {
		const char *part_of_name;
		unsigned size;
		enum float_format format;
	} formats[] = {
		{ "long double", 16, arch->long_double_format },
		{ "Float64x", 16, arch->long_double_format },
		{ "float80", 16, FLOAT_X87 },
		{ "kind=10", 16, FLOAT_X87 },
		{ "128", 16, FLOAT_IEEE },
		{ "kind=16", 16, FLOAT_IEEE },
		{ "Float16", 2, FLOAT_IEEE },
		{ "fp16", 2, FLOAT_IEEE },
		{ "f16", 2, FLOAT_IEEE },
	};
	type->kind = TYPE_FLOAT;
	if (type->size == 4 || type->size == 8)
		return;
	if (strstr(type->name, "long double") && strstr(die_producer(die), " -mlong-double-128"))
		return;
	for (size_t i = 0; i < COUNT_OF(formats) && !strstr(type->name, "bf16"); i++) {
		if (type->size == formats[i].size && strstr(type->name, formats[i].part_of_name)) {
			type->float_format = formats[i].format;
			return;
		}
	}
	give_up(type, UNREACHABLE("the debug info does not say which float format it has"));
}

static void make_complex(struct arena *arena, const struct arch *arch, Dwarf_Die *die, struct type *type)
{
	struct type *part = type_renamed(arena, type, type->name);
	part->size /= 2;
	make_float(arch, die, part);
	base_type_set_byte_order(die, part);
	type->kind = TYPE_STRUCT;
	type->tag = "complex";
	type->is_complex = true;
	type->body = ARENA_NEW(arena, struct type_body);
	*type->body = (struct type_body){ .is_defined = true, .size = type->size };
	PUSH(arena, &type->body->members, { .name = "real", .type = part });
	PUSH(arena, &type->body->members, { .name = "imag", .type = part, .bit_offset = part->size * 8 });
}

/*
 * The bits above a _BitInt's width are anything, and clang 14 and 19 do not give the width.
 * Seen with clang 14: odd_types.c, tiny.
 */
static void set_width(Dwarf_Die *die, struct type *type)
{
	uint64_t bits = die_number(die, DW_AT_bit_size, 0);
	bool needs_width = strstr(type->name, "_BitInt") || strstr(type->name, "_ExtInt");
	if (bits > type->size * 8 || (bits && type->kind != TYPE_INTEGER) || (!bits && needs_width))
		give_up(type, UNREACHABLE("the debug info does not say how many of its bits count"));
	else
		type->value_bits = (unsigned)bits;
}

void base_type_set_byte_order(Dwarf_Die *die, struct type *type)
{
	uint64_t order = die_number(die, DW_AT_endianity, DW_END_default);
	if (order == DW_END_big && type->size <= 8 && !type->value_bits)
		type->is_big_endian = true;
	else if (order != DW_END_default && order != DW_END_little)
		give_up(type, UNREACHABLE("its byte order is not supported"));
}

void base_type_describe(struct arena *arena, const struct arch *arch, Dwarf_Die *die, struct type *type)
{
	if (type->size == 0 && !dwarf_hasattr(die, DW_AT_bit_size)) {
		type->kind = TYPE_VOID; /* Rust's () */
		return;
	}
	switch (die_number(die, DW_AT_encoding, 0)) {
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		type->is_signed = true;
		break;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
	case DW_ATE_address:
		break;
	case DW_ATE_boolean:
		type->kind = TYPE_BOOL;
		break;
	case DW_ATE_float:
		make_float(arch, die, type);
		break;
	case DW_ATE_complex_float:
		make_complex(arena, arch, die, type);
		return;
	default:
		give_up(type, NULL);
	}
	type->is_character = type->size == 1 && (same_text(type->name, "char") || same_text(type->name, "char8_t"));
	set_width(die, type);
	base_type_set_byte_order(die, type);
}
