/*
 * At entry, DWARF often names a slot that the prologue has yet to fill. So the evidence is taken in order: a
 * location that holds at the entry itself, the prologue's own stores, and the calling convention.
 */
#include "dwarf/parameter.h"

#include "dwarf/cfi.h"
#include "dwarf/die.h"
#include "dwarf/frame.h"
#include "dwarf/frame_slots.h"
#include "dwarf/locate.h"
#include "dwarf/types.h"
#include "image/symbols.h"

static bool is_usable_at_entry(const struct arch *arch, const struct expr *expr, bool is_listed);

/* Of the stack, only what lies above the return address has been written. */
static bool is_written_at_entry(const struct arch *arch, const struct expr *base, int64_t offset, bool is_listed)
{
	if (base->kind == EXPR_REGISTER && base->number == REGISTER_CFA)
		return offset >= 0;
	if (base->kind == EXPR_REGISTER && base->number == arch->sp)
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
	return holds_at_entry(arch, stated.location, stated.is_listed)
	               ? cfi_bind(arena, stated.location, arch_entry_cfa(arena, arch))
	               : NULL;
}

static const struct type *type_of(struct routine *routine, Dwarf_Die die)
{
	return die_type(debug_info_of(routine->image), &die);
}

/* Whether callers that the compiler could not see must be able to call it. */
static bool keeps_convention(struct routine *routine)
{
	size_t length;
	if (die_number(&routine->self.die, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal)
		return false;
	if (!routine_is_optimised(routine))
		return true;
	if (!routine->symbol || symbol_clone_kind(routine->symbol->name, &length) >= CLONE_CHANGED)
		return false;
	return routine->unit->by_gcc || routine->symbol->is_global;
}

static bool follows_c_convention(const struct routine *routine)
{
	return routine->unit->language == LANGUAGE_C || routine->unit->language == LANGUAGE_CXX;
}

static bool start_alike(struct arena *arena, const struct location *left, const struct location *right)
{
	return expr_equal(location_read(arena, left, 8), location_read(arena, right, 8));
}

/* NULL where the debug info shows another convention at work, as gcc's does for ms_abi. */
static const struct location *by_convention(struct arena *arena, struct routine *routine, const struct variable *wanted)
{
	if (!follows_c_convention(routine))
		return NULL;
	variable_list parameters = instance_parameters(arena, &routine->self);
	struct signature signature = { .result = type_of(routine, routine->self.die) };
	bool is_old_style = routine->unit->language == LANGUAGE_C && !die_flag(&routine->self.die, DW_AT_prototyped);
	FOR_EACH(parameter, &parameters)
		PUSH(arena, &signature.parameters, type_of(routine, parameter->die));
	const struct location **places = ARENA_ARRAY(arena, const struct location *, parameters.count), *found = NULL;
	routine->image->arch->place_parameters(arena, &signature, places);
	for (size_t i = 0; i < parameters.count; i++) {
		const struct location *stated = stated_at_entry(arena, routine, &parameters.items[i]);
		if (routine->unit->by_gcc && stated && stated->kind == LOCATION_REGISTER &&
		    places[i]->kind == LOCATION_REGISTER && stated->number != places[i]->number)
			return NULL;
		/* Without a prototype, a float arrives as a double. */
		if (parameters.items[i].die.addr == wanted->die.addr &&
		    !(is_old_style && signature.parameters.items[i]->kind == TYPE_FLOAT))
			found = places[i];
	}
	return found;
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
	const struct location *origin = tracer->routine->image->arch->trace_origin(
		tracer->rewriter.arena, frame_prologue(tracer->routine), home, size, &filled_at);
	tracer->stored_at = MAX(tracer->stored_at, filled_at);
	return origin;
}

/* For a parameter that is found through a pointer in the frame or in a register. */
static const struct expr *trace_operand(struct rewriter *rewriter, const struct expr *expr)
{
	struct tracer *tracer = (struct tracer *)rewriter;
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
	return (struct entry_location){ tracer.lost ? NULL : origin, tracer.stored_at };
}

static bool is_claimed_twice(struct arena *arena, struct routine *routine, const struct variable *parameter,
                             const struct location *stated)
{
	variable_list parameters = instance_parameters(arena, &routine->self);
	FOR_EACH(other, &parameters) {
		const struct location *claim =
			other->die.addr == parameter->die.addr ? NULL : stated_at_entry(arena, routine, other);
		if (claim && claim->kind == LOCATION_REGISTER && start_alike(arena, claim, stated))
			return true;
	}
	return false;
}

/*
 * LLVM has no views. If the function's first statements assign to a parameter and need no code for it, then what
 * it says for the entry is the new value.
 */
static const struct location *without_early_assignment(struct arena *arena, struct routine *routine,
                                                       const struct variable *parameter, const struct location *stated)
{
	const struct location *usual = keeps_convention(routine) ? by_convention(arena, routine, parameter) : NULL;
	const struct expr *byte = location_read(arena, stated, 8);
	if (stated->kind == LOCATION_REGISTER)
		return (usual ? start_alike(arena, usual, stated)
		              : !is_claimed_twice(arena, routine, parameter, stated))
		               ? stated
		               : NULL;
	if (stated->kind != LOCATION_VALUE && stated->kind != LOCATION_BYTES)
		return stated;
	if (usual)
		return expr_registers(byte) & expr_registers(location_read(arena, usual, 8)) ? usual : NULL;
	/* A constant from every caller, or a register cut to the parameter's width. */
	const struct expr *whole = stated->expr;
	while (whole && whole->kind == EXPR_OPERATION && whole->right->kind == EXPR_CONSTANT &&
	       (whole->operation == OP_SIGN_EXTEND ||
	        (whole->operation == OP_AND &&
	         (whole->right->number == 1 ||
	          whole->right->number ==
	                  low_bits(UINT64_MAX, (unsigned)type_size(type_of(routine, parameter->die)) * 8)))))
		whole = whole->left;
	return !whole || whole->kind != EXPR_OPERATION ? stated : NULL;
}

/* LLVM names a slot among the caller's arguments only from the end of the prologue. An assignment would share it. */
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

static struct entry_location find_when_optimised(struct arena *arena, struct routine *routine,
                                                 const struct variable *parameter)
{
	const struct location *stated = stated_at_entry(arena, routine, parameter);
	struct stated_location anywhere = stated_at(arena, routine, parameter, routine->entry, 0);
	if (parameter_is_misplaced(arena, routine, parameter, anywhere.location))
		return (struct entry_location){ by_convention(arena, routine, parameter), 0 };
	if (stated && !routine->unit->by_gcc && routine->unit->language != LANGUAGE_GO &&
	    !(stated = without_early_assignment(arena, routine, parameter, stated)))
		return (struct entry_location){ 0 };
	/* Callers need not pass what has no location at all. */
	if ((stated && (anywhere.is_listed || stated->kind != LOCATION_PIECES)) || !anywhere.exists)
		return (struct entry_location){ stated, 0 };
	const struct location *usual = by_convention(arena, routine, parameter);
	struct entry_location traced = by_prologue(arena, routine, parameter);
	bool is_confirmed = usual && traced.location && start_alike(arena, usual, traced.location);
	if (!keeps_convention(routine) && !stated && is_own_argument_slot(arena, routine, parameter, traced.location))
		return (struct entry_location){ traced.location, 0 };
	return (struct entry_location){ keeps_convention(routine) || is_confirmed ? usual : stated,
		                        anywhere.is_listed ? 0 : traced.stored_at };
}

struct entry_location parameter_at_entry(struct arena *arena, struct routine *routine, const struct variable *parameter)
{
	struct entry_location found;
	if (routine_is_optimised(routine)) {
		found = find_when_optimised(arena, routine, parameter);
	} else {
		found = by_prologue(arena, routine, parameter);
		if (!found.location && !found.stored_at && keeps_convention(routine))
			found.location = by_convention(arena, routine, parameter);
		if (!found.location && !found.stored_at)
			found.location = stated_at_entry(arena, routine, parameter);
	}
	if (!found.location)
		found.location = location_missing(arena, NOTE_OPTIMIZED_OUT);
	return found;
}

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

static uint64_t registers_read_after(const struct call_site *site)
{
	const struct code *code = routine_code(site->caller);
	uint64_t read = 0, written = 0;
	for (const struct instruction *at = code_next(code, site->call); at && at->flow != FLOW_CALL;
	     at = code_next(code, at)) {
		read |= at->reads & ~written;
		written |= at->writes;
	}
	return read;
}

/* An optimiser that sees every caller stops returning what none of them uses. */
static bool is_result_used(struct arena *arena, struct routine *routine, const struct location *result)
{
	enum { CALLERS_ASKED = 16 };
	call_site_list callers = routine_callers(arena, routine, CALLERS_ASKED);
	uint64_t unread = location_registers(result);
	FOR_EACH(caller, &callers)
		unread &= ~registers_read_after(caller);
	return unread == 0;
}

static bool is_scalar(const struct type *type)
{
	return !type_is_record(type) && type->kind != TYPE_ARRAY && type_size(type) <= 8;
}

static struct object go_result(struct arena *arena, struct routine *routine)
{
	const struct go_convention *go = &routine->image->arch->go;
	variable_list results = instance_results(arena, &routine->self);
	const struct type *type = results.count ? type_of(routine, results.items[0].die) : &type_void;
	bool is_plain = is_scalar(type) && type->kind != TYPE_FLOAT;
	piece_list words = { 0 };
	for (size_t i = 0; i < (is_plain ? 1 : same_text(type->name, "string") ? 2 : 0); i++)
		PUSH(arena, &words, { 64, location_register(arena, go->integers[i]) });
	const char *note = NOTE_UNREACHABLE ": of Go's results, only integers, pointers and strings are read";
	return (struct object){ type, words.count ? location_pieces(arena, words) : location_missing(arena, note), 0 };
}

struct object routine_result(struct arena *arena, struct routine *routine)
{
	if (routine->unit->language == LANGUAGE_GO)
		return go_result(arena, routine);
	struct object result = { .type = type_of(routine, routine->self.die) };
	result.location = routine->image->arch->place_result(arena, result.type);
	if (result.type->kind == TYPE_VOID)
		return result;
	bool is_usual = die_number(&routine->self.die, DW_AT_calling_convention, DW_CC_normal) <= DW_CC_nocall;
	bool is_pair = result.type->tag && result.type->tag[0] == '&' && type_size(result.type) == 16;
	if (!is_scalar(result.type) && !is_pair && !(follows_c_convention(routine) && is_usual))
		result.location =
			location_missing(arena, NOTE_UNREACHABLE ": the debug info does not say how it is returned");
	else if (!keeps_convention(routine) && !is_result_used(arena, routine, result.location))
		result.location = location_missing(arena, NOTE_OPTIMIZED_OUT
		                                   ": no caller is seen to use it, so it may not be returned");
	return result;
}
