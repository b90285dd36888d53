/* Statically defined probes, as <sys/sdt.h> notes them. */
#pragma once

#include "image/image.h"

struct sdt_note {
	const char *provider, *name;
	const char *arguments; /* like "-4@%edi 8@-16(%rbp)" */
	uint64_t address;
	uint64_t semaphore; /* or 0 */
};

typedef VEC(struct sdt_note) sdt_list;
sdt_list sdt_notes(struct arena *arena, const struct image *image);
object_list sdt_arguments(struct arena *arena, struct image *image, const struct sdt_note *note);
