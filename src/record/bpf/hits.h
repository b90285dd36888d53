/* From a record of a BPF program to the session. */
#pragma once

#include "record/bpf/programs.h"

struct error *hits_handle(struct bpf_programs *programs, const struct hit_record *record);
/* Adds what the programs dropped to the session's totals, once every record is delivered. */
void hits_count_dropped(struct bpf_programs *programs);
