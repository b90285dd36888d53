#include "tracefs/bpf/body/site_code.h"

void get_word(const struct site_code *site, unsigned to, step_id id)
{
	const struct step *step = &site->steps[id];
	if (site->homes[id].word_at)
		asm_load(site->code, 8, to, RECORD, site->homes[id].word_at);
	else
		asm_set(site->code, to, step->kind == STEP_CONSTANT ? step->constant : 0);
}

void get_status(const struct site_code *site, unsigned to, step_id id)
{
	if (site->homes[id].status_at)
		asm_load(site->code, 1, to, RECORD, site->homes[id].status_at);
	else
		asm_set(site->code, to, site->homes[id].fixed_status);
}

void merge_status(const struct site_code *site, unsigned to, step_id id)
{
	if (is_always_known(site, id))
		return;
	get_status(site, R0, id);
	asm_apply(site->code, BPF_OR, to, R0);
}

void jump_unless_known(const struct site_code *site, step_id id, struct label *label)
{
	if (is_always_known(site, id))
		return;
	get_status(site, R0, id);
	asm_jump_if_constant(site->code, R0, BPF_JNE, STATUS_KNOWN, label);
}

void put_result(const struct site_code *site, step_id id, unsigned word, unsigned status)
{
	asm_store(site->code, 8, RECORD, site->homes[id].word_at, word);
	if (site->homes[id].status_at)
		asm_store(site->code, 1, RECORD, site->homes[id].status_at, status);
}
