/* A plan's BPF programs: loading them, putting them on its events, and starting and stopping them. */
#pragma once

#include "record/bpf/followed.h"
#include "record/perf/events.h"
#include "tracefs/bpf/channel.h"
#include "tracefs/lower/lower.h"

/* A channel, with what the recorder has had from it. */
struct open_channel {
	struct channel channel;
	uint64_t complete_until[MOST_RINGS]; /* each ring had no record from before then when it was last emptied */
	uint64_t lost, lost_until;
	struct dropped_hits dropped_in_all, dropped_before_last; /* that is the last hit that --max-hits lets count */
};

struct bpf_programs {
	struct perf_events *perf;
	struct coverage *coverage;
	const struct lowered *lowered;
	struct open_channel channels[2];     /* of uprobes, and of kprobes */
	struct followed_processes *followed; /* the run's; whoever needs it first opens it */
	size_t ring_divisor;                 /* its rings are this many times smaller than is usual */
	VEC(int) by_event;                   /* descriptors, or -1 */
	uint64_t unplaced, missed;
};

/* Lowers the plan for BPF, and loads it. After an error nothing is left, and the plan is to be lowered without BPF. */
struct error *programs_load(struct bpf_programs *programs, struct arena *arena, struct lowered *lowered);
/* Once the perf events of its sources, which are the new ones, are open. */
struct error *programs_attach(struct bpf_programs *programs);
void programs_set_recording(struct bpf_programs *programs, bool is_recording);
/* Takes the last counts, once the rings have been emptied for the last time. */
void programs_take_counts(struct bpf_programs *programs);
/* It may be called again. */
void programs_close(struct bpf_programs *programs);

#define FOR_EACH_CHANNEL(each, programs) \
	for (struct open_channel *each = (programs)->channels; each < (programs)->channels + 2; each++)
