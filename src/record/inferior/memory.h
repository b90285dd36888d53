/* Reaching an address space's memory, with few descriptors or few rights. */
#pragma once

#include "record/inferior/tracer.h"

bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size);
bool space_write(const struct space *space, uint64_t address, const void *bytes, size_t size);
/* A word at most, of a stopped thread. Its space need not be known or open. */
bool task_read_code(const struct task *task, uint64_t address, void *bytes, size_t size);
/* It may close the memory of another space. */
bool space_open(struct tracer *tracer, struct space *space, pid_t tid);
/* The same for a process that stands still, even if it is not dumpable. With `refreshes`, space_refresh too. */
bool space_open_held(struct tracer *tracer, struct task *task, bool refreshes);
/* The same where only this thread is stopped, with a note if it fails. */
void space_open_for_hits(struct tracer *tracer, struct task *task, bool refreshes);
