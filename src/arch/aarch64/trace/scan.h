/* One pass over a whole segment, with no regard for branches. struct arch describes each function. */
#pragma once

#include "arch/arch.h"

void aarch64_scan_calls(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, call_list *calls);
void aarch64_scan_stores(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address,
                         reference_list *stores);
void aarch64_scan_references(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, bool is_fixed,
                             address_list *references);
