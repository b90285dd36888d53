#pragma once

#include "arch/prologue.h"

void aarch64_step_prologue(struct prologue *prologue, const struct instruction *instruction);
