#include "arch/x86/stub/reads.h"

#include "arch/x86/regs/regs.h"
#include "arch/x86/stub/calls.h"
#include "value/capture/guard.h"

bool stub_load_is_sure(const struct step *steps, const struct step *step)
{
	const struct step *base = &steps[step->load.base];
	return step->load.cannot_fault &&
	       (base->kind == STEP_ADDRESS || (base->kind == STEP_REGISTER && base->reg.number == X86_SP));
}

void stub_get_stack_pointer(struct assembler *code, ZydisRegister to, const struct stub_context *context)
{
	OP(code, LEA, reg(to), mem(8, FRAME, (int64_t)sizeof(struct stub_frame) + context->red_zone));
}

static void get_float_register(struct assembler *code, unsigned number, unsigned word)
{
	enum { AT = offsetof(struct thread_block, floats), FXSAVE_ST0 = 32, REGISTER_SIZE = 16 };
	if (number < X86_ST0) {
		OP(code, MOVUPS, mem(REGISTER_SIZE, BLOCK, AT), reg(ZYDIS_REGISTER_XMM0 + (number - X86_XMM0)));
		OP(code, MOV, reg(RAX), mem(8, BLOCK, AT + 8 * word));
		return;
	}
	int64_t at = AT + FXSAVE_ST0 + (number - X86_ST0) * REGISTER_SIZE + 8 * word;
	OP(code, FXSAVE64, mem(FXSAVE_SIZE, BLOCK, AT));
	if (word)
		OP(code, MOVZX, low(RAX, 4), mem(2, BLOCK, at));
	else
		OP(code, MOV, reg(RAX), mem(8, BLOCK, at));
}

static void get_register(const struct site_code *site, const struct stub_context *context, unsigned number,
                         unsigned word)
{
	bool is_float = number >= X86_XMM0 && number < X86_FLAGS;
	if (number >= X86_REGISTER_COUNT || word > is_float)
		GO(site->code, JMP, site->asks); /* the recorder has the reason */
	else if (is_float)
		get_float_register(site->code, number, word);
	else if (number == X86_SP)
		stub_get_stack_pointer(site->code, RAX, context);
	else if (number == X86_IP)
		OP(site->code, MOV, reg(RAX), imm((int64_t)context->pc));
	else
		runtime_get_register(site->code, number);
}

static void add_constant(struct assembler *code, ZydisRegister to, int64_t constant)
{
	bool is_narrow = constant == (int32_t)constant;
	if (!is_narrow)
		OP(code, MOV, reg(RCX), imm(constant));
	if (constant)
		OP(code, ADD, reg(to), is_narrow ? imm(constant) : reg(RCX));
}

/* The recorder finds the block when a thread first asks, and leaves it for the next time. */
static void get_thread_local(const struct site_code *site, const struct stub_context *context, uint64_t offset)
{
	struct assembler *code = site->code;
	int64_t at = (int64_t)(offsetof(struct thread_block, tls) + context->tls_slot * sizeof(struct known_tls));
	if (context->tls_slot >= TLS_SLOTS)
		GO(code, JMP, site->asks);
	runtime_get_register(code, X86_FS_BASE);
	OP(code, CMP, reg(RAX), mem(8, BLOCK, at + (int64_t)offsetof(struct known_tls, thread_pointer)));
	GO(code, JNZ, site->asks);
	OP(code, MOV, reg(RAX), mem(8, BLOCK, at + (int64_t)offsetof(struct known_tls, block)));
	OP(code, TEST, reg(RAX), reg(RAX));
	GO(code, JZ, site->asks);
	add_constant(code, RAX, (int64_t)offset);
}

/* A test that is undecided passes: no value changes if a guard is ignored. */
static void skip_by_guard(const struct site_code *site, const struct guard *guard, struct code_label *is_skipped)
{
	struct assembler *code = site->code;
	for (const struct guard *test = guard; test; test = test->outer) {
		struct code_label passes = { 0 };
		if (test->kind == GUARD_NEVER) {
			GO(code, JMP, is_skipped);
			return;
		}
		if (step_is_text(&site->steps[test->step]))
			continue;
		go_by_status(site, test->step, test->kind == GUARD_LONGER ? is_skipped : &passes, &passes);
		get_word(site, RAX, test->step);
		OP(code, MOV, reg(RCX), imm(test->kind == GUARD_LONGER ? (int64_t)test->index : 0));
		OP(code, CMP, reg(RAX), reg(RCX));
		code_jump(code, test->kind == GUARD_ZERO ? ZYDIS_MNEMONIC_JNZ : ZYDIS_MNEMONIC_JBE, is_skipped);
		code_bind(code, &passes);
	}
}

/* Into RSI. */
static void get_address(const struct site_code *site, const struct access *access, struct code_label *has_none)
{
	go_by_status(site, access->base, has_none, site->asks);
	get_word(site, RSI, access->base);
	OP(site->code, TEST, reg(RSI), reg(RSI));
	GO(site->code, JZ, has_none);
	add_constant(site->code, RSI, access->offset);
}

static void log_if_callee(const struct site_code *site)
{
	if (!site->is_callee)
		return;
	GO(site->code, CALL, &site->runtime->log_read);
	GO(site->code, JNBE, site->asks);
}

/* That of the struct stub_read which ends at `end`. */
static operand logged_size(ZydisRegister end)
{
	return mem(4, end, (int64_t)offsetof(struct stub_read, size) - (int64_t)sizeof(struct stub_read));
}

static void call_checking(const struct site_code *site, struct code_label *routine, struct code_label *has_faulted)
{
	GO(site->code, CALL, routine);
	GO(site->code, JZ, has_faulted);
	GO(site->code, JNBE, site->asks);
}

/* From RSI to RAX, and not a byte more. */
static void load_bytes(struct assembler *code, unsigned size)
{
	if (size == 4 || size == 8) {
		OP(code, MOV, low(RAX, size), mem(size, RSI, 0));
		return;
	}
	OP(code, XOR, low(RAX, 4), low(RAX, 4));
	if (size == 2) { /* at once, as another thread may be writing it */
		OP(code, MOV, low(RAX, 2), mem(2, RSI, 0));
		return;
	}
	for (unsigned i = size; i-- > 0;) {
		OP(code, SHL, reg(RAX), imm(8));
		OP(code, MOV, low(RAX, 1), mem(1, RSI, i));
	}
}

static void compile_load(const struct site_code *site, step_id id, struct code_label *fails)
{
	const struct step *step = &site->steps[id];
	if (stub_load_is_sure(site->steps, step) && !site->is_callee) {
		get_word(site, RSI, step->load.base);
		add_constant(site->code, RSI, step->load.offset);
	} else {
		get_address(site, &step->load, fails);
		OP(site->code, MOV, low(RDX, 4), imm((int64_t)step->load.size));
		log_if_callee(site);
		call_checking(site, &site->runtime->check_word, fails);
	}
	load_bytes(site->code, (unsigned)step->load.size);
	put_word(site, id, RAX);
	if (!site->is_callee)
		return;
	OP(site->code, MOV, logged_size(RECORD_END), imm((int64_t)step->load.size));
	OP(site->code, MOV, mem(8, RECORD_END, 0), reg(RAX));
	OP(site->code, ADD, reg(RECORD_END), imm(8));
}

static void compile_copy(const struct site_code *site, step_id id, struct code_label *fails)
{
	struct assembler *code = site->code;
	const struct step *step = &site->steps[id];
	const struct string_bounds *bounds = &step->copy.bounds;
	struct code_label has_address = { 0 };
	OP(code, MOV, reg(RDX), imm((int64_t)(bounds->length ? bounds->size : string_extent(bounds))));
	if (bounds->length) {
		go_by_status(site, bounds->length, fails, site->asks);
		get_word(site, RAX, bounds->length);
		OP(code, CMP, reg(RAX), reg(RDX));
		OP(code, CMOVB, reg(RDX), reg(RAX));
	}
	OP(code, TEST, reg(RDX), reg(RDX)); /* an empty string needs no address */
	GO(code, JZ, &has_address);
	get_address(site, &step->copy.access, fails);
	code_bind(code, &has_address);
	OP(code, MOV, reg(R8), imm(bounds->length ? 0 : ONE_IN_EACH_BYTE));
	log_if_callee(site);
	call_checking(site, &site->runtime->copy, fails);
	put_word(site, id, R9);
	if (!site->is_callee)
		return;
	OP(code, MOV, low(RAX, 4), low(R9, 4));
	OP(code, ADD, reg(RAX), reg(RECORD));
	OP(code, SHR, reg(R9), imm(32));
	OP(code, MOV, logged_size(RAX), low(R9, 4));
}

void stub_compile_memory_read(const struct site_code *site, step_id id)
{
	const struct step *step = &site->steps[id];
	struct code_label fails = { 0 };
	put_status(site, id, imm(STUB_UNAVAILABLE));
	skip_by_guard(site, step_guard(step), &fails);
	if (step->kind == STEP_LOAD)
		compile_load(site, id, &fails);
	else if (step->kind == STEP_COPY)
		compile_copy(site, id, &fails);
	else
		stub_compile_call(site, id, &fails);
	put_status(site, id, imm(STUB_KNOWN));
	code_bind(site->code, &fails);
}

void stub_compile_thread_read(const struct site_code *site, const struct stub_context *context, step_id id)
{
	const struct step *step = &site->steps[id];
	if (step->kind == STEP_REGISTER)
		get_register(site, context, step->reg.number, step->reg.word);
	else
		get_thread_local(site, context, step->constant);
	put_word(site, id, RAX);
}

/* The top is in RDX. R9 is where the copy starts. */
static void go_if_top_is_near(const struct site_code *site, struct code_label *is_near)
{
	OP(site->code, SUB, reg(RDX), reg(R9));
	OP(site->code, CMP, reg(RDX), imm((int64_t)site->runtime->options.stack_size));
	GO(site->code, JBE, is_near);
}

/*
 * The whole stack is copied, or the stub asks. The main thread's ends below its arguments, another's below its thread
 * pointer, and a goroutine's where the second word of its g says.
 */
void stub_compile_stack(const struct site_code *site, const struct stub_context *context, int frame_at,
                        step_id goroutine)
{
	struct assembler *code = site->code;
	struct code_label has_size = { 0 };
	for (unsigned number = 0; number < COPIED_REGISTERS; number++) {
		get_register(site, context, number, 0);
		OP(code, MOV, home_at(frame_at + (int)(offsetof(struct copied_frame, registers) + 8 * number), 8),
		   reg(RAX));
	}
	OP(code, LEA, reg(R9), mem(8, FRAME, sizeof(struct stub_frame)));
	runtime_get_header(code, site->runtime);
	OP(code, MOV, reg(RDX), IN_HEADER(main_stack_top));
	go_if_top_is_near(site, &has_size);
	if (goroutine) {
		get_address(site, &(struct access){ .base = goroutine, .offset = 8 }, site->asks);
		OP(code, MOV, low(RDX, 4), imm(8));
		call_checking(site, &site->runtime->check_word, site->asks);
		OP(code, MOV, reg(RDX), mem(8, RSI, 0));
	} else {
		OP(code, MOV, reg(RAX), IN_BLOCK(tid)); /* what is below the main thread's may be a signal stack */
		OP(code, CMP, reg(RAX), IN_BLOCK(pid));
		GO(code, JZ, site->asks);
		OP(code, RDFSBASE, reg(RDX));
	}
	go_if_top_is_near(site, &has_size);
	GO(code, JMP, site->asks);
	code_bind(code, &has_size);
	OP(code, MOV, home_at(frame_at + (int)offsetof(struct copied_frame, stack_start), 8), reg(R9));
	OP(code, MOV, reg(RSI), reg(R9));
	OP(code, XOR, low(R8, 4), low(R8, 4));
	call_checking(site, &site->runtime->copy, site->asks);
	OP(code, MOV, home_at(frame_at + (int)offsetof(struct copied_frame, stack), 8), reg(R9));
}
