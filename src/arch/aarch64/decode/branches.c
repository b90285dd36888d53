#include "arch/aarch64/decode/branches.h"

static void branch_by(struct aarch64_decoded *decoded, enum flow flow, int64_t words)
{
	decoded->instruction.flow = flow;
	decoded->instruction.target = decoded->instruction.address + (uint64_t)words * AARCH64_INSTRUCTION_SIZE;
	if (flow == FLOW_CALL)
		writes(decoded, AARCH64_LR);
}

static void branch_on_bits(struct aarch64_decoded *decoded, uint64_t mask, int64_t words)
{
	decoded->operation = bit(decoded, 24) ? AARCH64_IF_NOT_ZERO : AARCH64_IF_ZERO;
	decoded->from = reads(decoded, x_or_zero(decoded, RD));
	decoded->constant = mask;
	branch_by(decoded, FLOW_BRANCH, words);
}

static void branch_on_flags(struct aarch64_decoded *decoded)
{
	decoded->operation = AARCH64_IF_FLAGS;
	decoded->constant = field(decoded, 3, 0);
	reads(decoded, AARCH64_PSTATE);
	branch_by(decoded, FLOW_BRANCH, signed_field(decoded, 23, 5));
}

static bool branch_through_register(struct aarch64_decoded *decoded)
{
	enum { JUMP, CALL, RETURN, EXCEPTION_RETURN = 4 };
	static const enum flow flows[] = { [JUMP] = FLOW_JUMP, [CALL] = FLOW_CALL, [RETURN] = FLOW_RETURN };
	unsigned code = field(decoded, 23, 21);
	if (field(decoded, 20, 12) != 0x1f0 || (code > RETURN && code != EXCEPTION_RETURN))
		return false;
	if (code == EXCEPTION_RETURN) {
		decoded->instruction.flow = FLOW_STOP;
		return true;
	}
	decoded->operation = AARCH64_GO_THROUGH;
	decoded->instruction.flow = flows[code];
	decoded->authenticates = bit(decoded, 11);
	bool is_signed_return = code == RETURN && decoded->authenticates;
	decoded->from = reads(decoded, is_signed_return ? AARCH64_LR : x_or_zero(decoded, RN));
	if (is_signed_return || bit(decoded, 24))
		reads(decoded, x_or_sp(decoded, RD));
	if (code == CALL)
		writes(decoded, AARCH64_LR);
	return true;
}

/* The kernel gives its result in x0; Go's assembly expects a second in x1. */
static void decode_exception(struct aarch64_decoded *decoded)
{
	bool comes_back = field(decoded, 23, 21) == 0; /* svc, hvc and smc */
	if (!comes_back) {
		decoded->instruction.flow = FLOW_STOP;
		return;
	}
	decoded->instruction.reads = registers_range(AARCH64_X0, AARCH64_X8 + 1);
	decoded->instruction.writes = registers_range(AARCH64_X0, 2);
	decoded->instruction.reads_memory = decoded->instruction.writes_memory = true;
}

static void sign(struct aarch64_decoded *decoded, unsigned pointer, unsigned modifier)
{
	decoded->operation = AARCH64_SIGN;
	decoded->to = writes(decoded, reads(decoded, pointer));
	reads(decoded, modifier);
}

static void decode_hint(struct aarch64_decoded *decoded)
{
	unsigned hint = field(decoded, 11, 5);
	if (hint == XPACLRI)
		sign(decoded, AARCH64_LR, AARCH64_ZERO);
	else if (hint >= PACIAZ && hint <= AUTIBSP)
		sign(decoded, AARCH64_LR, hint % 2 ? AARCH64_SP : AARCH64_ZERO);
	else if (hint >= PACIA1716 && hint <= AUTIB1716 && hint % 2 == 0)
		sign(decoded, AARCH64_X17, AARCH64_X16);
	else if (hint == CHKFEAT)
		writes(decoded, reads(decoded, AARCH64_X16));
	decoded->instruction.does_nothing = hint == NOP || (hint >= BTI && hint <= BTI_JC && hint % 2 == 0);
}

static void decode_system_register(struct aarch64_decoded *decoded)
{
	enum { NZCV = 0xda10, TPIDR_EL0 = 0xde82, DC_ZVA = 0x5ba1, DC_GZVA = 0x5ba4 };
	unsigned name = field(decoded, 20, 5);
	unsigned own = name == NZCV ? AARCH64_PSTATE : name == TPIDR_EL0 ? AARCH64_TPIDR : AARCH64_ZERO;
	bool is_read = bit(decoded, 21);
	reads(decoded, is_read ? own : x_or_zero(decoded, RD));
	writes(decoded, is_read ? x_or_zero(decoded, RD) : own);
	decoded->instruction.writes_memory = decoded->instruction.writes_in_bulk = name == DC_ZVA || name == DC_GZVA;
}

static bool decode_system(struct aarch64_decoded *decoded)
{
	enum { SET_STATE = 0x4 };
	unsigned code = field(decoded, 21, 12);
	if (field(decoded, 20, 19) != 0)
		decode_system_register(decoded);
	else if (code == HINT)
		decode_hint(decoded);
	else if (code == WAIT_WITH_TIMEOUT)
		reads(decoded, x_or_zero(decoded, RD));
	else if (!bit(decoded, 21) && field(decoded, 15, 12) == SET_STATE) /* smstart clears the vectors */
		decoded->instruction.writes =
			registers_union(registers_of(AARCH64_PSTATE), registers_range(AARCH64_V0, 32));
	else
		return code == BARRIER;
	return true;
}

bool aarch64_decode_branch_or_system(struct aarch64_decoded *decoded)
{
	if (field(decoded, 30, 26) == 0x05)
		branch_by(decoded, bit(decoded, 31) ? FLOW_CALL : FLOW_JUMP, signed_field(decoded, 25, 0));
	else if (field(decoded, 30, 25) == 0x1a)
		branch_on_bits(decoded, bit(decoded, 31) ? UINT64_MAX : UINT32_MAX, signed_field(decoded, 23, 5));
	else if (field(decoded, 30, 25) == 0x1b)
		branch_on_bits(decoded, UINT64_C(1) << (bit(decoded, 31) * 32 + field(decoded, 23, 19)),
		               signed_field(decoded, 18, 5));
	else if (field(decoded, 31, 24) == 0x54)
		branch_on_flags(decoded);
	else if (field(decoded, 31, 24) == 0xd4)
		decode_exception(decoded);
	else if (field(decoded, 31, 25) == 0x6b)
		return branch_through_register(decoded);
	else
		return field(decoded, 31, 22) == 0x354 && decode_system(decoded);
	return true;
}
