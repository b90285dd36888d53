/* Naming addresses: one way for programs, the kernel and modules. An address gets only a symbol that contains it. */
#pragma once

#include "record/process/perf_map.h"
#include "record/process/processes.h"
#include "value/hit.h"

struct namer {
	struct processes *processes;
	struct named_address *cache;
	struct symbol_name *symbol_names;
	bool knows_kernel;     /* its addresses are expected, and its place has been sought */
	struct image *vmlinux; /* of the running kernel, or NULL */
	uint64_t kernel_bias;
	uint64_t modules_checked_at;
	struct perf_maps perf_maps;
	uint64_t record_time; /* of the one that is being named, by monotonic_ns; or 0 if that is now */
};

/*
 * Each adds the frame at the address, after those inlined into it. A return address is looked up by the call
 * before it, which may be the last instruction of its function.
 */
void name_user_address(struct namer *namer, struct process *process, uint64_t address, bool is_return_address,
                       struct arena *arena, frame_list *frames);
void name_kernel_address(struct namer *namer, uint64_t address, bool is_return_address, struct arena *arena,
                         frame_list *frames);
/* Whether the process has a perf map, which is looked for now if it has none so far. */
bool namer_has_perf_map(struct namer *namer, const struct process *process);
/* As "counter+0x8", for the code or data of the process or the kernel; or NULL. It lives as long as the images. */
const char *name_symbol(struct namer *namer, struct process *process, uint64_t address);
/* Reads now what every stack will need, rather than while hits fill the kernel's buffer. */
void namer_preload(const struct image_set *images);
void namer_free(struct namer *namer);
