/*
 * In a BPF program's record, the traced program chooses every word, and whether each read succeeds and how far. Only
 * the offsets are BPF's own. The recorder stays within the record, also where it goes another way than BPF went.
 */
#include "input.h"
#include "replayed_values.h"
#include "tracefs/bpf/body/logged_hit.h"

enum { MOST_READS = 64 };

/* Returns where they start. */
static uint32_t append(struct input *input, struct buf *record, size_t size)
{
	uint32_t at = (uint32_t)record->length;
	for (size_t i = 0; i < size; i += sizeof(uint64_t))
		buf_add(record, &(uint64_t){ input_operand(input) }, sizeof(uint64_t));
	return at;
}

static void log_strings(struct input *input, struct buf *record, const struct capture *capture,
                        const struct site_log *log)
{
	for (step_id id = 1; id <= capture->last; id++) {
		if (capture->steps[id].kind != STEP_COPY || !log->homes[id].word_at)
			continue;
		struct logged_string string = { .size = input_choice(input, 256) };
		string.at = append(input, record, string.size);
		if (log->homes[id].word_at > 0)
			memcpy(record->data + log->homes[id].word_at, &string, sizeof(string));
	}
}

/* Returns where the last one is. */
static uint32_t log_reads(struct input *input, struct buf *record)
{
	uint32_t last = 0;
	for (unsigned left = input_choice(input, MOST_READS); left > 0; left--) {
		struct logged_read read = { .address = input_operand(input), .previous = last };
		read.wanted = (uint16_t)(1 + input_choice(input, 255));
		read.size = (uint16_t)input_choice(input, read.wanted + 1U);
		last = (uint32_t)record->length;
		buf_add(record, &read, sizeof(read));
		append(input, record, read.size);
	}
	return last;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	CLEANUP(world_free) struct world *world = world_new(input_number(&input, 2));
	struct image image = { .arch = arch_of_host() };
	struct site site = {
		.role = SITE_HIT, .probe = &(struct probe){ 0 }, .host.image = &image, .capture = any_capture(world)
	};
	struct log_layout layout = { 0 };
	struct site_log log = log_layout_add(&world->arena, &layout, &site, false);

	AUTO_BUF struct buf bytes = { 0 };
	append(&input, &bytes, sizeof(struct hit_record) + layout.fixed_size);
	if (!bytes.data) /* the analyser cannot see that the size is never 0 */
		abort();
	log_strings(&input, &bytes, site.capture, &log);
	uint32_t last_read = log_reads(&input, &bytes);
	/* A block of just its size, so that ASan sees a read past it. */
	AUTO_FREE struct hit_record *record = memcpy(xalloc(bytes.length), bytes.data, bytes.length);
	record->last_read = last_read;
	struct logged_hit hit = { logged_hit_reader, record, &log, &(struct snapshot){ 0 } };
	read_values(world, site.capture, &hit.reader);
	return 0;
}
