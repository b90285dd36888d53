/*
 * Go gives each number or pointer of a value a register of its own, integers and floats from two lists. A value that
 * does not fit into what is left of them goes on the stack whole, and later ones may still get registers. Results start
 * both lists afresh, and follow the parameters on the stack:
 *
 *     func f(s string, a [2]int, x float64) (n int, b [3]int, err error)
 *
 *     s    %rax, %rbx          n      %rax
 *     a    CFA+0               b      CFA+16
 *     x    %xmm0               err    %rbx, %rcx
 *
 * So a result's registers follow from the results alone, but all else needs every parameter, and the debug info does
 * not always have them.
 */
#include "dwarf/go/convention.h"

#include "dwarf/code/frame.h"
#include "dwarf/die.h"
#include "dwarf/go/fields.h"
#include "dwarf/go/toolchain.h"
#include "dwarf/language_rules.h"
#include "dwarf/locations/locate.h"
#include "dwarf/optimised.h"
#include "dwarf/types/types.h"
#include "image/go/program.h"
#include "image/symbols.h"

struct assigner {
	struct arena *arena;
	const struct arch *arch;
	bool has_registers;
	size_t integers, floats; /* taken so far */
	uint64_t stack;
	uint64_t spills; /* the room that a caller leaves for those in registers */
	bool is_lost;    /* a type was not understood */
};

static struct assigner begin_assigning(struct arena *arena, struct routine *routine)
{
	enum go_abi abi = go_abi_of(routine);
	return (struct assigner){ arena, routine->image->arch, abi == GO_ABI_REGISTERS,
		                  .is_lost = abi == GO_ABI_UNKNOWN };
}

/* The stack is the same at the entry and at a return instruction. */
static const struct location *caller_slot(struct arena *arena, const struct arch *arch, uint64_t offset)
{
	return location_memory(arena,
	                       expr_with(arena, OP_ADD, arch_entry_cfa(arena, arch), arch->go.arguments_start + offset),
	                       SPACE_OWN);
}

/* NULL, with nothing taken, if the value goes on the stack. */
static const struct location *take_registers(struct assigner *assigner, const struct type *type)
{
	const struct go_convention *go = &assigner->arch->go;
	struct go_fields fields;
	size_t integers = assigner->integers, floats = assigner->floats;
	if (!assigner->has_registers || !type_size(type) || !go_fields_of(type, &fields))
		return NULL;
	FOR_EACH(field, &fields) {
		if (field->is_float ? floats == go->float_count : integers == go->integer_count)
			return NULL;
		unsigned number = field->is_float ? go->first_float + (unsigned)floats++ : go->integers[integers++];
		field->location = location_register(assigner->arena, number);
	}
	assigner->integers = integers;
	assigner->floats = floats;
	return go_fields_join(assigner->arena, &fields, type_size(type));
}

static const struct location *assign(struct assigner *assigner, const struct type *type)
{
	assigner->is_lost |= type->kind == TYPE_UNKNOWN || type->kind == TYPE_VOID;
	if (assigner->is_lost)
		return location_missing(assigner->arena, UNREACHABLE("the debug info does not say how it is passed"));
	const struct location *registers = take_registers(assigner, type);
	if (registers) {
		assigner->spills = rounded_up(assigner->spills, MAX(type_alignment(type), 1)) + type_size(type);
		return registers;
	}
	uint64_t offset = rounded_up(assigner->stack, MAX(type_alignment(type), 1));
	assigner->stack = offset + type_size(type);
	return caller_slot(assigner->arena, assigner->arch, offset);
}

static const struct type *type_of(struct routine *routine, Dwarf_Die die)
{
	return die_type(debug_info_of(routine->image), &die);
}

/*
 * Go 1.19 leaves out a parameter that is blank or has no name. Optimised generic code has none for its dictionary.
 * Seen in go_signatures.go, skips and pick.
 */
static bool lists_every_parameter(struct routine *routine)
{
	enum { FIRST_KNOWN_TO_LIST_BLANKS = 24 };
	return go_release(routine->unit) >= FIRST_KNOWN_TO_LIST_BLANKS && routine->symbol &&
	       !strchr(routine->symbol->name, '[');
}

/* Where the debug info puts a variable at the routine's last instruction, if that is in the caller's frame. */
static bool stated_slot(struct arena *arena, struct routine *routine, Dwarf_Die die, uint64_t *offset)
{
	uint64_t last = ranges_end(&routine->self.ranges) - 1;
	const struct location *stated = locate_stated(arena, routine->image, routine, &die, last, VIEW_LAST).location;
	int64_t distance;
	unsigned start = routine->image->arch->go.arguments_start;
	if (!frame_offset_of(stated, &distance) || distance < start)
		return false;
	*offset = (uint64_t)distance - start;
	return true;
}

/* Go 1.19 gives an unused one on the stack no location. One after it that is where it should be vouches for it. */
const struct location *go_place_parameter(struct arena *arena, struct routine *routine,
                                          const struct variable *parameter)
{
	struct assigner assigner = begin_assigning(arena, routine);
	variable_list parameters = instance_parameters(arena, &routine->self);
	const struct location *found = NULL;
	FOR_EACH(each, &parameters) {
		const struct location *location = assign(&assigner, type_of(routine, each->die));
		found = each->die.addr == parameter->die.addr ? location : found;
		if (!found || assigner.is_lost)
			continue;
		if (lists_every_parameter(routine))
			return found;
		uint64_t stated;
		if (found->kind == LOCATION_MEMORY && location->kind == LOCATION_MEMORY &&
		    stated_slot(arena, routine, each->die, &stated) &&
		    expr_equal(location->expr, caller_slot(arena, assigner.arch, stated)->expr))
			return found;
	}
	return NULL;
}

static struct assigner assign_all(struct arena *arena, struct routine *routine, const variable_list *variables,
                                  uint64_t stack)
{
	struct assigner assigner = begin_assigning(arena, routine);
	assigner.stack = stack;
	FOR_EACH(variable, variables)
		assign(&assigner, type_of(routine, variable->die));
	assigner.stack = rounded_up(assigner.stack, 8);
	return assigner;
}

/*
 * The runtime's table has the size of a function's parameters, results and spills together. If those that are listed
 * account for it, but for a generic function's dictionary, then none that is missing is on the stack.
 */
static bool accounts_for_arguments(struct routine *routine, const struct assigner *parameters, uint64_t results_end)
{
	enum { ARGUMENT_SIZE_AT = 8 };
	struct go_function function;
	if (!image_go_function(routine->image, routine->entry, &function) ||
	    function.record.size < ARGUMENT_SIZE_AT + 4 || parameters->integers == parameters->arch->go.integer_count)
		return false;
	uint64_t unlisted = read_number(function.record.data + ARGUMENT_SIZE_AT, 4) - results_end -
	                    rounded_up(parameters->spills, 8);
	return unlisted == 0 ||
	       (unlisted == 8 && parameters->has_registers && routine_is_optimised(routine) &&
	        strchr(function.name, '[') && parameters->integers + 1 < parameters->arch->go.integer_count);
}

object_list go_results(struct arena *arena, struct routine *routine)
{
	variable_list parameters = instance_parameters(arena, &routine->self);
	variable_list results = instance_results(arena, &routine->self);
	struct assigner passed = assign_all(arena, routine, &parameters, 0), assigner = begin_assigning(arena, routine);
	uint64_t stack = assigner.stack = passed.stack;
	bool knows_stack =
		!passed.is_lost &&
		(lists_every_parameter(routine) ||
	         accounts_for_arguments(routine, &passed, assign_all(arena, routine, &results, stack).stack));
	object_list objects = { 0 };
	FOR_EACH(result, &results) {
		const struct type *type = type_of(routine, result->die);
		const struct location *location = assign(&assigner, type);
		if (location->kind == LOCATION_MEMORY && !knows_stack && type_size(type)) {
			knows_stack = stated_slot(arena, routine, result->die, &stack);
			location = knows_stack
			                   ? caller_slot(arena, assigner.arch, stack)
			                   : location_missing(arena, UNREACHABLE("it is on the stack, after parameters "
			                                                         "that the debug info may lack"));
			assigner.stack = stack + type_size(type);
		}
		PUSH(arena, &objects, { type, location, 0 });
	}
	return objects;
}

const struct location *go_place_word(struct arena *arena, struct routine *routine, uint64_t index)
{
	struct assigner assigner = begin_assigning(arena, routine);
	const struct type *word = type_integer(arena, 8, false);
	for (uint64_t i = 0; i < index; i++)
		assign(&assigner, word);
	return assign(&assigner, word);
}

struct object go_goroutine_id(struct arena *arena, struct routine *routine)
{
	struct object id = { type_integer(arena, 8, true), NULL, 0 };
	const struct type *type = type_named(debug_info_of(routine->image), NULL, "runtime.g");
	const struct expr *address = expr_register(arena, routine->image->arch->go.goroutine);
	struct object goroutine = { type, location_memory(arena, address, SPACE_OWN), 0 };
	if (!routine_is_go(routine) || go_abi_of(routine) != GO_ABI_REGISTERS)
		id.location = location_missing(arena, UNREACHABLE("no register is known to hold the goroutine here"));
	else if (!type || !object_find_member(arena, goroutine, "goid", &id))
		id.location = location_missing(arena, UNREACHABLE("the debug info does not describe runtime.g"));
	return id;
}
