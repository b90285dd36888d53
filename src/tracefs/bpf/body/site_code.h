/* What the code for each kind of step has to work with. A step leaves nothing in the registers for the next. */
#pragma once

#include "tracefs/bpf/body/log_layout.h"
#include "tracefs/bpf/machine/kernel_structs.h"
#include "tracefs/bpf/machine/shared.h"

struct site_code {
	struct assembly *code;
	struct kernel_structs *structs;
	const struct site *site;
	const struct step *steps;
	const struct step_home *homes;
	size_t last_string_at; /* no string starts later in the record */
};

/* Each puts that part of a step's result in the register. */
void get_word(const struct site_code *site, unsigned to, step_id id);
void get_status(const struct site_code *site, unsigned to, step_id id);
/* Adds the step's status to that in `to`. It overwrites R0. */
void merge_status(const struct site_code *site, unsigned to, step_id id);
/* It overwrites R0. */
void jump_unless_known(const struct site_code *site, step_id id, struct label *label);
void put_result(const struct site_code *site, step_id id, unsigned word, unsigned status);

static inline bool is_always_known(const struct site_code *site, step_id id)
{
	return !site->homes[id].status_at && !site->homes[id].fixed_status;
}
