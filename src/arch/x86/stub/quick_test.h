/*
 * Most of a false condition's cost is the saving of registers. So where a part of the condition is about registers
 * alone, a body first tests that with only two of them saved. For `f if n > 3 && p->x`:
 *
 *     save %rax, %rcx and the flags
 *     n > 3?   no:  count the hit as filtered, restore, return
 *              yes: restore, and start the usual way, which judges the whole condition
 */
#pragma once

#include "arch/x86/stub/layout.h"
#include "arch/x86/stub/runtime.h"

/* For a site that is alone at its place. It adds nothing if the condition has no such part. */
void quick_test_compile(struct assembler *code, const struct runtime *runtime, const struct stub_site *site);
