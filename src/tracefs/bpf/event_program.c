#include "tracefs/bpf/event_program.h"

#include "tracefs/bpf/machine/memory.h"
#include "tracefs/bpf/place_finder.h"

/* After the slot of its CPU, a program tries others at random. Only threads that sleep or are preempted hold those. */
enum { SLOT_TRIES = 16, CACHE_LINE = 64, RING_HEADER_SIZE = BPF_RINGBUF_HDR_SZ };

#define PLACE_AT(member) (AT_PLACE + (int)offsetof(struct place_entry, member))

void slot_needs_include(struct slot_needs *needs, const struct log_layout *layout)
{
	needs->work_size = MAX(needs->work_size, layout->work_size);
	needs->largest_record = MAX(needs->largest_record, body_largest_record(layout));
	/* The verifier takes it that the longest copy may start at the latest place. */
	needs->overrun = MAX(needs->overrun, MAX(layout->longest_string, layout->fixed_size) + sizeof(uint64_t));
	needs->overrun = MAX(needs->overrun, layout->walks ? WALKER_OVERRUN : 0);
	needs->walks |= layout->walks;
}

size_t program_largest_record(const struct program_options *options)
{
	return options->needs.largest_record + (options->body.takes_stacks ? stack_room(&options->stack) : 0);
}

static size_t record_at(const struct program_options *options)
{
	return sizeof(struct slot) + (options->needs.walks ? sizeof(struct walker_state) : 0) +
	       options->needs.work_size;
}

size_t program_slot_size(const struct program_options *options)
{
	size_t overrun = MAX(options->needs.overrun, options->body.takes_stacks ? MEMORY_PAGE_SIZE : 0);
	size_t size = record_at(options) + program_largest_record(options) + overrun;
	return (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

/* As many as SPARE says. */
static void count_lost(struct assembly *code)
{
	asm_call(code, BPF_FUNC_ktime_get_ns);
	asm_move(code, R2, R0);
	asm_set(code, R0, 0);
	asm_map_value(code, R1, MAP_CONTROL);
	asm_atomic(code, BPF_CMPXCHG, R1, offsetof(struct control_block, first_lost_at), R2);
	asm_atomic(code, BPF_ADD, R1, offsetof(struct control_block, lost), SPARE);
}

static void claim_slot(struct assembly *code, const struct program_options *options, struct label *leave)
{
	enum { TRIES = R7 };
	struct label is_claimed = { 0 }, is_taken = { 0 };
	asm_set(code, TRIES, 0);
	asm_call(code, BPF_FUNC_get_smp_processor_id);
	size_t turn = asm_here(code);
	asm_apply_constant(code, BPF_AND, R0, (int32_t)options->slot_count - 1);
	asm_store(code, 4, R10, AT_SCRATCH, R0);
	asm_map(code, R1, MAP_SLOTS);
	asm_address(code, R2, R10, AT_SCRATCH);
	asm_call(code, BPF_FUNC_map_lookup_elem);
	asm_jump_if_constant(code, R0, BPF_JEQ, 0, &is_taken);
	asm_move(code, SLOT, R0);
	asm_set(code, R1, true);
	asm_atomic(code, BPF_XCHG, SLOT, offsetof(struct slot, is_claimed), R1);
	asm_jump_if_constant(code, R1, BPF_JEQ, false, &is_claimed);
	asm_bind(code, &is_taken);
	asm_call(code, BPF_FUNC_get_prandom_u32);
	asm_apply_constant(code, BPF_ADD, TRIES, 1);
	asm_loop_if_constant(code, TRIES, BPF_JLT, SLOT_TRIES, turn);
	asm_load(code, 2, SPARE, R10, PLACE_AT(site_count));
	count_lost(code);
	asm_jump(code, leave);
	asm_bind(code, &is_claimed);
	asm_address(code, RECORD, SLOT, (int32_t)record_at(options));
}

static void copy_from_stack(struct assembly *code, int from, size_t to)
{
	asm_load(code, 4, R1, R10, from);
	asm_store(code, 4, RECORD, (int)to, R1);
}

static void begin_record(struct assembly *code, const struct event_code *event)
{
	ASM_PUT_CONSTANT(code, SLOT, struct slot, logged_sites, 0);
	ASM_PUT_CONSTANT(code, SLOT, struct slot, wants_stack, false);
	ASM_PUT_CONSTANT(code, RECORD, struct hit_record, header.type, RECORD_OF_BPF);
	ASM_PUT_CONSTANT(code, RECORD, struct hit_record, stack_at, 0);
	ASM_PUT_CONSTANT(code, RECORD, struct hit_record, last_read, 0);
	if (event->walks)
		walker_reset(code);
	copy_from_stack(code, PLACE_AT(number), offsetof(struct hit_record, place));
	copy_from_stack(code, AT_PID, offsetof(struct hit_record, pid));
	copy_from_stack(code, AT_TID, offsetof(struct hit_record, tid));
	asm_call(code, BPF_FUNC_get_smp_processor_id);
	ASM_PUT(code, RECORD, struct hit_record, cpu, R0);
	asm_load(code, 8, R1, R10, AT_FIRED);
	asm_load(code, 8, R2, R10, PLACE_AT(linked_at));
	asm_apply(code, BPF_SUB, R1, R2);
	if (event->in_kernel) /* as kernel_bias_from_hit does */
		asm_apply_constant(code, BPF_AND, R1, -MEMORY_PAGE_SIZE);
	ASM_PUT(code, RECORD, struct hit_record, bias, R1);
}

/* A binary search for the one whose index is in R1. */
static void run_body(struct assembly *code, const struct event_code *event, size_t first, size_t end,
                     struct label *done)
{
	if (end - first == 1) {
		asm_append(code, &event->bodies.items[first]);
		asm_jump(code, done);
		return;
	}
	struct label is_later = { 0 };
	size_t middle = (first + end) / 2;
	asm_jump_if_constant(code, R1, BPF_JGE, (int32_t)middle, &is_later);
	run_body(code, event, first, middle, done);
	asm_bind(code, &is_later);
	run_body(code, event, middle, end, done);
}

static void add_dropped_so_far(struct assembly *code)
{
	asm_map_value(code, R1, MAP_CONTROL);
	for (size_t at = 0; at < sizeof(struct dropped_hits); at += sizeof(uint64_t)) {
		asm_load(code, 8, R2, R1, (int)(offsetof(struct control_block, dropped) + at));
		asm_store(code, 8, RECORD, (int)(sizeof(struct hit_record) + at), R2);
	}
}

static void choose_ring(struct assembly *code, unsigned to, unsigned ring_count)
{
	struct label is_chosen = { 0 };
	ASM_GET(code, R1, RECORD, struct hit_record, cpu);
	asm_apply_constant(code, BPF_AND, R1, (int32_t)ring_count - 1);
	for (unsigned i = 0; i < ring_count; i++) {
		asm_map(code, to, MAP_FIRST_RING + i);
		if (i + 1 < ring_count)
			asm_jump_if_constant(code, R1, BPF_JEQ, (int32_t)i, &is_chosen);
	}
	asm_bind(code, &is_chosen);
}

/* Waking the recorder for each record would triple the cost of a hit; it is woken at each quarter of the ring. */
static void submit(struct assembly *code, const struct program_options *options, struct label *done)
{
	enum { RING = SPARE, SIZE = R3, FLAGS = R4 };
	struct label is_quiet = { 0 }, is_lost = { 0 };
	choose_ring(code, RING, options->ring_count);
	asm_call(code, BPF_FUNC_ktime_get_ns);
	ASM_PUT(code, RECORD, struct hit_record, time, R0);
	asm_move(code, R1, RING);
	asm_set(code, R2, BPF_RB_AVAIL_DATA);
	asm_call(code, BPF_FUNC_ringbuf_query);
	ASM_GET(code, SIZE, RECORD, struct hit_record, size);
	asm_jump_if_constant(code, SIZE, BPF_JGT, (int32_t)program_largest_record(options), &is_lost);
	asm_address(code, R1, R0, RING_HEADER_SIZE + 7);
	asm_apply(code, BPF_ADD, R1, SIZE);
	asm_apply(code, BPF_XOR, R1, R0);
	asm_set(code, FLAGS, BPF_RB_NO_WAKEUP);
	asm_jump_if_constant(code, R1, BPF_JLT, (int32_t)(options->ring_size / 4), &is_quiet);
	asm_set(code, FLAGS, BPF_RB_FORCE_WAKEUP);
	asm_bind(code, &is_quiet);
	asm_move(code, R1, RING);
	asm_move(code, R2, RECORD);
	asm_call(code, BPF_FUNC_ringbuf_output);
	asm_jump_if_constant(code, R0, BPF_JEQ, 0, done);
	asm_bind(code, &is_lost);
	ASM_GET(code, SPARE, SLOT, struct slot, logged_sites);
	count_lost(code);
}

static void finish_record(struct assembly *code, const struct event_code *event, const struct program_options *options)
{
	struct label has_no_stack = { 0 }, done = { 0 };
	ASM_GET(code, R1, SLOT, struct slot, logged_sites);
	asm_jump_if_constant(code, R1, BPF_JEQ, 0, &done);
	if (event->walks)
		walker_run(code);
	if (event->takes_stack) {
		ASM_GET(code, R1, SLOT, struct slot, wants_stack);
		asm_jump_if_constant(code, R1, BPF_JEQ, false, &has_no_stack);
		compile_stack(code, &options->stack, options->needs.largest_record);
		asm_bind(code, &has_no_stack);
	}
	if (options->body.counts_in_order)
		add_dropped_so_far(code);
	submit(code, options, &done);
	asm_bind(code, &done);
	asm_set(code, R1, false);
	asm_atomic(code, BPF_XCHG, SLOT, offsetof(struct slot, is_claimed), R1);
}

/* A result of 0 keeps a hit from all of perf's users. That saves time where the event is the run's own, and only there.
 */
struct assembly event_program_compile(struct arena *arena, const struct event_code *event,
                                      const struct program_options *options)
{
	struct assembly assembly = { .arena = arena }, *code = &assembly;
	struct label has_run = { 0 }, leave = { 0 };
	asm_move(code, CONTEXT, R1);
	asm_map_value(code, R1, MAP_CONTROL);
	ASM_GET(code, R1, R1, struct control_block, is_recording);
	asm_jump_if_constant(code, R1, BPF_JEQ, false, &leave);
	compile_task_filter(code, options->body.structs, &options->filter, &leave);
	compile_place_finder(code, options->body.structs, event, &leave);
	claim_slot(code, options, &leave);
	begin_record(code, event);
	asm_load(code, 2, R1, R10, PLACE_AT(body));
	run_body(code, event, 0, event->bodies.count, &has_run);
	asm_bind(code, &has_run);
	finish_record(code, event, options);
	asm_bind(code, &leave);
	asm_return(code, event->is_tracepoint);
	if (event->walks)
		walker_compile(code, event->in_kernel ? MEMORY_BY_ADDRESS : MEMORY_PAGED_IN, record_at(options),
		               options->needs.largest_record);
	return assembly;
}
