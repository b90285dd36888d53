#include "dwarf/code/traced_frames.h"

#include "dwarf/code/calls.h"
#include "image/changes.h"
#include "image/symbol_names.h"
#include "image/symbols.h"

static bool is_outlined(const struct routine *routine)
{
	return routine->symbol && symbol_is_outlined(routine->symbol->name);
}

/* In a function that saves no register, clang's CFI may have the frame before the instruction that makes it. */
static bool has_frame_in_advance(struct routine *routine, const struct expr *cfa)
{
	const struct code *code = routine_code(routine);
	int64_t offset = 0;
	const struct expr *base = expr_base(cfa, &offset);
	if (!routine->image->arch->trace_code || !expr_is_register(base, routine->image->arch->sp))
		return false;
	for (size_t i = 0; i < code->instructions.count; i++)
		if (code->frames[i].sp_depth)
			return code->frames[i].sp_depth == offset;
	return false;
}

/*
 * The trace takes a call for granted, and a piece of a function is entered by a jump. The CFI of outlined code has its
 * frame from the start.
 */
static bool has_no_frame_at_entry(struct routine *routine)
{
	if (!routine->has_starts_bare) {
		AUTO_ARENA struct arena arena = { 0 };
		const struct expr *cfa = cfi_cfa(&arena, routine->image, routine->described_from);
		routine->has_no_frame_at_entry =
			is_outlined(routine) ||
			(cfa && (expr_equal(cfa, arch_entry_cfa(&arena, routine->image->arch)) ||
		                 has_frame_in_advance(routine, cfa)));
	}
	routine->has_starts_bare = true;
	return routine->has_no_frame_at_entry;
}

static const struct traced_frame *frame_at(struct routine *routine, uint64_t address)
{
	const struct code *code = routine->image->arch->trace_code ? routine_code(routine) : NULL;
	const struct instruction *at = code && has_no_frame_at_entry(routine) ? code_containing(code, address) : NULL;
	return at ? &code->frames[at - code->instructions.items] : NULL;
}

static int32_t depth_in(const struct arch *arch, const struct traced_frame *frame, uint64_t number)
{
	return number == arch->sp              ? frame->sp_depth
	       : number == arch->frame_pointer ? frame->frame_pointer_depth
	                                       : DEPTH_UNKNOWN;
}

bool traced_depth(struct routine *routine, uint64_t address, unsigned number, int64_t *depth)
{
	const struct traced_frame *frame = frame_at(routine, address);
	*depth = frame ? depth_in(routine->image->arch, frame, number) : DEPTH_UNKNOWN;
	return *depth != DEPTH_UNKNOWN;
}

register_set traced_callers_registers(struct routine *routine, uint64_t address)
{
	const struct arch *arch = routine->image->arch;
	const struct traced_frame *frame = frame_at(routine, address);
	register_set found = NO_REGISTERS;
	for (unsigned number = 0; frame && number < arch->pc; number++)
		if (arch->registers[number].preserved && registers_have(frame->unchanged, number))
			registers_add(&found, registers_of(number));
	return found;
}

const struct expr *traced_cfa(struct arena *arena, struct routine *routine, uint64_t address, const struct expr *stated)
{
	const struct arch *arch = routine->image->arch;
	bool is_exact = routine->unit && (routine->unit->by_gcc || routine_is_go(routine));
	const struct traced_frame *frame = stated && !is_exact ? frame_at(routine, address) : NULL;
	int64_t offset = 0;
	const struct expr *base = frame ? expr_base(stated, &offset) : NULL;
	if (!base || base->kind != EXPR_REGISTER || (base->number != arch->sp && base->number != arch->frame_pointer) ||
	    depth_in(arch, frame, base->number) == offset)
		return stated;
	unsigned number = frame->sp_depth != DEPTH_UNKNOWN ? arch->sp : arch->frame_pointer;
	int64_t depth = depth_in(arch, frame, number);
	return depth == DEPTH_UNKNOWN ? stated
	                              : expr_with(arena, OP_ADD, expr_register(arena, number), (uint64_t)depth);
}

/* A function that has no frame record pushes its link register just for a call of outlined code. */
static bool pushes_link_for(struct routine *routine, const struct instruction *call)
{
	const struct arch *arch = routine->image->arch;
	const struct instruction *push =
		call && call->flow == FLOW_CALL ? code_previous(routine_code(routine), call) : NULL;
	return push && push->writes_memory && !push->is_pair && registers_have(push->reads, arch->link) &&
	       registers_have(push->writes, arch->sp) && symbol_is_outlined(callee_name(routine, call));
}

/* While the frame stands, a register is at its greatest depth. That is not known if the stack pointer is ever lost. */
static int32_t standing_depth(struct routine *routine, unsigned number)
{
	const struct arch *arch = routine->image->arch;
	const struct code *code = routine_code(routine);
	bool is_new;
	int32_t *deepest =
		map_enter(&routine->image->arena, &routine->standing_depths, KEY(number), sizeof(*deepest), &is_new);
	if (!is_new)
		return *deepest;
	*deepest = DEPTH_UNKNOWN;
	for (size_t i = 0; i < code->instructions.count && has_no_frame_at_entry(routine); i++) {
		const struct instruction *at = &code->instructions.items[i];
		int32_t depth = depth_in(arch, &code->frames[i], number);
		if (depth == DEPTH_UNKNOWN && number == arch->sp && !at->does_nothing && at->flow != FLOW_STOP)
			return *deepest = DEPTH_UNKNOWN;
		if (!pushes_link_for(routine, at) && !pushes_link_for(routine, code_previous(code, at)))
			*deepest = MAX(*deepest, depth);
	}
	return *deepest;
}

const struct expr *traced_frame_base(struct arena *arena, struct routine *routine, unsigned number, uint64_t address)
{
	int64_t depth = standing_depth(routine, number);
	if (depth != DEPTH_UNKNOWN)
		return expr_with(arena, OP_SUBTRACT, expr_register(arena, REGISTER_CFA), (uint64_t)depth);
	const struct traced_frame *frame = frame_at(routine, address);
	bool is_set_up =
		frame && !registers_have(frame->unchanged, number) && !traced_depth(routine, address, number, &depth);
	return is_set_up ? expr_register(arena, number) : NULL;
}

uint64_t traced_frame_shortfall(struct routine *routine, uint64_t address)
{
	int64_t depth;
	if (!traced_depth(routine, address, routine->image->arch->sp, &depth))
		return 0;
	int32_t standing = standing_depth(routine, routine->image->arch->sp);
	return standing != DEPTH_UNKNOWN && standing > depth ? (uint64_t)(standing - depth) : 0;
}

/* `rule` may name a slot that is yet to be filled or has been popped, or take a changed register for unchanged. */
static const struct expr *mended_rule(struct arena *arena, const struct arch *arch, const struct traced_frame *frame,
                                      unsigned number, const struct expr *rule)
{
	bool is_popped =
		rule && rule->kind == EXPR_LOAD && expr_is_register(rule->left, arch->sp) && (int64_t)rule->number < 0;
	if (is_popped || (rule && registers_have(frame->unchanged, number)))
		return expr_register(arena, number);
	return rule && rule->kind == EXPR_REGISTER && number < arch->sp ? NULL : rule;
}

/* An outlined epilogue is jumped to, and takes down a frame of which its CFI knows nothing. */
static bool is_outlined_epilogue(struct routine *routine)
{
	const struct code *code = is_outlined(routine) ? routine_code(routine) : NULL;
	for (size_t i = 0; code && i < code->instructions.count; i++)
		if (code->frames[i].sp_depth < 0)
			return true;
	return false;
}

static const struct frame_rules *mended_rules(struct routine *routine, uint64_t address,
                                              const struct frame_rules *stated)
{
	struct arena *arena = &routine->image->arena;
	const struct arch *arch = routine->image->arch;
	if (is_outlined_epilogue(routine))
		return NULL;
	const struct expr *cfa = traced_cfa(arena, routine, address, stated->cfa);
	struct frame_rules *rules = cfa == stated->cfa ? NULL : cfi_rules_from(routine->image, address, cfa);
	if (!rules)
		return stated;
	const struct traced_frame *frame = frame_at(routine, address);
	for (unsigned number = 0; number < arch->pc; number++)
		if (number != arch->sp)
			rules->caller[number] = mended_rule(arena, arch, frame, number, rules->caller[number]);
	rules->caller[arch->pc] = arch_code_address(arena, arch, rules->caller[arch->link]);
	return rules;
}

/*
 * For an exported function without CFI, as the vdso's are. A frame pointer points at the caller's, with the return
 * address after it. The other saved registers are not looked for.
 */
static const struct frame_rules *rules_by_trace(struct routine *routine, uint64_t address)
{
	struct arena *arena = &routine->image->arena;
	const struct arch *arch = routine->image->arch;
	const struct code *code =
		arch->trace_code && routine->symbol && routine->symbol->is_global ? routine_code(routine) : NULL;
	const struct instruction *at = code && !routine->symbol->is_go ? code_containing(code, address) : NULL;
	const struct traced_frame *frame = at ? &code->frames[at - code->instructions.items] : NULL;
	if (!frame || frame->sp_depth < 0)
		return NULL;
	struct frame_rules *rules = ARENA_NEW(arena, struct frame_rules);
	const struct expr *frame_pointer = expr_register(arena, arch->frame_pointer);
	for (unsigned number = 0; number < arch->pc; number++)
		if (registers_have(frame->unchanged, number) &&
		    (arch->registers[number].preserved || number == arch->link))
			rules->caller[number] = expr_register(arena, number);
	if (frame->frame_pointer_depth != DEPTH_UNKNOWN) {
		rules->caller[arch->frame_pointer] = expr_load(arena, frame_pointer, 8, SPACE_OWN);
		rules->caller[arch->link] = expr_load(arena, expr_with(arena, OP_ADD, frame_pointer, 8), 8, SPACE_OWN);
	} else if (at->flow == FLOW_RETURN) {
		rules->caller[arch->frame_pointer] = frame_pointer;
		rules->caller[arch->link] = expr_register(arena, arch->link);
	}
	rules->cfa = rules->caller[arch->sp] =
		expr_with(arena, OP_ADD, expr_register(arena, arch->sp), (uint64_t)frame->sp_depth);
	rules->caller[arch->pc] = arch_code_address(arena, arch, rules->caller[arch->link]);
	return rules->caller[arch->pc] ? rules : NULL;
}

static const struct frame_rules *rules_in(struct routine *routine, uint64_t address)
{
	const struct frame_rules *stated = cfi_rules(routine->image, routine_described_address(routine, address));
	if (!stated)
		return rules_by_trace(routine, address);
	return routine_has_go_code(routine) ? stated : mended_rules(routine, address, stated);
}

const struct frame_rules *traced_rules(struct image *image, uint64_t address)
{
	const struct frame_rules *stated = cfi_rules(image, address);
	if (!image->arch->trace_code || image_changed_file(image) ||
	    (stated && (stated->is_signal_frame || stated->is_outermost)))
		return stated;
	struct debug_info *info = debug_info_of(image);
	bool is_new;
	const struct frame_rules **slot =
		map_enter(info->arena, &info->traced_frames, KEY(address), sizeof(*slot), &is_new);
	struct routine *routine = is_new ? routine_containing(image, address) : NULL;
	if (is_new)
		*slot = routine ? rules_in(routine, address) : stated;
	return *slot;
}
