#include "tracefs/bpf/walker/walker.h"

#include "tracefs/bpf/machine/arithmetic.h"

/* The bound on turns ends any sound walk long before this. */
enum { MOST_INSTRUCTIONS = 1 << 19 };

enum { INSTRUCTION = CONTEXT, ENTRY = SPARE };

/* On the function's own stack. */
enum { AT_KEY = -8, AT_ADDRESS = -16, AT_SIZE = -24 };

enum { GO_ON, STOP };

#define GET_STATE(code, to, member) \
	asm_load(code, MEMBER_SIZE(struct walker_state, member), to, SLOT, WALKER_AT(member))
#define PUT_STATE(code, member, from) \
	asm_store(code, MEMBER_SIZE(struct walker_state, member), SLOT, WALKER_AT(member), from)
#define SET_STATE(code, member, constant) \
	asm_store_constant(code, MEMBER_SIZE(struct walker_state, member), SLOT, WALKER_AT(member), constant)
#define GET_FIELD(code, to, member) ASM_GET(code, to, INSTRUCTION, struct bytecode, member)

struct walker {
	struct assembly *code;
	enum memory_access access;
	size_t largest_record;
	/* Each comes after all the instructions' own code. */
	struct label stores, reads, returns, goes_on, stops;
};

void walker_reset(struct assembly *code)
{
	SET_STATE(code, queued, 0);
	SET_STATE(code, started, 0);
	SET_STATE(code, budget, 0);
	SET_STATE(code, room_left, WALKER_LOG_ROOM);
}

void walker_queue(struct assembly *code, uint32_t entry, uint32_t budget, struct label *is_full)
{
	GET_STATE(code, SPARE, queued);
	asm_jump_if_constant(code, SPARE, BPF_JGE, MOST_QUEUED_CALLS, is_full);
	asm_address(code, R1, SPARE, 1);
	PUT_STATE(code, queued, R1);
	asm_apply_constant(code, BPF_MUL, SPARE, sizeof(struct queued_call));
	asm_apply_constant(code, BPF_ADD, SPARE, WALKER_AT(queue));
	asm_apply(code, BPF_ADD, SPARE, SLOT);
	ASM_PUT_CONSTANT(code, SPARE, struct queued_call, entry, (int32_t)entry);
	ASM_PUT_CONSTANT(code, SPARE, struct queued_call, budget, (int32_t)budget);
}

void walker_run(struct assembly *code)
{
	struct label done = { 0 };
	GET_STATE(code, R1, queued);
	asm_jump_if_constant(code, R1, BPF_JEQ, 0, &done);
	SET_STATE(code, depth, 0);
	asm_store(code, 8, R10, AT_SCRATCH, SLOT);
	asm_set(code, R1, MOST_INSTRUCTIONS);
	asm_callback(code, R2);
	asm_address(code, R3, R10, AT_SCRATCH);
	asm_set(code, R4, 0);
	asm_call(code, BPF_FUNC_loop);
	SET_STATE(code, queued, 0);
	SET_STATE(code, started, 0);
	asm_bind(code, &done);
}

/* Makes the index of a word in the frame an address, from which it is at WALKER_AT(words). It overwrites R0. */
static void locate_word(struct assembly *code, unsigned index)
{
	GET_STATE(code, R0, frame);
	asm_apply(code, BPF_ADD, index, R0);
	asm_apply_constant(code, BPF_AND, index, WALKER_STACK_WORDS - 1);
	asm_apply_constant(code, BPF_LSH, index, 3);
	asm_apply(code, BPF_ADD, index, SLOT);
}

static void get_word_at(struct assembly *code, unsigned index)
{
	locate_word(code, index);
	asm_load(code, 8, index, index, WALKER_AT(words));
}

static void locate_caller(struct assembly *code, unsigned depth)
{
	asm_apply_constant(code, BPF_AND, depth, WALKER_FRAMES - 1);
	asm_apply_constant(code, BPF_LSH, depth, 3);
	asm_apply(code, BPF_ADD, depth, SLOT);
}

static void start_queued_call(struct walker *walker)
{
	struct assembly *code = walker->code;
	struct label is_new = { 0 }, has_budget = { 0 };
	GET_STATE(code, R1, started);
	GET_STATE(code, R2, queued);
	asm_jump_if(code, R1, BPF_JGE, R2, &walker->stops);
	asm_address(code, R2, R1, 1);
	PUT_STATE(code, started, R2);
	asm_apply_constant(code, BPF_AND, R1, MOST_QUEUED_CALLS - 1);
	asm_apply_constant(code, BPF_MUL, R1, sizeof(struct queued_call));
	asm_apply_constant(code, BPF_ADD, R1, WALKER_AT(queue));
	asm_apply(code, BPF_ADD, R1, SLOT);
	ASM_GET(code, R2, R1, struct queued_call, entry);
	PUT_STATE(code, next, R2);
	SET_STATE(code, frame, 0);
	SET_STATE(code, depth, 1);
	SET_STATE(code, status, STATUS_KNOWN);
	asm_store_constant(code, 8, SLOT, WALKER_AT(words), 0);
	for (int i = 0; i < MOST_PARAMETERS; i++) {
		asm_load(code, 8, R2, R1, (int)offsetof(struct queued_call, arguments) + 8 * i);
		asm_store(code, 8, SLOT, WALKER_AT(words) + 8 * (i + 1), R2);
	}
	ASM_GET(code, R2, R1, struct queued_call, budget);
	GET_STATE(code, R3, budget);
	asm_jump_if_constant(code, R2, BPF_JEQ, 0, &is_new);
	asm_jump_if(code, R2, BPF_JEQ, R3, &has_budget);
	asm_bind(code, &is_new);
	PUT_STATE(code, budget, R2);
	SET_STATE(code, turns_left, MOST_TURNS);
	GET_STATE(code, R2, room_left);
	asm_apply_constant(code, BPF_RSH, R2, 2);
	PUT_STATE(code, room_kept, R2);
	asm_bind(code, &has_budget);
	asm_jump(code, &walker->goes_on);
}

static void compile_pick(struct walker *walker)
{
	struct assembly *code = walker->code;
	asm_set(code, R1, 0);
	GET_STATE(code, R3, latest_bytes);
	asm_jump_if_constant(code, R3, BPF_JEQ, 0, &walker->stores);
	GET_FIELD(code, R4, left);
	asm_apply(code, BPF_ADD, R3, R4);
	asm_jump_if_constant(code, R3, BPF_JGT, (int32_t)walker->largest_record, &walker->stores);
	asm_apply(code, BPF_ADD, R3, RECORD);
	asm_load(code, 8, R1, R3, 0);
	GET_FIELD(code, R3, constant);
	asm_apply(code, BPF_AND, R1, R3);
}

static void compile_call(struct assembly *code)
{
	GET_STATE(code, R1, depth);
	asm_address(code, R2, R1, 1);
	PUT_STATE(code, depth, R2);
	locate_caller(code, R1);
	GET_STATE(code, R2, next);
	asm_store(code, 4, R1, WALKER_AT(callers[0].next), R2);
	GET_STATE(code, R2, frame);
	asm_store(code, 4, R1, WALKER_AT(callers[0].frame), R2);
	GET_FIELD(code, R3, to);
	asm_apply(code, BPF_ADD, R2, R3);
	PUT_STATE(code, frame, R2);
	GET_FIELD(code, R2, constant);
	PUT_STATE(code, next, R2);
	asm_set(code, R1, 0);
	locate_word(code, R1);
	asm_store_constant(code, 8, R1, WALKER_AT(words), 0);
}

static void compile_spend(struct walker *walker)
{
	struct assembly *code = walker->code;
	asm_set(code, R1, FOUND_NO_END);
	GET_STATE(code, R2, depth);
	asm_jump_if_constant(code, R2, BPF_JGT, MOST_NESTED_CALLS, &walker->returns);
	GET_STATE(code, R2, turns_left);
	asm_jump_if_constant(code, R2, BPF_JEQ, 0, &walker->returns);
	asm_apply_constant(code, BPF_SUB, R2, 1);
	PUT_STATE(code, turns_left, R2);
}

/* Leaves the address in R1, and the size in R3. */
static void prepare_read(struct walker *walker, bool is_counted)
{
	struct assembly *code = walker->code;
	GET_FIELD(code, R3, constant);
	asm_apply(code, BPF_ADD, R1, R3);
	GET_FIELD(code, R3, to);
	if (!is_counted)
		return;
	asm_jump_if_constant(code, R2, BPF_JEQ, 0, &walker->goes_on);
	asm_jump_if(code, R3, BPF_JLE, R2, &walker->reads);
	asm_move(code, R3, R2);
}

/* With the word `left` in R1, and `right` in R2. */
static void compile_instruction(struct walker *walker, unsigned opcode)
{
	struct assembly *code = walker->code;
	struct label *then = &walker->goes_on;
	switch (opcode) {
	case CODE_SELECT:
		GET_FIELD(code, R3, constant);
		get_word_at(code, R3);
		asm_jump_if_constant(code, R3, BPF_JNE, 0, &walker->stores);
		asm_move(code, R1, R2);
		then = &walker->stores;
		break;
	case CODE_BIAS:
		ASM_GET(code, R1, RECORD, struct hit_record, bias);
		GET_FIELD(code, R2, constant);
		asm_apply(code, BPF_ADD, R1, R2);
		then = &walker->stores;
		break;
	case CODE_PICK:
		compile_pick(walker);
		then = &walker->stores;
		break;
	case CODE_READ:
	case CODE_READ_COUNTED:
	case CODE_READ_STRING:
		prepare_read(walker, opcode == CODE_READ_COUNTED);
		then = &walker->reads;
		break;
	case CODE_JUMP_IF:
	case CODE_JUMP_UNLESS:
		asm_jump_if_constant(code, R1, opcode == CODE_JUMP_IF ? BPF_JEQ : BPF_JNE, 0, &walker->goes_on);
		GET_FIELD(code, R1, constant);
		PUT_STATE(code, next, R1);
		break;
	case CODE_CALL:
		compile_call(code);
		break;
	case CODE_SPEND:
		compile_spend(walker);
		break;
	case CODE_RETURN:
		then = &walker->returns;
		break;
	default:
		GET_FIELD(code, R3, constant);
		asm_apply(code, BPF_ADD, R2, R3);
		asm_set(code, STATUS, STATUS_KNOWN);
		arithmetic_compile(code, (enum operation)opcode);
		then = &walker->stores;
	}
	asm_jump(code, then);
}

/* A binary search for the opcode in R4. */
static void choose_instruction(struct walker *walker, unsigned first, unsigned end)
{
	if (end - first == 1) {
		compile_instruction(walker, first);
		return;
	}
	struct label is_later = { 0 };
	unsigned middle = (first + end) / 2;
	asm_jump_if_constant(walker->code, R4, BPF_JGE, (int32_t)middle, &is_later);
	choose_instruction(walker, first, middle);
	asm_bind(walker->code, &is_later);
	choose_instruction(walker, middle, end);
}

static void get_copy_arguments(struct walker *walker, int32_t more)
{
	asm_address(walker->code, R1, ENTRY, sizeof(struct logged_read));
	asm_load(walker->code, 8, R2, R10, AT_SIZE);
	asm_jump_if_constant(walker->code, R2, BPF_JGT, LONGEST_STRING_IN_CALL + 1,
	                     &walker->stops); /* for the verifier */
	asm_apply_constant(walker->code, BPF_ADD, R2, more);
	asm_load(walker->code, 8, R3, R10, AT_ADDRESS);
}

/*
 * Leaves in R0 how many bytes came, or 0. The helper for strings cannot wait for a page, but a plain copy brings in
 * what it can even if it then fails.
 */
static void copy_bytes(struct walker *walker)
{
	struct assembly *code = walker->code;
	struct label is_plain = { 0 }, has_string = { 0 }, has_failed = { 0 }, is_whole = { 0 }, done = { 0 };
	GET_FIELD(code, R1, opcode);
	asm_jump_if_constant(code, R1, BPF_JNE, CODE_READ_STRING, &is_plain);
	get_copy_arguments(walker, 1); /* it puts a NUL in the last byte */
	memory_copy_string(code, walker->access);
	asm_jump_if_constant(code, R0, BPF_JSGT, 0, &has_string);
	asm_bind(code, &is_plain);
	get_copy_arguments(walker, 0);
	memory_copy(code, walker->access);
	asm_jump_if_constant(code, R0, BPF_JEQ, 0, &is_whole);
	GET_FIELD(code, R1, opcode);
	asm_jump_if_constant(code, R1, BPF_JNE, CODE_READ_STRING, &has_failed);
	get_copy_arguments(walker, 1);
	memory_copy_string(code, walker->access);
	asm_jump_if_constant(code, R0, BPF_JSLE, 0, &has_failed);
	asm_bind(code, &has_string);
	asm_load(code, 8, R1, R10, AT_SIZE);
	asm_jump_if(code, R0, BPF_JLE, R1, &done);
	asm_bind(code, &is_whole);
	asm_load(code, 8, R0, R10, AT_SIZE);
	asm_jump(code, &done);
	asm_bind(code, &has_failed);
	asm_set(code, R0, 0);
	asm_bind(code, &done);
}

enum { READ_OVERHEAD = sizeof(struct logged_read) + 7 };

/* The read at ENTRY, of R0 bytes, becomes part of the record. */
static void keep_read(struct assembly *code)
{
	ASM_PUT(code, ENTRY, struct logged_read, size, R0);
	asm_load(code, 8, R1, R10, AT_ADDRESS);
	ASM_PUT(code, ENTRY, struct logged_read, address, R1);
	asm_load(code, 8, R1, R10, AT_SIZE);
	ASM_PUT(code, ENTRY, struct logged_read, wanted, R1);
	ASM_GET(code, R1, RECORD, struct hit_record, last_read);
	ASM_PUT(code, ENTRY, struct logged_read, previous, R1);
	GET_STATE(code, R1, latest_bytes);
	asm_address(code, R2, R1, -(int32_t)sizeof(struct logged_read));
	ASM_PUT(code, RECORD, struct hit_record, last_read, R2);
	asm_apply(code, BPF_ADD, R1, R0);
	ASM_PUT(code, RECORD, struct hit_record, size, R1);
	GET_STATE(code, R1, room_left);
	asm_apply(code, BPF_SUB, R1, R0);
	asm_apply_constant(code, BPF_SUB, R1, READ_OVERHEAD);
	PUT_STATE(code, room_left, R1);
}

/* R3 bytes at R1, to the end of the record. One that finds no room there ends its queued call. */
static void compile_read(struct walker *walker)
{
	struct assembly *code = walker->code;
	struct label has_room = { 0 }, is_in_search = { 0 };
	asm_store(code, 8, R10, AT_ADDRESS, R1);
	asm_store(code, 8, R10, AT_SIZE, R3);
	asm_apply_constant(code, BPF_ADD, R3, READ_OVERHEAD);
	GET_STATE(code, R2, room_kept);
	asm_apply(code, BPF_ADD, R3, R2);
	GET_STATE(code, R2, room_left);
	asm_jump_if(code, R3, BPF_JLE, R2, &has_room);
	SET_STATE(code, depth, 0);
	SET_STATE(code, status, STATUS_UNDECIDED);
	asm_jump(code, &walker->goes_on);
	asm_bind(code, &has_room);
	ASM_GET(code, ENTRY, RECORD, struct hit_record, size);
	asm_jump_if_constant(code, ENTRY, BPF_JGT, (int32_t)walker->largest_record, &walker->stops);
	asm_apply_constant(code, BPF_ADD, ENTRY, 7);
	asm_apply_constant(code, BPF_RSH, ENTRY, 3);
	asm_apply_constant(code, BPF_LSH, ENTRY, 3);
	asm_address(code, R1, ENTRY, sizeof(struct logged_read));
	PUT_STATE(code, latest_bytes, R1);
	asm_apply(code, BPF_ADD, ENTRY, RECORD);
	copy_bytes(walker);
	GET_STATE(code, R1, budget);
	asm_jump_if_constant(code, R1, BPF_JEQ, 0, &is_in_search);
	keep_read(code);
	asm_bind(code, &is_in_search);
	asm_jump_if_constant(code, R0, BPF_JNE, 0, &walker->goes_on);
	SET_STATE(code, latest_bytes, 0);
	SET_STATE(code, status, STATUS_UNAVAILABLE);
}

/* With the result in R1. */
static void compile_return(struct assembly *code)
{
	PUT_STATE(code, result, R1);
	GET_STATE(code, R1, depth);
	asm_apply_constant(code, BPF_SUB, R1, 1);
	PUT_STATE(code, depth, R1);
	locate_caller(code, R1);
	asm_load(code, 4, R2, R1, WALKER_AT(callers[0].next));
	PUT_STATE(code, next, R2);
	asm_load(code, 4, R2, R1, WALKER_AT(callers[0].frame));
	PUT_STATE(code, frame, R2);
}

static void fetch_instruction(struct walker *walker)
{
	struct assembly *code = walker->code;
	GET_STATE(code, R1, next);
	asm_store(code, 4, R10, AT_KEY, R1);
	asm_apply_constant(code, BPF_ADD, R1, 1);
	PUT_STATE(code, next, R1);
	asm_map(code, R1, MAP_BYTECODE);
	asm_address(code, R2, R10, AT_KEY);
	asm_call(code, BPF_FUNC_map_lookup_elem);
	asm_jump_if_constant(code, R0, BPF_JEQ, 0, &walker->stops);
	asm_move(code, INSTRUCTION, R0);
	GET_FIELD(code, R1, left);
	get_word_at(code, R1);
	GET_FIELD(code, R2, right);
	get_word_at(code, R2);
	GET_FIELD(code, R4, opcode);
}

void walker_compile(struct assembly *code, enum memory_access access, size_t record_at, size_t largest_record)
{
	struct walker walker = { .code = code, .access = access, .largest_record = largest_record };
	struct label is_in_call = { 0 };
	asm_begin_callback(code);
	asm_load(code, 8, SLOT, R2, 0);
	asm_address(code, RECORD, SLOT, (int32_t)record_at);
	GET_STATE(code, R1, depth);
	asm_jump_if_constant(code, R1, BPF_JNE, 0, &is_in_call);
	start_queued_call(&walker);
	asm_bind(code, &is_in_call);
	fetch_instruction(&walker);
	choose_instruction(&walker, 0, CODE_COUNT);

	asm_bind(code, &walker.reads);
	compile_read(&walker);
	asm_jump(code, &walker.goes_on);
	asm_bind(code, &walker.returns);
	compile_return(code);
	asm_jump(code, &walker.goes_on);
	asm_bind(code, &walker.stores);
	GET_FIELD(code, R2, to);
	locate_word(code, R2);
	asm_store(code, 8, R2, WALKER_AT(words), R1);
	asm_bind(code, &walker.goes_on);
	asm_return(code, GO_ON);
	asm_bind(code, &walker.stops);
	asm_return(code, STOP);
}
