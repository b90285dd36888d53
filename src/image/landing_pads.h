/* Where exceptions enter code. No instruction refers to those places; the tables that the unwinder reads do. */
#pragma once

#include "image/image.h"

/* Adds them all. False if some table is not understood, so that there may be more. */
bool image_add_landing_pads(const struct image *image, struct arena *arena, address_list *pads);
