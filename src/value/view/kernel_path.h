/* The view of a kernel file, path or dentry as its name in the tree of mounts. */
#pragma once

#include "value/view/view.h"

/* Of one of the three, or of a pointer to one. `mount` is the kernel's struct mount, or NULL if that is not known. */
struct error *view_kernel_path(struct arena *arena, struct object object, const struct type *mount, struct view *view);
