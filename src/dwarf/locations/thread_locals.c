/*
 * On arm64, gcc and clang give a thread-local no location, and nothing to tell it from a variable that was optimised
 * away. So it is known only by its symbol:
 *
 *     __thread int total;                  total
 *     static __thread int depth;           depth, or _ZL5depth, among the symbols of its source file
 *     f() { static __thread int calls; }   calls.0 by gcc, f.calls by clang, _ZZ1fvE5calls in C++
 *
 * A symbol is believed only if no other fits the variable, and it fits no other variable.
 */
#include "dwarf/locations/thread_locals.h"

#include "dwarf/die.h"
#include "image/symbol_names.h"
#include "image/symbols.h"

struct sought {
	struct arena *arena;
	struct debug_info *info;
	Dwarf_Die *variable;
	const char *name, *file;
	Dwarf_Die *function; /* that it is declared in, or NULL */
};

static bool is_unplaced(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_variable && !dwarf_hasattr(die, DW_AT_location) &&
	       !dwarf_hasattr(die, DW_AT_const_value) && !dwarf_hasattr(die, DW_AT_declaration);
}

/* Within functions, and only in those called `wanted` unless that is NULL. */
static size_t count_namesakes(const struct sought *sought, Dwarf_Die *scope, const char *function, const char *wanted,
                              unsigned depth)
{
	size_t count = 0;
	FOR_EACH_CHILD(child, scope) {
		bool counts = function && (!wanted || same_text(function, wanted));
		count += counts && is_unplaced(&child) && dwarf_hasattr(&child, DW_AT_name) &&
		         same_text(die_name(&child), sought->name);
		if (depth < DIE_MAX_DEPTH)
			count += count_namesakes(sought, &child,
			                         dwarf_tag(&child) == DW_TAG_subprogram ? die_name(&child) : function,
			                         wanted, depth + 1);
	}
	return count;
}

static bool has_no_namesake(const struct sought *sought, const char *in_function)
{
	Dwarf_Die unit;
	return dwarf_diecu(sought->variable, &unit, NULL, NULL) &&
	       count_namesakes(sought, &unit, NULL, in_function, 0) == 1;
}

/* A symbol table names a source without its folder. */
static bool file_has_namesake(const struct sought *sought)
{
	size_t count = 0;
	FOR_EACH(unit, &sought->info->units) {
		const char *name = die_name(&unit->skeleton);
		count += name && same_text(base_name(name), sought->file);
	}
	return count > 1;
}

enum fit { FITS_NOT, FITS_PERHAPS, FITS };

static enum fit fit_of_local(const struct sought *sought, const char *symbol, const char *demangled, bool is_of_file)
{
	struct arena *arena = sought->arena;
	const char *function = die_name(sought->function);
	bool names_function =
		demangled ? starts_with(demangled,
	                                arena_printf(arena, "%s(",
	                                             die_qualified_name(arena, sought->info, sought->function))) &&
				    ends_with(demangled, arena_printf(arena, "::%s", sought->name))
			  : function && same_text(symbol, arena_printf(arena, "%s.%s", function, sought->name));
	if (!names_function && !starts_with(symbol, arena_printf(arena, "%s.", sought->name)))
		return FITS_NOT;
	bool is_attributed =
		is_of_file ? !file_has_namesake(sought) : names_function && die_flag(sought->function, DW_AT_external);
	return is_attributed && has_no_namesake(sought, names_function ? function : NULL) ? FITS : FITS_PERHAPS;
}

static enum fit fit_of(const struct sought *sought, const struct thread_local_symbol *symbol)
{
	if (die_language(sought->variable) == LANGUAGE_RUST)
		return same_text(symbol->name, die_linkage_name(sought->variable)) ? FITS : FITS_NOT;
	if (!strstr(symbol->name, sought->name))
		return FITS_NOT;
	/* A linker lists the symbols that it has hidden under no file. */
	bool is_of_file = !symbol->is_global && same_text(symbol->file, sought->file);
	bool is_of_none = symbol->is_global || !symbol->file || !*symbol->file;
	AUTO_FREE char *demangled = symbol_demangle(symbol->name, true);
	if (sought->function)
		return is_of_file || is_of_none ? fit_of_local(sought, symbol->name, demangled, is_of_file) : FITS_NOT;
	const char *written = die_qualified_name(sought->arena, sought->info, sought->variable);
	if (!same_text(symbol->name, die_linkage_name(sought->variable)) &&
	    !same_text(demangled ? demangled : symbol->name, written))
		return FITS_NOT;
	if ((is_of_file || is_of_none) && die_flag(sought->variable, DW_AT_external))
		return FITS;
	if (is_of_file)
		return file_has_namesake(sought) ? FITS_PERHAPS : FITS;
	return is_of_none && !symbol->is_global ? FITS_PERHAPS : FITS_NOT;
}

static bool may_be_named(struct image *image, const char *name)
{
	FOR_EACH(symbol, &image_symbols(image)->thread_locals)
		if (strstr(symbol->name, name))
			return true;
	return false;
}

const struct location *undescribed_thread_local(struct arena *arena, struct image *image, Dwarf_Die *variable)
{
	GElf_Phdr block;
	Dwarf_Die origin = die_origin(variable), unit;
	if (!image->arch->tls.is_undescribed || !is_unplaced(&origin) || !die_name(&origin) ||
	    !image_program_header(image, PT_TLS, &block) || !may_be_named(image, die_name(&origin)) ||
	    !dwarf_diecu(&origin, &unit, NULL, NULL))
		return NULL;
	struct sought sought = { arena, debug_info_of(image), &origin, die_name(&origin),
		                 .file = base_name(die_name(&unit) ? die_name(&unit) : "?") };
	die_list scopes = die_scopes(arena, sought.info, &origin);
	FOR_EACH(scope, &scopes)
		sought.function = dwarf_tag(scope) == DW_TAG_subprogram ? scope : sought.function;
	const struct thread_local_symbol *found = NULL;
	bool is_unsure = false;
	FOR_EACH(symbol, &image_symbols(image)->thread_locals) {
		enum fit fit = fit_of(&sought, symbol);
		is_unsure |= fit == FITS_PERHAPS || (fit == FITS && found && found->address != symbol->address);
		found = fit == FITS ? symbol : found;
	}
	if (is_unsure)
		return location_missing(arena,
		                        UNREACHABLE("the debug info does not say which thread-local it is, if any"));
	return found ? location_memory(arena,
	                               expr_new(arena, (struct expr){ .kind = EXPR_TLS, .number = found->address }),
	                               SPACE_OWN)
	             : NULL;
}
