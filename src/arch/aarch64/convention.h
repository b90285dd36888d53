#pragma once

#include "arch/aarch64/regs/regs.h"

void aarch64_place_parameters(struct arena *arena, const struct signature *signature,
                              const struct location **locations);
const struct location *aarch64_place_result(struct arena *arena, const struct type *type);
