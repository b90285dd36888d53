#include "arch/x86/stub/checked_memory.h"

#include <errno.h>
#include <linux/futex.h>

enum { PAGE_MASK = STUB_PAGE_SIZE - 1 };

enum check_result { CHECK_PASSED, CHECK_FAULTED, CHECK_UNKNOWN };

static void return_result(struct assembler *code, struct code_label *label, enum check_result result)
{
	code_bind(code, label);
	OP(code, MOV, low(RAX, 4), imm(result));
	OP(code, CMP, low(RAX, 4), imm(CHECK_FAULTED));
	BARE_OP(code, RET);
}

/* Leaves the page's key in RAX and its entry's address in R11. */
static void find_cached_page(struct assembler *code, const struct runtime *runtime)
{
	OP(code, MOV, reg(RAX), reg(RSI));
	OP(code, OR, reg(RAX), imm(PAGE_MASK));
	OP(code, MOV, low(RCX, 4), low(RSI, 4));
	OP(code, SHR, low(RCX, 4), imm(12));
	OP(code, AND, low(RCX, 4), imm(CACHED_PAGES - 1));
	OP(code, MOV, reg(R11), imm((int64_t)(runtime->options.area + offsetof(struct area_header, readable_pages))));
	OP(code, LEA, reg(R11), indexed(8, R11, RCX, 8));
}

/* A wait for a value that the page does not start with fails at once: with EFAULT if it cannot be read. */
static void compile_check_page(struct assembler *code, struct runtime *runtime)
{
	enum { UNLIKELY_VALUE = 0x5eed9a6f, USER_ADDRESS_BITS = 56 };
	struct code_label missed = { 0 }, passed = { 0 }, faulted = { 0 }, unknown = { 0 };
	code_bind(code, &runtime->check_page);
	find_cached_page(code, runtime);
	OP(code, CMP, reg(RAX), mem(8, R11, 0));
	GO(code, JNZ, &missed);
	return_result(code, &passed, CHECK_PASSED);
	code_bind(code, &missed);
	OP(code, LEA, reg(RCX), mem(8, RSI, -STUB_PAGE_SIZE));
	OP(code, SHR, reg(RCX), imm(USER_ADDRESS_BITS));
	GO(code, JNZ, &faulted);
	OP(code, MOV, IN_BLOCK(missed_page), reg(RAX));
	runtime_get_header(code, runtime);
	OP(code, CMP, IN_HEADER(has_filter), imm(0));
	GO(code, JNZ, &unknown);
	OP(code, CMP, IN_HEADER(has_userfaultfd), imm(0));
	GO(code, JNZ, &unknown);
	OP(code, SUB, reg(RAX), imm(PAGE_MASK));
	runtime_call_futex(code, FUTEX_WAIT_PRIVATE, UNLIKELY_VALUE, ADDRESS_OF(BLOCK, struct thread_block, no_time));
	OP(code, CMP, low(RAX, 4), imm(-EFAULT));
	GO(code, JZ, &faulted);
	OP(code, CMP, low(RAX, 4), imm(-EAGAIN));
	GO(code, JNZ, &unknown);
	find_cached_page(code, runtime);
	OP(code, MOV, mem(8, R11, 0), reg(RAX));
	GO(code, JMP, &passed);
	return_result(code, &faulted, CHECK_FAULTED);
	return_result(code, &unknown, CHECK_UNKNOWN);
}

static void compile_check_word(struct assembler *code, struct runtime *runtime)
{
	struct code_label done = { 0 };
	code_bind(code, &runtime->check_word);
	OP(code, MOV, low(RAX, 4), low(RSI, 4));
	OP(code, AND, low(RAX, 4), imm(PAGE_MASK));
	OP(code, ADD, low(RAX, 4), low(RDX, 4));
	OP(code, CMP, low(RAX, 4), imm(STUB_PAGE_SIZE));
	GO(code, JBE, &runtime->check_page);
	GO(code, CALL, &runtime->check_page);
	GO(code, JNB, &done);
	OP(code, MOV, reg(R8), reg(RSI));
	OP(code, ADD, reg(RSI), imm(sizeof(uint64_t)));
	GO(code, CALL, &runtime->check_page);
	OP(code, MOV, reg(RSI), reg(R8));
	code_bind(code, &done);
	BARE_OP(code, RET);
}

/* R9 counts. A word is read only if it is all in one page. */
static void copy_word_or_byte(struct assembler *code, struct code_label *ended)
{
	struct code_label by_byte = { 0 }, done = { 0 };
	OP(code, MOV, low(RCX, 4), low(RSI, 4));
	OP(code, AND, low(RCX, 4), imm(PAGE_MASK));
	OP(code, CMP, low(RCX, 4), imm(STUB_PAGE_SIZE - 8));
	GO(code, JNBE, &by_byte);
	OP(code, MOV, reg(RAX), mem(8, RSI, 0));
	OP(code, MOV, indexed(8, RECORD_END, R9, 1), reg(RAX));
	OP(code, ADD, reg(RSI), imm(8));
	OP(code, ADD, reg(R9), imm(8));
	/* (word - ones) & ~word has the top bit of a byte set if one is 0. */
	OP(code, MOV, reg(RCX), reg(RAX));
	OP(code, SUB, reg(RCX), reg(R8));
	OP(code, NOT, reg(RAX));
	OP(code, AND, reg(RCX), reg(RAX));
	OP(code, SHR, reg(RCX), imm(7));
	OP(code, TEST, reg(RCX), reg(R8));
	GO(code, JNZ, ended);
	GO(code, JMP, &done);
	code_bind(code, &by_byte);
	OP(code, MOV, low(RAX, 1), mem(1, RSI, 0));
	OP(code, MOV, indexed(1, RECORD_END, R9, 1), low(RAX, 1));
	OP(code, INC, reg(RSI));
	OP(code, INC, reg(R9));
	OP(code, CMP, low(RAX, 1), low(R8, 1));
	GO(code, JB, ended);
	code_bind(code, &done);
}

static void compile_copy(struct assembler *code, struct runtime *runtime)
{
	struct code_label new_page = { 0 }, same_page = { 0 }, ended = { 0 }, passed = { 0 }, failed = { 0 };
	code_bind(code, &runtime->copy);
	OP(code, XOR, low(R9, 4), low(R9, 4));
	OP(code, TEST, reg(RDX), reg(RDX));
	GO(code, JZ, &ended);
	code_bind(code, &new_page);
	GO(code, CALL, &runtime->check_page);
	GO(code, JNB, &failed);
	code_bind(code, &same_page);
	copy_word_or_byte(code, &ended);
	OP(code, CMP, reg(R9), reg(RDX));
	GO(code, JNB, &ended);
	OP(code, TEST, low(RSI, 4), imm(PAGE_MASK));
	GO(code, JNZ, &same_page);
	GO(code, JMP, &new_page);
	code_bind(code, &ended);
	OP(code, CMP, reg(R9), reg(RDX));
	OP(code, CMOVNBE, reg(R9), reg(RDX));
	OP(code, MOV, reg(RCX), reg(RECORD_END));
	OP(code, SUB, reg(RCX), reg(RECORD));
	OP(code, LEA, reg(RAX), mem(8, R9, 7));
	OP(code, AND, reg(RAX), imm(-8));
	OP(code, ADD, reg(RECORD_END), reg(RAX));
	OP(code, SHL, reg(R9), imm(32));
	OP(code, OR, reg(R9), reg(RCX));
	return_result(code, &passed, CHECK_PASSED);
	code_bind(code, &failed);
	BARE_OP(code, RET);
}

static void compile_log_read(struct assembler *code, struct runtime *runtime)
{
	struct code_label done = { 0 };
	code_bind(code, &runtime->log_read);
	OP(code, LEA, reg(RAX), indexed(8, RECORD_END, RDX, 1));
	OP(code, CMP, reg(RAX), IN_BLOCK(log_limit));
	GO(code, JNBE, &done);
	OP(code, MOV, MEMBER(RECORD_END, struct stub_read, address), reg(RSI));
	OP(code, MOV, MEMBER(RECORD_END, struct stub_read, wanted), low(RDX, 4));
	OP(code, MOV, MEMBER(RECORD_END, struct stub_read, size), imm(0));
	OP(code, LEA, reg(RECORD_END), mem(8, RECORD_END, sizeof(struct stub_read)));
	code_bind(code, &done);
	BARE_OP(code, RET);
}

static void compile_forget_pages(struct assembler *code, struct runtime *runtime)
{
	struct code_label again = { 0 };
	code_bind(code, &runtime->forget_pages);
	OP(code, MOV, reg(R11), imm((int64_t)(runtime->options.area + offsetof(struct area_header, readable_pages))));
	OP(code, MOV, low(RCX, 4), imm(CACHED_PAGES - 1));
	code_bind(code, &again);
	OP(code, MOV, indexed(8, R11, RCX, 8), imm(0));
	OP(code, DEC, low(RCX, 4));
	GO(code, JNS, &again);
	BARE_OP(code, RET);
}

void checked_memory_compile(struct assembler *code, struct runtime *runtime)
{
	compile_check_page(code, runtime);
	compile_check_word(code, runtime);
	compile_copy(code, runtime);
	compile_log_read(code, runtime);
	compile_forget_pages(code, runtime);
}
