#include "tracefs/bpf/channel.h"

#include "tracefs/bpf/body/saved_words.h"

/* Enough that a thread finds a free one while hundreds wait for pages, in memory that takes no time to clear. */
static unsigned count_slots(size_t slot_size, size_t cpu_count)
{
	enum { MOST_SLOTS = 1024, FEWEST_SLOTS = 32, POOL_SIZE = 4 << 20 };
	unsigned count = FEWEST_SLOTS;
	while (count < 2 * cpu_count || (count < MOST_SLOTS && 2 * count * slot_size <= POOL_SIZE))
		count *= 2;
	return count;
}

static void count_rings(struct program_options *options, size_t cpu_count)
{
	enum { LARGEST_RING = 1 << 30 };
	options->ring_count = 1;
	for (size_t served = 1; served < cpu_count; served *= 2) {
		if (options->ring_count < MOST_RINGS)
			options->ring_count *= 2;
		else if (options->ring_size < LARGEST_RING)
			options->ring_size *= 2;
	}
}

struct error *channel_open(struct channel *channel, const struct program_options *options, size_t cpu_count)
{
	*channel = (struct channel){ .is_open = true, .options = *options };
	memset(channel->maps, -1, sizeof(channel->maps));
	size_t slot_size = program_slot_size(options);
	channel->options.slot_count = count_slots(slot_size, cpu_count);
	count_rings(&channel->options, cpu_count);
	TRY(loader_make_array(sizeof(struct control_block), 1, &channel->maps[MAP_CONTROL], &channel->control));
	TRY(loader_make_array(slot_size, channel->options.slot_count, &channel->maps[MAP_SLOTS], &channel->slots));
	for (unsigned i = 0; i < channel->options.ring_count; i++)
		TRY(hit_ring_open(&channel->rings[i], channel->options.ring_size, &channel->maps[MAP_FIRST_RING + i]));
	return NULL;
}

static struct error *load_bytecode(struct channel *channel)
{
	const struct walker_code *code = channel->options.body.walker;
	CLEANUP(shared_array_free) struct shared_array array = { 0 };
	TRY(loader_make_array(sizeof(struct bytecode), code->instructions.count, &channel->maps[MAP_BYTECODE], &array));
	memcpy(array.memory, code->instructions.items, array.size);
	return NULL;
}

struct error *channel_load(struct channel *channel, const struct event_code *event, enum program_kind kind, int family,
                           int *program)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct assembly code = event_program_compile(&arena, event, &channel->options);
	const char *problem = channel->options.body.structs->problem;
	if (problem)
		return error_new("%s", problem);
	if (channel->maps[MAP_SAVED_WORDS] < 0 && asm_uses_map(&code, MAP_SAVED_WORDS))
		TRY(loader_make_map((struct map_shape){ BPF_MAP_TYPE_LRU_HASH, sizeof(struct saved_word_key),
		                                        sizeof(uint64_t), MOST_SAVED_WORDS },
		                    &channel->maps[MAP_SAVED_WORDS]));
	if (channel->maps[MAP_BYTECODE] < 0 && event->walks)
		TRY(load_bytecode(channel));
	AUTO_CLOSE int places = -1;
	if (asm_uses_map(&code, MAP_PLACES))
		TRY(loader_make_places(event, &places));
	int maps[MOST_MAPS];
	memcpy(maps, channel->maps, sizeof(maps));
	maps[MAP_PLACES] = places;
	maps[MAP_FAMILY] = family;
	return loader_load(&code, kind, maps, program);
}

struct dropped_hits channel_dropped(const struct channel *channel)
{
	struct dropped_hits sum = channel_control(channel)->dropped;
	size_t slot_size = program_slot_size(&channel->options);
	for (size_t at = 0; at < channel->slots.size; at += slot_size) {
		const struct slot *slot = (const struct slot *)((const char *)channel->slots.memory + at);
		sum.filtered += slot->dropped.filtered;
		sum.unjudged += slot->dropped.unjudged;
	}
	return sum;
}

void channel_close(struct channel *channel)
{
	if (!channel->is_open)
		return;
	for (size_t i = 0; i < MOST_RINGS; i++)
		hit_ring_close(&channel->rings[i]);
	shared_array_free(&channel->control);
	shared_array_free(&channel->slots);
	for (size_t i = 0; i < MOST_MAPS; i++)
		close_descriptor(&channel->maps[i]);
	channel->is_open = false;
}
