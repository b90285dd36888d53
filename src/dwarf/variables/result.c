#include "dwarf/variables/result.h"

#include "dwarf/code/calls.h"
#include "dwarf/die.h"
#include "dwarf/go/convention.h"
#include "dwarf/types/types.h"
#include "dwarf/variables/parameter.h"
#include "image/symbols.h"
#include "value/value.h"

static register_set registers_read_after(const struct call_site *site)
{
	const struct code *code = routine_code(site->caller);
	register_set read = NO_REGISTERS, written = NO_REGISTERS;
	for (const struct instruction *at = code_next(code, site->call); at && at->flow != FLOW_CALL;
	     at = code_next(code, at)) {
		registers_add(&read, registers_without(at->reads, written));
		registers_add(&written, at->writes);
	}
	return read;
}

/* An optimiser that sees every caller stops returning what none of them uses. */
static bool is_result_used(struct arena *arena, struct routine *routine, const struct location *result)
{
	enum { CALLERS_ASKED = 16 };
	call_site_list callers = routine_callers(arena, routine, CALLERS_ASKED);
	register_set unread = location_registers(result);
	FOR_EACH(caller, &callers)
		unread = registers_without(unread, registers_read_after(caller));
	return registers_are_empty(unread);
}

static bool is_scalar(const struct type *type)
{
	return !type_is_record(type) && type->kind != TYPE_ARRAY && type_size(type) <= 8;
}

static bool is_returned_as_usual(struct arena *arena, struct routine *routine, const struct type *type)
{
	enum language language = routine->unit->language;
	uint64_t stated = die_number(&routine->self.die, DW_AT_calling_convention, DW_CC_normal);
	bool is_standard = stated == DW_CC_normal || stated == DW_CC_program || stated == DW_CC_nocall;
	if (language == LANGUAGE_RUST)
		return is_scalar(type) || (type->tag && type->tag[0] == '&' && type_size(type) == 16);
	/* The conventions for C that x86-64 has all agree on these. */
	if (is_scalar(type))
		return language == LANGUAGE_C || language == LANGUAGE_CXX || language == LANGUAGE_FORTRAN ||
		       is_standard;
	return is_standard && parameters_fit_convention(arena, routine);
}

static struct object sole_result(struct arena *arena, struct routine *routine)
{
	struct object result = { .type = die_type(debug_info_of(routine->image), &routine->self.die) };
	result.location = routine->image->arch->place_result(arena, result.type);
	if (result.type->kind == TYPE_VOID)
		return result;
	if (routine->symbol && starts_with(routine->symbol->name, "_ZTc"))
		result.location =
			location_missing(arena, UNREACHABLE("a thunk has turned it into a pointer to a base class"));
	else if (!is_returned_as_usual(arena, routine, result.type))
		result.location =
			location_missing(arena, UNREACHABLE("the debug info does not say how it is returned"));
	else if (!routine_has_unseen_callers(routine) && !is_result_used(arena, routine, result.location))
		result.location = location_missing(
			arena, OPTIMIZED_OUT("no caller is seen to use it, so it may not be returned"));
	return result;
}

object_list routine_results(struct arena *arena, struct routine *routine)
{
	if (routine_is_go(routine))
		return go_results(arena, routine);
	object_list results = { 0 };
	struct object result = sole_result(arena, routine);
	if (result.type->kind != TYPE_VOID)
		PUSH(arena, &results, result);
	return results;
}
