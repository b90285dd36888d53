/* What an image that Go's linker made says of itself, with or without symbols. */
#pragma once

#include "image/go/table.h"
#include "image/image.h"

struct go_program {
	const char *problem; /* why the table is empty, or NULL */
	struct go_table table;
	/* On first use, by go_inlined_names. */
	bool has_inlined_names, lacks_inlined_names;
	string_list inlined_names;
};

/* NULL for an image without Go code. */
const struct go_program *image_go_program(struct image *image);
/* False outside Go code. */
bool image_go_function(struct image *image, uint64_t address, struct go_function *function);
/* Each function that is inlined somewhere, once; NULL if that cannot be read. */
const string_list *go_inlined_names(struct image *image);
/* Whether it takes its arguments in registers, as all do but those of assembly and cgo, and the bridges from them. */
bool go_takes_registers(struct image *image, const struct go_function *function);
