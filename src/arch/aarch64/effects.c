#include "arch/aarch64/effects.h"

#include "arch/aarch64/decode/decode.h"

static const struct expr *value_of(struct arena *arena, unsigned number)
{
	return number == AARCH64_ZERO ? expr_constant(arena, 0) : expr_register(arena, number);
}

static const struct expr *flag(struct arena *arena, unsigned number)
{
	return expr_with(arena, OP_AND, expr_with(arena, OP_SHIFT_RIGHT, value_of(arena, AARCH64_PSTATE), number), 1);
}

/* The code's lowest bit negates the condition, but for the last. */
static const struct expr *condition_holds(struct arena *arena, unsigned code)
{
	enum { OVERFLOW = 28, CARRY, ZERO, NEGATIVE, ALWAYS = 14 };
	if (code >= ALWAYS)
		return expr_constant(arena, 1);
	const struct expr *is_not_zero = expr_not(arena, flag(arena, ZERO));
	const struct expr *is_not_less = expr_binary(arena, OP_EQUAL, flag(arena, NEGATIVE), flag(arena, OVERFLOW));
	const struct expr *conditions[] = {
		flag(arena, ZERO),
		flag(arena, CARRY),
		flag(arena, NEGATIVE),
		flag(arena, OVERFLOW),
		expr_binary(arena, OP_AND, flag(arena, CARRY), is_not_zero),
		is_not_less,
		expr_binary(arena, OP_AND, is_not_less, is_not_zero),
	};
	return code % 2 ? expr_not(arena, conditions[code / 2]) : conditions[code / 2];
}

const struct expr *aarch64_branch_taken(struct arena *arena, const struct instruction *instruction)
{
	if (instruction->flow != FLOW_BRANCH)
		return expr_constant(arena, instruction->flow == FLOW_JUMP);
	struct aarch64_decoded decoded = aarch64_decode_word(instruction->bytes, instruction->address);
	if (decoded.operation == AARCH64_IF_FLAGS)
		return condition_holds(arena, (unsigned)decoded.constant);
	const struct expr *is_zero =
		expr_not(arena, expr_with(arena, OP_AND, value_of(arena, decoded.from), decoded.constant));
	return decoded.operation == AARCH64_IF_ZERO ? is_zero : expr_not(arena, is_zero);
}

const struct expr *aarch64_jump_target(struct arena *arena, const struct instruction *instruction)
{
	struct aarch64_decoded decoded = aarch64_decode_word(instruction->bytes, instruction->address);
	if (decoded.operation != AARCH64_GO_THROUGH)
		return expr_address(arena, instruction->target);
	const struct expr *target = value_of(arena, decoded.from);
	return decoded.authenticates ? arch_code_address(arena, &arch_aarch64, target) : target;
}

static const struct expr *index_of(struct arena *arena, struct aarch64_index index)
{
	if (index.number == AARCH64_ZERO)
		return expr_constant(arena, 0);
	return expr_with(arena, OP_SHIFT_LEFT,
	                 expr_extend(arena, value_of(arena, index.number), index.bits, index.is_signed), index.shift);
}

/* A global goes by its address, since the register that has its page may be filled only just before. */
static const struct expr *accessed_address(struct arena *arena, const struct instruction *instruction,
                                           const struct aarch64_decoded *decoded)
{
	if (instruction->refers_to)
		return expr_address(arena, instruction->refers_to);
	const struct expr *base =
		expr_binary(arena, OP_ADD, value_of(arena, decoded->from), index_of(arena, decoded->index));
	return expr_with(arena, OP_ADD, base, decoded->constant);
}

bool aarch64_describe_store(struct arena *arena, const struct instruction *instruction, struct store *store)
{
	struct aarch64_decoded decoded = aarch64_decode_word(instruction->bytes, instruction->address);
	bool is_plain = decoded.operation == AARCH64_STORE && !instruction->is_pair;
	if (!instruction->writes_memory || (!is_plain && !instruction->memory_size))
		return false;
	bool is_general = decoded.data[0] < AARCH64_SP || decoded.data[0] == AARCH64_ZERO;
	*store = (struct store){ accessed_address(arena, instruction, &decoded),
		                 is_plain ? decoded.size : instruction->memory_size,
		                 is_plain && is_general ? value_of(arena, decoded.data[0]) : NULL };
	return true;
}

static const struct expr *loaded_value(struct arena *arena, const struct instruction *instruction,
                                       const struct aarch64_decoded *decoded, unsigned number)
{
	uint64_t offset = number == decoded->data[0] ? 0 : decoded->size;
	const struct expr *address = expr_with(arena, OP_ADD, accessed_address(arena, instruction, decoded), offset);
	return expr_extend(arena, expr_load(arena, address, decoded->size, SPACE_OWN), decoded->size * 8,
	                   decoded->is_signed);
}

/* Before it is cut to the register's width. */
static const struct expr *result_of(struct arena *arena, const struct aarch64_decoded *decoded)
{
	const struct expr *from = value_of(arena, decoded->from);
	switch (decoded->operation) {
	case AARCH64_COPY:
		return decoded->instruction.only_copies
		               ? expr_extend(arena, from, decoded->size * 8, decoded->is_signed)
		               : NULL;
	case AARCH64_SET:
		return expr_constant(arena, decoded->constant);
	case AARCH64_ADD:
		return expr_with(arena, OP_ADD, from, decoded->constant);
	case AARCH64_AND:
		return expr_with(arena, OP_AND, from, decoded->constant);
	case AARCH64_ADD_INDEX:
		return expr_binary(arena, OP_ADD, from, index_of(arena, decoded->index));
	case AARCH64_SUB_INDEX:
		return expr_binary(arena, OP_SUBTRACT, from, index_of(arena, decoded->index));
	default:
		return NULL;
	}
}

const struct expr *aarch64_written_value(struct arena *arena, const struct instruction *instruction, unsigned number)
{
	struct aarch64_decoded decoded = aarch64_decode_word(instruction->bytes, instruction->address);
	const struct expr *value = NULL;
	if (number > AARCH64_SP)
		return NULL;
	if (number == decoded.from && decoded.base_advance)
		return expr_with(arena, OP_ADD, value_of(arena, number), (uint64_t)decoded.base_advance);
	if (decoded.operation == AARCH64_LOAD && (number == decoded.data[0] || number == decoded.data[1]))
		value = loaded_value(arena, instruction, &decoded, number);
	else if (number == decoded.to)
		value = result_of(arena, &decoded);
	return value && !decoded.is_wide ? expr_extend(arena, value, 32, false) : value;
}
