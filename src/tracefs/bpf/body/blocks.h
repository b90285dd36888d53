/* Finding the loads that one copy can serve. A copy costs as much as a dozen instructions, whatever its size. */
#pragma once

#include "tracefs/bpf/body/log_layout.h"

/* By step, its block or NULL; the caller frees the array. A load whose word BPF needs itself stays on its own. */
struct load_block **blocks_find(struct arena *arena, const struct capture *capture, const struct step_home *homes);
