/* The BPF code of the sites at one address. It starts with an empty record, and ends by running on. */
#pragma once

#include "tracefs/bpf/body/site_code.h"
#include "tracefs/bpf/walker/walker.h"

struct body_options {
	struct kernel_structs *structs;
	bool takes_stacks;
	bool counts_in_order;       /* each record says how many hits were dropped before it */
	struct walker_code *walker; /* to which the sites' callees are added */
};

/* With `counts_in_order`, the record's fixed part starts with that. */
struct log_layout body_empty_layout(const struct body_options *options);

/* `logs` has one for each site. */
struct assembly body_compile(struct arena *arena, const struct body_options *options, const site_list *sites,
                             const struct site_log *logs, const struct log_layout *layout);

/* Without a stack. */
static inline size_t body_largest_record(const struct log_layout *layout)
{
	return sizeof(struct hit_record) + layout->fixed_size + layout->string_room +
	       (layout->walks ? WALKER_LOG_ROOM : 0);
}
