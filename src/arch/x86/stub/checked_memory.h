/*
 * The runtime's routines that read the program's memory. A fault cannot be allowed: if SIGSEGV is blocked, the kernel
 * drops the program's handler before the tracer hears of it. So each page is first tried with a system call, and the
 * process remembers those that passed until it next changes a mapping.
 */
#pragma once

#include "arch/x86/stub/runtime.h"

void checked_memory_compile(struct assembler *code, struct runtime *runtime);
