/* What tracefs's probes can do. */
#pragma once

#include "probe/plan/abilities.h"

/* With a recorder to read their hits, and as events that are left to other tools. */
extern const struct abilities kernel_abilities, kernel_abilities_without_bpf, persistent_abilities;
