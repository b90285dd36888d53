/*
 * Typedefs and qualifiers are left out. So is the class of a method, which goes by its name, as its overriders do:
 *
 *     ssize_t send(conn_t *c, const char *text)     long int(*conn,*char,)
 *     int Gzip::write(Buffer &b)                    int(write,*Buffer,)
 */
#include "dwarf/code/signatures.h"

#include "base/buf.h"
#include "dwarf/die.h"
#include "dwarf/optimised.h"

/* ops in `file->ops->read` is two structs away from the parameter. */
enum { MOST_POINTERS = 8, MOST_STRUCTS = 2 };

/* False for void. */
static bool plain_type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Die stated;
	return die_reference(die, DW_AT_type, &stated) && dwarf_peel_type(&stated, type) == 0;
}

static bool is_pointer(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);
	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

static void spell_type_of(Dwarf_Die die, struct buf *out)
{
	for (int depth = 0; depth < MOST_POINTERS && plain_type_of(&die, &die); depth++) {
		if (!is_pointer(&die)) {
			buf_text(out, die_name(&die) ? die_name(&die) : "?");
			return;
		}
		buf_char(out, '*');
	}
}

static const char *signature_of(struct arena *arena, Dwarf_Die *function)
{
	AUTO_BUF struct buf text = { 0 };
	spell_type_of(*function, &text);
	buf_char(&text, '(');
	FOR_EACH_CHILD(child, function) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		if (die_flag(&child, DW_AT_artificial) && die_name(function))
			buf_text(&text, die_name(function));
		else
			spell_type_of(child, &text);
		buf_char(&text, ',');
	}
	buf_char(&text, ')');
	return arena_strdup(arena, buf_string(&text));
}

const char *routine_signature(struct arena *arena, struct routine *routine)
{
	if (!routine->self.has_die || !instance_has_signature(&routine->self))
		return NULL;
	Dwarf_Die origin = die_origin(&routine->self.die);
	return signature_of(arena, &origin);
}

struct pointer_search {
	struct arena *arena;
	const int32_t *member;
	const char *own; /* the routine's signature */
	string_list found;
};

static void add_signature(struct pointer_search *search, Dwarf_Die *function)
{
	const char *signature = signature_of(search->arena, function);
	size_t result = strcspn(search->own, "(");
	/* A function without a result may drop any. */
	if ((!result || strncmp(signature, search->own, result + 1) == 0) &&
	    !string_list_has(&search->found, signature))
		PUSH(search->arena, &search->found, signature);
}

/* `holder` is a parameter or a member. */
static void search_in(struct pointer_search *search, Dwarf_Die *holder, bool is_wanted, int structs)
{
	Dwarf_Die type, target;
	if (!plain_type_of(holder, &type) || !is_pointer(&type) || !plain_type_of(&type, &target))
		return;
	if (dwarf_tag(&target) == DW_TAG_subroutine_type && is_wanted)
		add_signature(search, &target);
	bool is_record = dwarf_tag(&target) == DW_TAG_structure_type || dwarf_tag(&target) == DW_TAG_class_type;
	if (!is_record || !search->member || structs == MOST_STRUCTS)
		return;
	FOR_EACH_CHILD(member, &target)
		if (dwarf_tag(&member) == DW_TAG_member)
			search_in(search, &member,
			          die_number(&member, DW_AT_data_member_location, 0) == (uint64_t)*search->member,
			          structs + 1);
}

string_list routine_given_signatures(struct arena *arena, struct routine *routine, const int32_t *member)
{
	struct pointer_search search = { .arena = arena, .member = member, .own = routine_signature(arena, routine) };
	if (!search.own)
		return search.found;
	Dwarf_Die origin = die_origin(&routine->self.die);
	FOR_EACH_CHILD(child, &origin)
		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			search_in(&search, &child, !member, 0);
	return search.found;
}
