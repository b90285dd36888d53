#include "dwarf/points/recursion.h"

#include "dwarf/code/calls.h"
#include "dwarf/die.h"
#include "dwarf/language_rules.h"
#include "dwarf/optimised.h"
#include "dwarf/rows.h"
#include "dwarf/source_text.h"

/* An overload has the name too, so any callee whose symbol contains it counts. */
static unsigned count_calls(struct routine *routine, const char *name, unsigned line)
{
	unsigned count = 0;
	FOR_EACH(instruction, &routine_code(routine)->instructions) {
		const char *callee = callee_name(routine, instruction);
		bool is_own = instruction->flow == FLOW_CALL &&
		              (instruction->target == routine->entry || !instruction->target);
		count += (is_own || (callee && strstr(callee, name))) &&
		         instance_at(routine, instruction->address) == &routine->self &&
		         instance_line_at(&routine->self, instruction->address) == line;
	}
	FOR_EACH(copy, &routine_with_instances(routine)->instances)
		count += (*copy)->parent == &routine->self && instance_called_from(*copy).line == line &&
		         same_text(die_name(&(*copy)->die), name);
	return count;
}

static bool has_loop(const struct code *code)
{
	FOR_EACH(jump, &code->jumps)
		if (jump->target <= jump->from->address)
			return true;
	return false;
}

static bool calls_itself(struct routine *routine)
{
	FOR_EACH(instruction, &routine_code(routine)->instructions)
		if (instruction->flow == FLOW_CALL && instruction->target == routine->entry)
			return true;
	return false;
}

/* Without the source, the sign is a function that still calls itself, and whose first statement is in a loop. */
static unsigned first_line_if_in_loop(struct routine *routine)
{
	const struct code *code = routine_code(routine);
	unsigned opening =
		MAX(instance_declared(&routine->self).line, instance_line_at(&routine->self, routine->entry));
	unsigned first = UINT32_MAX, first_in_loop = UINT32_MAX;
	FOR_EACH(instruction, &code->instructions) {
		unsigned line = instance_line_at(&routine->self, instruction->address);
		if (line <= opening || line > first)
			continue;
		first = line;
		first_in_loop = code_loop_around(code, instruction->address) ? line : first_in_loop;
	}
	return first != UINT32_MAX && first == first_in_loop ? first : 0;
}

unsigned recursion_made_a_loop(struct routine *routine)
{
	struct source_position declared = instance_declared(&routine->self);
	const char *name = routine->self.has_die ? die_name(&routine->self.die) : NULL;
	if (!name || !routine_is_optimised(routine) || routine_rules(routine)->keeps_calls)
		return 0;
	if (!source_line(routine->image, declared.file, declared.line))
		return calls_itself(routine) ? first_line_if_in_loop(routine) : 0;
	if (source_has_macro_call(source_line(routine->image, declared.file, declared.line)) &&
	    !strstr(source_line(routine->image, declared.file, declared.line), name))
		return 0; /* a macro made the function, so the lines below are not its own */
	for (unsigned line = declared.line, last = source_body_end(routine->image, declared); line <= last; line++) {
		const char *text = source_line(routine->image, declared.file, line);
		unsigned written = text ? source_count_calls(text, name) : 0;
		if (written && line == declared.line)
			written = strchr(text, '{') ? source_count_calls(strchr(text, '{'), name) : 0;
		if (written && written > count_calls(routine, name, line) && has_loop(routine_code(routine)))
			return line;
	}
	return 0;
}
