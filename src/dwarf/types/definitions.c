/*
 * A name is not enough. C lets two files give one tag to different structs, and under -gsimple-template-names
 * Box<int> and Box<float> are both "Box". So candidates must have the declaration's template arguments, and agree on
 * their members' names, places and types.
 */
#include "dwarf/types/definitions.h"

#include "dwarf/names/globals.h"
#include "dwarf/types/types.h"
#include "dwarf/unit_filter.h"

static bool is_record_definition(Dwarf_Die *die)
{
	return die_is_record(die) && !dwarf_hasattr(die, DW_AT_declaration) && !dwarf_hasattr(die, DW_AT_signature);
}

static uint64_t mixed(uint64_t hash, uint64_t more)
{
	return (hash ^ more) * UINT64_C(0x100000001b3) + 1;
}

static uint64_t hash_text(const char *text)
{
	return text ? hash_bytes(text, strlen(text)) : 0;
}

/* Compilers spell one type in different ways, so only what decides a value counts. */
static uint64_t hash_type(const struct type *type)
{
	uint64_t hash = 0;
	for (; type; type = type->target) {
		hash = mixed(mixed(hash, type->kind), type->count);
		if (type_is_record(type))
			hash = mixed(hash, type->tag && !strchr(type->tag, '<') ? hash_text(type->tag) : 0);
		else
			hash = mixed(mixed(hash, type->size), type->kind == TYPE_INTEGER && type->is_signed);
	}
	return hash;
}

static uint64_t hash_layout(struct debug_info *info, Dwarf_Die *record, unsigned depth)
{
	enum { DEEPEST = 3 };
	uint64_t hash = die_number(record, DW_AT_byte_size, 0);
	FOR_EACH_CHILD(child, record) {
		Dwarf_Die type;
		if (dwarf_tag(&child) != DW_TAG_member || dwarf_hasattr(&child, DW_AT_declaration) ||
		    dwarf_hasattr(&child, DW_AT_artificial))
			continue;
		/* DWARF 4 and 5 place a bitfield in different ways. */
		uint64_t bits = die_number(&child, DW_AT_bit_size, 0);
		hash = mixed(hash, bits ? bits : die_number(&child, DW_AT_data_member_location, 0));
		hash = mixed(mixed(hash, hash_text(die_name(&child))), hash_type(die_type(info, &child)));
		if (depth < DEEPEST && die_reference(&child, DW_AT_type, &type) && is_record_definition(&type) &&
		    !die_name(&type))
			hash = mixed(hash, hash_layout(info, &type, depth + 1));
	}
	return hash;
}

/* 0 if it lists none. */
static uint64_t hash_template_arguments(struct debug_info *info, Dwarf_Die *record, unsigned depth)
{
	enum { DEEPEST = 4 };
	uint64_t hash = 0;
	FOR_EACH_CHILD(child, record) {
		int tag = dwarf_tag(&child);
		Dwarf_Die type;
		if (tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter) {
			hash = mixed(hash, hash_text(die_type(info, &child)->name));
			hash = mixed(hash, die_number(&child, DW_AT_const_value, 0));
			if (depth < DEEPEST && die_reference(&child, DW_AT_type, &type) && die_is_record(&type))
				hash = mixed(hash, hash_template_arguments(info, &type, depth + 1));
		} else if (tag == DW_TAG_GNU_template_parameter_pack && depth < DEEPEST) {
			hash = mixed(hash, hash_template_arguments(info, &child, depth + 1));
		}
	}
	return hash;
}

struct record_index {
	bool is_whole_walk, is_filled;
	die_list all;
	struct map by_name; /* to a die_list */
};

static struct record_index *record_index_of(struct debug_info *info)
{
	static const char key[] = "records";
	void **slot = cache_slot(info, &info->types, key, sizeof(key));
	if (!*slot) {
		struct record_index *index = *slot = ARENA_NEW(info->arena, struct record_index);
		index->is_whole_walk = info->dwarf && (units_share_origins(info) || dwarf_getalt(info->dwarf));
	}
	return *slot;
}

bool records_are_shared(struct debug_info *info)
{
	return record_index_of(info)->is_whole_walk;
}

const die_list *all_record_definitions(struct debug_info *info)
{
	struct record_index *index = record_index_of(info);
	if (index->is_filled)
		return &index->all;
	index->is_filled = true;
	index->all =
		globals_anywhere(info->arena, info, &(struct global_query){ NULL, is_record_definition, SIZE_MAX });
	FOR_EACH(die, &index->all) {
		die_list *namesakes = MAP_ENTER(info->arena, &index->by_name, TEXT_KEY(die_name(die)), die_list);
		PUSH(info->arena, namesakes, *die);
	}
	return &index->all;
}

static die_list definitions_named(struct arena *arena, struct debug_info *info, const char *name, size_t limit)
{
	if (!records_are_shared(info))
		return globals_anywhere(
			arena, info,
			&(struct global_query){ arena_printf(arena, "::%s", name), is_record_definition, limit });
	all_record_definitions(info);
	const die_list *namesakes = map_find(&record_index_of(info)->by_name, TEXT_KEY(path_last(name)));
	die_list found = { 0 };
	for (size_t i = 0; namesakes && i < namesakes->count && found.count < limit; i++)
		if (same_text(die_qualified_name(arena, info, &namesakes->items[i]), name))
			PUSH(arena, &found, namesakes->items[i]);
	return found;
}

static void note_namesakes(struct debug_info *info, const char *name)
{
	note(info->image->set->notes, "%s has several different types called %s, so none is assumed", info->image->name,
	     name);
}

/* A struct behind a typedef may be only declared in some units, and then says nothing. */
static uint64_t hash_body(const struct type *type)
{
	if (!type->body || !type_body(type)->is_defined)
		return 0;
	uint64_t hash = mixed(0, type_size(type));
	FOR_EACH(member, &type_body(type)->members)
		hash = mixed(mixed(hash, hash_text(member->name)), hash_type(member->type));
	FOR_EACH(enumerator, &type_body(type)->enumerators)
		hash = mixed(mixed(hash, hash_text(enumerator->name)), enumerator->value);
	return hash;
}

bool definitions_agree(struct debug_info *info, const die_list *definitions)
{
	const struct type *first = type_of_die(info, &definitions->items[0]);
	FOR_EACH(definition, definitions) {
		const struct type *type = type_of_die(info, definition);
		uint64_t body = hash_body(type), first_body = hash_body(first);
		if (hash_type(type) != hash_type(first) || (body && first_body && body != first_body)) {
			note_namesakes(info, die_name(definition));
			return false;
		}
	}
	return true;
}

bool record_definition(struct debug_info *info, Dwarf_Die *declaration, Dwarf_Die *definition)
{
	enum { INSTANCES_COMPARED = 4096 };
	AUTO_ARENA struct arena arena = { 0 };
	const char *name = die_qualified_name(&arena, info, declaration);
	if (!name)
		return false;
	uint64_t arguments = strchr(path_last(name), '<') ? 0 : hash_template_arguments(info, declaration, 0);
	die_list found = definitions_named(&arena, info, name, arguments ? INSTANCES_COMPARED : DEFINITIONS_COMPARED);
	Dwarf_Die *first = NULL;
	uint64_t layout = 0;
	FOR_EACH(candidate, &found) {
		if (arguments && hash_template_arguments(info, candidate, 0) != arguments)
			continue;
		if (!first) {
			first = candidate;
			layout = hash_layout(info, first, 0);
		} else if (hash_layout(info, candidate, 0) != layout) {
			note_namesakes(info, name);
			return false;
		}
	}
	if (first)
		*definition = *first;
	return first != NULL;
}
