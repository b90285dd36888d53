/*
 * A DWARF expression is a program for a stack machine. It is run once, when a probe is planned, on a stack of
 * expression trees in place of numbers. What is left is a tree that an engine evaluates at each hit:
 *
 *     DW_OP_breg5 8         %di + 8
 *     DW_OP_deref           [%di + 8]
 *     DW_OP_lit3            [%di + 8]    3
 *     DW_OP_shl             [%di + 8] << 3
 *     DW_OP_stack_value     the result: a value, where without this operation it would be an address
 *
 * A branch on a value that is not constant runs both ways, to the end of the piece, and joins the results with a
 * choice. Steps, stack and nesting are all bounded. An operation that `step` does not know marks the value.
 */
#include "dwarf/expression.h"

#include "dwarf/die.h"
#include "dwarf/typed_value.h"

enum { MAX_STACK = 64, MAX_STEPS = 20000, MAX_FORKS = 70, MAX_REFERENCES = 8, MAX_PIECE_BITS = 1 << 30 };

#define MALFORMED OPTIMIZED_OUT("its DWARF expression is malformed")
#define TOO_LONG OPTIMIZED_OUT("its DWARF expression runs too long")

struct program {
	Dwarf_Attribute *attribute;
	const Dwarf_Op *ops;
	size_t count;
};

struct state {
	const struct expression_context *context;
	struct arena *arena;
	struct program program;
	unsigned *steps_left;
	unsigned forks, calls;
	size_t next, depth;
	struct typed_value stack[MAX_STACK];
	const struct location *result; /* of an operation that names a location, or of a failure */
};

static void run(struct state *state);

static void fail(struct state *state, const struct reason *reason)
{
	if (!state->result || state->result->kind != LOCATION_MISSING)
		state->result = location_missing(state->arena, reason);
}

static void push(struct state *state, struct typed_value value)
{
	if (state->depth == MAX_STACK)
		fail(state, TOO_LONG);
	else
		state->stack[state->depth++] = value;
}

static void push_generic(struct state *state, const struct expr *expr)
{
	push(state, typed_generic(expr));
}

static struct typed_value peek(struct state *state, uint64_t below_top)
{
	if (below_top < state->depth)
		return state->stack[state->depth - 1 - below_top];
	fail(state, MALFORMED);
	return typed_generic(expr_constant(state->arena, 0));
}

static struct typed_value pop(struct state *state)
{
	struct typed_value value = peek(state, 0);
	state->depth -= state->depth > 0;
	return value;
}

static const struct location *register_location(struct state *state, uint64_t dwarf_number)
{
	unsigned number;
	if (!arch_register_from_dwarf(state->context->arch, dwarf_number, &number))
		return location_missing(state->arena, UNREACHABLE("it is in a register that cannot be read"));
	return location_register(state->arena, number);
}

static void push_register_plus(struct state *state, uint64_t dwarf_number, uint64_t offset)
{
	const struct expr *value = location_read(state->arena, register_location(state, dwarf_number), 64);
	push_generic(state, expr_with(state->arena, OP_ADD, value, offset));
}

static void push_frame_base_plus(struct state *state, uint64_t offset)
{
	const struct frame_base *frame = &state->context->frame_base;
	const struct expr *base = frame->find ? frame->find(state->arena, frame->routine, frame->address) : NULL;
	if (base)
		push_generic(state, expr_with(state->arena, OP_ADD, base, offset));
	else
		fail(state, OPTIMIZED_OUT("its frame is not set up here"));
}

/*
 * LLVM gives the width of a type that it makes for an operation only in the name, as in DW_ATE_unsigned_1.
 * Seen with clang 14: stale_locations.c, at -O1.
 */
static uint64_t stated_bits(Dwarf_Die *type)
{
	const char *name = die_name(type);
	if (name && starts_with(name, "DW_ATE_"))
		return strtoul(strrchr(name, '_') + 1, NULL, 10);
	return die_number(type, DW_AT_bit_size, 0);
}

static struct stack_type type_operand(struct state *state, const Dwarf_Op *op)
{
	struct stack_type type = { .kind = STACK_OTHER };
	Dwarf_Die die;
	if (!state->program.attribute || dwarf_getlocation_die(state->program.attribute, op, &die) != 0)
		return type;
	uint64_t bits = stated_bits(&die), encoding = die_number(&die, DW_AT_encoding, 0);
	type.size = (unsigned)die_number(&die, DW_AT_byte_size, 0);
	type.spare_bits = bits && bits < type.size * UINT64_C(8) ? type.size * 8 - (unsigned)bits : 0;
	if (dwarf_hasattr(&die, DW_AT_endianity))
		return type;
	if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
		type.kind = STACK_SIGNED;
	else if (encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char || encoding == DW_ATE_boolean ||
	         encoding == DW_ATE_UTF)
		type.kind = STACK_UNSIGNED;
	else if (encoding == DW_ATE_float)
		type.kind = STACK_FLOAT;
	return type;
}

static bool attribute_operand(struct state *state, const Dwarf_Op *op, Dwarf_Attribute *operand)
{
	bool found = state->program.attribute && dwarf_getlocation_attr(state->program.attribute, op, operand) == 0;
	if (!found)
		fail(state, MALFORMED);
	return found;
}

static const struct location *block_operand(struct state *state, const Dwarf_Op *op)
{
	Dwarf_Attribute operand;
	Dwarf_Block block;
	if (!attribute_operand(state, op, &operand) || dwarf_formblock(&operand, &block) != 0)
		return location_missing(state->arena, MALFORMED);
	return location_bytes(state->arena, block.data, block.length);
}

static const struct location *die_operand(struct state *state, const Dwarf_Op *op)
{
	Dwarf_Die die;
	struct expression_context inner = *state->context;
	if (!inner.locate || ++inner.depth > MAX_REFERENCES || !state->program.attribute ||
	    dwarf_getlocation_die(state->program.attribute, op, &die) != 0)
		return location_missing(state->arena, MALFORMED);
	return inner.locate(&inner, &die);
}

static void push_address(struct state *state, uint64_t address)
{
	push_generic(state, expr_address(state->arena, address));
}

static void push_indexed(struct state *state, const Dwarf_Op *op, bool is_address)
{
	Dwarf_Attribute operand;
	uint64_t value;
	if (!attribute_operand(state, op, &operand))
		return;
	if ((is_address ? dwarf_formaddr(&operand, &value) : dwarf_formudata(&operand, &value)) != 0)
		fail(state, MALFORMED);
	else if (is_address)
		push_address(state, value);
	else
		push_generic(state, expr_constant(state->arena, value));
}

static void dereference(struct state *state, struct stack_type type)
{
	const struct location *memory = location_memory(state->arena, pop(state).expr, SPACE_OWN);
	struct typed_value value = typed_read(state->arena, memory, type);
	push(state, type.kind == STACK_GENERIC ? typed_generic(value.expr) : value);
}

/* Runs another expression on this stack. */
static void run_nested(struct state *state, Dwarf_Attribute *attribute)
{
	struct program outer = state->program;
	size_t resume = state->next;
	Dwarf_Op *ops;
	size_t count;
	if (++state->calls > MAX_REFERENCES || dwarf_getlocation(attribute, &ops, &count) != 0) {
		fail(state, MALFORMED);
		return;
	}
	state->program = (struct program){ attribute, ops, count };
	state->next = 0;
	run(state);
	state->calls--;
	state->program = outer;
	state->next = resume;
}

static void push_entry_value(struct state *state, const Dwarf_Op *op)
{
	Dwarf_Attribute inner;
	if (!attribute_operand(state, op, &inner))
		return;
	run_nested(state, &inner);
	if (state->result && state->result->kind != LOCATION_REGISTER)
		return;
	struct typed_value value =
		state->result ? typed_generic(location_read(state->arena, state->result, 64)) : pop(state);
	state->result = NULL;
	value.expr = expr_entry(state->arena, value.expr);
	value.whole = value.whole ? location_at_entry(state->arena, value.whole) : NULL;
	push(state, value);
}

static void push_variable_value(struct state *state, const Dwarf_Op *op)
{
	Dwarf_Die die, type;
	Dwarf_Word size;
	if (!state->program.attribute || dwarf_getlocation_die(state->program.attribute, op, &die) != 0 ||
	    !die_reference(&die, DW_AT_type, &type) || dwarf_aggregate_size(&type, &size) != 0)
		fail(state, MALFORMED);
	else
		push_generic(state, location_read(state->arena, die_operand(state, op), (unsigned)MIN(size, 8) * 8));
}

static void push_passed_value(struct state *state, const Dwarf_Op *op)
{
	Dwarf_Die parameter;
	if (state->context->passed_value && state->program.attribute &&
	    dwarf_getlocation_die(state->program.attribute, op, &parameter) == 0)
		push_generic(state, state->context->passed_value(state->context, &parameter));
	else
		fail(state, OPTIMIZED_OUT("the callers do not pass it"));
}

static void push_thread_local(struct state *state)
{
	const struct expr *offset = pop(state).expr;
	if (offset->kind == EXPR_CONSTANT || offset->kind == EXPR_ADDRESS)
		push_generic(state,
		             expr_new(state->arena, (struct expr){ .kind = EXPR_TLS, .number = offset->number }));
	else
		fail(state, MALFORMED);
}

static void jump(struct state *state, const Dwarf_Op *op)
{
	const struct program *program = &state->program;
	uint64_t target = op->offset + 3 + (uint64_t)(int16_t)op->number;
	for (state->next = 0; state->next < program->count && program->ops[state->next].offset != target;)
		state->next++;
	if (state->next == program->count && (int64_t)target < (int64_t)program->ops[program->count - 1].offset)
		fail(state, MALFORMED);
}

static const struct location *outcome(struct state *state)
{
	if (state->result)
		return state->result;
	if (state->depth == 0)
		return location_missing(state->arena, &reason_optimized_out);
	return location_memory(state->arena, peek(state, 0).expr, SPACE_OWN);
}

static const struct location *choose(struct arena *arena, const struct expr *condition, const struct location *then,
                                     const struct location *otherwise)
{
	if (then->kind == LOCATION_MISSING && otherwise->kind == LOCATION_MISSING)
		return then;
	if (then->kind != LOCATION_VALUE && otherwise->kind != LOCATION_VALUE) {
		const struct expr *address = expr_choice(arena, condition, location_address(arena, then),
		                                         location_address(arena, otherwise));
		return location_memory(arena, address, SPACE_OWN);
	}
	return location_value(arena, expr_choice(arena, condition, location_read(arena, then, 64),
	                                         location_read(arena, otherwise, 64)));
}

static void branch(struct state *state, const Dwarf_Op *op)
{
	const struct expr *condition = pop(state).expr;
	if (condition->kind == EXPR_CONSTANT) {
		if (condition->number)
			jump(state, op);
		return;
	}
	if (condition->kind == EXPR_MISSING || state->calls || ++state->forks > MAX_FORKS) {
		fail(state, condition->kind == EXPR_MISSING ? condition->reason : TOO_LONG);
		return;
	}
	struct state taken = *state;
	jump(&taken, op);
	run(&taken);
	run(state);
	state->result = choose(state->arena, condition, outcome(&taken), outcome(state));
}

static void shuffle(struct state *state, const Dwarf_Op *op)
{
	if (op->atom == DW_OP_drop) {
		pop(state);
	} else if (op->atom == DW_OP_swap || op->atom == DW_OP_rot) {
		struct typed_value top = pop(state), second = pop(state);
		struct typed_value third = op->atom == DW_OP_rot ? pop(state) : top;
		push(state, top);
		if (op->atom == DW_OP_rot)
			push(state, third);
		push(state, second);
	} else {
		push(state, peek(state, op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over));
	}
}

/* GNU had DWARF 5's operations first, under other numbers. */
static uint8_t standard_atom(uint8_t atom)
{
	static const uint8_t twins[][2] = {
		{ DW_OP_GNU_push_tls_address, DW_OP_form_tls_address },
		{ DW_OP_GNU_implicit_pointer, DW_OP_implicit_pointer },
		{ DW_OP_GNU_entry_value, DW_OP_entry_value },
		{ DW_OP_GNU_const_type, DW_OP_const_type },
		{ DW_OP_GNU_regval_type, DW_OP_regval_type },
		{ DW_OP_GNU_deref_type, DW_OP_deref_type },
		{ DW_OP_GNU_convert, DW_OP_convert },
		{ DW_OP_GNU_reinterpret, DW_OP_reinterpret },
		{ DW_OP_GNU_addr_index, DW_OP_addrx },
		{ DW_OP_GNU_const_index, DW_OP_constx },
	};
	for (size_t i = 0; i < COUNT_OF(twins); i++)
		if (twins[i][0] == atom)
			return twins[i][1];
	return atom;
}

static bool step_typed(struct state *state, const Dwarf_Op *op, uint8_t atom)
{
	struct arena *arena = state->arena;
	if (atom == DW_OP_const_type) {
		push(state, typed_read(arena, block_operand(state, op), type_operand(state, op)));
	} else if (atom == DW_OP_regval_type) {
		push(state, typed_read(arena, register_location(state, op->number), type_operand(state, op)));
	} else if (atom == DW_OP_deref_type) {
		dereference(state, type_operand(state, op));
	} else if (atom == DW_OP_convert || atom == DW_OP_reinterpret) {
		struct stack_type type =
			op->number ? type_operand(state, op) : (struct stack_type){ STACK_GENERIC, 8, 0 };
		struct typed_value value = pop(state);
		push(state, atom == DW_OP_convert ? typed_convert(arena, value, type)
		                                  : typed_read(arena, typed_bits(arena, value), type));
	} else if (typed_is_unary(atom)) {
		push(state, typed_unary(arena, atom, pop(state)));
	} else if (typed_is_binary(atom) || atom == DW_OP_plus_uconst) {
		struct typed_value right =
			atom == DW_OP_plus_uconst ? typed_generic(expr_constant(arena, op->number)) : pop(state);
		push(state, typed_binary(arena, atom == DW_OP_plus_uconst ? DW_OP_plus : atom, pop(state), right));
	} else {
		return false;
	}
	return true;
}

static bool step_numbered(struct state *state, const Dwarf_Op *op, uint8_t atom)
{
	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		push_generic(state, expr_constant(state->arena, atom - DW_OP_lit0));
	else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		push_generic(state, expr_constant(state->arena, op->number));
	else if (atom >= DW_OP_dup && atom <= DW_OP_rot)
		shuffle(state, op);
	else if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31)
		state->result = register_location(state, atom - DW_OP_reg0);
	else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		push_register_plus(state, atom - DW_OP_breg0, op->number);
	else
		return false;
	return true;
}

static bool step_referring(struct state *state, const Dwarf_Op *op, uint8_t atom)
{
	Dwarf_Attribute procedure;
	if (atom == DW_OP_addrx || atom == DW_OP_constx) {
		push_indexed(state, op, atom == DW_OP_addrx);
	} else if (atom == DW_OP_entry_value) {
		push_entry_value(state, op);
	} else if (atom == DW_OP_GNU_variable_value) {
		push_variable_value(state, op);
	} else if (atom == DW_OP_implicit_value) {
		state->result = block_operand(state, op);
	} else if (atom == DW_OP_implicit_pointer) {
		const struct location *target = location_part(state->arena, die_operand(state, op), op->number2 * 8, 0);
		state->result =
			location_new(state->arena, (struct location){ .kind = LOCATION_POINTER, .target = target });
	} else if (atom == DW_OP_call2 || atom == DW_OP_call4 || atom == DW_OP_call_ref) {
		if (attribute_operand(state, op, &procedure))
			run_nested(state, &procedure);
	} else {
		return false;
	}
	return true;
}

static void step(struct state *state, const Dwarf_Op *op)
{
	struct arena *arena = state->arena;
	uint8_t atom = standard_atom(op->atom);
	if (step_numbered(state, op, atom) || step_typed(state, op, atom) || step_referring(state, op, atom))
		return;
	switch (atom) {
	case DW_OP_nop:
		break;
	case DW_OP_addr:
		push_address(state, op->number);
		break;
	case DW_OP_regx:
		state->result = register_location(state, op->number);
		break;
	case DW_OP_bregx:
		push_register_plus(state, op->number, op->number2);
		break;
	case DW_OP_fbreg:
		push_frame_base_plus(state, op->number);
		break;
	case DW_OP_push_object_address:
		if (state->context->object_address)
			push_generic(state, state->context->object_address);
		else
			fail(state, OPTIMIZED_OUT("DW_OP_push_object_address is not supported here"));
		break;
	case DW_OP_call_frame_cfa:
		push_generic(state, expr_register(arena, REGISTER_CFA));
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		dereference(state,
		            (struct stack_type){ STACK_GENERIC, atom == DW_OP_deref ? 8 : (uint8_t)op->number, 0 });
		break;
	case DW_OP_form_tls_address:
		push_thread_local(state);
		break;
	case DW_OP_skip:
		jump(state, op);
		break;
	case DW_OP_bra:
		branch(state, op);
		break;
	case DW_OP_stack_value: {
		const struct location *value = typed_bits(arena, pop(state));
		state->result = state->result ? state->result : value;
		break;
	}
	case DW_OP_GNU_parameter_ref:
		push_passed_value(state, op);
		break;
	default:
		fail(state,
		     reason_printf(arena, REASON_OPTIMIZED_OUT, "DWARF operation 0x%02x is not supported", atom));
	}
}

static bool ends_piece(const Dwarf_Op *op)
{
	return op->atom == DW_OP_piece || op->atom == DW_OP_bit_piece;
}

/* Stops at the end of the piece. */
static void run(struct state *state)
{
	while (state->next < state->program.count && !ends_piece(&state->program.ops[state->next])) {
		const Dwarf_Op *op = &state->program.ops[state->next++];
		if (op->atom == DW_OP_GNU_uninit)
			fail(state, OPTIMIZED_OUT("it is not set yet"));
		else if (state->result)
			fail(state, MALFORMED); /* nothing may follow a location; an earlier failure stays */
		else if (*state->steps_left == 0)
			fail(state, TOO_LONG);
		else
			step(state, op);
		*state->steps_left -= *state->steps_left > 0;
	}
}

const struct location *expression_locate(const struct expression_context *context, Dwarf_Attribute *attribute,
                                         const Dwarf_Op *ops, size_t count)
{
	struct arena *arena = context->arena;
	unsigned steps_left = MAX_STEPS;
	piece_list pieces = { 0 };
	for (size_t start = 0, end;; start = end + 1) {
		for (end = start; end < count && !ends_piece(&ops[end]);)
			end++;
		struct state state = { .context = context,
			               .arena = arena,
			               .program = { attribute, ops + start, end - start },
			               .steps_left = &steps_left };
		run(&state);
		if (end == count && !pieces.count)
			return outcome(&state);
		if (end == count)
			return start == count ? location_pieces(arena, pieces) : location_missing(arena, MALFORMED);
		bool in_bits = ops[end].atom == DW_OP_bit_piece;
		if (ops[end].number > MAX_PIECE_BITS || (in_bits && ops[end].number2 > MAX_PIECE_BITS))
			return location_missing(arena, MALFORMED);
		const struct location *piece = location_part(arena, outcome(&state), in_bits ? ops[end].number2 : 0, 0);
		PUSH(arena, &pieces, { ops[end].number * (in_bits ? 1 : 8), piece });
	}
}

/*
 * Go writes expressions as DW_FORM_block1, which libdw 0.188 refuses from DWARF 4 on. A short one is the same bytes as
 * DW_FORM_exprloc. Seen with Go 1.19 and 1.26: go_names.go.
 */
bool attribute_expression(Dwarf_Attribute *attribute, Dwarf_Op **ops, size_t *count)
{
	Dwarf_Block block;
	if (!attribute || dwarf_formblock(attribute, &block) != 0)
		return false;
	Dwarf_Attribute expression = *attribute;
	if (expression.form == DW_FORM_block1 && block.length < 0x80)
		expression.form = DW_FORM_exprloc;
	return dwarf_getlocation(&expression, ops, count) == 0;
}
