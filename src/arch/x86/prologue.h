#pragma once

#include "arch/prologue.h"

void x86_step_prologue(struct prologue *prologue, const struct instruction *instruction);
