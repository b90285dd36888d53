/* Loads, stores and atomic operations. */
#pragma once

#include "arch/aarch64/decode/decoded.h"

/* False for a word that is not known. */
bool aarch64_decode_access(struct aarch64_decoded *decoded);
