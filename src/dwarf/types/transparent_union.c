/*
 * For `typedef union { ... } name __attribute__((transparent_union))`, gcc describes a copy of the union that has a
 * size and no members. It describes the original only if something else uses that. So the members are, in this order:
 * the original's; the first of glibc's socket address arguments, which is part of its interface; or the bits as one.
 * Seen with gcc 12: transparent_unions.c.
 */
#include "dwarf/types/transparent_union.h"

#include "dwarf/die.h"
#include "dwarf/types/type_body.h"
#include "dwarf/types/types.h"

struct lazy_union {
	struct type_body body;
	struct debug_info *info;
	Dwarf_Die die;
	const struct type *alias;
};

static bool is_declared_alike(Dwarf_Die *left, Dwarf_Die *right)
{
	static const unsigned attributes[] = { DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column, DW_AT_byte_size };
	for (size_t i = 0; i < COUNT_OF(attributes); i++)
		if (die_number(left, attributes[i], 0) != die_number(right, attributes[i], UINT64_MAX))
			return false;
	return same_text(die_name(left), die_name(right));
}

/* One macro can declare several unions at one place, and then none of them is taken. */
static bool find_original(Dwarf_Die *copy, Dwarf_Die *original)
{
	Dwarf_Die unit;
	unsigned count = 0;
	if (!dwarf_diecu(copy, &unit, NULL, NULL))
		return false;
	FOR_EACH_CHILD(child, &unit) {
		if (dwarf_tag(&child) == DW_TAG_union_type && dwarf_haschildren(&child) > 0 &&
		    is_declared_alike(&child, copy)) {
			*original = child;
			count++;
		}
	}
	return count == 1;
}

static struct member only_member(const struct lazy_union *lazy, uint64_t size)
{
	struct arena *arena = lazy->info->arena;
	bool is_const = same_text(lazy->alias->name, "__CONST_SOCKADDR_ARG");
	if (size != 8)
		return (struct member){ .name = "(unnamed)", .type = type_integer(arena, (unsigned)size, false) };
	if (!is_const && !same_text(lazy->alias->name, "__SOCKADDR_ARG"))
		return (struct member){ .name = "(unnamed)", .type = type_pointer(arena, &type_void) };
	const struct type *address = type_named(lazy->info, NULL, "struct sockaddr");
	address = address ? address : &type_void;
	return (struct member){ .name = "__sockaddr__",
		                .type = type_pointer(arena,
		                                     is_const ? type_qualified(arena, address, "const") : address) };
}

static void load_members(struct type_body *body)
{
	struct lazy_union *lazy = CONTAINER_OF(body, struct lazy_union, body);
	Dwarf_Die original;
	if (find_original(&lazy->die, &original)) {
		struct type described = *lazy->alias;
		described.body = type_body_from_die(lazy->info, &original, lazy->alias);
		*body = *type_body(&described);
		return;
	}
	body->is_defined = true;
	body->size = die_number(&lazy->die, DW_AT_byte_size, 0);
	PUSH(lazy->info->arena, &body->members, only_member(lazy, body->size));
}

void transparent_union_complete(struct debug_info *info, Dwarf_Die *typedef_die, struct type *alias)
{
	Dwarf_Die die;
	if (alias->kind != TYPE_UNION || !die_reference(typedef_die, DW_AT_type, &die) ||
	    dwarf_tag(&die) != DW_TAG_union_type || dwarf_haschildren(&die) > 0)
		return;
	/* An empty union has no size in C, and one byte in C++. */
	uint64_t size = die_number(&die, DW_AT_byte_size, 0);
	if (size != 2 && size != 4 && size != 8)
		return;
	struct lazy_union *lazy = ARENA_NEW(info->arena, struct lazy_union);
	*lazy = (struct lazy_union){ { .load = load_members }, info, die, alias };
	alias->body = &lazy->body;
}
