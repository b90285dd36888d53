/* Branches, hints, barriers and system registers. */
#pragma once

#include "arch/aarch64/decode/decoded.h"

/* False for a word that is not known. */
bool aarch64_decode_branch_or_system(struct aarch64_decoded *decoded);
