/* The value of -p: ids and names of processes, with commas or blanks between them. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Adds each process once to `pids`. Those that were given by their id are added to `by_id` too, unless that is NULL. */
struct error *pids_parse(struct arena *arena, const char *text, number_list *pids, number_list *by_id);
