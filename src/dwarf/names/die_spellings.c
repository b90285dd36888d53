#include "dwarf/names/die_spellings.h"

#include "base/buf.h"
#include "dwarf/die.h"
#include "dwarf/names/cxx_names.h"
#include "dwarf/names/globals.h"
#include "dwarf/word_index.h"

/* Damaged debug info may have a type that is made of itself. */
enum { MOST_TYPES = 256 };

struct speller {
	struct arena *arena;
	struct debug_info *info;
	bool keeps_typedefs;
	unsigned types;
};

static bool is_template_parameter(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	return tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter ||
	       tag == DW_TAG_GNU_template_template_param;
}

static die_list template_parameters(struct arena *arena, Dwarf_Die *die)
{
	die_list parameters = { 0 };
	FOR_EACH_CHILD(child, die)
		if (is_template_parameter(&child))
			PUSH(arena, &parameters, child);
	return parameters;
}

/* gcc and clang do not agree on whether a function's declaration or its definition has them. */
static die_list function_template_parameters(struct arena *arena, Dwarf_Die *function)
{
	Dwarf_Die origin = die_origin(function), declaration = die_declaration(function);
	die_list parameters = template_parameters(arena, &origin);
	return parameters.count ? parameters : template_parameters(arena, &declaration);
}

static void mark_path(struct speller *speller, struct name_node *path, Dwarf_Die *die);

static void mark_argument(struct speller *speller, struct name_node *phrase, Dwarf_Die type)
{
	if (!phrase->children.count || phrase->children.items[0]->kind != NAME_PATH)
		return;
	while (speller->types++ < MOST_TYPES && die_reference(&type, DW_AT_type, &type)) {
		if (die_name(&type) && dwarf_tag(&type) != DW_TAG_typedef) {
			mark_path(speller, phrase->children.items[0], &type);
			return;
		}
	}
}

static void mark_part(struct speller *speller, struct name_node *part, Dwarf_Die *die)
{
	part->is_optional |= dwarf_tag(die) == DW_TAG_namespace && dwarf_hasattr(die, DW_AT_export_symbols);
	if (!part->has_arguments)
		return;
	die_list parameters = function_template_parameters(speller->arena, die);
	size_t count = part->children.count, defaults = 0;
	if (parameters.count != count)
		return;
	while (defaults < count && die_flag(&parameters.items[count - defaults - 1], DW_AT_default_value))
		defaults++;
	part->defaults = MAX(part->defaults, defaults);
	for (size_t i = 0; i < count; i++)
		if (dwarf_tag(&parameters.items[i]) == DW_TAG_template_type_parameter)
			mark_argument(speller, part->children.items[i], parameters.items[i]);
}

/* The path's parts are the DIE's scopes, and then itself. */
static void mark_path(struct speller *speller, struct name_node *path, Dwarf_Die *die)
{
	die_list scopes = die_scopes(speller->arena, speller->info, die);
	PUSH(speller->arena, &scopes, *die);
	for (size_t i = 0; i < scopes.count && scopes.count == path->children.count; i++) {
		Dwarf_Die *scope = &scopes.items[i];
		die_reference(scope, DW_AT_signature, scope);
		if (die_name(scope) && starts_with(die_name(scope), path->children.items[i]->text))
			mark_part(speller, path->children.items[i], scope);
	}
}

struct name_node *cxx_die_name(struct arena *arena, struct debug_info *info, Dwarf_Die *function)
{
	struct name_node *path = cxx_name_parse(arena, die_qualified_name(arena, info, function));
	if (path)
		mark_path(&(struct speller){ .arena = arena, .info = info }, path, function);
	return path;
}

static const char *spell_parameters(struct speller *speller, Dwarf_Die *function);

/* The type that `owner` has, with `declarator` where a name would stand. */
static const char *spell_type(struct speller *speller, Dwarf_Die *owner, const char *declarator)
{
	static const struct {
		int tag;
		const char *sign;
	} modifiers[] = { { DW_TAG_pointer_type, "*" },           { DW_TAG_reference_type, "&" },
		          { DW_TAG_rvalue_reference_type, "&&" }, { DW_TAG_const_type, " const" },
		          { DW_TAG_volatile_type, " volatile" },  { DW_TAG_restrict_type, "" } };
	struct arena *arena = speller->arena;
	Dwarf_Die type;
	if (!die_reference(owner, DW_AT_type, &type))
		return arena_printf(arena, "void%s", declarator);
	if (speller->types++ > MOST_TYPES)
		return "?";
	die_reference(&type, DW_AT_signature, &type);
	int tag = dwarf_tag(&type);
	for (size_t i = 0; i < COUNT_OF(modifiers); i++)
		if (tag == modifiers[i].tag)
			return spell_type(speller, &type, arena_printf(arena, "%s%s", modifiers[i].sign, declarator));
	if (tag == DW_TAG_typedef && !speller->keeps_typedefs)
		return spell_type(speller, &type, declarator);
	if (tag == DW_TAG_subroutine_type)
		return spell_type(speller, &type,
		                  arena_printf(arena, " (%s)%s", declarator, spell_parameters(speller, &type)));
	const char *name = die_qualified_name(arena, speller->info, &type);
	return arena_printf(arena, "%s%s", name ? name : "?", declarator);
}

static const char *spell_parameters(struct speller *speller, Dwarf_Die *function)
{
	AUTO_BUF struct buf list = { 0 };
	bool is_const = false;
	FOR_EACH_CHILD(child, function) {
		int tag = dwarf_tag(&child);
		const char *comma = list.length ? ", " : "";
		if (tag == DW_TAG_formal_parameter && die_flag(&child, DW_AT_artificial))
			is_const |= strstr(spell_type(speller, &child, ""), " const*") != NULL;
		else if (tag == DW_TAG_formal_parameter)
			buf_printf(&list, "%s%s", comma, spell_type(speller, &child, ""));
		else if (tag == DW_TAG_unspecified_parameters)
			buf_printf(&list, "%s...", comma);
		else if (tag == DW_TAG_GNU_formal_parameter_pack)
			FOR_EACH_CHILD(packed, &child)
				buf_printf(&list, "%s%s", list.length ? ", " : "", spell_type(speller, &packed, ""));
	}
	return arena_printf(speller->arena, "(%s)%s", buf_string(&list), is_const ? " const" : "");
}

const char *cxx_die_parameters(struct arena *arena, struct debug_info *info, Dwarf_Die *function, bool keeps_typedefs)
{
	Dwarf_Die declaration = die_declaration(function);
	return spell_parameters(&(struct speller){ arena, info, keeps_typedefs, 0 }, &declaration);
}

struct generic_argument {
	const char *name, *type;
	bool is_used;
};

typedef VEC(struct generic_argument) generic_arguments;

static generic_arguments rust_arguments(struct arena *arena, struct debug_info *info, Dwarf_Die *function)
{
	generic_arguments arguments = { 0 };
	die_list parameters = function_template_parameters(arena, function);
	FOR_EACH(parameter, &parameters) {
		Dwarf_Die type;
		if (die_name(parameter) && die_reference(parameter, DW_AT_type, &type) && die_name(&type))
			PUSH(arena, &arguments, { die_name(parameter), die_qualified_name(arena, info, &type), false });
	}
	return arguments;
}

static void substitute_arguments(const char *name, generic_arguments *arguments, struct buf *out)
{
	for (const char *at = name; *at;) {
		size_t length = MAX(leading_word_length(at), 1);
		struct generic_argument *found = NULL;
		FOR_EACH(argument, arguments)
			if (strlen(argument->name) == length && starts_with(at, argument->name))
				found = argument;
		if (found && at > name && at[-1] != ':' && at[length] != ':') {
			buf_text(out, found->type);
			found->is_used = true;
		} else {
			buf_add(out, at, length);
		}
		at += length;
	}
}

/*
 * The legacy mangling has names as the source does, and v0 has the types in them already.
 *
 *     app::Wrap<T>::map      T = u8, U = i32     app::Wrap<u8>::map::<i32>
 *     app::Grow::twice       Self = app::Plant   <app::Plant as app::Grow>::twice
 */
const char *rust_die_name(struct arena *arena, struct debug_info *info, Dwarf_Die *function, const char *demangled)
{
	generic_arguments arguments = rust_arguments(arena, info, function);
	const char *last = path_last(demangled);
	AUTO_BUF struct buf name = { 0 };
	if (arguments.count && same_text(arguments.items[0].name, "Self") && last > demangled) {
		buf_printf(&name, "<%s as %.*s>::%s", arguments.items[0].type, (int)(last - demangled - 2), demangled,
		           last);
		arguments.items[0].is_used = true;
	} else {
		substitute_arguments(demangled, &arguments, &name);
	}
	KEEP_IF(argument, &arguments, !argument->is_used);
	FOR_EACH(argument, &arguments)
		buf_printf(&name, "%s%s", argument == arguments.items ? "::<" : ", ", argument->type);
	return arena_printf(arena, "%s%s", buf_string(&name), arguments.count ? ">" : "");
}
