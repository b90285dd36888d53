#include "output/pictures/call_order.h"

static int compare_threads(const struct thread_key *left, const struct thread_key *right)
{
	int order = compare_u64((uint32_t)left->pid, (uint32_t)right->pid);
	order = order ? order : compare_u64(left->goroutine, right->goroutine);
	/* The main thread is first, even after the ids have wrapped around. */
	return order ? order
	             : compare_u64((uint32_t)left->tid - (uint32_t)left->pid,
	                           (uint32_t)right->tid - (uint32_t)right->pid);
}

static int compare_records(const void *one, const void *other)
{
	const struct ordered_record *left = one, *right = other;
	int order = compare_threads(&left->thread, &right->thread);
	order = order ? order : compare_u64(left->start, right->start);
	order = order ? order : compare_u64(right->end, left->end);
	if (order)
		return order;
	/* Of two calls with the same times, the outer is reported later. */
	return left->start < left->end ? compare_u64(right->serial, left->serial)
	                               : compare_u64(left->serial, right->serial);
}

static uint64_t beginning_of(const struct hit *hit)
{
	if (!site_lasts(hit->site))
		return hit->ns;
	if (hit->has_duration)
		return hit->ns - MIN(hit->duration_ns, hit->ns);
	return hit->began_ns ? MIN(hit->began_ns, hit->ns) : hit->ns;
}

static void describe(const struct hit *hit, uint64_t serial, struct ordered_record *record)
{
	bool has_duration = site_lasts(hit->site) && hit->has_duration;
	*record = (struct ordered_record){ .thread = { hit->pid, hit->goroutine ? hit->pid : hit->tid, hit->goroutine },
		                           .start = beginning_of(hit),
		                           .end = hit->ns,
		                           .serial = serial,
		                           .duration_ns = has_duration ? hit->duration_ns : 0,
		                           .has_duration = has_duration,
		                           .is_unfinished = hit->why_unfinished != NULL };
	/* Without a duration, nothing says when an unfinished call was left, and so which later records were in it. */
	if (hit->site->kind == HIT_SPAN || (record->is_unfinished && !has_duration))
		record->end = record->start;
}

struct error *call_order_add(struct call_order *order, const struct hit *hit, const struct buf *payload)
{
	struct ordered_record record;
	describe(hit, order->count, &record);
	order->record.length = 0;
	buf_add(&order->record, &record, sizeof(record));
	buf_add(&order->record, payload->data, payload->length);
	if (!order->count++) {
		order->first_thread = record.thread;
		order->first_ns = record.start;
	}
	order->has_many_threads |= compare_threads(&order->first_thread, &record.thread) != 0;
	order->first_ns = MIN(order->first_ns, record.start);
	order->last_ns = MAX(order->last_ns, hit->ns);
	order->spool.compare = compare_records;
	return spool_add(&order->spool, order->record.data, order->record.length);
}

struct walk {
	record_visitor *visit;
	void *context;
	struct arena arena;
	bool has_begun;
	number_list open_ends;   /* of the calls that the last record was within or began, outermost first */
	uint64_t doubtful_until; /* the latest end of a call that was overlapped */
	struct thread_key thread;
};

/* Closes the calls that the record is not within, and returns its end. */
static uint64_t close_calls(struct walk *walk, const struct ordered_record *record, struct position *position)
{
	number_list *ends = &walk->open_ends;
	for (; ends->count && ends->items[ends->count - 1] < record->end; ends->count--) {
		uint64_t open_until = ends->items[ends->count - 1];
		if (open_until <= record->start)
			continue;
		/* An unfinished call cannot have outlasted its caller, whenever that was noticed. */
		if (record->is_unfinished)
			return open_until;
		position->overlaps = true;
		walk->doubtful_until = MAX(walk->doubtful_until, open_until);
	}
	return record->end;
}

static struct error *take_record(void *context, const void *bytes)
{
	struct walk *walk = context;
	const struct ordered_record *record = bytes;
	struct position position = { .begins_thread =
		                             !walk->has_begun || compare_threads(&walk->thread, &record->thread) != 0 };
	walk->has_begun = true;
	walk->thread = record->thread;
	if (position.begins_thread)
		walk->open_ends.count = walk->doubtful_until = 0;
	uint64_t end = close_calls(walk, record, &position);
	position.depth = walk->open_ends.count;
	position.overlaps |= record->start < walk->doubtful_until && walk->doubtful_until < end;
	position.is_doubtful = !position.overlaps && record->start < walk->doubtful_until;
	if (record->start < end)
		PUSH(&walk->arena, &walk->open_ends, end);
	return walk->visit(walk->context, record, position);
}

struct error *call_order_walk(struct call_order *order, record_visitor *visit, void *context)
{
	struct walk walk = { .visit = visit, .context = context };
	struct error *error = spool_drain(&order->spool, take_record, &walk);
	arena_free(&walk.arena);
	return error;
}

void call_order_free(struct call_order *order)
{
	spool_free(&order->spool);
	buf_free(&order->record);
}
