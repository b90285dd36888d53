/* The kernel never says at definition that it refuses an instruction, so each refusal has to be foreseen. */
#include "arch/aarch64/probing.h"

#include "arch/aarch64/decode/branches.h"
#include "arch/aarch64/decode/decode.h"

static bool is_exception(const struct aarch64_decoded *decoded)
{
	return field(decoded, 31, 24) == 0xd4 || decoded->instruction.flow == FLOW_STOP;
}

/* Reading other system registers may trap, and the kernel then finishes the instruction behind the step's back. */
static bool is_steppable_system(const struct aarch64_decoded *decoded)
{
	unsigned hint = field(decoded, 11, 5);
	if (field(decoded, 21, 12) == HINT)
		return decoded->instruction.does_nothing || hint == XPACLRI || hint == PACIA1716 || hint == PACIB1716 ||
		       (hint >= PACIAZ && hint <= PACIBSP);
	return field(decoded, 21, 12) == BARRIER || registers_have(decoded->instruction.reads, AARCH64_TPIDR);
}

const char *aarch64_uprobe_refusal(const struct instruction *instruction)
{
	struct aarch64_decoded decoded = aarch64_decode_word(instruction->bytes, instruction->address);
	if (is_exception(&decoded))
		return "the kernel does not probe a system call or a trapping instruction";
	if (decoded.authenticates)
		return "the kernel does not probe a branch that authenticates its pointer";
	if (decoded.operation == AARCH64_IF_FLAGS && bit(&decoded, 4))
		return "the kernel would not take this conditional branch for one";
	if (field(&decoded, 31, 22) == 0x354 && !is_steppable_system(&decoded))
		return "the kernel does not probe this hint or system instruction";
	if (field(&decoded, 29, 23) == 0x10) /* casp too */
		return "the kernel does not probe an exclusive access";
	return NULL;
}

bool aarch64_uprobe_emulates(const struct instruction *instruction)
{
	struct aarch64_decoded decoded = aarch64_decode_word(instruction->bytes, instruction->address);
	return (instruction->flow != FLOW_NEXT || decoded.operation == AARCH64_ADDRESS) &&
	       !aarch64_uprobe_refusal(instruction);
}

bool aarch64_can_displace(const struct instruction *instruction)
{
	struct aarch64_decoded decoded = aarch64_decode_word(instruction->bytes, instruction->address);
	return !is_exception(&decoded);
}
