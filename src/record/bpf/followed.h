/* The processes that BPF programs record, where the kernel runs them for others too. */
#pragma once

#include "tracefs/bpf/loader.h"

struct followed_processes {
	int map, link; /* or -1 */
	struct shared_array bits;
};

/* From now on it has `pids`, and whatever they start. On an error too, it is to be closed. */
struct error *followed_open(struct followed_processes *followed, struct kernel_structs *structs, uint64_t pid_namespace,
                            const number_list *pids);
void followed_add(struct followed_processes *followed, const number_list *pids);
void followed_remove(struct followed_processes *followed, const number_list *pids);
void followed_close(struct followed_processes *followed);
