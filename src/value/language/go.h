/* Go's strings, slices, maps and interfaces. */
#pragma once

#include "value/language/contents.h"
#include "value/language/sequence.h"

/*
 * In an interface, a value that is just a pointer is the data word itself; any other is where that points. The type's
 * descriptor says which: up to Go 1.25 in its kind, and then in its flags, which are three bytes before that.
 */
enum { GO_TYPE_FLAGS_AT = 20, GO_TYPE_IS_DIRECT = 0x20000020 };

bool go_contents_of(struct arena *arena, struct object object, struct contents *contents);
/* The value in an interface whose dynamic type is `type`, from the address of its descriptor and the data word. */
struct object go_interface_value(struct arena *arena, const struct type *type, const struct expr *descriptor,
                                 const struct expr *data);
/* As %T prints it. `descriptor` is an address as linked. */
struct sequence go_type_name(struct arena *arena, const dynamic_type_list *types, const struct expr *descriptor);
