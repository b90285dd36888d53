#include "arch/aarch64/decode/decode.h"

#include "arch/aarch64/decode/branches.h"
#include "arch/aarch64/decode/integers.h"
#include "arch/aarch64/decode/memory.h"
#include "arch/aarch64/decode/vectors.h"

/* False for a word that is not known. */
static bool decode_group(struct aarch64_decoded *decoded)
{
	unsigned group = field(decoded, 28, 25);
	if (field(decoded, 31, 16) == 0) { /* udf */
		decoded->instruction.flow = FLOW_STOP;
		return true;
	}
	if (group == 0x2)
		return aarch64_decode_scalable(decoded);
	if ((group & 0xe) == 0x8)
		return aarch64_decode_with_constant(decoded);
	if ((group & 0xe) == 0xa)
		return aarch64_decode_branch_or_system(decoded);
	if ((group & 0x5) == 0x4)
		return aarch64_decode_access(decoded);
	if ((group & 0x7) == 0x5)
		return aarch64_decode_with_registers(decoded);
	return (group & 0x7) == 0x7 && aarch64_decode_vector(decoded);
}

static struct aarch64_decoded blank(const uint8_t *bytes, uint64_t address)
{
	return (struct aarch64_decoded){
		.instruction = { .address = address, .bytes = bytes, .length = AARCH64_INSTRUCTION_SIZE },
		.word = (uint32_t)read_number(bytes, AARCH64_INSTRUCTION_SIZE),
		.to = AARCH64_ZERO,
		.from = AARCH64_ZERO,
		.data = { AARCH64_ZERO, AARCH64_ZERO },
		.index.number = AARCH64_ZERO,
	};
}

struct aarch64_decoded aarch64_decode_word(const uint8_t *bytes, uint64_t address)
{
	struct aarch64_decoded decoded = blank(bytes, address);
	if (decode_group(&decoded))
		return decoded;
	decoded = blank(bytes, address);
	decoded.is_not_known = true;
	decoded.instruction.reads = decoded.instruction.writes = ALL_REGISTERS;
	decoded.instruction.reads_memory = decoded.instruction.writes_memory = true;
	decoded.instruction.hazard = "the instruction there is of a kind that is not known, or is data";
	return decoded;
}

bool aarch64_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *instruction)
{
	if (size < AARCH64_INSTRUCTION_SIZE || address % AARCH64_INSTRUCTION_SIZE)
		return false;
	*instruction = aarch64_decode_word(bytes, address).instruction;
	return true;
}
