#include "arch/aarch64/trace/known.h"

static const struct known nothing;

static struct known known_as(enum known_kind kind, uint64_t number)
{
	return (struct known){ .kind = (uint8_t)kind, .number = number };
}

struct known_registers known_at_entry(void)
{
	struct known_registers known = { .compared = AARCH64_ZERO };
	for (unsigned number = 0; number < AARCH64_SP; number++)
		known.values[number].kind = KNOWN_UNCHANGED;
	known.values[AARCH64_SP].kind = KNOWN_IN_FRAME;
	return known;
}

struct known known_value(const struct known_registers *known, unsigned number)
{
	return number <= AARCH64_SP ? known->values[number] : nothing;
}

static struct known plus(struct known value, uint64_t addend)
{
	bool is_number = value.kind == KNOWN_CONSTANT || value.kind == KNOWN_ADDRESS || value.kind == KNOWN_IN_FRAME;
	return is_number ? known_as(value.kind, value.number + addend) : nothing;
}

uint64_t known_reference(const struct known_registers *known, const struct aarch64_decoded *decoded)
{
	const struct instruction *instruction = &decoded->instruction;
	struct known from = known_value(known, decoded->from);
	if (decoded->operation == AARCH64_GO_THROUGH)
		return from.kind == KNOWN_LOADED ? from.number : 0;
	bool is_of_address = instruction->memory_size && from.kind == KNOWN_ADDRESS;
	return is_of_address ? from.number + decoded->constant : instruction->refers_to;
}

static struct known loaded(const struct known_registers *known, const struct aarch64_decoded *decoded)
{
	struct known base = known_value(known, decoded->from), index = known_value(known, decoded->index.number);
	if (base.kind != KNOWN_ADDRESS)
		return nothing;
	if (decoded->index.number == AARCH64_ZERO)
		return decoded->size == 8 ? known_as(KNOWN_LOADED, base.number + decoded->constant) : nothing;
	if (decoded->size > 8 || 1U << decoded->index.shift != decoded->size)
		return nothing;
	return (struct known){ .kind = KNOWN_ENTRY,
		               .number = base.number,
		               .count = index.kind == KNOWN_BELOW ? (uint32_t)index.number : 0,
		               .entry_size = (uint8_t)decoded->size,
		               .is_signed = decoded->is_signed };
}

static struct known with_index(const struct known_registers *known, const struct aarch64_decoded *decoded)
{
	struct known base = known_value(known, decoded->from), index = known_value(known, decoded->index.number);
	bool adds = decoded->operation == AARCH64_ADD_INDEX,
	     is_plain = decoded->index.bits == 64 && !decoded->index.shift;
	if (index.kind == KNOWN_CONSTANT && is_plain)
		return plus(base, adds ? index.number : -index.number);
	if (base.kind == KNOWN_ENTRY && is_plain) {
		index = base;
		base = known_value(known, decoded->index.number);
	}
	if (!adds || base.kind != KNOWN_ADDRESS || index.kind != KNOWN_ENTRY || index.entry_size == 8)
		return nothing;
	index.kind = KNOWN_CASE;
	index.origin = base.number;
	index.shift = (uint8_t)decoded->index.shift;
	index.is_signed |= decoded->index.is_signed && decoded->index.bits == index.entry_size * 8U;
	return index;
}

static struct known copied(const struct known_registers *known, const struct aarch64_decoded *decoded)
{
	struct known value = known_value(known, decoded->from);
	if (!decoded->instruction.only_copies || decoded->size > 8 || value.kind == KNOWN_UNCHANGED)
		return nothing;
	return decoded->size == 8 ||
	                       (value.kind == KNOWN_BELOW && value.number <= UINT64_C(1) << (decoded->size * 8 - 1))
	               ? value
	               : nothing;
}

static struct known with_part_set(struct known old, const struct aarch64_decoded *decoded)
{
	uint64_t kept = old.number & ~((uint64_t)UINT16_MAX << decoded->bytes.to * 8);
	bool is_known = old.kind == KNOWN_CONSTANT && (decoded->is_wide || kept <= UINT32_MAX);
	return is_known ? known_as(KNOWN_CONSTANT, kept | decoded->constant) : nothing;
}

/* What goes into `to`. */
static struct known result_of(const struct known_registers *known, const struct aarch64_decoded *decoded)
{
	enum { LARGEST_MASK = 0xfe };
	switch (decoded->operation) {
	case AARCH64_COPY:
		return copied(known, decoded);
	case AARCH64_SET:
		return known_as(KNOWN_CONSTANT, decoded->constant);
	case AARCH64_SET_PART:
		return with_part_set(known_value(known, decoded->to), decoded);
	case AARCH64_ADDRESS:
		return known_as(KNOWN_ADDRESS, decoded->constant);
	case AARCH64_ADD:
		return decoded->is_wide ? plus(known_value(known, decoded->from), decoded->constant) : nothing;
	case AARCH64_ADD_INDEX:
	case AARCH64_SUB_INDEX:
		return decoded->is_wide ? with_index(known, decoded) : nothing;
	case AARCH64_AND:
		return decoded->constant <= LARGEST_MASK ? known_as(KNOWN_BELOW, decoded->constant + 1) : nothing;
	case AARCH64_LOAD:
		return loaded(known, decoded);
	case AARCH64_SIGN:
		return known_value(known, decoded->to);
	default:
		return nothing;
	}
}

static void forget(struct known_registers *known, register_set changed)
{
	if (registers_have(changed, AARCH64_PSTATE) || registers_have(changed, known->compared))
		known->compared = AARCH64_ZERO;
	changed = registers_common(changed, registers_range(AARCH64_X0, AARCH64_SP + 1));
	for (unsigned number; (number = registers_first(changed)) <= AARCH64_SP;) {
		known->values[number] = nothing;
		changed = registers_without(changed, registers_of(number));
	}
}

void known_step(struct known_registers *known, const struct aarch64_decoded *decoded)
{
	enum { FIRST_PRESERVED = 19 };
	const struct instruction *instruction = &decoded->instruction;
	unsigned to = decoded->operation == AARCH64_LOAD ? decoded->data[0] : decoded->to;
	struct known result = result_of(known, decoded);
	struct known moved = plus(known_value(known, decoded->from), (uint64_t)decoded->base_advance);
	forget(known, instruction->writes);
	if (instruction->flow == FLOW_CALL)
		forget(known,
		       registers_union(registers_range(AARCH64_X0, FIRST_PRESERVED), registers_of(AARCH64_PSTATE)));
	if (decoded->base_advance)
		known->values[decoded->from] = moved;
	if (to <= AARCH64_SP)
		known->values[to] = result;
	if (decoded->operation == AARCH64_COMPARE) {
		known->compared = decoded->from;
		known->compared_with = (uint32_t)decoded->constant;
	}
}

void known_branch(struct known_registers *known, const struct aarch64_decoded *decoded, bool is_taken)
{
	enum { LOWER = 3, LOWER_OR_SAME = 9 };
	uint64_t holds = decoded->constant ^ !is_taken;
	if (decoded->operation != AARCH64_IF_FLAGS || known->compared >= AARCH64_SP ||
	    (holds != LOWER && holds != LOWER_OR_SAME))
		return;
	known->values[known->compared] = known_as(KNOWN_BELOW, known->compared_with + (holds == LOWER_OR_SAME));
}

static bool is_same(const struct known *left, const struct known *right)
{
	return left->kind == right->kind && left->number == right->number && left->origin == right->origin &&
	       left->count == right->count && left->entry_size == right->entry_size && left->shift == right->shift &&
	       left->is_signed == right->is_signed;
}

bool known_merge(struct known_registers *known, const struct known_registers *other)
{
	bool is_less = false;
	for (unsigned number = 0; number <= AARCH64_SP; number++) {
		if (known->values[number].kind == KNOWN_NOTHING ||
		    is_same(&known->values[number], &other->values[number]))
			continue;
		known->values[number] = nothing;
		is_less = true;
	}
	if (known->compared != other->compared || known->compared_with != other->compared_with) {
		is_less |= known->compared != AARCH64_ZERO;
		known->compared = AARCH64_ZERO;
	}
	return is_less;
}
