#include "arch/x86/stub/calls.h"

#include "arch/x86/stub/steps.h"

#define IN_FRAME(member) \
	mem(sizeof(((struct call_frame *)0)->member), WORK, \
	    (int64_t)offsetof(struct call_frame, member) - (int64_t)sizeof(struct call_frame))

static operand parameter_word(size_t index)
{
	operand word = IN_FRAME(words[0]);
	word.mem.displacement += (int64_t)(index * sizeof(uint64_t));
	return word;
}

static operand parameter_status(size_t index)
{
	operand status = IN_FRAME(statuses[0]);
	status.mem.displacement += (int64_t)index;
	return status;
}

static operand in_callees_frame(const struct site_code *site, operand member)
{
	member.mem.displacement -= (int64_t)site->work_size;
	return member;
}

static struct code_label *routine_of(struct runtime *runtime, const struct subcapture *callee)
{
	bool is_new;
	struct code_label *label =
		map_enter(runtime->scratch, &runtime->routines, POINTER_KEY(callee), sizeof(*label), &is_new);
	if (is_new)
		PUSH(runtime->scratch, &runtime->callees, callee);
	return label;
}

static void pass_arguments(const struct site_code *site, const struct step *step, struct code_label *fails)
{
	struct assembler *code = site->code;
	for (size_t i = 0; i < step->call.count; i++) {
		go_by_status(site, step->call.arguments[i], fails, site->asks);
		get_word(site, RAX, step->call.arguments[i]);
		OP(code, MOV, in_callees_frame(site, parameter_word(i)), reg(RAX));
		OP(code, MOV, in_callees_frame(site, parameter_status(i)), imm(STUB_KNOWN));
	}
	OP(code, MOV, low(RAX, 4), site->is_callee ? IN_FRAME(depth) : imm(0));
	OP(code, INC, low(RAX, 4));
	OP(code, MOV, in_callees_frame(site, IN_FRAME(depth)), low(RAX, 4));
}

/* The step's word holds where the log starts, until it can have the result. */
static void begin_log(const struct site_code *site, step_id id)
{
	OP(site->code, MOV, IN_BLOCK(turns_left), imm(MOST_TURNS));
	OP(site->code, LEA, reg(RAX), mem(8, RECORD, (int64_t)site->log_limit));
	OP(site->code, MOV, IN_BLOCK(log_limit), reg(RAX));
	put_word(site, id, RECORD_END);
}

static void end_log(const struct site_code *site, step_id id)
{
	struct assembler *code = site->code;
	get_word(site, RCX, id);
	if (site->steps[id].call.callee->kind == SUBCAPTURE_SEARCH) {
		OP(code, MOV, reg(RECORD_END), reg(RCX));
		put_word(site, id, RDX);
		return;
	}
	OP(code, MOV, reg(RAX), reg(RECORD_END));
	OP(code, SUB, reg(RAX), reg(RCX));
	OP(code, SHL, reg(RAX), imm(32));
	OP(code, SUB, reg(RCX), reg(RECORD));
	OP(code, OR, reg(RAX), reg(RCX));
	put_word(site, id, RAX);
}

/* A routine returns with ZF set, and a search's word in RDX; or else the stub must ask. */
void stub_compile_call(const struct site_code *site, step_id id, struct code_label *fails)
{
	struct assembler *code = site->code;
	const struct step *step = &site->steps[id];
	pass_arguments(site, step, fails);
	if (site->is_callee && step->call.callee->kind == SUBCAPTURE_SEARCH)
		GO(code, JMP, site->asks);
	if (!site->is_callee)
		begin_log(site, id);
	OP(code, LEA, reg(WORK), mem(8, WORK, -(int64_t)site->work_size));
	GO(code, CALL, routine_of(site->runtime, step->call.callee));
	OP(code, LEA, reg(WORK), mem(8, WORK, (int64_t)site->work_size));
	GO(code, JNZ, site->asks);
	if (!site->is_callee)
		end_log(site, id);
}

struct routine_code {
	struct site_code steps;
	const struct subcapture *callee;
	struct code_label asks, ends;
	struct code_label *has_failed; /* a search's reason is left to the recorder */
};

static void compile_steps(struct routine_code *routine, step_id first, step_id last)
{
	const struct site_code *site = &routine->steps;
	struct assembler *code = site->code;
	for (step_id id = first; id <= last; id++) {
		const struct step *step = &site->steps[id];
		if (!site->homes[id].is_run)
			continue;
		if (step->kind == STEP_PARAMETER) {
			OP(code, MOV, reg(RAX), parameter_word(step->parameter_index));
			put_word(site, id, RAX);
			OP(code, MOV, low(RAX, 1), parameter_status(step->parameter_index));
			put_status(site, id, low(RAX, 1));
		} else if (step->kind == STEP_STOP_UNLESS) {
			go_by_status(site, step->condition, routine->has_failed, &routine->asks);
			get_word(site, RDX, step->condition); /* 0 is FOUND_NOTHING too */
			OP(code, TEST, reg(RDX), reg(RDX));
			GO(code, JZ, first == 1 ? &routine->ends : &routine->asks);
		} else {
			stub_compile_step(site, NULL, id);
		}
	}
}

static void count_turn(struct routine_code *routine)
{
	struct assembler *code = routine->steps.code;
	OP(code, CMP, IN_FRAME(yielded), imm(MOST_ELEMENTS));
	GO(code, JZ, &routine->ends);
	OP(code, CMP, IN_FRAME(depth), imm(MOST_NESTED_CALLS));
	GO(code, JNBE, &routine->ends);
	OP(code, DEC, IN_BLOCK(turns_left));
	GO(code, JS, &routine->asks);
}

static void end_turn(struct routine_code *routine)
{
	const struct site_code *site = &routine->steps;
	struct assembler *code = site->code;
	const struct capture *capture = routine->callee->capture;
	const step_id *words = capture->saved_words;
	struct code_label goes_on = { 0 };
	go_by_status(site, words[YIELDS_WORD], routine->has_failed, &routine->asks);
	get_word(site, RAX, words[YIELDS_WORD]);
	OP(code, TEST, reg(RAX), reg(RAX));
	GO(code, JZ, &goes_on);
	OP(code, INC, IN_FRAME(yielded));
	if (routine->callee->kind == SUBCAPTURE_SEARCH) {
		go_by_status(site, words[capture->saved_word_count - 1], &routine->asks, &routine->asks);
		get_word(site, RDX, words[capture->saved_word_count - 1]);
		GO(code, JMP, &routine->ends);
	}
	code_bind(code, &goes_on);
	if (routine->callee->kind == SUBCAPTURE_SEARCH)
		OP(code, MOV, reg(RECORD_END), IN_FRAME(log_start));
	for (size_t i = 0; i < routine->callee->parameter_count; i++) {
		get_word(site, RAX, words[FIRST_NEXT_WORD + i]);
		OP(code, MOV, parameter_word(i), reg(RAX));
		get_status(site, RAX, words[FIRST_NEXT_WORD + i]);
		OP(code, MOV, parameter_status(i), low(RAX, 1));
	}
}

/* It takes the same turns as subcapture.c does. */
static void compile_turns(struct routine_code *routine)
{
	struct assembler *code = routine->steps.code;
	const struct capture *capture = routine->callee->capture;
	struct code_label turn = { 0 };
	int64_t needed =
		(int64_t)(offsetof(struct thread_block, work) + routine->steps.work_size + sizeof(struct call_frame));
	OP(code, LEA, reg(RAX), mem(8, BLOCK, needed));
	OP(code, CMP, reg(WORK), reg(RAX));
	GO(code, JB, &routine->asks);
	OP(code, MOV, IN_FRAME(yielded), imm(0));
	OP(code, MOV, IN_FRAME(log_start), reg(RECORD_END));
	code_bind(code, &turn);
	compile_steps(routine, 1, capture->last_key);
	count_turn(routine);
	compile_steps(routine, capture->last_key + 1, capture->last);
	if (routine->callee->kind == SUBCAPTURE_ONCE)
		return;
	end_turn(routine);
	GO(code, JMP, &turn);
}

static void compile_routine(struct assembler *code, struct runtime *runtime, const struct subcapture *callee,
                            uint64_t bias)
{
	struct routine_code routine = { .callee = callee };
	routine.has_failed = callee->kind == SUBCAPTURE_SEARCH ? &routine.asks : &routine.ends;
	OP(code, XOR, low(RDX, 4), low(RDX, 4));
	if (callee->capture) {
		struct stub_site site = { .capture = callee->capture };
		size_t work_size = stub_lay_out_callee(runtime->scratch, &site);
		routine.steps = (struct site_code){ code, runtime,       site.capture->steps, site.homes,
			                            bias, &routine.asks, work_size,           .is_callee = true };
		compile_turns(&routine);
	}
	code_bind(code, &routine.ends);
	OP(code, XOR, low(RAX, 4), low(RAX, 4));
	BARE_OP(code, RET);
	code_bind(code, &routine.asks);
	OP(code, OR, low(RAX, 4), imm(1));
	BARE_OP(code, RET);
}

/* A binary search for the key in RAX, among the cases from `first` up to `end`. */
static void compile_cases(struct assembler *code, struct runtime *runtime, const struct subcapture *table, size_t first,
                          size_t end)
{
	if (first == end) {
		GO(code, JMP, routine_of(runtime, table->otherwise));
		return;
	}
	size_t middle = (first + end) / 2;
	const struct dispatch_case *tried = &table->cases.items[middle];
	struct code_label is_lower = { 0 };
	OP(code, MOV, reg(RCX), imm((int64_t)tried->start));
	OP(code, CMP, reg(RAX), reg(RCX));
	GO(code, JB, &is_lower);
	OP(code, MOV, reg(RCX), imm((int64_t)tried->end));
	OP(code, CMP, reg(RAX), reg(RCX));
	GO(code, JB, routine_of(runtime, tried->callee));
	compile_cases(code, runtime, table, middle + 1, end);
	code_bind(code, &is_lower);
	compile_cases(code, runtime, table, first, middle);
}

void stub_compile_callees(struct assembler *code, struct runtime *runtime, uint64_t bias)
{
	runtime_mark_pending(code);
	while (runtime->callees.count) {
		const struct subcapture *callee = runtime->callees.items[--runtime->callees.count];
		code_bind(code, routine_of(runtime, callee));
		if (callee->kind != SUBCAPTURE_DISPATCH) {
			compile_routine(code, runtime, callee, bias);
			continue;
		}
		OP(code, MOV, reg(RAX), parameter_word(0));
		compile_cases(code, runtime, callee, 0, callee->cases.count);
	}
}
