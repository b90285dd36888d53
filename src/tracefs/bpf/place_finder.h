/*
 * Telling which of an event's places has fired. A kprobe is known by its address. A uprobe's address depends on where
 * its file is mapped, so its offset and path are read from the kernel's own struct trace_uprobe, which the task points
 * to during a hit. That is no stable interface: BTF must have those members, and at each hit the address there must be
 * the thread's and the offset one of ours. Any other hit is counted, and is not recorded.
 */
#pragma once

#include "tracefs/bpf/event_program.h"

/* The key of a place in a program, which the kernel was given as /proc/self/fd/N. */
struct place_key place_key_in_file(int descriptor, uint64_t offset);

/* Stores AT_FIRED and AT_PLACE. It overwrites R7 to R9. */
void compile_place_finder(struct assembly *code, struct kernel_structs *structs, const struct event_code *event,
                          struct label *leave);
