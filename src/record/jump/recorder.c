#include "record/jump/recorder.h"

#include "record/jump/stub_hits.h"

/* A busy thread fills its ring in half a millisecond, so a turn must be well below that. */
enum { RECORDS_IN_TURN = 256 };

struct hit_source *recorder_add(struct recorder *recorder, const struct task *task)
{
	struct patched_space *patched = task->space->patched;
	struct thread_block *block = area_take_block(patched->area);
	if (!block)
		return NULL;
	block->pid = task->pid;
	block->tid = task->tid;
	struct hit_source *source = xalloc(sizeof(*source));
	*source = (struct hit_source){ .ring = { .block = block, .start = area_address_of(patched->area, block->ring) },
		                       .pid = task->pid,
		                       .tid = task->tid,
		                       .patched = patched };
	patched->users++;
	PUSH(&recorder->arena, &recorder->sources, source);
	return source;
}

/* `since` is the horizon before the last look, and so no later record has been handled. */
static void report_losses(struct session *session, struct hit_source *source, struct anchor since)
{
	enum { MARGIN_NS = 1000 }; /* the records around get their times from other anchors */
	struct thread_block *block = source->ring.block;
	uint64_t lost = SHARED_GET(block->lost);
	if (lost <= source->lost)
		return;
	uint64_t first = SHARED_GET(block->first_lost_at), last = SHARED_GET(block->last_lost_at);
	struct anchor now = anchor_now();
	session_distrust(session,
	                 (struct loss_window){ ns_between(since, now, first) - MARGIN_NS,
	                                       ns_between(since, now, last) + MARGIN_NS, lost - source->lost });
	source->lost = lost;
	SHARED_PUT(block->lost_seen, lost);
}

static void collect_from(struct recorder *recorder, struct hit_source *source, struct anchor since)
{
	struct session *session = recorder->tracer->engine.session;
	struct thread_block *block = source->ring.block;
	size_t size = thread_ring_collect(&source->ring);
	recorder->backlog += size;
	recorder->last_collected += size;
	if (size && !source->is_listed)
		PUSH(&recorder->arena, &recorder->busy, source);
	source->is_listed |= size > 0;
	source->has_new_hits |= size > 0;
	source->latest_counts =
		(struct filtered_hits){ SHARED_GET(block->counts.filtered), SHARED_GET(block->counts.unjudged) };
	if (!recorder->counts_in_order)
		stub_hits_count_filtered(session, source, source->latest_counts);
	report_losses(session, source, since);
	if (SHARED_GET(block->is_asking))
		recorder->has_asks = true;
	else
		thread_block_wake(block);
}

void recorder_end(struct recorder *recorder, struct hit_source *source)
{
	collect_from(recorder, source, recorder->horizon);
	area_return_block(source->patched->area, source->ring.block);
	source->ring.block = NULL;
}

static void free_source(struct recorder *recorder, struct hit_source *source)
{
	while (source->ring.first)
		thread_ring_drop_batch(&source->ring, &recorder->backlog);
	patched_space_release(source->patched);
	free(source);
}

static void settle_counts(const struct recorder *recorder, struct hit_source *source)
{
	struct session *session = recorder->tracer->engine.session;
	if (!source->ring.first && !session_is_full(session))
		stub_hits_count_filtered(session, source, source->latest_counts);
}

/* Returns whether it is still of use. */
static bool tend_source(struct recorder *recorder, struct hit_source *source, struct anchor since)
{
	if (source->ring.block)
		collect_from(recorder, source, since);
	if (source->ring.is_damaged)
		stub_hits_note_damage(recorder->tracer->engine.session, source);
	if (source->ring.block || source->is_listed)
		return true;
	settle_counts(recorder, source);
	free_source(recorder, source);
	return false;
}

static void collect(struct recorder *recorder)
{
	struct anchor since = recorder->horizon;
	recorder->horizon = tick_clock_add_anchor(&recorder->clock);
	recorder->last_collected = 0;
	KEEP_IF(source, &recorder->busy, ((*source)->is_listed = (*source)->ring.first != NULL));
	KEEP_IF(source, &recorder->sources, tend_source(recorder, *source, since));
}

/* A terminal would take minutes for what a file takes in a second, and so would lag that far behind. */
static size_t most_backlog(const struct recorder *recorder)
{
	enum { LEAST = 1 << 20, MOST = 256 << 20, LONGEST_LAG_NS = 1500 * 1000 * 1000 };
	if (recorder->given_backlog)
		return recorder->given_backlog;
	return recorder->fed_ns ? MAX(LEAST, MIN(recorder->fed_bytes * LONGEST_LAG_NS / recorder->fed_ns, MOST)) : MOST;
}

static void measure_feeding(struct recorder *recorder, uint64_t bytes, uint64_t ns)
{
	enum { REMEMBERED_NS = 200 * 1000 * 1000 };
	recorder->fed_bytes += bytes;
	recorder->fed_ns += MIN(ns, REMEMBERED_NS / 2);
	if (recorder->fed_ns > REMEMBERED_NS) {
		recorder->fed_bytes /= 2;
		recorder->fed_ns /= 2;
	}
}

void recorder_collect(struct recorder *recorder)
{
	recorder->is_full = recorder->backlog > most_backlog(recorder) / (recorder->is_full ? 2 : 1);
	if (!recorder->is_full)
		collect(recorder);
}

/* `until` comes as the last tick that counts, and becomes that of the second oldest record. */
static struct hit_source *oldest_source(struct recorder *recorder, uint64_t *until)
{
	struct hit_source *oldest = NULL;
	uint64_t earliest = *until;
	FOR_EACH(source, &recorder->busy) {
		const struct stub_record *record = thread_ring_peek(&(*source)->ring, &recorder->backlog);
		if (record && record->ticks <= earliest) {
			*until = earliest;
			earliest = record->ticks;
			oldest = *source;
		} else if (record) {
			*until = MIN(*until, record->ticks);
		}
	}
	return oldest;
}

static void reach(struct recorder *recorder, uint64_t ticks)
{
	uint64_t time = tick_clock_ns(&recorder->clock, ticks);
	recorder->tracer->time_reached = MAX(recorder->tracer->time_reached, time);
}

static struct error *feed_from(struct recorder *recorder, struct hit_source *source, uint64_t until, size_t *left,
                               uint64_t *bytes)
{
	const struct session *session = recorder->tracer->engine.session;
	for (const struct stub_record *record;
	     *left && (record = thread_ring_peek(&source->ring, &recorder->backlog)) && record->ticks <= until;
	     --*left) {
		reach(recorder, record->ticks);
		*bytes += record->size;
		struct error *error =
			session_is_full(session) ? NULL : stub_hits_handle(recorder->tracer, source, record);
		thread_ring_pop(&source->ring, &recorder->backlog);
		TRY(error);
	}
	return NULL;
}

static struct error *feed_until(struct recorder *recorder, uint64_t last_tick, bool *is_done)
{
	uint64_t bytes = 0, start = monotonic_ns();
	for (size_t left = MAX(RECORDS_IN_TURN, recorder->sources.count); left;) {
		uint64_t until = last_tick;
		struct hit_source *source = oldest_source(recorder, &until);
		if ((*is_done = !source)) {
			reach(recorder, last_tick);
			break;
		}
		TRY(feed_from(recorder, source, until, &left, &bytes));
	}
	if (bytes)
		measure_feeding(recorder, bytes, monotonic_ns() - start);
	return NULL;
}

struct error *recorder_feed(struct recorder *recorder, bool *is_done)
{
	bool was_full = recorder->is_full;
	TRY(feed_until(recorder, recorder->horizon.ticks, is_done));
	if (*is_done && was_full) { /* of what is newer than the horizon */
		collect(recorder);
		*is_done = false;
	}
	return NULL;
}

struct error *recorder_catch_up(struct recorder *recorder)
{
	collect(recorder);
	uint64_t last_tick = recorder->horizon.ticks;
	for (bool is_done = false; !is_done;) {
		TRY(feed_until(recorder, last_tick, &is_done));
		if (!is_done)
			recorder_collect(recorder);
	}
	if (recorder->counts_in_order)
		FOR_EACH(source, &recorder->sources)
			settle_counts(recorder, *source);
	return NULL;
}

bool recorder_is_awaited(const struct recorder *recorder)
{
	FOR_EACH(source, &recorder->sources)
		if ((*source)->ring.block && SHARED_GET((*source)->ring.block->is_waiting))
			return true;
	return false;
}

void recorder_free(struct recorder *recorder)
{
	FOR_EACH(source, &recorder->sources)
		free_source(recorder, *source);
	tick_clock_free(&recorder->clock);
	arena_free(&recorder->arena);
}
