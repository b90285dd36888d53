/*
 * A plan as a run's private tracefs events. Removing an event takes tens of milliseconds and a further address in
 * it almost nothing, so many addresses share an event. A BPF program serves it, and it has no fields; or else its
 * fields are generic, and a number says which address fired.
 */
#pragma once

#include "probe/plan/coverage.h"
#include "tracefs/bpf/event_program.h"
#include "tracefs/lower/fields.h"

/* Added to the number of a poison probe, since the kernel refuses a repeated line. */
#define POISON_PROBE_FLAG UINT32_C(0x40000000)

/* The kernel compares each new line with the event's others. */
enum { MOST_PROBES_IN_EVENT = 2000 };

/* A uprobe or kprobe: sites at one address. With fields, they are those of one spec. */
struct private_probe {
	site_list sites;
	uint64_t semaphore;
	size_t event;
	struct fields fields;
	const struct site_log *logs; /* by site, in place of the fields; or NULL */
};

struct private_event {
	bool in_kernel, after_return, takes_stack;
	struct layout layout;
	size_t probe_count;
	struct event_code *code;             /* in place of the layout and a perf sample; or NULL */
	const struct traced_event *existing; /* then the run does not define it, and must hide no hit of it; or NULL */
	site_list sampled_sites;             /* of an existing event that has no program */
	bool is_solitary;                    /* its program takes any hit for one of its only probe */
};

struct lowered {
	const struct coverage *coverage;
	VEC(struct private_probe) probes; /* by number */
	VEC(struct private_event) events;
};

struct bpf_lowering;

/* They share their address, and whether they fire after a return. */
bool sites_fire_together(const struct site *left, const struct site *right);
/* At one address, events fire in the order of their indexes. So a probe can join none before this. */
size_t lowered_first_event_for(const struct lowered *lowered, const struct site *site);
bool lowered_has_events_at_one_address(const struct lowered *lowered);

/* Marks in `coverage` what the kernel cannot read. Where `bpf` is NULL, all events have fields. */
struct lowered plan_lower(struct arena *arena, struct coverage *coverage, bool with_stacks, struct bpf_lowering *bpf);
/* One of its sites that has not been dropped, or NULL. */
const struct site *private_probe_site(const struct lowered *lowered, size_t number);
/* Adds its lines, in the order to write them; none if its sites were dropped. */
struct error *private_probe_lines(struct arena *arena, const struct lowered *lowered, size_t number, const char *group,
                                  bool by_path, string_list *lines);
/* It repeats the group, since kprobe_profile lists events by name alone. */
const char *private_event_name(struct arena *arena, const char *group, size_t event);
