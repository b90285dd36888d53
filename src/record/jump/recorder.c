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

static void collect_from(struct recorder *recorder, struct hit_source *source, uint64_t since)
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
	uint64_t lost = SHARED_GET(block->lost);
	if (lost > source->lost)
		session_distrust(session, (struct loss_window){ since, monotonic_ns(), lost - source->lost });
	source->lost = lost;
	if (SHARED_GET(block->is_asking))
		recorder->has_asks = true;
	else
		thread_block_wake(block);
}

void recorder_end(struct recorder *recorder, struct hit_source *source)
{
	collect_from(recorder, source, recorder->horizon.ns);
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
static bool tend_source(struct recorder *recorder, struct hit_source *source, uint64_t since)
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
	uint64_t since = recorder->horizon.ns;
	recorder->horizon = tick_clock_add_anchor(&recorder->clock);
	recorder->last_collected = 0;
	KEEP_IF(source, &recorder->busy, ((*source)->is_listed = (*source)->ring.first != NULL));
	KEEP_IF(source, &recorder->sources, tend_source(recorder, *source, since));
}

void recorder_collect(struct recorder *recorder)
{
	recorder->is_full = recorder->backlog > recorder->most_backlog / (recorder->is_full ? 2 : 1);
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

static struct error *feed_until(struct recorder *recorder, uint64_t last_tick, bool *is_done)
{
	struct session *session = recorder->tracer->engine.session;
	for (size_t left = MAX(RECORDS_IN_TURN, recorder->sources.count); left;) {
		uint64_t until = last_tick;
		struct hit_source *source = oldest_source(recorder, &until);
		if ((*is_done = !source)) {
			reach(recorder, last_tick);
			break;
		}
		const struct stub_record *record;
		for (; left && (record = thread_ring_peek(&source->ring, &recorder->backlog)) && record->ticks <= until;
		     left--) {
			reach(recorder, record->ticks);
			struct error *error =
				session_is_full(session) ? NULL : stub_hits_handle(recorder->tracer, source, record);
			thread_ring_pop(&source->ring, &recorder->backlog);
			TRY(error);
		}
	}
	return NULL;
}

struct error *recorder_feed(struct recorder *recorder, bool *is_done)
{
	TRY(feed_until(recorder, recorder->horizon.ticks, is_done));
	recorder->is_full &= !*is_done; /* or what is newer than the horizon could keep it so */
	if (*is_done && recorder->backlog > recorder->most_backlog)
		collect(recorder);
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
