/* Finding the tables of names in an event's print format. */
#pragma once

#include <event-parse.h>

#include "value/view/field_names.h"

/*
 * NULL unless the format prints the field by just one table, whatever the other fields are. kvm_exit, say, names its
 * reason by one table on Intel and by another on AMD, and so gets none.
 */
const struct field_names *format_names_of(struct arena *arena, const struct tep_event *event, const char *field);
