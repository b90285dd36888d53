/*
 * Where a thread has a file's thread-local variables. image/loader/thread_local.h has an expr for that. But an expr has
 * no loop, and must find libc from the file's GOT; where it fails, glibc's lists are walked here.
 */
#pragma once

#include "record/ptrace/ptrace_engine.h"
#include "value/machine.h"

/* Returns the reason for a failure, or NULL. */
const struct reason *tls_block(struct tracer *tracer, const struct task *task, struct loaded_file *loaded,
                               const struct machine *machine, uint64_t *block);
