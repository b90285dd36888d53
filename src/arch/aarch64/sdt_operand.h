#pragma once

#include "arch/aarch64/regs/regs.h"

const struct location *aarch64_sdt_operand(struct arena *arena, const char *text,
                                           const struct expr *(*find_symbol)(void *context, const char *name),
                                           void *context);
