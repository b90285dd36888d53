/* A stopped thread's hardware watchpoints and breakpoints. On failure, errno says why. */
#pragma once

#include "arch/live.h"

enum { MOST_DEBUG_SLOTS = 16 };

/* Of `watches`, it sets those that have a bit in `chosen`, and takes out any others. */
bool aarch64_choose_watches(int tid, const struct hardware_watch *watches, size_t count, unsigned chosen);
/* Replaces them all. Each traps before its instruction, and goes on doing so until it is taken out. */
bool aarch64_set_hardware_breakpoints(int tid, const uint64_t *addresses, size_t count);
/* Those that are set, and how many. */
size_t aarch64_hardware_breakpoints(int tid, uint64_t addresses[MOST_DEBUG_SLOTS]);
