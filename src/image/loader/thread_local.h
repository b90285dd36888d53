/*
 * Where the thread at a hit has its thread-local variables. Each result is a plain expr over the thread pointer, loads
 * and addresses of the probed file. It is missing, at once or at the hit, wherever the address would not be sure.
 */
#pragma once

#include "image/image.h"

/* The address of the thread's errno, at a hit in `probed`. */
const struct expr *thread_local_errno_address(struct arena *arena, struct image *probed);
/* The start of the file's own block, from which EXPR_TLS counts, at a hit in that file. */
const struct expr *thread_local_block(struct arena *arena, struct image *image);
