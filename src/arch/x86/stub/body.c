#include "arch/x86/stub/body.h"

#include "arch/x86/regs/regs.h"
#include "arch/x86/stub/quick_test.h"
#include "arch/x86/stub/steps.h"

struct body {
	struct assembler *code;
	struct runtime *runtime;
	const struct stub_place *place;
	struct code_label asks;
};

static void put_outcome(struct assembler *code, const struct stub_site *site, enum site_outcome outcome)
{
	if (site->outcome_at)
		OP(code, MOV, home_at(site->outcome_at, 1), imm(outcome));
}

static void count_one(struct assembler *code, struct code_label *routine)
{
	OP(code, MOV, low(RCX, 4), imm(1));
	GO(code, JMP, routine);
}

/* Two counts cannot be raised by one instruction, so only a site that is alone counts an unjudged hit itself. */
static void compile_stop(struct body *body, const struct site_code *steps, const struct stub_site *site, step_id id,
                         struct code_label *done)
{
	struct assembler *code = body->code;
	struct code_label is_unjudged = { 0 }, goes_on = { 0 };
	step_id condition = steps->steps[id].condition;
	go_by_status(steps, condition, &is_unjudged, &goes_on);
	get_word(steps, RAX, condition);
	OP(code, TEST, reg(RAX), reg(RAX));
	GO(code, JNZ, &goes_on);
	if (site->only_reports && body->place->layout->count == 1) {
		count_one(code, &body->runtime->count_filtered);
		code_bind(code, &is_unjudged);
		count_one(code, &body->runtime->count_unjudged);
	} else {
		bool is_guard = id <= site->capture->last_key;
		put_outcome(code, site, is_guard ? SITE_SKIPPED : site->only_reports ? SITE_FILTERED : SITE_STOPPED);
		GO(code, JMP, done);
		code_bind(code, &is_unjudged);
		put_outcome(code, site, SITE_STOPPED);
		GO(code, JMP, done);
	}
	code_bind(code, &goes_on);
}

static struct site_code code_of_site(struct body *body, const struct stub_site *site)
{
	const struct place_layout *layout = body->place->layout;
	return (struct site_code){ body->code,  body->runtime,     site->capture->steps, site->homes, body->place->bias,
		                   &body->asks, layout->work_size, layout->log_limit,    false };
}

static void compile_site(struct body *body, const struct stub_site *site)
{
	struct site_code steps = code_of_site(body, site);
	struct code_label done = { 0 };
	for (step_id id = 1; id <= site->capture->last; id++) {
		const struct step *step = &steps.steps[id];
		if (step->kind == STEP_STOP_UNLESS && !step_is_text(&steps.steps[step->condition]))
			compile_stop(body, &steps, site, id, &done);
		else if (site->homes[id].is_run)
			stub_compile_step(&steps, &body->place->context, id);
	}
	put_outcome(body->code, site, SITE_WHOLE);
	code_bind(body->code, &done);
}

static void count_unless_wanted(struct body *body)
{
	struct assembler *code = body->code;
	const struct place_layout *layout = body->place->layout;
	struct code_label is_wanted = { 0 };
	for (size_t i = 0; i < layout->count; i++)
		if (!layout->sites[i].outcome_at)
			return;
	OP(code, XOR, low(RCX, 4), low(RCX, 4));
	for (size_t i = 0; i < layout->count; i++) {
		OP(code, MOVZX, low(RAX, 4), home_at(layout->sites[i].outcome_at, 1));
		OP(code, CMP, low(RAX, 4), imm(SITE_FILTERED));
		GO(code, JNBE, &is_wanted);
		OP(code, ADD, low(RCX, 4), low(RAX, 4));
	}
	GO(code, JMP, &body->runtime->count_filtered);
	code_bind(code, &is_wanted);
}

/* The sites share one copy, which is empty if none of those that want it has got that far. */
static void compile_stack(struct body *body)
{
	struct assembler *code = body->code;
	const struct place_layout *layout = body->place->layout;
	struct code_label done = { 0 };
	OP(code, MOV, home_at(layout->frame_at + (int)offsetof(struct copied_frame, stack), 8), imm(0));
	for (const struct stub_site *site = layout->sites; site < layout->sites + layout->count; site++) {
		struct code_label is_unwanted = { 0 };
		struct site_code steps = code_of_site(body, site);
		step_id goroutine = site->capture->stack;
		if (!site->takes_stack)
			continue;
		if (site->outcome_at) {
			OP(code, CMP, home_at(site->outcome_at, 1), imm(SITE_WHOLE));
			GO(code, JNZ, &is_unwanted);
		}
		stub_compile_stack(&steps, &body->place->context, layout->frame_at,
		                   site->homes[goroutine].word_at ? goroutine : NO_STEP);
		if (!site->outcome_at)
			break;
		GO(code, JMP, &done);
		code_bind(code, &is_unwanted);
	}
	code_bind(code, &done);
}

static void copy_count(struct assembler *code, int to, operand from)
{
	OP(code, MOV, reg(RAX), from);
	OP(code, MOV, home_at(to, 8), reg(RAX));
}

static void compile_sites(struct body *body)
{
	struct assembler *code = body->code;
	const struct place_layout *layout = body->place->layout;
	runtime_trap_without_ring(code, body->runtime);
	OP(code, LEA, reg(RECORD_END), mem(8, RECORD, (int64_t)layout->fixed_size));
	for (size_t i = 0; i < layout->count; i++)
		compile_site(body, &layout->sites[i]);
	count_unless_wanted(body);
	if (layout->frame_at)
		compile_stack(body);
	if (layout->counts_at) {
		copy_count(code, layout->counts_at, IN_BLOCK(counts.filtered));
		copy_count(code, layout->counts_at + (int)sizeof(uint64_t), IN_BLOCK(counts.unjudged));
	}
	OP(code, MOV, MEMBER(RECORD, struct stub_record, place), imm((int32_t)body->place->number));
	GO(code, JMP, body->runtime->options.has_clock ? &body->runtime->publish : &body->asks);
}

static void compile_action(struct body *body, enum hook_action action)
{
	if (action == HOOK_FORGETS_PAGES)
		GO(body->code, CALL, &body->runtime->forget_pages);
	else if (action != HOOK_NOTHING)
		GO(body->code, JMP, action == HOOK_ASKS ? &body->asks : &body->runtime->trap);
}

/* It needs no ring. */
static void compile_hook(struct body *body, const struct stub_hook *hook)
{
	compile_action(body, hook->action);
	if (hook->cases)
		runtime_get_register(body->code, X86_DI);
	for (const struct hook_case *each = hook->cases; each && each->action != HOOK_NOTHING; each++) {
		struct code_label is_other = { 0 };
		OP(body->code, CMP, low(RAX, 4), imm(each->first_argument));
		GO(body->code, JNZ, &is_other);
		compile_action(body, each->action);
		code_bind(body->code, &is_other);
	}
}

struct code_label stub_compile_body(struct assembler *code, struct runtime *runtime, const struct stub_place *place)
{
	struct body body = { code, runtime, place, { 0 } };
	struct code_label start = { 0 };
	code_bind(code, &start);
	code_mark(code,
	          (struct stub_mark){ .registers = REGISTERS_ENTERING, .progress = HIT_PENDING, .is_in_body = true });
	if (place->layout->count == 1 && place->hook.action == HOOK_NOTHING && !place->hook.cases)
		quick_test_compile(code, runtime, place->layout->sites);
	GO(code, CALL, &runtime->enter);
	runtime_mark_pending(code);
	compile_hook(&body, &place->hook);
	if (place->layout->is_too_large)
		GO(code, JMP, &body.asks);
	else if (place->layout->count)
		compile_sites(&body);
	else
		GO(code, JMP, &runtime->leave);
	if (body.asks.last_use) {
		code_bind(code, &body.asks);
		stub_get_stack_pointer(code, RSI, &place->context);
		OP(code, MOV, low(RDX, 4), imm((int32_t)place->number));
		GO(code, JMP, &runtime->ask);
	}
	return start;
}
