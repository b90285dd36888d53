/* Views of network addresses. */
#pragma once

#include "value/view/view.h"

/* Of 4 or 16 bytes in network order, or of a pointer to a type of that size. */
struct error *view_ip(struct arena *arena, struct object object, struct view *view);
/* Of a socket address of any type, or of a pointer to one. */
struct error *view_socket_address(struct arena *arena, struct object object, struct view *view);
