/* Go's globals, constants and types by the names that its source uses: http.DefaultClient, or plain counter. */
#pragma once

#include "dwarf/points/point.h"
#include "value/object.h"

/* Whether the image has a Go package of that name, or whose import path ends so. */
bool go_has_package(struct image *image, const char *package);
/* `package` may be a whole import path; NULL means that of the point's function. An error if several have the name. */
struct error *go_global_object(struct arena *arena, const struct point *point, const char *package, const char *name,
                               struct object *object, bool *found);
/* Those of a package, without its name. */
string_list go_global_names(struct arena *arena, const struct point *point, const char *package);
/* "Rect" or "http.Request". NULL unless there is just one. */
const struct type *go_type_named(const struct point *point, const char *name);
