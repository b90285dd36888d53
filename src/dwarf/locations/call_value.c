#include "dwarf/locations/call_value.h"

#include "dwarf/cfi.h"
#include "dwarf/code/calls.h"
#include "dwarf/code/frame.h"
#include "dwarf/die.h"
#include "dwarf/expression.h"

enum { MOST_CALLERS = 16 };

#define NOT_PASSED OPTIMIZED_OUT("the callers do not pass it")

struct call_search {
	uint64_t return_address;
	Dwarf_Die found;
};

static bool take_if_call(void *context, Dwarf_Die *die)
{
	struct call_search *search = context;
	Dwarf_Attribute attribute;
	Dwarf_Addr address;
	int tag = dwarf_tag(die);
	if (tag != DW_TAG_call_site && tag != DW_TAG_GNU_call_site)
		return false;
	unsigned name = tag == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc;
	search->found = *die;
	return dwarf_formaddr(dwarf_attr(die, name, &attribute), &address) == 0 && address == search->return_address;
}

static bool find_value(const struct call_site *call, Dwarf_Die *parameter, Dwarf_Attribute *value)
{
	Dwarf_Die named;
	struct call_search search = { .return_address = instruction_end(call->call) };
	if (!call->caller->self.has_die || !die_search_body(&call->caller->self.die, NULL, take_if_call, &search))
		return false;
	FOR_EACH_CHILD(child, &search.found)
		if ((die_reference(&child, DW_AT_call_parameter, &named) ||
		     die_reference(&child, DW_AT_abstract_origin, &named)) &&
		    die_origin(&named).addr == die_origin(parameter).addr)
			return dwarf_attr(&child, DW_AT_call_value, value) ||
			       dwarf_attr(&child, DW_AT_GNU_call_site_value, value);
	return false;
}

struct callee_view {
	struct rewriter rewriter;
	const struct arch *arch;
};

/* The call changes only the stack pointer. The caller's own entry values are out of reach. */
static const struct expr *from_callee(struct rewriter *rewriter, const struct expr *expr)
{
	const struct arch *arch = CONTAINER_OF(rewriter, struct callee_view, rewriter)->arch;
	if (expr->kind == EXPR_ENTRY)
		return expr_missing(rewriter->arena, NOT_PASSED);
	return expr_is_register(expr, arch->sp) ? arch_entry_cfa(rewriter->arena, arch) : NULL;
}

static const struct expr *value_at(struct arena *arena, const struct call_site *call, Dwarf_Die *parameter)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	if (!find_value(call, parameter, &attribute) || dwarf_getlocation(&attribute, &ops, &count) != 0 || !count)
		return expr_missing(arena, NOT_PASSED);
	struct routine *caller = call->caller;
	uint64_t address = call->call->address;
	struct expression_context context = { .arena = arena,
		                              .arch = caller->image->arch,
		                              .frame_base = { frame_base_at, caller, address } };
	Dwarf_Op last = ops[count - 1];
	/* A value is left on the stack, as an address would be; a float's would have to be converted back. */
	if (last.atom == DW_OP_regval_type || last.atom == DW_OP_deref_type || last.atom == DW_OP_const_type ||
	    last.atom >= DW_OP_lo_user || last.atom == DW_OP_convert)
		return expr_missing(arena, NOT_PASSED);
	const struct location *value = cfi_bind(arena, expression_locate(&context, &attribute, ops, count),
	                                        frame_cfa_at(arena, caller, address));
	struct callee_view view = { { arena, from_callee }, caller->image->arch };
	return expr_rewrite(&view.rewriter, location_address(arena, value));
}

const struct expr *call_value_of(struct arena *arena, struct routine *routine, Dwarf_Die *parameter)
{
	const struct expr *value = expr_missing(arena, NOT_PASSED);
	call_site_list calls = routine->image->kind == IMAGE_PROGRAM ? routine_callers(arena, routine, MOST_CALLERS)
	                                                             : (call_site_list){ 0 };
	FOR_EACH(call, &calls) {
		const struct expr *passed = value_at(arena, call, parameter);
		const struct expr *is_this_one =
			expr_binary(arena, OP_EQUAL, routine->image->arch->return_address(arena),
		                    expr_address(arena, instruction_end(call->call)));
		value = passed->kind == EXPR_MISSING ? value : expr_choice(arena, is_this_one, passed, value);
	}
	return value;
}
