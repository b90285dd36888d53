#include "tracefs/bpf/body/saved_words.h"

#define KEY_AT(member) (AT_SCRATCH + (int)offsetof(struct saved_word_key, member))

enum { VALUE_AT = AT_SCRATCH + (int)sizeof(struct saved_word_key) };

/* Leaves the map in R1 and the key in R2. */
static void get_key(const struct site_code *site, const struct entry_state *state, size_t index, struct label *fails)
{
	struct assembly *code = site->code;
	const struct capture *capture = site->site->capture;
	jump_unless_known(site, capture->frame, fails);
	jump_unless_known(site, capture->stack, fails);
	get_word(site, R1, capture->frame);
	asm_store(code, 8, R10, KEY_AT(frame), R1);
	get_word(site, R1, capture->stack);
	asm_store(code, 8, R10, KEY_AT(stack), R1);
	ASM_GET(code, R1, RECORD, struct hit_record, pid);
	asm_store(code, 4, R10, KEY_AT(pid), R1);
	asm_store_constant(code, 4, R10, KEY_AT(state), (int32_t)state->id);
	asm_store_constant(code, 8, R10, KEY_AT(index), (int32_t)index);
	asm_map(code, R1, MAP_SAVED_WORDS);
	asm_address(code, R2, R10, AT_SCRATCH);
}

void compile_saved_word_step(const struct site_code *site, step_id id)
{
	struct assembly *code = site->code;
	struct label done = { 0 };
	asm_store_constant(code, 1, RECORD, site->homes[id].status_at, STATUS_UNDECIDED);
	get_key(site, site->site->saved_words, site->steps[id].saved_index, &done);
	asm_call(code, BPF_FUNC_map_lookup_elem);
	asm_jump_if_constant(code, R0, BPF_JEQ, 0, &done);
	asm_load(code, 8, R1, R0, 0);
	asm_set(code, R2, STATUS_KNOWN);
	put_result(site, id, R1, R2);
	asm_bind(code, &done);
}

/* An unknown word is deleted, so that an earlier call's is not taken for it. */
static void save_word(const struct site_code *site, size_t index)
{
	struct assembly *code = site->code;
	step_id id = site->site->capture->saved_words[index];
	struct label is_unknown = { 0 }, done = { 0 };
	get_key(site, site->site->state, index, &done);
	jump_unless_known(site, id, &is_unknown);
	get_word(site, R3, id);
	asm_store(code, 8, R10, VALUE_AT, R3);
	asm_address(code, R3, R10, VALUE_AT);
	asm_set(code, R4, BPF_ANY);
	asm_call(code, BPF_FUNC_map_update_elem);
	if (!is_always_known(site, id)) {
		asm_jump(code, &done);
		asm_bind(code, &is_unknown);
		asm_call(code, BPF_FUNC_map_delete_elem);
	}
	asm_bind(code, &done);
}

void compile_saving(const struct site_code *site)
{
	for (size_t i = 0; i < site->site->capture->saved_word_count; i++)
		save_word(site, i);
}
