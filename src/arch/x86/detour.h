#pragma once

#include "arch/live.h"

enum { X86_INT3 = 0xcc };

bool x86_make_detour(const uint8_t *bytes, size_t size, uint64_t from, uint64_t to, struct detour *detour);
/* The same. With `runs_on`, where the instruction would go on to the next, the copy runs off its own end. */
bool x86_move(const uint8_t *bytes, size_t size, uint64_t from, uint64_t to, bool runs_on, struct detour *detour);
