/* A thread can have only one tracer, so a program that needs ptrace for itself must not be kept under ours. */
#pragma once

#include "image/image.h"

/* As debuggers and strace do, and LeakSanitizer when the program exits. A raw system call is not noticed. */
bool image_uses_ptrace(struct image *image);
