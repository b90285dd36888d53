/* Defining the run's private events, without the places that the kernel refuses. */
#pragma once

#include "record/kernel/kernel_engine.h"

struct error *kernel_define(struct kernel_part *part);
uint64_t kernel_count_misses(struct kernel_part *part);
