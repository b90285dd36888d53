/*
 * Reading perf events. A source is opened on each CPU for each target, and writes to that CPU's ring. The rings are
 * merged by time: side-band records keep the session's processes up to date, and samples become hits.
 * The engine embeds this, adds a source for each of its private events, and decodes their samples itself.
 */
#pragma once

#include "record/engine/engine.h"
#include "record/perf/rings.h"

struct kernel_part;
struct sample;

enum source_kind {
	SOURCE_SIDE_BAND,
	SOURCE_PRIVATE,
	SOURCE_TRACEPOINT,
	SOURCE_SAMPLER,
	SOURCE_WRITES /* opened by the engine */
};

/* One perf event, opened for each CPU and thread. */
struct source {
	size_t index;
	enum source_kind kind;
	const char *name;
	struct perf_event_attr attributes;
	enum ring_kind ring;
	size_t largest_record;
	bool is_uprobe;
	bool is_silent; /* a BPF program records it. It is opened only to set uprobes, on one CPU and with no ring */
	bool has_strangers; /* it is open for all processes, though the side-band records are the targets' alone */
	const char *filter; /* in the syntax of tracefs; or NULL */
	const struct private_event *event; /* which only the engine looks into */
	struct kernel_part *part;          /* that has the event */
	unsigned fields_at;                /* in a private event's raw hit */
	const struct tracepoint *tracepoint;
	const struct site_info *info; /* of the sampler */
};

struct descriptor {
	uint64_t id;
	int fd;
	const struct source *source;
	struct ring *ring; /* or NULL */
	bool is_connected;
	uint64_t lost;   /* when it was last asked */
	uint32_t serial; /* of a watchpoint's event */
};

/* A set of process ids. */
struct family_member {
	int32_t pid;
	UT_hash_handle hh;
};

struct perf_events {
	struct engine *engine;
	struct error *(*on_private_sample)(struct perf_events *perf, const struct source *source,
	                                   const struct sample *sample, struct firing firing,
	                                   struct stack_source *stack);
	struct error *(*on_write)(struct perf_events *perf, const struct descriptor *descriptor,
	                          const struct sample *sample, struct firing firing, struct stack_source *stack);
	/* The new sources have been opened for this thread, or with -1 for all. */
	void (*on_thread)(struct perf_events *perf, int32_t tid);
	struct error *(*on_bpf_record)(const struct ring *ring, const struct perf_event_header *record);
	struct arena arena;
	VEC(struct source) sources;
	size_t first_new_source;            /* those before it are open, as an earlier plan's */
	VEC(struct descriptor) descriptors; /* by id */
	VEC(int) helpers;                   /* descriptors that record nothing */
	VEC(int) trials;                    /* the same, but needed only until the new sources are open */
	struct rings rings;
	VEC(struct ring) other_rings; /* to go after perf's own */
	size_t cpu_count, deepest_kernel_stack;
	bool counts_losses;  /* the kernel can say exactly how many */
	bool may_be_doubled; /* a thread that began during attaching may have inherited what it was given too */
	bool contexts_may_swap;
	bool is_halted;
	bool has_seen_exec, has_lost_side_band;
	/* Where the events had to be opened for all processes, those that are to be recorded. */
	bool keeps_to_family;
	struct family_member *family;
	number_list attached; /* the processes of -p, and those that they started meanwhile */
	uint64_t halt_time;
	uint64_t lost[RING_KINDS];
	uint64_t side_band_lost_at;
	int32_t own_pid;
};

void perf_events_init(struct perf_events *perf, struct engine *engine);
/* Disables all sources but the side-band's, and drains the rings. */
void perf_events_halt(struct perf_events *perf);
/* Once every record is delivered. */
void perf_events_note_losses(const struct perf_events *perf);
void perf_events_close_trials(struct perf_events *perf);
/* It may be called again. */
void perf_events_close(struct perf_events *perf);
void perf_events_free(struct perf_events *perf);

#define FOR_EACH_NEW_SOURCE(each, perf) \
	for (struct source *each = (perf)->sources.items + (perf)->first_new_source; \
	     each < (perf)->sources.items + (perf)->sources.count; each++)
