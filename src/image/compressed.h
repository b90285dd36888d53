/* The compressions that kernel modules and embedded symbols come in. */
#pragma once

#include "base/buf.h"

/* Appends xz, zstd or gzip data unpacked, and anything else as it is. False if the data is damaged. */
bool decompress(const void *bytes, size_t size, struct buf *out);
