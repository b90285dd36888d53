/* Data processing in the general registers. Each is false for a word that it does not know. */
#pragma once

#include "arch/aarch64/decode/decoded.h"

bool aarch64_decode_with_constant(struct aarch64_decoded *decoded);
bool aarch64_decode_with_registers(struct aarch64_decoded *decoded);
