/*
 * Each recording replays into a sink of its own, which holds one record back. The earliest of those is passed on, and
 * its recording is read up to the next. So memory depends on the number of recordings, and not on their length.
 *
 * The sites of all are numbered in one series, and times count from the earliest start, by each host's own clock.
 */
#include "output/replay/merge.h"

#include "base/file.h"
#include "base/notebook.h"
#include "output/encoding/format.h"

enum held { HELD_NOTHING, HELD_HIT, HELD_LOSS };

struct input {
	struct sink sink;
	struct merge *merge;
	const char *path;
	struct recording *recording;
	const struct run_info *run;
	VEC(const struct site_info *) sites; /* the run's own copies, by this recording's indexes */
	enum held held;
	struct hit hit; /* a loss has its time here too */
	uint64_t lost;
	struct run_totals seen;
};

struct merge {
	struct arena arena;
	struct sink *sink;
	const struct notes *notes;
	struct input *inputs;
	size_t input_count;
	VEC(struct input *) heap; /* those that hold a record, the earliest first */
	struct run_info run;
	VEC(const struct site_info *) sites;
	bool has_started;
	struct run_totals totals;
	struct error *damage; /* which did not stop the reading */
};

static struct input *input_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct input, sink);
}

static struct error *take_sites(struct sink *sink, const struct site_info *const *sites, size_t count)
{
	struct input *input = input_of(sink);
	struct merge *merge = input->merge;
	size_t first = merge->sites.count;
	for (size_t i = 0; i < count; i++) {
		struct site_info *copy = arena_copy(&merge->arena, sites[i], sizeof(*copy));
		copy->index = merge->sites.count;
		PUSH(&merge->arena, &merge->sites, copy);
		PUSH(&merge->arena, &input->sites, copy);
	}
	return merge->has_started && count ? merge->sink->add_sites(merge->sink, &merge->sites.items[first], count)
	                                   : NULL;
}

static struct error *take_start(struct sink *sink, const struct run_info *run)
{
	struct input *input = input_of(sink);
	struct run_info *whole = &input->merge->run;
	input->run = run;
	whole->more_sites |= run->more_sites;
	if (run->realtime_ns && (!whole->realtime_ns || run->realtime_ns < whole->realtime_ns))
		whole->realtime_ns = run->realtime_ns;
	return take_sites(sink, run->sites, run->site_count);
}

static struct error *hold_hit(struct sink *sink, const struct hit *hit)
{
	struct input *input = input_of(sink);
	input->held = HELD_HIT;
	input->hit = *hit;
	input->hit.site = input->sites.items[hit->site->index];
	++*(hit->why_unfinished             ? &input->seen.unpaired
	    : hit->site->kind == HIT_SAMPLE ? &input->seen.samples
	                                    : &input->seen.hits);
	return NULL;
}

static struct error *hold_loss(struct sink *sink, uint64_t ns, uint64_t count)
{
	struct input *input = input_of(sink);
	input->held = HELD_LOSS;
	input->hit.ns = ns;
	input->lost = count;
	input->seen.lost += count;
	return NULL;
}

/* The user is told, and tables keep no notes. */
static struct error *drop_note(struct sink *sink, uint64_t ns, const char *text)
{
	(void)sink, (void)ns, (void)text;
	return NULL;
}

static struct error *pass_flush(struct sink *sink)
{
	struct merge *merge = input_of(sink)->merge;
	return merge->has_started ? merge->sink->flush(merge->sink) : NULL;
}

static struct error *add_totals(struct sink *sink, const struct run_totals *totals)
{
	struct input *input = input_of(sink);
	struct run_totals *sum = &input->merge->totals;
	sum->is_partial |= !totals;
	totals = totals ? totals : &input->seen;
	sum->hits += totals->hits;
	sum->lost += totals->lost;
	sum->filtered += totals->filtered;
	sum->unjudged += totals->unjudged;
	sum->unpaired += totals->unpaired;
	sum->samples += totals->samples;
	sum->lost_samples += totals->lost_samples;
	return NULL;
}

/* Until it holds a record, or has none left. What is amiss with it is added to the merge's damage. */
static struct error *read_on(struct input *input)
{
	input->held = HELD_NOTHING;
	bool is_over = false;
	while (!input->held && !is_over)
		TRY(recording_step(input->recording, &is_over));
	if (is_over)
		input->merge->damage = error_join(input->merge->damage, recording_finish(input->recording, NULL));
	return NULL;
}

/* One that does not say when it began goes with the earliest. */
static uint64_t time_of(const struct input *input)
{
	uint64_t began = input->run->realtime_ns, ns;
	uint64_t delay = began ? began - input->merge->run.realtime_ns : 0;
	return __builtin_add_overflow(delay, input->hit.ns, &ns) ? UINT64_MAX : ns;
}

static int by_time(const void *left, const void *right)
{
	return compare_u64(time_of(*(struct input *const *)left), time_of(*(struct input *const *)right));
}

static void sift_first_down(struct merge *merge)
{
	struct input **heap = merge->heap.items;
	for (size_t at = 0, child; (child = 2 * at + 1) < merge->heap.count; at = child) {
		if (child + 1 < merge->heap.count && by_time(&heap[child + 1], &heap[child]) < 0)
			child++;
		if (by_time(&heap[at], &heap[child]) <= 0)
			return;
		struct input *later = heap[at];
		heap[at] = heap[child];
		heap[child] = later;
	}
}

static struct error *pass_records_on(struct merge *merge)
{
	struct sink *sink = merge->sink;
	SORT(&merge->heap, by_time);
	while (merge->heap.count) {
		struct input *input = merge->heap.items[0];
		input->hit.ns = time_of(input);
		TRY(input->held == HELD_HIT ? sink->hit(sink, &input->hit)
		                            : sink->lost(sink, input->hit.ns, input->lost));
		TRY(read_on(input));
		if (!input->held)
			merge->heap.items[0] = merge->heap.items[--merge->heap.count];
		sift_first_down(merge);
	}
	return NULL;
}

static void note_doubts(const struct merge *merge, const struct input *input)
{
	const struct run_info *run = input->run;
	if (!run->realtime_ns)
		note(merge->notes, "%s does not say when it began, so it is taken to begin with the earliest",
		     input->path);
	for (const struct input *earlier = merge->inputs; run->realtime_ns && earlier < input; earlier++) {
		if (earlier->run && earlier->run->realtime_ns == run->realtime_ns &&
		    same_text(earlier->run->host, run->host)) {
			note(merge->notes, "%s and %s are of the same run, so what both hold counts twice",
			     earlier->path, input->path);
			return;
		}
	}
}

static struct error *open_input(struct merge *merge, struct input *input, const char *path)
{
	static const struct sink methods = { .start = take_start,
		                             .add_sites = take_sites,
		                             .hit = hold_hit,
		                             .lost = hold_loss,
		                             .note = drop_note,
		                             .flush = pass_flush,
		                             .end = add_totals };
	*input = (struct input){ .sink = methods, .merge = merge, .path = path };
	TRY(recording_open(path, merge->notes, &input->sink, &input->recording));
	TRY(read_on(input));
	if (input->held)
		PUSH(&merge->arena, &merge->heap, input);
	note_doubts(merge, input);
	return NULL;
}

static struct error *replay_all(struct merge *merge, const string_list *paths, struct buf *closing_line)
{
	struct error *errors = NULL;
	file_raise_limit(); /* all are open at once */
	merge->inputs = ARENA_ARRAY(&merge->arena, struct input, paths->count);
	FOR_EACH(path, paths)
		errors = error_join(errors, open_input(merge, &merge->inputs[merge->input_count++], *path));
	TRY(errors);
	merge->run.sites = merge->sites.items;
	merge->run.site_count = merge->sites.count;
	merge->has_started = true;
	TRY(merge->sink->start(merge->sink, &merge->run));
	TRY(pass_records_on(merge));
	notes_say_waiting(merge->notes); /* hosts that ran one config have the same ones */
	TRY(merge->sink->end(merge->sink, &merge->totals));
	if (closing_line)
		format_counts(closing_line, &merge->totals);
	return NULL;
}

struct error *recordings_merge(const string_list *paths, const struct notes *notes, struct sink *sink,
                               struct buf *closing_line)
{
	struct merge merge = { .sink = sink, .notes = notes };
	struct error *error = replay_all(&merge, paths, closing_line);
	for (size_t i = 0; i < merge.input_count; i++)
		recording_close(merge.inputs[i].recording);
	arena_free(&merge.arena);
	return error_join(error, merge.damage);
}
