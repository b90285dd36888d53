#pragma once

#include "arch/arch.h"

void aarch64_trace_code(struct arena *arena, struct code_trace *trace);
