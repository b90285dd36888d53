/* Arithmetic in BPF, with the results that value/operation.c has. Floats it can only compare, and cast to integers. */
#pragma once

#include "tracefs/bpf/machine/shared.h"
#include "value/operation.h"

/* The result takes the place of LEFT. R3 and R4 are overwritten. */
enum { LEFT = R1, RIGHT = R2, STATUS = R5 };

bool arithmetic_is_compiled(enum operation operation);
/* Whether it may have no result, and then adds that to STATUS. */
bool arithmetic_is_partial(enum operation operation);
/* About how many instructions it takes. */
size_t arithmetic_weight(enum operation operation);
void arithmetic_compile(struct assembly *code, enum operation operation);
