#include "arch/x86/stub/runtime.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "arch/x86/regs/regs.h"
#include "arch/x86/stub/checked_memory.h"

#define IN_RECORD(member) MEMBER(RECORD, struct stub_record, member)

enum { RING_AT = offsetof(struct thread_block, ring) };

static const ZydisRegister general_names[] = { RAX,
	                                       RDX,
	                                       RCX,
	                                       RBX,
	                                       RSI,
	                                       RDI,
	                                       RBP,
	                                       RSP,
	                                       R8,
	                                       R9,
	                                       R10,
	                                       R11,
	                                       ZYDIS_REGISTER_R12,
	                                       ZYDIS_REGISTER_R13,
	                                       ZYDIS_REGISTER_R14,
	                                       ZYDIS_REGISTER_R15 };

static void mark(struct assembler *code, enum register_whereabouts registers, enum hit_progress progress)
{
	code_mark(code, (struct stub_mark){ .registers = registers, .progress = progress, .is_in_body = true });
}

void runtime_mark_pending(struct assembler *code)
{
	mark(code, REGISTERS_IN_FRAME, HIT_PENDING);
}

static int64_t slot_offset(size_t index)
{
	return (int64_t)(offsetof(struct stub_frame, registers) + index * sizeof(uint64_t));
}

/* With no popf, a single step cannot leak the trap flag into the program. */
static void get_flags(struct assembler *code)
{
	enum { AT = offsetof(struct stub_frame, flags), TRAP_FLAG = 1 << 8 };
	BARE_OP(code, PUSHFQ);
	OP(code, POP, reg(RAX));
	OP(code, AND, reg(RAX), imm(~(SAVED_FLAGS | TRAP_FLAG)));
	OP(code, OR, low(RAX, 1), mem(1, FRAME, AT + 1));
	OP(code, MOVZX, low(RCX, 4), mem(1, FRAME, AT));
	OP(code, SHL, low(RCX, 4), imm(OVERFLOW_BIT));
	OP(code, OR, reg(RAX), reg(RCX));
}

void runtime_get_register(struct assembler *code, unsigned number)
{
	size_t slot = 0;
	while (slot < SAVED_REGISTERS && stub_saved_registers[slot] != number)
		slot++;
	if (number == X86_FLAGS)
		get_flags(code);
	else if (number == X86_FS_BASE)
		OP(code, RDFSBASE, reg(RAX));
	else
		OP(code, MOV, reg(RAX),
		   slot < SAVED_REGISTERS ? mem(8, FRAME, slot_offset(slot)) : reg(general_names[number]));
}

void runtime_get_header(struct assembler *code, const struct runtime *runtime)
{
	OP(code, MOV, reg(RCX), imm((int64_t)runtime->options.area));
}

/* It leaves the header in RCX. */
static void go_if_recorder_died(struct assembler *code, const struct runtime *runtime, struct code_label *label)
{
	runtime_get_header(code, runtime);
	OP(code, TEST, IN_HEADER(recorder), imm(FUTEX_TID_MASK));
	GO(code, JZ, label);
}

static void return_zero(struct assembler *code)
{
	OP(code, XOR, low(RAX, 4), low(RAX, 4));
	BARE_OP(code, RET);
}

static void return_not_zero(struct assembler *code)
{
	OP(code, OR, low(RAX, 4), imm(1));
	BARE_OP(code, RET);
}

static void save_flags(struct assembler *code, ZydisRegister frame)
{
	BARE_OP(code, LAHF);
	OP(code, SETO, low(RAX, 1));
	OP(code, MOV, MEMBER(frame, struct stub_frame, flags), reg(RAX));
}

/* After the recorder's death a handler may run in the middle of a stub, so until that test only the stack is used. */
static void compile_enter(struct assembler *code, struct runtime *runtime)
{
	enum { RETURN_ADDRESS = 8 };
	struct code_label cannot = { 0 };
	code_bind(code, &runtime->enter);
	code_mark(code, (struct stub_mark){ .registers = REGISTERS_ENTERING,
	                                    .progress = HIT_PENDING,
	                                    .pushed = RETURN_ADDRESS,
	                                    .is_in_body = true });
	for (size_t i = 0; i < SAVED_REGISTERS; i++)
		OP(code, MOV, mem(8, RSP, RETURN_ADDRESS + slot_offset(i)),
		   reg(general_names[stub_saved_registers[i]]));
	OP(code, LEA, reg(FRAME), mem(8, RSP, RETURN_ADDRESS));
	mark(code, REGISTERS_BUT_FLAGS, HIT_PENDING);
	save_flags(code, FRAME);
	runtime_mark_pending(code);
	go_if_recorder_died(code, runtime, &cannot);
	OP(code, RDGSBASE, reg(BLOCK));
	OP(code, MOV, reg(RAX), reg(BLOCK));
	OP(code, SUB, reg(RAX), reg(RCX));
	OP(code, CMP, reg(RAX), imm((int64_t)runtime->options.area_size));
	GO(code, JNB, &cannot);
	OP(code, MOV, reg(RECORD), IN_BLOCK(cursor));
	OP(code, LEA, reg(WORK), mem(8, BLOCK, RING_AT));
	BARE_OP(code, RET);
	code_bind(code, &cannot);
	OP(code, XOR, low(RECORD, 4), low(RECORD, 4));
	BARE_OP(code, RET);
}

static void restore(struct assembler *code, size_t count)
{
	OP(code, MOV, reg(RAX), MEMBER(RSP, struct stub_frame, flags));
	OP(code, ADD, low(RAX, 1), imm(INT8_MAX)); /* which overflows if seto gave 1 */
	BARE_OP(code, SAHF);
	for (size_t i = 0; i < count; i++)
		OP(code, MOV, reg(general_names[stub_saved_registers[i]]), mem(8, RSP, slot_offset(i)));
}

static void compile_leave(struct assembler *code, struct runtime *runtime)
{
	code_bind(code, &runtime->leave);
	mark(code, REGISTERS_LEAVING, HIT_DONE);
	restore(code, SAVED_REGISTERS);
	BARE_OP(code, RET);
}

void runtime_save_quickly(struct assembler *code)
{
	for (size_t i = 0; i < QUICKLY_SAVED_REGISTERS; i++)
		OP(code, MOV, mem(8, RSP, slot_offset(i)), reg(general_names[stub_saved_registers[i]]));
	mark(code, REGISTERS_QUICK_BUT_FLAGS, HIT_PENDING);
	save_flags(code, RSP);
	mark(code, REGISTERS_QUICK, HIT_PENDING);
}

operand runtime_quick_register(unsigned number)
{
	for (size_t i = 0; i < QUICKLY_SAVED_REGISTERS; i++)
		if (stub_saved_registers[i] == number)
			return mem(8, RSP, slot_offset(i));
	return reg(general_names[number]);
}

void runtime_restore_quickly(struct assembler *code, enum hit_progress progress)
{
	mark(code, REGISTERS_QUICK, progress);
	restore(code, QUICKLY_SAVED_REGISTERS);
	mark(code, REGISTERS_ENTERING, progress);
}

void runtime_call_futex(struct assembler *code, int operation, int32_t value, operand timeout)
{
	static const ZydisRegister arguments[] = { RDI, RSI, RDX, R10 };
	for (size_t i = 0; i < COUNT_OF(arguments); i++)
		OP(code, PUSH, reg(arguments[i]));
	OP(code, MOV, reg(RDI), reg(RAX));
	OP(code, MOV, low(RSI, 4), imm(operation));
	OP(code, MOV, low(RDX, 4), imm(value));
	OP(code, LEA, reg(R10), timeout);
	OP(code, MOV, low(RAX, 4), imm(SYS_futex));
	BARE_OP(code, SYSCALL);
	for (size_t i = COUNT_OF(arguments); i-- > 0;)
		OP(code, POP, reg(arguments[i]));
}

/*
 * Waits for the recorder; ZF says that the caller is to look again, and else it must trap. The first call only
 * announces the wait, so that what the recorder does from then on is seen or wakes the thread.
 */
static void compile_doze(struct assembler *code, struct runtime *runtime)
{
	struct code_label cannot = { 0 }, is_awake = { 0 }, again = { 0 };
	operand patience = ADDRESS_OF(BLOCK, struct thread_block, patience);
	go_if_recorder_died(code, runtime, &cannot);
	OP(code, CMP, IN_HEADER(has_filter), imm(0));
	GO(code, JNZ, &cannot);
	OP(code, MOV, low(RAX, 4), imm(1));
	OP(code, XCHG, IN_BLOCK(is_waiting), low(RAX, 4));
	OP(code, TEST, low(RAX, 4), low(RAX, 4));
	GO(code, JZ, &again);
	OP(code, XOR, low(RAX, 4), low(RAX, 4));
	OP(code, XCHG, IN_HEADER(is_asleep), low(RAX, 4));
	OP(code, TEST, low(RAX, 4), low(RAX, 4));
	GO(code, JZ, &is_awake);
	OP(code, LEA, reg(RAX), ADDRESS_OF(RCX, struct area_header, is_asleep));
	runtime_call_futex(code, FUTEX_WAKE, 1, patience);
	GO(code, JMP, &again);
	code_bind(code, &is_awake);
	OP(code, LEA, reg(RAX), ADDRESS_OF(BLOCK, struct thread_block, is_waiting));
	runtime_call_futex(code, FUTEX_WAIT, 1, patience);
	code_bind(code, &again);
	return_zero(code);
	code_bind(code, &cannot);
	return_not_zero(code);
}

static void trap_and_leave(struct assembler *code, struct runtime *runtime)
{
	go_if_recorder_died(code, runtime, &runtime->leave);
	BARE_OP(code, INT3);
	GO(code, JMP, &runtime->leave);
}

/* Each wait has a copy, since the marks differ. */
static void doze_or_trap(struct assembler *code, struct runtime *runtime, struct code_label *look_again)
{
	struct code_label doze = { 0 };
	GO(code, CALL, &doze);
	GO(code, JZ, look_again);
	trap_and_leave(code, runtime);
	code_bind(code, &doze);
	compile_doze(code, runtime);
}

void runtime_trap_without_ring(struct assembler *code, struct runtime *runtime)
{
	OP(code, TEST, reg(RECORD), reg(RECORD));
	GO(code, JZ, &runtime->trap);
}

static void compile_count(struct assembler *code, struct runtime *runtime, operand counter)
{
	OP(code, ADD, counter, reg(RCX));
	mark(code, REGISTERS_IN_FRAME, HIT_DONE);
	GO(code, JMP, &runtime->leave);
	runtime_mark_pending(code);
}

/* Goes to `has_room` with the next cursor in R9, or runs on if the ring is full. */
static void find_room(struct assembler *code, struct code_label *has_room)
{
	struct code_label is_behind = { 0 }, has_limit = { 0 }, is_full = { 0 };
	OP(code, MOV, reg(R9), reg(RECORD_END));
	OP(code, MOV, reg(RAX), IN_BLOCK(tail));
	OP(code, CMP, reg(RECORD), reg(RAX));
	GO(code, JB, &is_behind);
	OP(code, LEA, reg(RCX), mem(8, BLOCK, RING_AT + RING_SIZE));
	OP(code, CMP, reg(RECORD_END), reg(RCX));
	GO(code, JBE, &has_limit);
	OP(code, LEA, reg(RCX), mem(8, BLOCK, RING_AT + LARGEST_RECORD));
	OP(code, CMP, reg(RAX), reg(RCX));
	GO(code, JBE, &is_full);
	OP(code, MOV, IN_BLOCK(wrapped_at), reg(RECORD_END));
	OP(code, LEA, reg(R9), mem(8, BLOCK, RING_AT));
	OP(code, XOR, low(RCX, 4), low(RCX, 4));
	GO(code, JMP, &has_limit);
	code_bind(code, &is_behind);
	OP(code, LEA, reg(RCX), mem(8, RAX, -LARGEST_RECORD - 8));
	OP(code, CMP, reg(RECORD_END), reg(RCX));
	GO(code, JNBE, &is_full);
	code_bind(code, &has_limit);
	OP(code, MOV, IN_BLOCK(limit), reg(RCX));
	GO(code, JMP, has_room);
	code_bind(code, &is_full);
}

static void compile_drop(struct assembler *code, struct runtime *runtime)
{
	struct code_label is_not_first = { 0 };
	BARE_OP(code, RDTSCP);
	OP(code, SHL, reg(RDX), imm(32));
	OP(code, OR, reg(RDX), reg(RAX));
	OP(code, MOV, IN_BLOCK(last_lost_at), reg(RDX));
	OP(code, MOV, reg(RAX), IN_BLOCK(lost));
	OP(code, CMP, reg(RAX), IN_BLOCK(lost_seen));
	GO(code, JNZ, &is_not_first);
	OP(code, MOV, IN_BLOCK(first_lost_at), reg(RDX));
	code_bind(code, &is_not_first);
	OP(code, MOV, low(RCX, 4), imm(1));
	compile_count(code, runtime, IN_BLOCK(lost));
}

/* rdtscp waits for what came before, so that two threads' records are in the order that their locks gave them. */
static void compile_publish(struct assembler *code, struct runtime *runtime)
{
	enum { CPU_MASK = 0xfff, TICKS_AT = offsetof(struct stub_record, ticks) };
	struct code_label has_room = { 0 }, look_at_tail = { 0 };
	code_bind(code, &look_at_tail);
	find_room(code, &has_room);
	if (runtime->options.drops_when_full)
		compile_drop(code, runtime);
	else
		doze_or_trap(code, runtime, &look_at_tail);
	code_bind(code, &runtime->publish);
	OP(code, MOV, reg(R9), reg(RECORD_END));
	OP(code, CMP, reg(RECORD_END), IN_BLOCK(limit));
	GO(code, JNBE, &look_at_tail);
	code_bind(code, &has_room);
	OP(code, SUB, reg(RECORD_END), reg(RECORD));
	OP(code, MOV, IN_RECORD(size), low(RECORD_END, 2));
	BARE_OP(code, RDTSCP);
	OP(code, MOV, mem(4, RECORD, TICKS_AT), low(RAX, 4));
	OP(code, MOV, mem(4, RECORD, TICKS_AT + 4), low(RDX, 4));
	OP(code, AND, low(RCX, 4), imm(CPU_MASK));
	OP(code, MOV, IN_RECORD(cpu), low(RCX, 2));
	OP(code, MOV, IN_BLOCK(cursor), reg(R9));
}

static operand asked_register(unsigned number)
{
	struct thread_registers general;
	ptrdiff_t word = host_live_arch.general(&general, number) - general.words;
	return mem(8, BLOCK, (int64_t)offsetof(struct thread_block, general) + word * (int64_t)sizeof(uint64_t));
}

static void compile_ask(struct assembler *code, struct runtime *runtime)
{
	struct code_label look_again = { 0 };
	code_bind(code, &runtime->ask);
	runtime_trap_without_ring(code, runtime);
	runtime_get_header(code, runtime);
	OP(code, CMP, IN_HEADER(has_filter), imm(0));
	GO(code, JNZ, &runtime->trap);
	OP(code, MOV, IN_BLOCK(asked_place), reg(RDX));
	OP(code, MOV, asked_register(X86_SP), reg(RSI));
	for (unsigned number = 0; number < X86_REGISTER_COUNT; number++) {
		if (number == X86_SP || (number >= X86_IP && number < X86_FLAGS))
			continue;
		runtime_get_register(code, number);
		OP(code, MOV, asked_register(number), reg(RAX));
	}
	OP(code, FXSAVE64, mem(FXSAVE_SIZE, BLOCK, offsetof(struct thread_block, floats)));
	OP(code, MOV, IN_BLOCK(is_asking), imm(1));
	mark(code, REGISTERS_IN_FRAME, HIT_ASKED);
	code_bind(code, &look_again);
	OP(code, CMP, IN_BLOCK(is_asking), imm(0));
	GO(code, JZ, &runtime->leave);
	doze_or_trap(code, runtime, &look_again);
	runtime_mark_pending(code);
}

void runtime_compile(struct assembler *code, struct runtime *runtime)
{
	compile_enter(code, runtime);
	checked_memory_compile(code, runtime);
	code_bind(code, &runtime->trap);
	trap_and_leave(code, runtime);
	compile_ask(code, runtime);
	code_bind(code, &runtime->count_filtered);
	compile_count(code, runtime, IN_BLOCK(counts.filtered));
	code_bind(code, &runtime->count_unjudged);
	compile_count(code, runtime, IN_BLOCK(counts.unjudged));
	compile_publish(code, runtime);
	compile_leave(code, runtime); /* which that runs on into */
}
