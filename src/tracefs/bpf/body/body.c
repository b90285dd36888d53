#include "tracefs/bpf/body/body.h"

#include "tracefs/bpf/body/operations.h"
#include "tracefs/bpf/body/reads.h"
#include "tracefs/bpf/body/saved_words.h"
#include "tracefs/bpf/body/texts.h"

struct site_compiler {
	struct site_code site;
	const struct body_options *options;
	const struct site_log *log;
	struct label is_logged, is_skipped;
	uint32_t number; /* among the body's sites */
	VEC(const struct load_block *) copied_blocks;
};

struct log_layout body_empty_layout(const struct body_options *options)
{
	return (struct log_layout){ .fixed_size = options->counts_in_order ? sizeof(struct dropped_hits) : 0 };
}

/* The status in R1 says which count. */
static void count_dropped(const struct site_compiler *compiler)
{
	struct assembly *code = compiler->site.code;
	asm_apply_constant(code, BPF_AND, R1, STATUS_UNAVAILABLE);
	asm_apply_constant(code, BPF_LSH, R1, 3);
	if (compiler->options->counts_in_order) {
		asm_map_value(code, R2, MAP_CONTROL);
		asm_apply(code, BPF_ADD, R2, R1);
		asm_set(code, R3, 1);
		asm_atomic(code, BPF_ADD, R2, offsetof(struct control_block, dropped), R3);
		return;
	}
	asm_apply(code, BPF_ADD, R1, SLOT);
	ASM_GET(code, R2, R1, struct slot, dropped.filtered);
	asm_apply_constant(code, BPF_ADD, R2, 1);
	ASM_PUT(code, R1, struct slot, dropped.filtered, R2);
}

static void compile_condition(struct site_compiler *compiler, step_id condition)
{
	struct assembly *code = compiler->site.code;
	struct label stops = { 0 }, goes_on = { 0 };
	get_status(&compiler->site, R1, condition);
	asm_jump_if_constant(code, R1, BPF_JEQ, STATUS_UNAVAILABLE, &stops);
	asm_jump_if_constant(code, R1, BPF_JNE, STATUS_KNOWN, &goes_on);
	get_word(&compiler->site, R2, condition);
	asm_jump_if_constant(code, R2, BPF_JNE, 0, &goes_on);
	asm_bind(code, &stops);
	if (site_only_reports(compiler->site.site)) {
		count_dropped(compiler);
		asm_jump(code, &compiler->is_skipped);
	} else {
		asm_store_constant(code, 1, RECORD, compiler->log->outcome_at, OUTCOME_STOPPED);
		asm_jump(code, &compiler->is_logged);
	}
	asm_bind(code, &goes_on);
}

static void compile_guard(struct site_compiler *compiler, step_id guard)
{
	struct label goes_on = { 0 };
	jump_unless_known(&compiler->site, guard, &goes_on);
	get_word(&compiler->site, R1, guard);
	asm_jump_if_constant(compiler->site.code, R1, BPF_JEQ, 0, &compiler->is_skipped);
	asm_bind(compiler->site.code, &goes_on);
}

static void compile_context_step(const struct site_code *site, step_id id)
{
	struct assembly *code = site->code;
	enum context_item item = site->steps[id].item;
	if (item == CONTEXT_COMM) {
		asm_address(code, R1, RECORD, site->homes[id].word_at);
		asm_set(code, R2, COMPARED_COMM_SIZE);
		asm_call(code, BPF_FUNC_get_current_comm);
		return;
	}
	size_t offset = item == CONTEXT_PID   ? offsetof(struct hit_record, pid)
	                : item == CONTEXT_TID ? offsetof(struct hit_record, tid)
	                                      : offsetof(struct hit_record, cpu);
	asm_load(code, 4, R1, RECORD, (int)offset);
	asm_store(code, 8, RECORD, site->homes[id].word_at, R1);
}

static void compile_address_step(const struct site_code *site, step_id id)
{
	ASM_GET(site->code, R1, RECORD, struct hit_record, bias);
	asm_set(site->code, R2, site->steps[id].constant);
	asm_apply(site->code, BPF_ADD, R1, R2);
	asm_store(site->code, 8, RECORD, site->homes[id].word_at, R1);
}

static void compile_block_once(struct site_compiler *compiler, const struct load_block *block)
{
	FOR_EACH(copied, &compiler->copied_blocks)
		if (*copied == block)
			return;
	PUSH(compiler->site.code->arena, &compiler->copied_blocks, block);
	compile_block(&compiler->site, block);
}

static void compile_call(const struct site_compiler *compiler, step_id id)
{
	const struct step *step = &compiler->site.steps[id];
	uint32_t entry = walker_code_entry(compiler->options->walker, step->call.callee);
	compile_call_step(&compiler->site, id, entry, step->call.value ? compiler->number << 16 | step->call.value : 0);
}

static void compile_step(struct site_compiler *compiler, step_id id)
{
	const struct site_code *site = &compiler->site;
	const struct step *step = &site->steps[id];
	switch (step->kind) {
	case STEP_REGISTER:
		compile_register_step(site, id);
		break;
	case STEP_ADDRESS:
		compile_address_step(site, id);
		break;
	case STEP_LOAD:
		if (site->homes[id].block)
			compile_block_once(compiler, site->homes[id].block);
		else
			compile_load_step(site, id);
		break;
	case STEP_COPY:
		compile_copy_step(site, id);
		break;
	case STEP_CALL:
		compile_call(compiler, id);
		break;
	case STEP_CONTEXT:
		compile_context_step(site, id);
		break;
	case STEP_SAVED_WORD:
		compile_saved_word_step(site, id);
		break;
	case STEP_OPERATION:
		if (operation_takes_text(step->binary.operation))
			compile_text_step(site, id);
		else
			compile_operation_step(site, id);
		break;
	case STEP_SELECT:
		compile_select_step(site, id);
		break;
	case STEP_STOP_UNLESS:
		if (id == compiler->log->condition_stop)
			compile_condition(compiler, step->condition);
		else
			compile_guard(compiler, step->condition);
		break;
	default: /* it is a constant, or is not run */
		break;
	}
}

static void compile_site(struct site_compiler *compiler)
{
	struct assembly *code = compiler->site.code;
	const struct site *site = compiler->site.site;
	asm_store_constant(code, 1, RECORD, compiler->log->outcome_at, OUTCOME_SKIPPED);
	for (step_id id = 1; id <= site->capture->last; id++)
		if (compiler->log->homes[id].is_run)
			compile_step(compiler, id);
	if (compiler->log->keeps_words)
		compile_saving(&compiler->site);
	asm_store_constant(code, 1, RECORD, compiler->log->outcome_at, OUTCOME_WHOLE);
	if (compiler->options->takes_stacks && site_takes_stack(site))
		ASM_PUT_CONSTANT(code, SLOT, struct slot, wants_stack, true);
	asm_bind(code, &compiler->is_logged);
	ASM_GET(code, R1, SLOT, struct slot, logged_sites);
	asm_apply_constant(code, BPF_ADD, R1, 1);
	ASM_PUT(code, SLOT, struct slot, logged_sites, R1);
	asm_bind(code, &compiler->is_skipped);
}

struct assembly body_compile(struct arena *arena, const struct body_options *options, const site_list *sites,
                             const struct site_log *logs, const struct log_layout *layout)
{
	struct assembly code = { .arena = arena };
	ASM_PUT_CONSTANT(&code, RECORD, struct hit_record, size,
	                 (int32_t)(sizeof(struct hit_record) + layout->fixed_size));
	for (size_t i = 0; i < sites->count; i++) {
		const struct site *site = sites->items[i];
		struct site_compiler compiler = {
			.site = { &code, options->structs, site, site->capture->steps, logs[i].homes,
			          body_largest_record(layout) },
			.options = options,
			.log = &logs[i],
			.number = (uint32_t)i,
		};
		compile_site(&compiler);
	}
	return code;
}
