/*
 * The BPF back end against the interpreter, with the running kernel's verifier and its own faults. Each program is
 * loaded as the probe's program that it would be, and again as one that can be run on demand, on made-up registers.
 */
#include <bpf/bpf.h>
#include <unistd.h>

#include "../unit/unit.h"
#include "random_program.h"
#include "tracefs/bpf/body/logged_hit.h"
#include "tracefs/bpf/channel.h"
#include "value/capture/interpreter.h"
#include "value/capture/values.h"

enum { RUNS_OF_EACH = 12, LINKED_AT = 0x1000 };

struct trial {
	struct world *world;
	uint64_t seed;
	struct image image;
	struct site site;
	struct site_log log;
	struct channel channel;
	int program;
};

struct tally {
	size_t right, missing_in_both, beyond_bpf;
	size_t dropped_by_bpf, dropped_by_recorder;
};

static void load(struct trial *trial, bool takes_stacks)
{
	struct arena *arena = &trial->world->arena;
	struct kernel_structs structs = { 0 };
	bool in_kernel = trial->image.kind != IMAGE_PROGRAM;
	struct program_options options = { .body = { &structs, .takes_stacks = takes_stacks },
		                           .stack = { 16 << 10, in_kernel ? 127 : 0 },
		                           .ring_size = 4 << 20 };
	struct log_layout layout = body_empty_layout(&options.body);
	trial->log = log_layout_add(arena, &layout, &trial->site, false);
	slot_needs_include(&options.needs, &layout);
	while (options.ring_size > MAX(4 * program_largest_record(&options), (size_t)getpagesize()))
		options.ring_size /= 2;

	const struct site *sites[] = { &trial->site };
	struct event_code event = { .in_kernel = in_kernel, .place_count = 1, .takes_stack = takes_stacks };
	PUSH(arena, &event.places, { .entry = { .linked_at = LINKED_AT, .site_count = 1 } });
	PUSH(arena, &event.bodies,
	     body_compile(arena, &options.body, &(site_list){ sites, 1, 1 }, &trial->log, &layout));
	ck_assert_uint_le(event.bodies.items[0].instructions.count, layout.weight);

	ASSERT_OK(channel_open(&trial->channel, &options, 1));
	channel_control(&trial->channel)->is_recording = true;
	AUTO_CLOSE int for_probe = -1;
	ASSERT_OK(channel_load(&trial->channel, &event, in_kernel ? PROGRAM_KPROBE : PROGRAM_UPROBE, -1, &for_probe));
	event.takes_stack = false;
	ASSERT_OK(channel_load(&trial->channel, &event, PROGRAM_ON_DEMAND, -1, &trial->program));
}

static void fire(const struct trial *trial, struct buf *record)
{
	uint64_t registers[SAVED_REGISTER_WORDS] = { 0 };
	for (unsigned number = 0; number < WORLD_REGISTERS; number++)
		registers[saved_register_index(arch_of_host(), number)] = trial->world->registers[number];
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = registers, .ctx_size_in = sizeof(registers));
	ck_assert_int_eq(bpf_prog_test_run_opts(trial->program, &options), 0);
	ck_assert(hit_ring_take(&trial->channel.rings[0], record));
}

static enum run_verdict run_with(const struct trial *trial, const struct reader *reader, const struct value **values)
{
	struct capture_run run = { .capture = trial->site.capture, .reader = reader, .scratch = &trial->world->arena };
	ck_assert_int_eq(capture_run_keys(&run), RUN_GOES_ON);
	enum run_verdict verdict = capture_run_rest(&run);
	*values = verdict == RUN_GOES_ON ? capture_values(&run) : NULL;
	return verdict;
}

static bool is_unreachable(const struct value *value)
{
	return value->missing && starts_with(value->note, NOTE_UNREACHABLE);
}

static void compare(const struct value *value, const struct value *truth, uint64_t seed, struct tally *tally)
{
	if (is_unreachable(value) && !same_text(value->note, truth->note)) {
		tally->beyond_bpf++;
		return;
	}
	if (truth->missing && value->count) { /* its elements are missing for different reasons */
		for (size_t i = 0; i < value->count; i++)
			compare(&value->children[i], truth, seed, tally);
		return;
	}
	bool is_same = value->missing == truth->missing && value->low == truth->low && value->count == truth->count &&
	               value->length == truth->length && same_text(value->note, truth->note) &&
	               (!value->length || !memcmp(value->text, truth->text, value->length));
	if (!is_same)
		ck_abort_msg("seed %" PRIu64 ": %#" PRIx64 " (%s) for %#" PRIx64 " (%s)", seed, value->low, value->note,
		             truth->low, truth->note);
	++*(value->missing ? &tally->missing_in_both : &tally->right);
	for (size_t i = 0; i < value->count; i++)
		compare(&value->children[i], &truth->children[i], seed, tally);
}

static void try_hit(const struct trial *trial, struct tally *tally)
{
	const struct value *truths, *values;
	struct interpreter interpreter = interpreter_of(&trial->world->machine);
	world_shuffle(trial->world);
	enum run_verdict true_verdict = run_with(trial, &interpreter.reader, &truths);
	if (trial->image.kind == IMAGE_PROGRAM && below(trial->world, 3) == 0)
		world_page_out();

	AUTO_BUF struct buf record = { 0 };
	struct dropped_hits before = channel_dropped(&trial->channel);
	fire(trial, &record);
	struct dropped_hits after = channel_dropped(&trial->channel);
	uint64_t filtered = after.filtered - before.filtered, unjudged = after.unjudged - before.unjudged;
	ck_assert_uint_eq(filtered + unjudged + (record.length != 0), 1);
	if (!record.length) {
		ck_assert_msg(true_verdict == (filtered ? RUN_STOPPED : RUN_UNJUDGED),
		              "seed %" PRIu64 ": dropped as %s", trial->seed, filtered ? "filtered" : "unjudged");
		tally->dropped_by_bpf++;
		return;
	}
	struct logged_hit hit = { logged_hit_reader, (const struct hit_record *)record.data, .log = &trial->log };
	enum run_verdict verdict = run_with(trial, &hit.reader, &values);
	ck_assert_msg(verdict == true_verdict || verdict == RUN_UNJUDGED, "seed %" PRIu64 ": a wrong verdict",
	              trial->seed);
	tally->beyond_bpf += verdict != true_verdict;
	tally->dropped_by_recorder += verdict != RUN_GOES_ON;
	for (size_t i = 0; values && i < trial->site.capture->value_count; i++)
		compare(&values[i], &truths[i], trial->seed, tally);
}

static void try_program(uint64_t seed, enum image_kind kind, size_t most_values, struct tally *tally)
{
	CLEANUP(world_free) struct world *world = world_new(seed);
	struct site_trees trees = any_trees(world, most_values);
	struct trial trial = { .world = world, .seed = seed, .image = { .kind = kind, .arch = arch_of_host() } };
	trial.site = (struct site){ .role = SITE_HIT,
		                    .probe = &(struct probe){ 0 },
		                    .host.image = &trial.image,
		                    .capture = capture_compile(&world->arena, &trees, NULL) };
	load(&trial, seed % 8 == 0);
	for (size_t i = 0; i < RUNS_OF_EACH; i++)
		try_hit(&trial, tally);
	close(trial.program);
	channel_close(&trial.channel);
}

static uint64_t program_count(void)
{
	const char *count = getenv("PROBECTL_RANDOM_PROGRAMS");
	return count ? strtoull(count, NULL, 10) : 500;
}

/* What is beyond BPF is an address that takes arithmetic on floats. */
static void try_programs(enum image_kind kind)
{
	struct tally tally = { 0 };
	for (uint64_t seed = 1; seed <= program_count(); seed++)
		try_program(seed * 2 + (kind == IMAGE_KERNEL) * 2 * program_count(), kind, 4, &tally);
	ck_assert_uint_gt(tally.right, program_count());
	ck_assert_uint_gt(tally.missing_in_both, program_count());
	ck_assert_uint_lt(tally.beyond_bpf, tally.right / 20);
	ck_assert_uint_gt(tally.dropped_by_bpf, 5 * tally.dropped_by_recorder);
}

UNIT_TEST(a_uprobes_program_gives_what_the_interpreter_gives)
{
	try_programs(IMAGE_PROGRAM);
}

UNIT_TEST(a_kprobes_program_gives_what_the_interpreter_gives)
{
	try_programs(IMAGE_KERNEL);
}

UNIT_TEST(a_program_that_is_too_large_is_cut_short_and_still_passes_the_verifier)
{
	struct tally tally = { 0 };
	uint64_t count = 2 + program_count() / 50;
	/* A program whose condition never holds shows no value, so it is not counted. */
	for (uint64_t seed = 1, counted = 0; counted < count && seed <= 10 * count; seed++) {
		size_t right_before = tally.right;
		try_program(seed, seed % 2 ? IMAGE_PROGRAM : IMAGE_KERNEL, 1000, &tally);
		counted += tally.right > right_before;
	}
	ck_assert_uint_gt(tally.right, 100 * count);
	ck_assert_uint_gt(tally.beyond_bpf, 10 * count);
}
