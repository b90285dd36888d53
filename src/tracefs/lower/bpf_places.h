/* Sharing a plan's addresses out among the events that BPF programs serve. All the sites at an address are one probe.
 */
#pragma once

#include "base/map.h"
#include "tracefs/lower/lower.h"

struct bpf_lowering {
	struct body_options body;
	uint64_t kernel_bias;       /* or KERNEL_BIAS_UNKNOWN */
	struct slot_needs needs[2]; /* of uprobes, and of kprobes */

	/* Its own. */
	bool *keeps_words; /* by the id of an entry state */
	bool serves_solitary;
	struct map bodies, keys;
};

void bpf_places_begin(struct arena *arena, const struct plan *plan, struct bpf_lowering *bpf);
/* `sites` share their address, and whether they fire after a return. */
bool bpf_can_serve(const struct bpf_lowering *bpf, const site_list *sites);
void bpf_places_add(struct arena *arena, struct lowered *lowered, struct bpf_lowering *bpf, site_list sites,
                    uint64_t semaphore);

/* Only tracefs can find a module's globals, by their names. And a program sees no record of another tool's probe. */
bool site_is_beyond_bpf(const struct site *site);
/* The steps that BPF could not do, if the site were alone at its address. */
step_gaps bpf_unreadable_steps(struct arena *arena, const struct site *site);
