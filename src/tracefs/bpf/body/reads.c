#include "tracefs/bpf/body/reads.h"

#include "tracefs/bpf/machine/memory.h"
#include "tracefs/bpf/walker/walker.h"

static enum memory_access access_to(const struct site_code *site, const struct access *access)
{
	if (site_image(site->site)->kind == IMAGE_PROGRAM)
		return MEMORY_PAGED_IN;
	return access->space == SPACE_USER ? MEMORY_RESIDENT : MEMORY_BY_ADDRESS;
}

void compile_register_step(const struct site_code *site, step_id id)
{
	unsigned number = site->steps[id].reg.number;
	const struct arch *arch = site_image(site->site)->arch;
	int index = saved_register_index(arch, number);
	if (index >= 0) {
		asm_load(site->code, 8, R1, CONTEXT, index * 8);
	} else if (number == REGISTER_EVENT_RECORD) {
		asm_move(site->code, R1, CONTEXT);
	} else if (number == REGISTER_CURRENT_TASK) {
		asm_call(site->code, BPF_FUNC_get_current_task);
		asm_move(site->code, R1, R0);
	} else {
		asm_call(site->code, BPF_FUNC_get_current_task_btf);
		asm_load(site->code, 8, R1, R0,
		         kernel_offset(site->structs, "task_struct", arch->kernel.thread_pointer));
	}
	asm_store(site->code, 8, RECORD, site->homes[id].word_at, R1);
}

/* If the step is not known, its status becomes the one at `status_at`, which may be 0 for none. */
static void inherit_status(const struct site_code *site, step_id id, int status_at, struct label *fails)
{
	if (is_always_known(site, id))
		return;
	get_status(site, R0, id);
	if (status_at)
		asm_store(site->code, 1, RECORD, status_at, R0);
	asm_jump_if_constant(site->code, R0, BPF_JNE, STATUS_KNOWN, fails);
}

static bool can_test(const struct site_code *site, const struct guard *test)
{
	return site->homes[test->step].is_run && site->homes[test->step].is_needed &&
	       !step_is_text(&site->steps[test->step]);
}

static void compile_test(const struct site_code *site, const struct guard *test, struct label *fails)
{
	struct assembly *code = site->code;
	struct label passes = { 0 };
	jump_unless_known(site, test->step, &passes);
	get_word(site, R1, test->step);
	if (test->kind == GUARD_LONGER)
		asm_jump_if_constant(code, R1, BPF_JLE, (int32_t)test->index, fails);
	else
		asm_jump_if_constant(code, R1, test->kind == GUARD_ZERO ? BPF_JNE : BPF_JEQ, 0, fails);
	asm_bind(code, &passes);
}

/*
 * What is skipped is left "undecided": the recorder does not ask for it, unless the guard rests on a stale saved word.
 * `status_at` may be 0 for none.
 */
static void skip_unless_used(const struct site_code *site, const struct guard *guard, int status_at,
                             struct label *skips)
{
	if (guard && status_at)
		asm_store_constant(site->code, 1, RECORD, status_at, STATUS_UNDECIDED);
	for (const struct guard *test = guard; test; test = test->outer) {
		if (!can_test(site, test))
			continue;
		if (test->kind == GUARD_LONGER && !is_always_known(site, test->step)) {
			get_status(site, R0, test->step);
			asm_jump_if_constant(site->code, R0, BPF_JEQ, STATUS_UNAVAILABLE, skips);
		}
		compile_test(site, test, skips);
	}
}

/* Leaves the address in R3, and the status "unavailable". */
static void get_address(const struct site_code *site, const struct access *access, int status_at, struct label *fails)
{
	inherit_status(site, access->base, status_at, fails);
	if (status_at)
		asm_store_constant(site->code, 1, RECORD, status_at, STATUS_UNAVAILABLE);
	get_word(site, R3, access->base);
	asm_jump_if_constant(site->code, R3, BPF_JEQ, 0, fails);
	asm_set(site->code, R0, (uint64_t)access->offset);
	asm_apply(site->code, BPF_ADD, R3, R0);
}

void compile_load_step(const struct site_code *site, step_id id)
{
	struct assembly *code = site->code;
	const struct access *load = &site->steps[id].load;
	const struct step_home *home = &site->homes[id];
	struct label done = { 0 };
	skip_unless_used(site, load->guard, home->status_at, &done);
	get_address(site, load, home->status_at, &done);
	if (load->size < 8)
		asm_store_constant(code, 8, RECORD, home->word_at, 0);
	asm_address(code, R1, RECORD, home->word_at);
	asm_set(code, R2, load->size);
	memory_copy(code, access_to(site, load));
	asm_jump_if_constant(code, R0, BPF_JNE, 0, &done);
	asm_store_constant(code, 1, RECORD, home->status_at, STATUS_KNOWN);
	asm_bind(code, &done);
}

/* Works out how much of the block the array has at this hit. Its guard has passed, so there is a first element. */
static void cut_block(const struct site_code *site, const struct load_block *block)
{
	struct assembly *code = site->code;
	const struct guard *first = block->access.guard;
	struct label done = { 0 };
	asm_store_constant(code, 8, RECORD, block->size_at, (int32_t)block->access.size);
	if (!can_test(site, first))
		return;
	jump_unless_known(site, first->step, &done);
	get_word(site, R1, first->step);
	asm_apply_constant(code, BPF_SUB, R1, (int32_t)first->index + 1);
	asm_jump_if_constant(code, R1, BPF_JGE, (int32_t)block->more_elements, &done);
	asm_apply_constant(code, BPF_MUL, R1, (int32_t)first->stride);
	asm_apply_constant(code, BPF_ADD, R1, (int32_t)block->first_size);
	asm_jump_if_constant(code, R1, BPF_JGT, (int32_t)block->access.size, &done);
	asm_store(code, 8, RECORD, block->size_at, R1);
	asm_bind(code, &done);
}

static void get_block_size(struct assembly *code, unsigned to, const struct load_block *block)
{
	if (block->size_at)
		asm_load(code, 8, to, RECORD, block->size_at);
	else
		asm_set(code, to, block->access.size);
}

/* Leaves in R2 how much of the block at SPARE is in its first page. */
static void get_split(struct assembly *code, const struct load_block *block, struct label *is_in_one_page)
{
	memory_rest_of_page(code, R2, SPARE);
	asm_jump_if_constant(code, R2, BPF_JGE, (int32_t)block->access.size, is_in_one_page);
	if (block->size_at) {
		get_block_size(code, R4, block);
		asm_jump_if(code, R2, BPF_JGE, R4, is_in_one_page);
	}
}

static void copy_either_page(const struct site_code *site, const struct load_block *block, struct label *done)
{
	struct assembly *code = site->code;
	int from_at = block->readable_at + (int)offsetof(struct logged_block, from);
	int to_at = block->readable_at + (int)offsetof(struct logged_block, to);
	get_split(code, block, done);
	asm_store(code, 4, RECORD, to_at, R2);
	asm_address(code, R1, RECORD, block->bytes_at);
	asm_move(code, R3, SPARE);
	memory_copy(code, access_to(site, &block->access));
	asm_jump_if_constant(code, R0, BPF_JEQ, 0, done);

	asm_store_constant(code, 4, RECORD, to_at, 0);
	get_split(code, block, done);
	asm_store(code, 4, RECORD, from_at, R2);
	asm_address(code, R1, RECORD, block->bytes_at);
	asm_apply(code, BPF_ADD, R1, R2);
	asm_move(code, R3, SPARE);
	asm_apply(code, BPF_ADD, R3, R2);
	get_block_size(code, R4, block);
	asm_apply(code, BPF_SUB, R4, R2);
	asm_move(code, R2, R4);
	asm_jump_if_constant(code, R2, BPF_JGT, (int32_t)block->access.size, done);
	memory_copy(code, access_to(site, &block->access));
	asm_jump_if_constant(code, R0, BPF_JNE, 0, done);
}

void compile_block(const struct site_code *site, const struct load_block *block)
{
	struct assembly *code = site->code;
	struct label reaches_end = { 0 }, done = { 0 };
	asm_store_constant(code, 8, RECORD, block->readable_at, NO_BLOCK_ADDRESS);
	skip_unless_used(site, block->access.guard, 0, &done);
	if (block->size_at)
		cut_block(site, block);
	get_address(site, &block->access, 0, &done);
	asm_store_constant(code, 8, RECORD, block->readable_at, 0);
	asm_move(code, SPARE, R3);
	asm_address(code, R1, RECORD, block->bytes_at);
	get_block_size(code, R2, block);
	if (block->size_at) /* for the verifier */
		asm_jump_if_constant(code, R2, BPF_JGT, (int32_t)block->access.size, &done);
	memory_copy(code, access_to(site, &block->access));
	asm_jump_if_constant(code, R0, BPF_JEQ, 0, &reaches_end);
	copy_either_page(site, block, &done);
	asm_bind(code, &reaches_end);
	get_block_size(code, R1, block);
	asm_store(code, 4, RECORD, block->readable_at + (int)offsetof(struct logged_block, to), R1);
	asm_bind(code, &done);
}

static void set_length_status(const struct site_code *site, const struct step_home *home, int32_t status)
{
	if (home->length_status_at)
		asm_store_constant(site->code, 1, RECORD, home->length_status_at, status);
}

static void append_string(const struct site_code *site, const struct step *step)
{
	size_t extent = string_extent(&step->copy.bounds);
	memory_append(site->code, access_to(site, &step->copy.access), extent, site->last_string_at);
}

/* The helper for strings stops at the NUL, but cannot wait for a page. Where it fails, all that there is is copied. */
static void copy_up_to_nul(const struct site_code *site, const struct step *step, const struct step_home *home,
                           struct label *done)
{
	struct assembly *code = site->code;
	int32_t extent = (int32_t)string_extent(&step->copy.bounds);
	struct label by_pages = { 0 }, is_whole = { 0 };
	get_address(site, &step->copy.access, home->status_at, done);
	asm_store_constant(code, 1, RECORD, home->status_at, STATUS_KNOWN);
	ASM_PUT(code, SLOT, struct slot, copy_from, R3);
	ASM_GET(code, R1, RECORD, struct hit_record, size);
	asm_jump_if_constant(code, R1, BPF_JGT, (int32_t)site->last_string_at, done);
	asm_apply(code, BPF_ADD, R1, RECORD);
	asm_set(code, R2, (uint64_t)extent + 1); /* it puts a NUL in the last byte */
	memory_copy_string(code, access_to(site, &step->copy.access));
	asm_jump_if_constant(code, R0, BPF_JSLE, 0, &by_pages);
	if (home->length_at) {
		asm_address(code, R1, R0, -1);
		asm_store(code, 8, RECORD, home->length_at, R1);
	}
	asm_jump_if_constant(code, R0, BPF_JLE, extent, &is_whole);
	asm_set(code, R0, (uint64_t)extent);
	asm_bind(code, &is_whole);
	ASM_GET(code, R1, RECORD, struct hit_record, size);
	asm_apply(code, BPF_ADD, R1, R0);
	ASM_PUT(code, RECORD, struct hit_record, size, R1);
	asm_jump(code, done);

	asm_bind(code, &by_pages);
	ASM_PUT_CONSTANT(code, SLOT, struct slot, copy_left, extent);
	append_string(site, step);
	set_length_status(site, home, STATUS_UNAVAILABLE);
	ASM_GET(code, R1, SLOT, struct slot, copy_left);
	asm_jump_if_constant(code, R1, BPF_JEQ, extent, done);
	set_length_status(site, home, STATUS_UNDECIDED);
}

/* A string of no bytes needs no address. */
static void copy_counted(const struct site_code *site, const struct step *step, const struct step_home *home,
                         struct label *done)
{
	struct assembly *code = site->code;
	struct label fits = { 0 };
	inherit_status(site, step->copy.bounds.length, home->status_at, done);
	asm_store_constant(code, 1, RECORD, home->status_at, STATUS_KNOWN);
	get_word(site, R2, step->copy.bounds.length);
	if (home->length_at)
		asm_store(code, 8, RECORD, home->length_at, R2);
	asm_jump_if_constant(code, R2, BPF_JEQ, 0, done);
	asm_jump_if_constant(code, R2, BPF_JLE, (int32_t)step->copy.bounds.size, &fits);
	asm_set(code, R2, step->copy.bounds.size);
	asm_bind(code, &fits);
	ASM_PUT(code, SLOT, struct slot, copy_left, R2);
	get_address(site, &step->copy.access, home->status_at, done);
	ASM_PUT(code, SLOT, struct slot, copy_from, R3);
	append_string(site, step);
	ASM_GET(code, R1, SLOT, struct slot, copy_left);
	asm_jump_if_constant(code, R1, BPF_JNE, 0, done);
	asm_store_constant(code, 1, RECORD, home->status_at, STATUS_KNOWN);
}

void compile_copy_step(const struct site_code *site, step_id id)
{
	struct assembly *code = site->code;
	const struct step *step = &site->steps[id];
	const struct step_home *home = &site->homes[id];
	int start_at = home->word_at + (int)offsetof(struct logged_string, at);
	struct label done = { 0 };
	ASM_GET(code, R1, RECORD, struct hit_record, size);
	asm_store(code, 4, RECORD, start_at, R1);
	set_length_status(site, home, STATUS_KNOWN);
	skip_unless_used(site, step->copy.access.guard, home->status_at, &done);
	if (step->copy.bounds.length)
		copy_counted(site, step, home, &done);
	else
		copy_up_to_nul(site, step, home, &done);
	asm_bind(code, &done);
	ASM_GET(code, R1, RECORD, struct hit_record, size);
	asm_load(code, 4, R2, RECORD, start_at);
	asm_apply(code, BPF_SUB, R1, R2);
	asm_store(code, 4, RECORD, home->word_at + (int)offsetof(struct logged_string, size), R1);
}

/* It is undecided if the walker stopped short of its end. */
static void finish_search(const struct site_code *site, const struct step_home *home, struct label *done)
{
	struct assembly *code = site->code;
	walker_run(code);
	asm_load(code, 4, R1, SLOT, WALKER_AT(depth));
	asm_jump_if_constant(code, R1, BPF_JNE, 0, done);
	asm_load(code, 4, R1, SLOT, WALKER_AT(budget)); /* that of an earlier call, if the search never began */
	asm_jump_if_constant(code, R1, BPF_JNE, 0, done);
	asm_load(code, 8, R1, SLOT, WALKER_AT(result));
	asm_store(code, 8, RECORD, home->word_at, R1);
	asm_load(code, 4, R1, SLOT, WALKER_AT(status));
	asm_store(code, 1, RECORD, home->status_at, R1);
}

void compile_call_step(const struct site_code *site, step_id id, uint32_t entry, uint32_t budget)
{
	struct assembly *code = site->code;
	const struct step *step = &site->steps[id];
	bool is_search = step->call.callee->kind == SUBCAPTURE_SEARCH;
	struct label done = { 0 };
	if (is_search)
		asm_store_constant(code, 1, RECORD, site->homes[id].status_at, STATUS_UNDECIDED);
	skip_unless_used(site, step->call.guard, 0, &done);
	for (size_t i = 0; i < step->call.count; i++)
		jump_unless_known(site, step->call.arguments[i], &done);
	walker_queue(code, entry, budget, &done);
	for (size_t i = 0; i < step->call.count; i++) {
		get_word(site, R1, step->call.arguments[i]);
		asm_store(code, 8, SPARE, (int)(offsetof(struct queued_call, arguments) + 8 * i), R1);
	}
	if (is_search)
		finish_search(site, &site->homes[id], &done);
	asm_bind(code, &done);
}
