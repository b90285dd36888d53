/* Floats and vectors. Each is false for a word that it does not know. */
#pragma once

#include "arch/aarch64/decode/decoded.h"

/* A vector that is only added to, or partly kept, does not count as read. */
bool aarch64_decode_vector(struct aarch64_decoded *decoded);
/* SVE is told apart only as far as the general registers and memory go. It counts as touching every vector. */
bool aarch64_decode_scalable(struct aarch64_decoded *decoded);
