/* The C library of a probed file's process, and how a hit in that file finds it. */
#pragma once

#include "image/image.h"

struct c_library {
	struct image *image;     /* the probed file itself, if that is libc or a static program */
	const struct expr *bias; /* NULL in that case */
	/* Whether the process has this very build at that bias. Nothing that is read from there counts otherwise. */
	const struct expr *is_there;
};

/* Whether that is glibc's, by its name. */
bool c_library_is_at(const char *path);
/* Returns why it cannot be found, or NULL. */
const struct reason *c_library_find(struct arena *arena, struct image *probed, struct c_library *libc);
/* Where an address of the library is at a hit. */
const struct expr *c_library_address(struct arena *arena, const struct c_library *libc, uint64_t address);
/* `expr` if the library is the one that was planned for; else missing. */
const struct expr *c_library_checked(struct arena *arena, const struct c_library *libc, const struct expr *expr);
