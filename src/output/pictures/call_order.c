#include "output/pictures/call_order.h"

static int compare_threads(const struct ordered_record *left, const struct ordered_record *right)
{
	int order = compare_u64((uint32_t)left->pid, (uint32_t)right->pid);
	/* The main thread is first, even after the ids have wrapped around. */
	return order ? order
	             : compare_u64((uint32_t)left->tid - (uint32_t)left->pid,
	                           (uint32_t)right->tid - (uint32_t)right->pid);
}

static int compare_records(const void *one, const void *other)
{
	const struct ordered_record *left = one, *right = other;
	int order = compare_threads(left, right);
	order = order ? order : compare_u64(left->start, right->start);
	order = order ? order : compare_u64(right->end, left->end);
	if (order)
		return order;
	/* Of two calls with the same times, the outer is reported later. */
	return left->start < left->end ? compare_u64(right->serial, left->serial)
	                               : compare_u64(left->serial, right->serial);
}

struct error *call_order_add(struct call_order *order, const struct hit *hit, const struct buf *payload)
{
	bool has_duration = site_lasts(hit->site) && hit->has_duration;
	uint64_t began = hit->ns - (has_duration ? MIN(hit->duration_ns, hit->ns) : 0);
	order->record.length = 0;
	struct ordered_record *record = (struct ordered_record *)buf_reserve(&order->record, sizeof(*record));
	*record = (struct ordered_record){ .pid = hit->pid,
		                           .tid = hit->tid,
		                           .start = hit->site->kind == HIT_CALL ? began : hit->ns,
		                           .end = hit->ns,
		                           .serial = order->count,
		                           .duration_ns = has_duration ? hit->duration_ns : 0,
		                           .site = (uint32_t)hit->site->index,
		                           .has_duration = has_duration,
		                           .is_unfinished = hit->why_unfinished != NULL };
	order->record.length = sizeof(*record);
	buf_add(&order->record, payload->data, payload->length);
	if (!order->count++) {
		order->first_tid = hit->tid;
		order->first_ns = began;
	}
	order->has_many_threads |= hit->tid != order->first_tid;
	order->first_ns = MIN(order->first_ns, began);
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
	struct ordered_record *last;
};

/* Closes the calls that the record is not within, and returns its end. */
static uint64_t close_calls(struct walk *walk, const struct ordered_record *record, struct position *position)
{
	number_list *ends = &walk->open_ends;
	for (; ends->count && ends->items[ends->count - 1] < record->end; ends->count--) {
		uint64_t open_until = ends->items[ends->count - 1];
		if (open_until <= record->start)
			continue;
		/* That longjmp has left a call may be noticed only after its caller has returned. */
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
	struct position position = { .begins_thread = !walk->has_begun || compare_threads(walk->last, record) != 0 };
	walk->has_begun = true;
	*walk->last = *record;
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
	struct ordered_record last = { 0 };
	struct walk walk = { .visit = visit, .context = context, .last = &last };
	struct error *error = spool_drain(&order->spool, take_record, &walk);
	arena_free(&walk.arena);
	return error;
}

void call_order_free(struct call_order *order)
{
	spool_free(&order->spool);
	buf_free(&order->record);
}
