#pragma once

#include "arch/live.h"

bool aarch64_make_detour(const uint8_t *bytes, size_t size, uint64_t from, uint64_t to, struct detour *detour);
