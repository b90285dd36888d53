#include "arch/aarch64/live/emulate.h"

#include "arch/aarch64/live/thread.h"

static uint64_t value_of(const struct thread_registers *general, unsigned number)
{
	return number == AARCH64_ZERO ? 0 : general->words[number];
}

/* An odd condition is the opposite of the even one before it, but for the last. */
static bool condition_holds(unsigned condition, uint64_t pstate)
{
	enum { NEVER_MEANS_ALWAYS = 15 };
	bool n = pstate >> 31 & 1, z = pstate >> 30 & 1, c = pstate >> 29 & 1, v = pstate >> 28 & 1;
	const bool even[] = { z, c, n, v, c && !z, n == v, n == v && !z, true };
	return condition == NEVER_MEANS_ALWAYS || even[condition / 2] != condition % 2;
}

static bool is_taken(const struct aarch64_decoded *branch, const struct thread_registers *general)
{
	if (branch->instruction.flow != FLOW_BRANCH)
		return true;
	if (branch->operation == AARCH64_IF_FLAGS)
		return condition_holds((unsigned)branch->constant, general->words[AARCH64_PSTATE]);
	bool is_zero = !(value_of(general, branch->from) & branch->constant);
	return is_zero == (branch->operation == AARCH64_IF_ZERO);
}

bool aarch64_is_direct_branch(const struct aarch64_decoded *decoded)
{
	enum flow flow = decoded->instruction.flow;
	return flow != FLOW_NEXT && flow != FLOW_STOP && decoded->operation != AARCH64_GO_THROUGH;
}

bool aarch64_emulate(const uint8_t *bytes, struct thread_registers *general)
{
	enum { TAG_AT = 56 };
	struct aarch64_decoded decoded = aarch64_decode_word(bytes, general->words[AARCH64_PC]);
	uint64_t after = instruction_end(&decoded.instruction), next = after;
	bool is_blr = (decoded.word & 0xfffffc1f) == 0xd63f0000;
	if (aarch64_is_direct_branch(&decoded))
		next = is_taken(&decoded, general) ? decoded.instruction.target : after;
	else if (is_blr) /* a branch drops the tag of its target */
		next = (uint64_t)sign_extend(value_of(general, decoded.from), TAG_AT);
	else if (decoded.operation != AARCH64_ADDRESS)
		return false;
	else if (decoded.to != AARCH64_ZERO)
		general->words[decoded.to] = decoded.constant;
	if (decoded.instruction.flow == FLOW_CALL)
		general->words[AARCH64_LR] = after;
	move_pc(general, next);
	return true;
}
