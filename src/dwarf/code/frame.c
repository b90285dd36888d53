#include "dwarf/code/frame.h"

#include "arch/prologue.h"
#include "dwarf/cfi.h"
#include "dwarf/code/traced_frames.h"
#include "dwarf/expression.h"
#include "dwarf/optimised.h"
#include "dwarf/rows.h"

struct cfa_rule {
	bool is_read, is_from_register;
	unsigned base;
	int64_t distance;
};

struct frame_layout {
	struct cfa_rule *cfa_rules; /* one for each instruction, on first use */
	uint64_t body;
	const struct prologue *prologue;
	bool has_way_in, is_entered_by_call;
	bool has_settled;
	const struct expr *settled_cfa; /* once the frame is set up; or NULL */
};

static struct frame_layout *layout_of(struct routine *routine)
{
	if (!routine->frame)
		routine->frame = ARENA_NEW(&routine->image->arena, struct frame_layout);
	return routine->frame;
}

uint64_t frame_body(struct routine *routine)
{
	struct frame_layout *layout = layout_of(routine);
	if (layout->body)
		return layout->body;
	const struct routine_rows *rows = routine_rows(routine);
	uint64_t second_row = 0;
	FOR_EACH(row, &rows->all) {
		if (row->ends_prologue && row->address >= routine->entry)
			return layout->body = row->address;
		if (!second_row && row->address > routine->described_from)
			second_row = row->address;
	}
	return layout->body = second_row && !routine_is_optimised(routine) ? second_row : routine->entry;
}

const struct prologue *frame_prologue(struct routine *routine)
{
	struct frame_layout *layout = layout_of(routine);
	const struct code *code = routine_code(routine);
	const struct instruction *first = code_at(code, routine->entry);
	size_t count = first ? code->instructions.count - (size_t)(first - code->instructions.items) : 0;
	if (!layout->prologue)
		layout->prologue =
			prologue_trace(&routine->image->arena, routine->image->arch, first, count, frame_body(routine));
	return layout->prologue;
}

uint64_t frame_first_statement(struct routine *routine)
{
	const struct row *opening = routine_row_at(routine, routine->entry);
	FOR_EACH(row, &routine_rows(routine)->all)
		if (opening && row->address > routine->entry && row->position.line > opening->position.line)
			return row->address;
	return 0;
}

bool frame_is_entered_by_call(struct routine *routine)
{
	struct frame_layout *layout = layout_of(routine);
	if (!layout->has_way_in) {
		AUTO_ARENA struct arena arena = { 0 };
		const struct expr *cfa = cfi_cfa(&arena, routine->image, routine->described_from);
		const struct expr *bare = arch_entry_cfa(&arena, routine->image->arch);
		layout->is_entered_by_call =
			!cfa || expr_equal(cfa, bare) ||
			expr_equal(traced_cfa(&arena, routine, routine->described_from, cfa), bare);
	}
	layout->has_way_in = true;
	return layout->is_entered_by_call;
}

const struct expr *frame_cfa_at(struct arena *arena, struct routine *routine, uint64_t address)
{
	if (address == routine->entry && !routine->self.is_piece && routine->symbol &&
	    frame_is_entered_by_call(routine))
		return arch_entry_cfa(arena, routine->image->arch);
	return traced_cfa(arena, routine, address,
	                  cfi_cfa(arena, routine->image, routine_described_address(routine, address)));
}

bool frame_cfa_distance(struct routine *routine, const struct instruction *at, unsigned base, int64_t *distance)
{
	struct frame_layout *layout = layout_of(routine);
	const struct code *code = routine_code(routine);
	if (!layout->cfa_rules)
		layout->cfa_rules = ARENA_ARRAY(&routine->image->arena, struct cfa_rule, code->instructions.count);
	struct cfa_rule *rule = &layout->cfa_rules[at - code->instructions.items];
	if (!rule->is_read) {
		AUTO_ARENA struct arena scratch = { 0 };
		const struct expr *cfa = frame_cfa_at(&scratch, routine, at->address);
		const struct expr *from = cfa ? expr_base(cfa, &rule->distance) : NULL;
		rule->is_read = true;
		rule->is_from_register = from && from->kind == EXPR_REGISTER;
		rule->base = from ? (unsigned)from->number : 0;
	}
	*distance = rule->distance;
	return (rule->is_from_register && rule->base == base) || traced_depth(routine, at->address, base, distance);
}

bool frame_offset_of_operand(struct routine *routine, const struct instruction *at, int64_t *offset)
{
	int64_t distance;
	if (!at->memory_size || !frame_cfa_distance(routine, at, at->memory_base, &distance))
		return false;
	*offset = at->memory_offset - distance;
	return true;
}

bool frame_offset_of(const struct location *location, int64_t *offset)
{
	const struct expr *base = location->kind == LOCATION_MEMORY ? expr_base(location->expr, offset) : NULL;
	return base && expr_is_register(base, REGISTER_CFA);
}

bool frame_is_bare(struct routine *routine, uint64_t address)
{
	AUTO_ARENA struct arena arena = { 0 };
	return expr_equal(frame_cfa_at(&arena, routine, address), arch_entry_cfa(&arena, routine->image->arch));
}

/*
 * LLVM sets a frame up in one run of instructions, though not always at the entry.
 * clang 14 sets it up late in split_functions.c and tail_calls.c, at -O2, though no value there depends on that.
 */
static const struct expr *settled_cfa(struct routine *routine)
{
	struct frame_layout *layout = layout_of(routine);
	if (layout->has_settled)
		return layout->settled_cfa;
	const struct arch *arch = routine->image->arch;
	const struct code *code = routine_code(routine);
	register_set sp = registers_of(arch->sp);
	register_set frame_registers = registers_union(sp, registers_of(arch->frame_pointer));
	const struct instruction *at = code_at(code, routine->entry),
				 *end = code->instructions.items + code->instructions.count;
	while (at && at < end && (at->flow != FLOW_NEXT || !instruction_writes(at, sp)))
		at++;
	bool in_prologue = at && at < end && at->address < frame_body(routine);
	if (in_prologue)
		at = code_at(code, frame_body(routine));
	while (!in_prologue && at && at < end && at->flow == FLOW_NEXT &&
	       (instruction_reads(at, sp) || instruction_writes(at, sp)) && instruction_writes(at, frame_registers))
		at++;
	layout->has_settled = true;
	layout->settled_cfa =
		frame_cfa_at(&routine->image->arena, routine, at && at < end ? at->address : routine->entry);
	return layout->settled_cfa;
}

static bool is_from_register(const struct expr *cfa, unsigned number, int64_t *offset)
{
	const struct expr *base = cfa ? expr_base(cfa, offset) : NULL;
	return base && expr_is_register(base, number);
}

/* A register is the frame base only while the frame stands, but its distance from the CFA holds throughout. */
static const struct expr *register_base(struct arena *arena, struct routine *routine, unsigned number, uint64_t address)
{
	if (routine_code(routine)->frames)
		return traced_frame_base(arena, routine, number, address);
	const struct expr *settled = settled_cfa(routine);
	int64_t offset;
	if (is_from_register(settled, number, &offset))
		return expr_with(arena, OP_SUBTRACT, expr_register(arena, REGISTER_CFA), (uint64_t)offset);
	bool stands = (address < routine->entry || address >= frame_body(routine)) &&
	              expr_equal(frame_cfa_at(arena, routine, address), settled);
	return stands ? expr_register(arena, number) : NULL;
}

const struct expr *frame_base_at(struct arena *arena, struct routine *routine, uint64_t address)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	if (!routine->self.has_die || !dwarf_attr(&routine->self.die, DW_AT_frame_base, &attribute) ||
	    (!attribute_expression(&attribute, &ops, &count) &&
	     dwarf_getlocation_addr(&attribute, address, &ops, &count, 1) != 1) ||
	    count == 0)
		return NULL;
	struct expression_context context = { .arena = arena, .arch = routine->image->arch };
	const struct location *base = expression_locate(&context, &attribute, ops, count);
	if (base->kind == LOCATION_REGISTER)
		return register_base(arena, routine, base->number, address);
	return base->kind == LOCATION_MEMORY ? base->expr : NULL;
}
