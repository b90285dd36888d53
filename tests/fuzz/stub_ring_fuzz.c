/*
 * A program with a wild pointer can write anything into its ring: into the cursors, the records' sizes, and the offsets
 * within a record. The jump engine's reader stays within what it copied, and accounts for each byte.
 */
#include "arch/x86/stub/logged.h"
#include "arch/x86/stub/runtime.h"
#include "input.h"
#include "record/jump/rings/ring.h"
#include "replayed_values.h"

enum { RING_AT = 0x60000000, NEAR = 4096 };

/* Mostly near one of the ring's ends, where the cases are. */
static uint64_t any_position(struct input *input)
{
	static const uint64_t bases[] = { 0, 0, RING_SIZE - NEAR / 2, RING_SIZE + LARGEST_RECORD - NEAR / 2 };
	unsigned choice = input_choice(input, COUNT_OF(bases) + 1);
	return choice < COUNT_OF(bases) ? RING_AT + bases[choice] + input_number(input, 2) % NEAR
	                                : input_number(input, 8);
}

static void read_record(struct world *world, const struct place_layout *layout, const struct stub_record *record)
{
	if (record->size < layout->fixed_size)
		return;
	/* A block of just its size, so that ASan sees a read past it. */
	AUTO_FREE struct stub_record *copy = memcpy(xalloc(record->size), record, record->size);
	struct stub_hit hit = { stub_hit_reader, copy, layout->sites, .called = &(struct called_reads){ 0 } };
	if (stub_outcome(copy, hit.site) != SITE_SKIPPED)
		read_values(world, hit.site->capture, &hit.reader);
}

static void write_ring(struct input *input, struct thread_block *block, uint64_t tail)
{
	block->cursor = any_position(input);
	block->wrapped_at = any_position(input);
	size_t size = input_number(input, 2) % NEAR;
	if (tail < sizeof(block->ring))
		input_bytes(input, block->ring + tail, MIN(size, sizeof(block->ring) - tail));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	CLEANUP(world_free) struct world *world = world_new(input_number(&input, 2));
	struct stub_site site = { any_capture(world), .only_reports = true };
	struct place_layout layout = { .sites = &site, .count = 1 };
	stub_lay_out(&world->arena, &(struct stub_options){ .has_clock = true }, &layout);

	AUTO_FREE struct thread_block *block = aligned_alloc(STUB_PAGE_SIZE, THREAD_BLOCK_SIZE);
	memset(block, 0, sizeof(*block));
	struct thread_ring ring = { .block = block, .start = RING_AT };
	size_t backlog = 0;
	while (input.size) {
		write_ring(&input, block, ring.tail);
		backlog += thread_ring_collect(&ring);
		for (const struct stub_record *record; (record = thread_ring_peek(&ring, &backlog));) {
			read_record(world, &layout, record);
			thread_ring_pop(&ring, &backlog);
		}
		if (backlog)
			abort();
	}
	return 0;
}
