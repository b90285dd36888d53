#include "dwarf/variables/result.h"

#include "dwarf/code/returned.h"
#include "dwarf/die.h"
#include "dwarf/go/convention.h"
#include "dwarf/rust/result.h"
#include "dwarf/types/types.h"
#include "dwarf/variables/parameter.h"
#include "image/symbols.h"
#include "value/value.h"

/* An optimiser that sees every caller stops returning what none of them uses. */
static bool is_result_used(struct arena *arena, struct routine *routine, const struct location *result)
{
	if (result->kind == LOCATION_MEMORY && result->expr->kind == EXPR_ENTRY)
		return routine_may_read_at_entry(routine, registers_first(expr_registers(result->expr->left)));
	register_set registers = location_registers(result);
	return registers_equal(routine_results_used(arena, routine, registers), registers);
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
	/* The conventions for C that a processor has all agree on these. */
	if (is_scalar(type))
		return language == LANGUAGE_C || language == LANGUAGE_CXX || language == LANGUAGE_FORTRAN ||
		       is_standard;
	bool is_in_memory = routine->image->arch->place_result(arena, type)->kind == LOCATION_MEMORY;
	if (is_in_memory && routine_may_move_result_address(arena, routine))
		return false;
	/* Where an address for the result would shift no parameter, only its own register can show it. */
	const struct result_registers *convention = &routine->image->arch->results;
	if (!convention->address_is_argument && type_body(type)->may_hide_copying && !is_in_memory &&
	    routine_may_read_at_entry(routine, convention->address))
		return false;
	return is_standard && parameters_fit_convention(arena, routine);
}

static struct object sole_result(struct arena *arena, struct routine *routine)
{
	struct object result = { .type = die_type(debug_info_of(routine->image), &routine->self.die) };
	if (result.type->kind == TYPE_VOID)
		return result;
	bool is_rust = routine->unit->language == LANGUAGE_RUST;
	result.location = is_rust ? rust_place_result(arena, routine, result.type)
	                          : routine->image->arch->place_result(arena, result.type);
	if (routine->symbol && starts_with(routine->symbol->name, "_ZTc"))
		result.location =
			location_missing(arena, UNREACHABLE("a thunk has turned it into a pointer to a base class"));
	else if (!is_rust && !is_returned_as_usual(arena, routine, result.type))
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
