#pragma once

#include "arch/aarch64/decode/decoded.h"

/* Every word is something, if only an instruction that is not known. */
struct aarch64_decoded aarch64_decode_word(const uint8_t *bytes, uint64_t address);
bool aarch64_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *instruction);
