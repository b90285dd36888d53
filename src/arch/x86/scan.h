/* Searching bytes that have not been decoded. struct arch describes each. */
#pragma once

#include "arch/x86/decode.h"

void x86_scan_calls(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, call_list *calls);
void x86_scan_stores(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, reference_list *stores);
void x86_scan_references(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, bool is_fixed,
                         address_list *references);
