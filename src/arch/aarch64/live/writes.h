#pragma once

#include "arch/live.h"

bool aarch64_set_watches(int tid, const struct hardware_watch *watches, size_t count);
struct writes aarch64_finish_write(struct trapped_thread *thread);
