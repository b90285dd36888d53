/* The compressions that kernel modules, embedded symbols and debug sections come in. */
#pragma once

#include "base/buf.h"
#include "image/image.h"

/* Appends xz, zstd or gzip data unpacked, and anything else as it is. False if the data is damaged. */
bool decompress(const void *bytes, size_t size, struct buf *out);
/* For libdw, which takes more than twice as long for zlib, and may not know zstd. A damaged section stays as it is. */
void decompress_debug_sections(struct image *image, Elf *elf);
