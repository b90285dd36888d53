#include "arch/aarch64/prologue.h"

#include "arch/aarch64/decode/decode.h"

static struct tracked at_address(struct frame_address address)
{
	return (struct tracked){ .address = address };
}

/* gcc takes a small struct apart with ubfx, and puts it together with bfi. */
static struct tracked copied(const struct prologue *prologue, const struct aarch64_decoded *decoded)
{
	struct aarch64_bytes bytes = decoded->bytes;
	struct tracked source = prologue_read(prologue, decoded->from, bytes.from + decoded->size);
	if (!bytes.from && !bytes.to && !bytes.keeps_rest)
		return source;
	struct tracked result = prologue_read(prologue, decoded->to, bytes.keeps_rest ? REGISTER_BYTES : 0);
	memcpy(result.bytes + bytes.to, source.bytes + bytes.from, decoded->size * sizeof(*result.bytes));
	return result;
}

static bool index_is_constant(const struct prologue *prologue, const struct aarch64_decoded *decoded, int64_t *constant)
{
	struct frame_address index = prologue_address(prologue, decoded->index.number, 0);
	*constant = index.offset;
	return index.base == BASE_ZERO && decoded->index.bits == 64 && !decoded->index.shift;
}

/* Sets `result` for the few instructions with a result that can be followed. */
static bool compute(const struct prologue *prologue, const struct aarch64_decoded *decoded, struct tracked *result)
{
	int64_t constant = (int64_t)decoded->constant;
	switch (decoded->operation) {
	case AARCH64_COPY:
		*result = copied(prologue, decoded);
		return true;
	case AARCH64_SET:
		*result = at_address((struct frame_address){ BASE_ZERO, constant });
		return true;
	case AARCH64_ADD:
		*result = at_address(prologue_address(prologue, decoded->from, constant));
		return decoded->is_wide;
	case AARCH64_SUB_INDEX: /* a large frame */
		if (!decoded->is_wide || !index_is_constant(prologue, decoded, &constant))
			return false;
		*result = at_address(prologue_address(prologue, decoded->from, (int64_t)(0 - (uint64_t)constant)));
		return true;
	case AARCH64_AND: /* LLVM stores a bool so */
	case AARCH64_AND_INDEX:
		*result = prologue_read(prologue, decoded->from, 1);
		return (decoded->operation == AARCH64_AND || index_is_constant(prologue, decoded, &constant)) &&
		       constant == 1;
	default:
		return false;
	}
}

static void transfer(struct prologue *prologue, const struct aarch64_decoded *decoded)
{
	const struct instruction *instruction = &decoded->instruction;
	struct frame_address address = { 0 }, moved = prologue_address(prologue, decoded->from, decoded->base_advance);
	if (instruction->memory_size)
		address = prologue_address(prologue, decoded->from, instruction->memory_offset);
	for (unsigned i = 0; i <= instruction->is_pair; i++, address.offset += decoded->size) {
		unsigned number = decoded->data[i];
		if (decoded->operation == AARCH64_LOAD)
			prologue_write(prologue, number, prologue_load(prologue, address, decoded->size));
		else
			prologue_store(prologue, address, prologue_read(prologue, number, decoded->size),
			               decoded->size);
	}
	if (decoded->base_advance)
		prologue_write(prologue, decoded->from, at_address(moved));
}

static void forget_results(struct prologue *prologue, const struct instruction *instruction)
{
	if (instruction->writes_memory)
		prologue_store(prologue,
		               prologue_address(prologue, instruction->memory_base, instruction->memory_offset),
		               (struct tracked){ 0 }, instruction->memory_size);
	for (unsigned number = 0; number < AARCH64_REGISTER_COUNT; number++)
		if (registers_have(instruction->writes, number))
			prologue_write(prologue, number, (struct tracked){ 0 });
}

void aarch64_step_prologue(struct prologue *prologue, const struct instruction *instruction)
{
	struct aarch64_decoded decoded = aarch64_decode_word(instruction->bytes, instruction->address);
	struct tracked result;
	if (decoded.operation == AARCH64_LOAD || decoded.operation == AARCH64_STORE)
		transfer(prologue, &decoded);
	else if (compute(prologue, &decoded, &result))
		prologue_write(prologue, decoded.to, result);
	else
		forget_results(prologue, instruction);
}
