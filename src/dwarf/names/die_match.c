#include "dwarf/names/die_match.h"

#include "dwarf/die.h"
#include "dwarf/names/die_spellings.h"
#include "dwarf/names/glob_words.h"
#include "dwarf/names/globals.h"
#include "dwarf/optimised.h"
#include "image/symbol_names.h"
#include "image/symbols.h"

static enum name_match better(enum name_match left, enum name_match right)
{
	return MAX(left, right);
}

/* `demangled` may be NULL. */
static enum name_match match_rust_names(struct arena *arena, const struct name_pattern *pattern,
                                        struct debug_info *info, Dwarf_Die *function, const char *qualified,
                                        const char *demangled)
{
	enum name_match match = name_pattern_match(pattern, LANGUAGE_RUST, qualified);
	if (!demangled || match == NAME_LITERAL)
		return match;
	match = better(match, name_pattern_match(pattern, LANGUAGE_RUST, demangled));
	if (match >= NAME_EQUIVALENT || !pattern->is_structured || !starts_with(die_linkage_name(function), "_Z"))
		return match;
	const char *instance = rust_die_name(arena, info, function, demangled);
	return better(match, name_pattern_match_spelling(pattern, LANGUAGE_RUST, instance));
}

static enum name_match match_rust(struct arena *arena, const struct name_pattern *pattern, struct debug_info *info,
                                  Dwarf_Die *function)
{
	const char *mangled = die_linkage_name(function);
	AUTO_FREE char *demangled = mangled ? symbol_demangle(mangled, false) : NULL;
	return match_rust_names(arena, pattern, info, function, die_qualified_name(arena, info, function), demangled);
}

static enum name_match match_cxx(struct arena *arena, const struct name_pattern *pattern, struct debug_info *info,
                                 Dwarf_Die *function)
{
	if (name_pattern_matches_literally(pattern, die_qualified_name(arena, info, function)) ||
	    (strstr(pattern->name, "::") &&
	     name_pattern_matches_literally(pattern, die_name_as_written(arena, info, function))))
		return NAME_LITERAL;
	if (!pattern->is_structured)
		return NAME_DIFFERS;
	enum name_match match = name_pattern_match_tree(pattern, pattern->cxx, cxx_die_name(arena, info, function));
	if (match == NAME_EQUIVALENT || !die_linkage_name(function) || !strchr(pattern->name, '<'))
		return match;
	/* What matches a function's symbol must match its inlined copies. An enum's value is spelled otherwise here. */
	AUTO_FREE char *demangled = symbol_demangle(die_linkage_name(function), false);
	return demangled ? better(match, name_pattern_match_spelling(pattern, LANGUAGE_CXX, demangled)) : match;
}

static bool has_words(struct arena *arena, const struct name_pattern *pattern, struct debug_info *info,
                      Dwarf_Die *function)
{
	const char *mangled = pattern->words.count ? die_linkage_name(function) : NULL;
	if (mangled && (starts_with(mangled, "_Z") || starts_with(mangled, "_R")))
		return words_are_in(&pattern->words, mangled, die_name(function));
	return !pattern->words.count || words_are_in(&pattern->words, die_qualified_name(arena, info, function), NULL);
}

enum name_match die_match_name(const struct name_pattern *pattern, struct unit *unit, Dwarf_Die *function)
{
	AUTO_ARENA struct arena arena = { 0 };
	if (!has_words(&arena, pattern, unit->info, function))
		return NAME_DIFFERS;
	if (unit->language == LANGUAGE_RUST)
		return match_rust(&arena, pattern, unit->info, function);
	if (unit->language == LANGUAGE_CXX)
		return match_cxx(&arena, pattern, unit->info, function);
	return name_pattern_match(pattern, unit->language, die_qualified_name(&arena, unit->info, function));
}

/* gcc gives a static function no mangled name, and no mangled name has a typedef. */
enum name_match instance_match_parameters(const struct name_pattern *pattern, const struct instance *instance)
{
	AUTO_ARENA struct arena arena = { 0 };
	Dwarf_Die die = instance->die;
	const struct unit *unit = instance->routine->unit;
	const struct symbol *symbol = instance->parent ? NULL : instance->routine->symbol;
	const char *mangled = die_linkage_name(&die) ? die_linkage_name(&die) : symbol ? symbol->name : NULL;
	enum name_match match = name_pattern_match_parameters(pattern, mangled);
	if (match >= NAME_EQUIVALENT || unit->language != LANGUAGE_CXX || !instance_has_signature(instance))
		return match;
	for (int keeps_typedefs = 0; keeps_typedefs < 2; keeps_typedefs++)
		match = better(match, name_pattern_match_parameter_list(
					      pattern, cxx_die_parameters(&arena, unit->info, &die, keeps_typedefs)));
	return match;
}

static const char *without_last_part(struct arena *arena, const char *path)
{
	size_t length = (size_t)(path_last(path) - path);
	return arena_strndup(arena, path, length - MIN(length, strlen("::")));
}

const char *poll_owner_name(struct arena *arena, Dwarf_Die *poll)
{
	AUTO_FREE char *demangled = die_linkage_name(poll) ? symbol_demangle(die_linkage_name(poll), false) : NULL;
	return demangled ? without_last_part(arena, demangled) : NULL;
}

enum name_match die_match_poll(const struct name_pattern *pattern, struct unit *unit, Dwarf_Die *poll)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *mangled = die_linkage_name(poll);
	if (!mangled || pattern->parameters || pattern->version || (pattern->stem && !strstr(mangled, pattern->stem)) ||
	    !has_words(&arena, pattern, unit->info, poll))
		return NAME_DIFFERS;
	const char *owner = poll_owner_name(&arena, poll);
	const char *qualified = without_last_part(&arena, die_qualified_name(&arena, unit->info, poll));
	return owner ? match_rust_names(&arena, pattern, unit->info, poll, qualified, owner) : NAME_DIFFERS;
}
