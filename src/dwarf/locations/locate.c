#include "dwarf/locations/locate.h"

#include "dwarf/code/frame.h"
#include "dwarf/code/traced_frames.h"
#include "dwarf/die.h"
#include "dwarf/expression.h"
#include "dwarf/locations/call_value.h"
#include "dwarf/locations/location_list.h"
#include "dwarf/locations/thread_locals.h"
#include "dwarf/understood.h"

struct position {
	struct arena *arena;
	struct image *image;
	struct routine *routine;
	uint64_t address;
	unsigned view;
};

/*
 * LLVM puts `bti c` before all that it has described, so its lists start one instruction into the function.
 * Seen with clang 14 for arm64: same_name.c, at -O2 with branch protection.
 */
static uint64_t past_landing_pad(const struct position *position)
{
	struct routine *routine = position->routine;
	bool is_llvms_entry = routine && position->address == routine->entry && routine->unit && !routine->unit->by_gcc;
	const struct instruction *first = is_llvms_entry ? code_at(routine_code(routine), routine->entry) : NULL;
	return first && first->does_nothing ? instruction_end(first) : position->address;
}

static bool select_entry(const struct position *position, Dwarf_Die *die, Dwarf_Attribute *attribute, Dwarf_Op **ops,
                         size_t *count, struct stated_location *stated)
{
	const struct location_list *list = location_list_of(position->image, position->routine, die, attribute);
	const struct routine *routine = position->routine;
	struct view here = { position->address, position->view };
	if (routine && routine_described_address(routine, here.address) != here.address)
		here = (struct view){ routine->described_from, 0 };
	bool is_entry = routine && here.address == routine->described_from && here.number == 0;
	const struct list_entry *entry = location_list_find(list, here, is_entry);
	uint64_t past_pad = entry ? position->address : past_landing_pad(position);
	if (past_pad != position->address)
		entry = location_list_find(list, (struct view){ past_pad, here.number }, false);
	const struct list_entry *last = list->entries.count ? &list->entries.items[list->entries.count - 1] : NULL;
	if (entry || last) {
		stated->from = entry ? MIN(entry->start.address, here.address) : last->start.address;
		if (routine && stated->from == routine->described_from)
			stated->from = routine->entry;
		stated->ends_before_instruction = (entry ? entry : last)->end.address == here.address;
	}
	if (entry) {
		*ops = entry->ops;
		*count = entry->op_count;
		return true;
	}
	if (list->lacks_views)
		stated->location = location_missing(position->arena, UNREACHABLE("its location views cannot be read"));
	/* libdw gives up on a list at an operation that it does not know. It can skip it, but then views are lost. */
	size_t lengths[2];
	Dwarf_Op *found[2];
	if (!list->has_unknown_operation ||
	    dwarf_getlocation_addr(attribute, position->address, found, lengths, 1) != 1)
		return false;
	stated->from = position->address;
	stated->ends_before_instruction = false;
	*ops = found[0];
	*count = lengths[0];
	return position->view == VIEW_LAST ||
	       (dwarf_getlocation_addr(attribute, position->address - 1, &found[1], &lengths[1], 1) == 1 &&
	        found[0] == found[1]);
}

static const struct location *constant_location(struct arena *arena, Dwarf_Attribute *attribute)
{
	Dwarf_Block block;
	uint64_t words[2];
	const char *text = dwarf_formstring(attribute);
	if (text)
		return location_bytes(arena, text, strlen(text) + 1);
	if (dwarf_formblock(attribute, &block) == 0)
		return location_bytes(arena, block.data, block.length);
	if (!attribute_constant(attribute, &words[0]))
		return location_missing(arena, &reason_optimized_out);
	unsigned form = dwarf_whatform(attribute);
	bool is_negative = (form == DW_FORM_sdata || form == DW_FORM_implicit_const) && (int64_t)words[0] < 0;
	words[1] = is_negative ? UINT64_MAX : 0;
	return location_bytes(arena, words, sizeof(words));
}

struct concrete_search {
	uint64_t address;
	Dwarf_Die found; /* the abstract variable, until its copy is found */
};

static bool has_address(void *context, Dwarf_Die *scope)
{
	const struct concrete_search *search = context;
	return dwarf_haspc(scope, search->address) > 0;
}

static bool take_if_copy(void *context, Dwarf_Die *die)
{
	struct concrete_search *search = context;
	if (!die_is_variable(die) || die_origin(die).addr != search->found.addr)
		return false;
	search->found = *die;
	return true;
}

static struct stated_location locate_die(const struct expression_context *context, Dwarf_Die *die);

static const struct location *locate_referred(const struct expression_context *context, Dwarf_Die *die)
{
	const struct position *position = context->data;
	struct concrete_search search = { position->address, *die };
	/*
	 * gcc's implicit pointers may name the abstract variable, when the copy in this routine is meant.
	 * Seen with gcc 12: the lines of cxx_lambdas.cc, at -O2.
	 */
	if (!dwarf_hasattr(die, DW_AT_location) && !dwarf_hasattr(die, DW_AT_const_value) && position->routine)
		die_search_body(&position->routine->self.die, has_address, take_if_copy, &search);
	return locate_die(context, &search.found).location;
}

static const struct expr *passed_value(const struct expression_context *context, Dwarf_Die *parameter)
{
	const struct position *position = context->data;
	return expr_entry(context->arena, call_value_of(context->arena, position->routine, parameter));
}

static bool brings_constant(uint8_t atom)
{
	return atom == DW_OP_plus_uconst || atom == DW_OP_constu || (atom >= DW_OP_lit0 && atom <= DW_OP_lit31);
}

/* The location itself has the constants folded into one. */
static void note_offset_bases(const struct expression_context *context, const Dwarf_Op *ops, size_t count,
                              struct stated_location *stated)
{
	for (size_t i = 0; i + 1 < count; i++) {
		bool is_base =
			ops[i].atom == DW_OP_fbreg || (ops[i].atom >= DW_OP_breg0 && ops[i].atom <= DW_OP_breg31);
		if (is_base && brings_constant(ops[i + 1].atom))
			PUSH(context->arena, &stated->offset_bases, expression_locate(context, NULL, &ops[i], 1));
	}
}

static struct stated_location locate_die(const struct expression_context *context, Dwarf_Die *die)
{
	struct stated_location stated = { .location = location_missing(context->arena, &reason_optimized_out) };
	Dwarf_Attribute attribute;
	Dwarf_Block block;
	Dwarf_Op *ops;
	size_t count = 0;
	Dwarf_Die origin = die_origin(die);
	const struct reason *reason = die_not_understood(context->arena, die);
	if (reason || (origin.addr != die->addr && (reason = die_not_understood(context->arena, &origin))))
		return (struct stated_location){ .location = location_missing(context->arena, reason) };
	if (!dwarf_attr(die, DW_AT_location, &attribute) && dwarf_attr_integrate(die, DW_AT_const_value, &attribute))
		return (struct stated_location){ .location = constant_location(context->arena, &attribute),
			                         .exists = true };
	if (!dwarf_attr_integrate(die, DW_AT_location, &attribute)) {
		const struct position *position = context->data;
		const struct location *by_symbol = undescribed_thread_local(context->arena, position->image, die);
		return by_symbol ? (struct stated_location){ .location = by_symbol, .exists = true } : stated;
	}
	stated.is_listed = dwarf_formblock(&attribute, &block) != 0;
	stated.exists = stated.is_listed || block.length;
	if (stated.is_listed ? select_entry(context->data, die, &attribute, &ops, &count, &stated)
	                     : attribute_expression(&attribute, &ops, &count)) {
		stated.location = count ? expression_locate(context, &attribute, ops, count) : stated.location;
		note_offset_bases(context, ops, count, &stated);
	}
	return stated;
}

struct frame_shift {
	struct rewriter rewriter;
	unsigned sp;
	uint64_t shortfall;
};

static const struct expr *lower_stack_pointer(struct rewriter *rewriter, const struct expr *expr)
{
	const struct frame_shift *shift = CONTAINER_OF(rewriter, struct frame_shift, rewriter);
	if (expr->kind == EXPR_ENTRY)
		return expr;
	bool is_sp = expr_is_register(expr, shift->sp);
	return is_sp ? expr_with(rewriter->arena, OP_SUBTRACT, expr, shift->shortfall) : NULL;
}

/*
 * LLVM counts from the stack pointer as it is while the frame stands, even where a list's entry starts before that.
 * Seen with clang 14 for arm64: arm64_early_cfi.c, at -O2.
 */
static const struct location *from_standing_frame(const struct position *position, const struct location *location)
{
	struct routine *routine = position->routine;
	struct frame_shift shift = { { position->arena, lower_stack_pointer }, position->image->arch->sp, 0 };
	if (routine && routine->unit && !routine->unit->by_gcc && !routine_is_go(routine) &&
	    registers_have(location_registers(location), shift.sp))
		shift.shortfall = traced_frame_shortfall(routine, position->address);
	return shift.shortfall ? location_rewrite(&shift.rewriter, location) : location;
}

struct stated_location locate_stated(struct arena *arena, struct image *image, struct routine *routine, Dwarf_Die *die,
                                     uint64_t address, unsigned view)
{
	struct position position = { arena, image, routine, address, view };
	struct expression_context context = {
		.arena = arena,
		.arch = image->arch,
		.frame_base = { routine ? frame_base_at : NULL, routine, address },
		.locate = locate_referred,
		.passed_value = routine ? passed_value : NULL,
		.data = &position,
	};
	struct stated_location stated = locate_die(&context, die);
	stated.location = from_standing_frame(&position, stated.location);
	return stated;
}
