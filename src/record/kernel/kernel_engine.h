/* The engine that has the kernel fetch the values, and reads them through perf_event_open. */
#pragma once

#include "record/bpf/programs.h"
#include "record/kernel/watches.h"
#include "tracefs/lower/lower.h"
#include "tracefs/run_group.h"

/* What the kernel has for one plan. A run has one, and another for each plan that it gains. */
struct kernel_part {
	struct kernel_engine *engine;
	struct coverage *coverage;
	struct lowered lowered;
	struct bpf_programs programs;
	struct run_group group;
	size_t first_helper, helper_end; /* its own among perf's, if it is a further part */
};

struct kernel_engine {
	struct engine engine;
	struct perf_events perf;
	struct arena arena;
	VEC(struct kernel_part *) parts;
	struct followed_processes followed;
	struct kernel_watches watches;
	bool is_armed;
	uint64_t missed_by_kprobes;
	struct zero_doubts {
		const struct image *cause; /* a probed file that may make guard pages, or NULL */
		int32_t pid;               /* and page, that was last found readable */
		uint64_t page, count;
	} zeros;
};

struct engine *kernel_engine_new(void);
