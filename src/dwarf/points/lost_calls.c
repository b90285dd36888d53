#include "dwarf/points/lost_calls.h"

#include "dwarf/code/calls.h"
#include "dwarf/die.h"
#include "dwarf/language_rules.h"
#include "dwarf/optimised.h"
#include "dwarf/points/anchor.h"
#include "dwarf/source_text.h"
#include "image/symbols.h"

/* Where the arguments are known, the optimiser sees that a check passes. */
static bool is_failed_check(struct routine *routine, const struct instruction *call)
{
	const char *name = callee_name(routine, call);
	return same_text(name, "__assert_fail") || same_text(name, "abort") || same_text(name, "__stack_chk_fail");
}

static bool has_no_effect(struct routine *routine)
{
	FOR_EACH(at, &routine_code(routine)->instructions) {
		bool leaves = instruction_jumps(at) && !at->is_switch && !code_at(routine_code(routine), at->target);
		bool is_push = registers_have(at->writes, routine->image->arch->sp) && at->flow == FLOW_NEXT;
		if (at->flow == FLOW_CALL ? !is_failed_check(routine, at)
		                          : leaves || (!is_push && instruction_has_effect(routine, at)))
			return false;
	}
	return true;
}

static bool is_small_leaf(const struct code *code)
{
	enum { MOST_INSTRUCTIONS = 16 };
	if (code->instructions.count > MOST_INSTRUCTIONS)
		return false;
	FOR_EACH(at, &code->instructions)
		if (at->flow == FLOW_CALL)
			return false;
	return true;
}

/* Tail calls are found only by decoding the unit. */
static size_t count_decoded_calls(struct routine *routine)
{
	struct unit *unit = routine->unit;
	for (size_t i = 0; !unit->has_call_targets && i < unit->functions.count; i++) {
		struct routine *caller = routine_containing(routine->image, unit->functions.items[i].start);
		if (!caller)
			continue;
		FOR_EACH(at, &routine_code(caller)->instructions)
			if (at->target && at->target != caller->entry)
				PUSH(&routine->image->arena, &unit->call_targets, at->target);
	}
	if (!unit->has_call_targets)
		SORT(&unit->call_targets, compare_leading_u64);
	unit->has_call_targets = unit->has_functions;
	return COUNT_UP_TO(&unit->call_targets, routine->entry) - COUNT_UP_TO(&unit->call_targets, routine->entry - 1);
}

static size_t count_calls_in_own_unit(struct routine *routine, size_t enough)
{
	enum { MOST_CALLERS = 64 };
	AUTO_ARENA struct arena scratch = { 0 };
	call_site_list calls = routine_callers(&scratch, routine, MOST_CALLERS);
	size_t count = 0;
	FOR_EACH(call, &calls)
		count += call->caller->unit == routine->unit;
	if (count >= enough || calls.count == MOST_CALLERS)
		return enough;
	return count_decoded_calls(routine);
}

/* The part of a line that is not a declaration's start, or NULL. Some styles do not indent a function's body. */
static const char *statements_in(const char *line)
{
	return *line == ' ' || *line == '\t' || starts_with(line, "return") ? line : strpbrk(line, "{(=");
}

static size_t count_calls_in_own_file(struct routine *routine)
{
	struct source_position declared = instance_declared(&routine->self);
	const char *name = die_name(&routine->self.die);
	AUTO_ARENA struct arena scratch = { 0 };
	number_list lines =
		name ? source_lines_with_word(&scratch, routine->image, declared.file, name) : (number_list){ 0 };
	size_t count = 0;
	FOR_EACH(line, &lines) {
		const char *statements = statements_in(source_line(routine->image, declared.file, (unsigned)*line));
		if (*line != declared.line && statements)
			count += source_count_calls(statements, name);
	}
	return count;
}

/* Most callers of an exported function cannot see into it, so there it takes a call that is missing from the code. */
bool calls_may_be_dropped(struct routine *routine)
{
	if (!routine->self.has_die || !routine->symbol || routine->image->kind != IMAGE_PROGRAM ||
	    !routine_is_optimised(routine) || routine_rules(routine)->keeps_calls || !has_no_effect(routine))
		return false;
	if (!routine->symbol->is_global)
		return true;
	size_t written = count_calls_in_own_file(routine);
	return count_calls_in_own_unit(routine, written) < written;
}

/*
 * A copy has no DIE once its code is folded into the caller's. gcc still says that there was one; LLVM does not.
 * Seen with gcc 12 and clang 14 in test_an_exported_function_inlined_without_a_trace_is_counted_or_noted.
 */
bool is_inlined_without_trace(struct routine *routine)
{
	if (!routine->self.has_die || !routine->symbol || !routine->symbol->is_global || !routine_is_optimised(routine))
		return false;
	if (routine->unit->by_gcc)
		return die_number(&routine->self.die, DW_AT_inline, DW_INL_not_inlined) & DW_INL_inlined;
	return !routine_rules(routine)->keeps_calls && is_small_leaf(routine_code(routine)) &&
	       count_calls_in_own_file(routine) && !count_calls_in_own_unit(routine, 1);
}
