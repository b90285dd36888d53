/* Branches, hints, barriers and system registers. */
#pragma once

#include "arch/aarch64/decode/decoded.h"

/* Bits 21:12 of a system instruction. */
enum system_code { WAIT_WITH_TIMEOUT = 0x31, HINT, BARRIER };

/* Bits 11:5 of a hint. */
enum hint {
	NOP = 0,
	XPACLRI = 7,
	PACIA1716 = 8,
	PACIB1716 = 10,
	AUTIB1716 = 14,
	PACIAZ = 24,
	PACIBSP = 27,
	AUTIBSP = 31,
	BTI = 32,
	BTI_JC = 38,
	CHKFEAT = 40,
};

/* False for a word that is not known. */
bool aarch64_decode_branch_or_system(struct aarch64_decoded *decoded);
