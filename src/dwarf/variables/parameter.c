/*
 * A function's probe is on its first instruction, where DWARF often names a slot that the prologue has yet to fill:
 *
 *     push %rbp               the probe. DWARF says that n is at CFA-20 throughout
 *     mov  %rsp,%rbp
 *     mov  %edi,-4(%rbp)      only now is that so; until here n is in %edi
 *
 * There are three kinds of evidence, and the order in which they are taken depends on the code:
 *
 *                                                               Unoptimised     Optimised
 *     stated       a location that can hold at the entry        third           first
 *     traced       what the prologue copies into that slot      first           only to confirm the convention
 *     convention   where the ABI puts it                        second          second
 *
 * The convention is used only if the function has to keep it, since it has callers that the compiler could not see, or
 * if the prologue confirms it. An optimiser drops and reorders the parameters of other functions.
 */
#include "dwarf/variables/parameter.h"

#include "arch/prologue.h"
#include "dwarf/cfi.h"
#include "dwarf/code/calls.h"
#include "dwarf/code/frame.h"
#include "dwarf/code/returned.h"
#include "dwarf/die.h"
#include "dwarf/locations/locate.h"
#include "dwarf/optimised.h"
#include "dwarf/rows.h"
#include "dwarf/source_text.h"
#include "dwarf/types/types.h"
#include "dwarf/variables/mistakes/frame_slots.h"
#include "dwarf/variables/mistakes/moved_assignments.h"
#include "dwarf/variables/mistakes/untracked.h"
#include "image/symbol_names.h"
#include "image/symbols.h"

static bool is_usable_at_entry(const struct arch *arch, const struct expr *expr, bool is_listed);

/* Of the stack, only what lies above the return address has been written. */
static bool is_written_at_entry(const struct arch *arch, const struct expr *base, int64_t offset, bool is_listed)
{
	if (expr_is_register(base, REGISTER_CFA))
		return offset >= 0;
	if (expr_is_register(base, arch->sp))
		return is_listed && offset >= arch->return_address_size;
	return is_usable_at_entry(arch, base, is_listed);
}

static bool holds_argument(const struct arch *arch, uint64_t number, bool is_listed)
{
	const struct register_info *info = arch_register(arch, number);
	return number == REGISTER_CFA ||
	       (info && (is_listed ? number != arch->frame_pointer : info->carries_arguments));
}

static bool is_usable_at_entry(const struct arch *arch, const struct expr *expr, bool is_listed)
{
	if (!expr || expr->kind == EXPR_ENTRY)
		return true;
	if (expr->kind == EXPR_REGISTER)
		return holds_argument(arch, expr->number, is_listed);
	if (expr->kind == EXPR_LOAD)
		return is_written_at_entry(arch, expr->left, (int64_t)expr->number, is_listed);
	return is_usable_at_entry(arch, expr->left, is_listed) && is_usable_at_entry(arch, expr->right, is_listed) &&
	       is_usable_at_entry(arch, expr->otherwise, is_listed);
}

static bool holds_at_entry(const struct arch *arch, const struct location *location, bool is_listed)
{
	int64_t offset;
	FOR_EACH(piece, &location->pieces)
		if (piece->location->kind != LOCATION_MISSING && !holds_at_entry(arch, piece->location, is_listed))
			return false;
	if (location->kind == LOCATION_REGISTER)
		return holds_argument(arch, location->number, is_listed);
	if (location->kind != LOCATION_MEMORY)
		return location->kind != LOCATION_MISSING && is_usable_at_entry(arch, location->expr, is_listed);
	const struct expr *base = expr_base(location->expr, &offset);
	return is_written_at_entry(arch, base, offset, is_listed);
}

static struct stated_location stated_at(struct arena *arena, struct routine *routine, const struct variable *parameter,
                                        uint64_t address, unsigned view)
{
	Dwarf_Die die = parameter->die;
	return locate_stated(arena, routine->image, routine, &die, address, view);
}

static const struct location *stated_at_entry(struct arena *arena, struct routine *routine,
                                              const struct variable *parameter)
{
	const struct arch *arch = routine->image->arch;
	struct stated_location stated = stated_at(arena, routine, parameter, routine->entry, 0);
	return holds_at_entry(arch, stated.location, stated.is_listed) &&
	                       !untracked_location_is_filled_later(routine, stated.location)
	               ? cfi_bind(arena, stated.location, arch_entry_cfa(arena, arch))
	               : NULL;
}

static const struct type *type_of(struct routine *routine, Dwarf_Die die)
{
	return die_type(debug_info_of(routine->image), &die);
}

static bool follows_c_convention(const struct routine *routine)
{
	return routine->unit->language == LANGUAGE_C || routine->unit->language == LANGUAGE_CXX;
}

/* A clone such as f.isra.0, or a piece such as f.part.0. *length is that of the name without those suffixes. */
static bool may_have_other_signature(const struct symbol *symbol, size_t *length)
{
	enum clone_kind kind = symbol_clone_kind(symbol->name, length);
	return kind == CLONE_CHANGED || kind == CLONE_PIECE;
}

bool routine_has_unseen_callers(struct routine *routine)
{
	size_t length;
	if (die_number(&routine->self.die, DW_AT_calling_convention, DW_CC_normal) == DW_CC_nocall)
		return false;
	if (!routine_is_optimised(routine))
		return true;
	if (!routine->symbol || may_have_other_signature(routine->symbol, &length))
		return false;
	bool has_unknown_suffix = follows_c_convention(routine) && memchr(routine->symbol->name, '.', length);
	if (!has_unknown_suffix && (routine->unit->by_gcc || routine->symbol->is_global))
		return true;
	return routine_address_is_taken(routine);
}

static bool keeps_convention(struct routine *routine)
{
	return die_number(&routine->self.die, DW_AT_calling_convention, DW_CC_normal) == DW_CC_normal &&
	       frame_is_entered_by_call(routine) && routine_has_unseen_callers(routine);
}

static bool start_alike(struct arena *arena, const struct location *left, const struct location *right)
{
	return expr_equal(location_read(arena, left, 8), location_read(arena, right, 8));
}

static const struct location **usual_places(struct arena *arena, struct routine *routine,
                                            const variable_list *parameters)
{
	struct signature signature = { .result = type_of(routine, routine->self.die) };
	FOR_EACH(parameter, parameters)
		PUSH(arena, &signature.parameters, type_of(routine, parameter->die));
	const struct location **places = ARENA_ARRAY(arena, const struct location *, parameters->count);
	routine->image->arch->place_parameters(arena, &signature, places);
	return places;
}

/* Without a prototype, a float arrives as a double. */
static bool is_promoted(struct routine *routine, const struct variable *parameter)
{
	return routine->unit->language == LANGUAGE_C && !die_flag(&routine->self.die, DW_AT_prototyped) &&
	       type_of(routine, parameter->die)->kind == TYPE_FLOAT;
}

/*
 * NULL where the debug info shows another convention at work, as gcc's does for ms_abi.
 * With gcc 12, conventions.c has such a function, windows, though no test depends on this check.
 */
static const struct location *by_convention(struct arena *arena, struct routine *routine, const struct variable *wanted)
{
	if (!follows_c_convention(routine))
		return NULL;
	variable_list parameters = instance_parameters(arena, &routine->self);
	const struct location **places = usual_places(arena, routine, &parameters), *found = NULL;
	for (size_t i = 0; i < parameters.count; i++) {
		const struct location *stated = stated_at_entry(arena, routine, &parameters.items[i]);
		if (routine->unit->by_gcc && stated && stated->kind == LOCATION_REGISTER &&
		    places[i]->kind == LOCATION_REGISTER && stated->number != places[i]->number)
			return NULL;
		if (parameters.items[i].die.addr == wanted->die.addr && !is_promoted(routine, wanted))
			found = places[i];
	}
	return found;
}

/* The registers that the code reads before it writes them, up to its first call or jump. */
static register_set registers_taken(struct routine *routine)
{
	const struct code *code = routine_code(routine);
	register_set taken = NO_REGISTERS, written = NO_REGISTERS;
	for (const struct instruction *at = code_at(code, routine->entry); at && at->flow != FLOW_CALL;
	     at = code_next(code, at)) {
		registers_add(&taken, registers_without(at->reads, written));
		registers_add(&written, at->writes);
	}
	return taken;
}

struct tracer {
	struct rewriter rewriter;
	struct routine *routine;
	uint64_t stored_at;
	bool lost;
};

static const struct location *trace(struct tracer *tracer, const struct location *home, uint64_t size)
{
	uint64_t filled_at;
	const struct location *origin =
		prologue_origin(tracer->rewriter.arena, frame_prologue(tracer->routine), home, size, &filled_at);
	tracer->stored_at = MAX(tracer->stored_at, filled_at);
	return origin;
}

/* For a parameter that is found through a pointer in the frame or in a register. */
static const struct expr *trace_operand(struct rewriter *rewriter, const struct expr *expr)
{
	struct tracer *tracer = CONTAINER_OF(rewriter, struct tracer, rewriter);
	struct arena *arena = rewriter->arena;
	const struct location *origin = NULL;
	if (expr->kind == EXPR_LOAD)
		origin = trace(tracer,
		               location_memory(arena, expr_with(arena, OP_ADD, expr->left, expr->number), SPACE_OWN),
		               expr->size);
	else if (expr->kind == EXPR_REGISTER)
		origin = trace(tracer, location_register(arena, (unsigned)expr->number), 8);
	tracer->lost |= !origin && expr->kind == EXPR_REGISTER;
	return origin ? location_read(arena, origin, expr->kind == EXPR_LOAD ? expr->size * 8 : 64) : NULL;
}

static struct entry_location by_prologue(struct arena *arena, struct routine *routine, const struct variable *parameter)
{
	struct tracer tracer = { { arena, trace_operand }, routine, 0, false };
	const struct location *home = stated_at(arena, routine, parameter, frame_body(routine), VIEW_LAST).location;
	const struct location *origin = trace(&tracer, home, type_size(type_of(routine, parameter->die)));
	if (!origin && !tracer.stored_at && home->kind != LOCATION_MISSING && home->kind != LOCATION_REGISTER)
		origin = location_rewrite(&tracer.rewriter, home);
	/* A sanitizer's frame is found through a register, and filled after the rest of the prologue. */
	if (tracer.lost)
		return (struct entry_location){ .stored_at = routine_is_optimised(routine)
			                                             ? tracer.stored_at
			                                             : frame_first_statement(routine),
			                        .is_lost = true };
	return (struct entry_location){ .location = origin, .stored_at = tracer.stored_at };
}

bool parameter_comes_in(struct arena *arena, struct routine *routine, unsigned number)
{
	variable_list parameters = instance_parameters(arena, &routine->self);
	FOR_EACH(parameter, &parameters)
		if (registers_have(location_registers(parameter_at_entry(arena, routine, parameter).location), number))
			return true;
	return false;
}

/*
 * Only a store through its own register, or another use of the first argument's, shows that it has stayed.
 * Seen with clang 14 and rustc 1.96 for arm64: moved_result_address.c, rust_results.rs.
 */
bool routine_may_move_result_address(struct arena *arena, struct routine *routine)
{
	const struct result_registers *registers = &routine->image->arch->results;
	if (registers->address_is_argument || routine->unit->by_gcc || !routine_is_optimised(routine) ||
	    routine_has_unseen_callers(routine) || routine_stores_through(routine, registers->address))
		return false;
	unsigned first = registers->integers[0];
	return (routine_may_read_at_entry(routine, first) && !parameter_comes_in(arena, routine, first)) ||
	       !routine_may_read_at_entry(routine, registers->address) ||
	       !routine_has_caller_filling(arena, routine, registers->address);
}

/* For a function without parameters: only a result's address may be passed to it. */
static bool takes_unexplained_argument(struct arena *arena, struct routine *routine)
{
	const struct arch *arch = routine->image->arch;
	enum { IN_REGISTERS = 6 };
	struct signature words = { .result = &type_void };
	const struct location *places[IN_REGISTERS];
	while (words.parameters.count < IN_REGISTERS)
		PUSH(arena, &words.parameters, type_integer(arena, 8, false));
	arch->place_parameters(arena, &words, places);
	register_set result_address = registers_of(arch->results.address), unexplained = result_address;
	for (size_t i = 0; i < IN_REGISTERS; i++)
		registers_add(&unexplained, location_registers(places[i]));
	if (arch->place_result(arena, type_of(routine, routine->self.die))->kind == LOCATION_MEMORY)
		unexplained = registers_without(unexplained, result_address);
	return registers_overlap(registers_taken(routine), unexplained);
}

/* Under another convention, or with a class that is not returned as it seems to be, they are shifted. */
bool parameters_fit_convention(struct arena *arena, struct routine *routine)
{
	if (!follows_c_convention(routine))
		return false;
	if (!routine->unit->by_gcc)
		return true; /* clang states conventions, for functions and classes alike */
	size_t length;
	if (routine->symbol && may_have_other_signature(routine->symbol, &length))
		return true; /* it lacks some, but its callers are asked */
	variable_list parameters = instance_parameters(arena, &routine->self);
	const struct location **places = usual_places(arena, routine, &parameters);
	for (size_t i = 0; i < parameters.count; i++) {
		const struct location *seen = routine_is_optimised(routine)
		                                      ? stated_at_entry(arena, routine, &parameters.items[i])
		                                      : by_prologue(arena, routine, &parameters.items[i]).location;
		if (seen && seen->kind == LOCATION_REGISTER && places[i]->kind == LOCATION_REGISTER &&
		    seen->number != places[i]->number)
			return false;
	}
	return parameters.count || !takes_unexplained_argument(arena, routine);
}

static bool is_claimed_twice(struct arena *arena, struct routine *routine, const struct variable *parameter,
                             const struct location *stated)
{
	variable_list parameters = instance_parameters(arena, &routine->self);
	FOR_EACH(other, &parameters) {
		const struct location *claim =
			other->die.addr == parameter->die.addr ? NULL : stated_at_entry(arena, routine, other);
		if (claim && claim->kind == stated->kind && start_alike(arena, claim, stated))
			return true;
	}
	return false;
}

static bool is_known_unassigned(struct routine *routine, const struct variable *parameter)
{
	unsigned decl_line = instance_declared(&routine->self).line;
	return source_assignments(&routine->self, parameter->name, decl_line,
	                          instance_line_at(&routine->self, frame_body(routine))) == 0;
}

/* Whether it does more than cut a number to `size` bytes or to a bool, or extend its sign. */
static bool is_computed(const struct expr *expr, uint64_t size)
{
	if (!expr || expr->kind != EXPR_OPERATION)
		return false;
	bool cuts = expr_is_with_constant(expr, OP_AND) &&
	            (expr->right->number == 1 || expr->right->number == low_bits(UINT64_MAX, (unsigned)size * 8));
	return cuts || expr_is_with_constant(expr, OP_SIGN_EXTEND) ? is_computed(expr->left, size) : true;
}

/*
 * LLVM has no views. If the function's first statements assign to a parameter and need no code for it, then what
 * it says for the entry is the new value.
 * Seen with clang 14: prologue.c, narrow; seeds 90 and 170, clang-O2.
 */
static const struct location *without_early_assignment(struct arena *arena, struct routine *routine,
                                                       const struct variable *parameter, const struct location *stated)
{
	const struct location *usual = keeps_convention(routine) ? by_convention(arena, routine, parameter) : NULL;
	const struct expr *byte = location_read(arena, stated, 8);
	if (stated->kind == LOCATION_REGISTER) {
		bool is_own = usual ? start_alike(arena, usual, stated)
		                    : !is_claimed_twice(arena, routine, parameter, stated);
		return is_own ? stated : NULL;
	}
	if (stated->kind == LOCATION_MEMORY && is_claimed_twice(arena, routine, parameter, stated) &&
	    !is_known_unassigned(routine, parameter))
		return NULL;
	if (stated->kind != LOCATION_VALUE && stated->kind != LOCATION_BYTES)
		return stated;
	if (usual)
		return registers_overlap(expr_registers(byte), expr_registers(location_read(arena, usual, 8))) ? usual
		                                                                                               : NULL;
	/* Left are a constant that every caller passes, and a register that is cut to the parameter's width. */
	if (is_computed(stated->expr, type_size(type_of(routine, parameter->die))))
		return NULL;
	struct point entry = point_at_address(routine, routine->entry);
	Dwarf_Die die = parameter->die;
	return parameter_is_assigned_early(&entry, &die, stated) ? NULL : stated;
}

/*
 * LLVM names a slot among the caller's arguments only from the end of the prologue. An assignment would share it.
 * Seen with clang 14: seed 1, clang-O2.
 */
static bool is_own_argument_slot(struct arena *arena, struct routine *routine, const struct variable *parameter,
                                 const struct location *traced)
{
	if (routine->unit->by_gcc || !follows_c_convention(routine) || !traced || traced->kind != LOCATION_MEMORY)
		return false;
	variable_list parameters = instance_parameters(arena, &routine->self);
	FOR_EACH(other, &parameters) {
		const struct location *claim = by_prologue(arena, routine, other).location;
		if (other->die.addr != parameter->die.addr && claim && start_alike(arena, claim, traced))
			return false;
	}
	return true;
}

/* Callers need not pass what has no location, but they do fill each register that the function is seen to use. */
static const struct location *completed(struct arena *arena, struct routine *routine, const struct variable *parameter,
                                        const struct location *stated)
{
	const struct location *usual = keeps_convention(routine) ? by_convention(arena, routine, parameter) : NULL;
	uint64_t size = type_size(type_of(routine, parameter->die));
	if (!usual || usual->kind == LOCATION_MEMORY || usual->kind == LOCATION_MISSING || size > 16)
		return stated;
	register_set filled = registers_taken(routine);
	if (stated)
		registers_add(&filled, location_registers(stated));
	if (registers_within(location_registers(usual), filled))
		return usual;
	piece_list words = { 0 };
	for (uint64_t bit = 0; stated && bit < size * 8; bit += 64) {
		const struct location *word = location_part(arena, usual, bit, 64);
		PUSH(arena, &words,
		     { 64, registers_overlap(location_registers(word), filled)
		                   ? word
		                   : location_part(arena, stated, bit, 0) });
	}
	return stated ? location_pieces(arena, words) : NULL;
}

/*
 * For a parameter whose stated location does not hold at the entry, or is in pieces that may not;
 * `stated` is NULL or that.
 */
static struct entry_location by_convention_if_confirmed(struct arena *arena, struct routine *routine,
                                                        const struct variable *parameter, const struct location *stated)
{
	const struct location *usual = by_convention(arena, routine, parameter);
	struct entry_location traced = by_prologue(arena, routine, parameter);
	bool is_conventional = keeps_convention(routine);
	if (!is_conventional && !stated && is_own_argument_slot(arena, routine, parameter, traced.location))
		return (struct entry_location){ .location = traced.location };
	bool is_confirmed = usual && traced.location && start_alike(arena, usual, traced.location);
	return (struct entry_location){ .location = is_conventional || is_confirmed ? usual : stated,
		                        .stored_at = traced.stored_at };
}

static struct entry_location find_when_optimised(struct arena *arena, struct routine *routine,
                                                 const struct variable *parameter)
{
	struct stated_location described = stated_at(arena, routine, parameter, routine->entry, 0);
	if (parameter_is_misplaced(arena, routine, parameter, described.location))
		return (struct entry_location){ .location = by_convention(arena, routine, parameter) };

	const struct location *stated = stated_at_entry(arena, routine, parameter);
	bool may_lack_parts = !described.exists;
	if (stated && !routine->unit->by_gcc) {
		stated = without_early_assignment(arena, routine, parameter, stated);
		/* LLVM lists only the pieces that the function uses. Seen with clang 14: odd_results.c, at -O2. */
		may_lack_parts |= !stated || (described.is_listed && stated->kind == LOCATION_PIECES);
	}
	if (may_lack_parts)
		return (struct entry_location){ .location = completed(arena, routine, parameter, stated) };
	if (stated && (described.is_listed || stated->kind != LOCATION_PIECES))
		return (struct entry_location){ .location = stated };

	struct entry_location found = by_convention_if_confirmed(arena, routine, parameter, stated);
	if (described.is_listed)
		found.stored_at = 0; /* the list says when */
	return found;
}

/* The prologue's tracer and the convention both take a call for granted. */
static struct entry_location find_without_call(struct arena *arena, struct routine *routine,
                                               const struct variable *parameter)
{
	struct stated_location stated = stated_at(arena, routine, parameter, routine->entry, 0);
	if (!routine_is_optimised(routine))
		return (struct entry_location){ .stored_at = frame_first_statement(routine) };
	const struct expr *cfa = frame_cfa_at(arena, routine, routine->entry);
	return (struct entry_location){ .location = stated.is_listed ? cfi_bind(arena, stated.location, cfa) : NULL };
}

struct entry_location parameter_at_entry(struct arena *arena, struct routine *routine, const struct variable *parameter)
{
	struct entry_location found = { 0 };
	if (!frame_is_entered_by_call(routine)) {
		found = find_without_call(arena, routine, parameter);
	} else if (routine_is_optimised(routine)) {
		found = find_when_optimised(arena, routine, parameter);
	} else {
		found = by_prologue(arena, routine, parameter);
		if (!found.location && (!found.stored_at || found.is_lost) && keeps_convention(routine))
			found.location = by_convention(arena, routine, parameter);
		if (!found.location && !found.stored_at)
			found.location = stated_at_entry(arena, routine, parameter);
	}
	if (!found.location)
		found.location = location_missing(arena, &reason_optimized_out);
	return found;
}

/* Seen with gcc 12: seeds 323 and 442, gcc-O2. */
bool parameter_is_misplaced(struct arena *arena, struct routine *routine, const struct variable *parameter,
                            const struct location *stated)
{
	if (!routine->unit->by_gcc || stated->kind != LOCATION_PIECES || !keeps_convention(routine))
		return false;
	const struct location *usual = by_convention(arena, routine, parameter);
	uint64_t skipped = 0;
	FOR_EACH(piece, &stated->pieces) {
		int64_t offset;
		if (usual && is_argument_slot(piece->location, &offset) &&
		    !start_alike(arena, cfi_bind(arena, piece->location, arch_entry_cfa(arena, routine->image->arch)),
		                 location_part(arena, usual, skipped, 0)))
			return true;
		skipped += piece->bits;
	}
	return false;
}
