/*
 * Mangled names tell the forms apart. _ZTh, _ZTv and _ZTc start a thunk. A constructor's or destructor's forms differ
 * in one digit: D0 deletes, 1 is a complete object's, 2 a base's, and 4 the body that gcc lets both share.
 *
 *     thunk -> D0 -> D1 -> D2 -> D4
 *
 * Each may call a later one, or have it inlined, or have its code with no word of that in the debug info. So a form is
 * a wrapper only if it is seen to lead to another.
 */
#include "dwarf/names/wrappers.h"

#include "dwarf/code/calls.h"
#include "dwarf/die.h"
#include "dwarf/optimised.h"
#include "image/symbol_names.h"
#include "image/symbols.h"

static bool is_thunk(const char *mangled)
{
	return starts_with(mangled, "_ZTh") || starts_with(mangled, "_ZTv") || starts_with(mangled, "_ZTc");
}

char *thunk_method_name(const char *mangled)
{
	AUTO_FREE char *demangled = is_thunk(mangled) ? symbol_demangle(mangled, false) : NULL;
	const char *lead = demangled ? strstr(demangled, "thunk to ") : NULL;
	if (!lead)
		return NULL;
	char *name = xcopy(lead + strlen("thunk to "));
	/* Within such a name, the demangler keeps the parameters. */
	char *at = strrchr(name, ')');
	for (int depth = 0; at && at > name && (depth += (*at == ')') - (*at == '(')) > 0;)
		at--;
	if (at)
		*at = '\0';
	return name;
}

static bool is_later_form(const char *later, const char *form)
{
	size_t same = 0;
	while (later[same] && later[same] == form[same])
		same++;
	if (!same || !strchr("CD", later[same - 1]) || form[same] < '0' || form[same] > '2')
		return false;
	size_t rest = strcspn(form + same, "."); /* either may be a clone */
	return later[same] > form[same] && later[same] <= '4' && strcspn(later + same, ".") == rest &&
	       strncmp(later + same + 1, form + same + 1, rest - 1) == 0;
}

static bool has_forms(const char *mangled)
{
	static const char *const codes[] = { "C1", "C2", "D0", "D1", "D2" };
	for (size_t i = 0; i < COUNT_OF(codes) && starts_with(mangled, "_Z"); i++)
		if (strstr(mangled, codes[i]))
			return true;
	return false;
}

static bool leads_to(const char *mangled, const char *other)
{
	if (!other)
		return false;
	AUTO_FREE char *method = thunk_method_name(mangled);
	AUTO_FREE char *other_method = method ? thunk_method_name(other) : NULL;
	AUTO_FREE char *other_name = method ? symbol_demangle(other, false) : NULL;
	return method ? same_text(method, other_method ? other_method : other_name) : is_later_form(other, mangled);
}

static const char *mangled_name(const struct instance *instance)
{
	Dwarf_Die die = instance->die;
	if (!instance->parent && instance->routine->symbol)
		return instance->routine->symbol->name;
	return instance->has_die ? die_linkage_name(&die) : NULL;
}

/* gcc gives every form the DIE of D4 as its origin. Seen with gcc 12: cxx_parts.cc, at -O2. */
static bool has_later_form_inlined(const struct instance *instance, const char *mangled)
{
	FOR_EACH(inner, &routine_with_instances(instance->routine)->instances)
		if ((*inner)->parent == instance && !(*inner)->is_piece && leads_to(mangled, mangled_name(*inner)))
			return true;
	return false;
}

bool instance_is_wrapper(const struct instance *instance)
{
	const char *mangled = mangled_name(instance);
	if (!mangled || !(is_thunk(mangled) || has_forms(mangled)))
		return false;
	FOR_EACH(instruction, &routine_code(instance->routine)->instructions)
		if (ranges_contain(&instance->ranges, instruction->address) &&
		    leads_to(mangled, callee_name(instance->routine, instruction)))
			return true;
	return has_later_form_inlined(instance, mangled);
}

bool routine_is_thunk(const struct routine *routine)
{
	return routine->symbol && is_thunk(routine->symbol->name);
}

bool routine_has_copy_in_thunk(struct routine *routine)
{
	if (!routine->self.has_die || !routine->symbol || !routine->unit->by_gcc || !routine_is_optimised(routine) ||
	    !die_number(&routine->self.die, DW_AT_virtuality, 0))
		return false;
	const char *own = routine->symbol->name + MIN(strlen(routine->symbol->name), strlen("_Z"));
	FOR_EACH(symbol, &image_symbols(routine->image)->all)
		if (is_thunk(symbol->name) && ends_with(symbol->name, own) &&
		    !instance_is_wrapper(&routine_of_symbol(routine->image, symbol)->self))
			return true;
	return false;
}
