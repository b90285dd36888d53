#include "output/html/timeline.h"

#include "base/json_writer.h"
#include "output/encoding/format.h"
#include "output/encoding/record_text.h"
#include "output/html/page.h"

enum { MOST_THREADS = 2000, FIRST_OF_THREAD = 4, LONGEST_TEXT = 4000, BYTES_BESIDE_TEXTS = 36 };

static uint64_t series_of(const struct timeline_entry *entry, bool is_unfinished)
{
	return (uint64_t)entry->name << 1 | is_unfinished;
}

static void cut_text(struct buf *text)
{
	size_t whole = text->length;
	if (whole <= LONGEST_TEXT)
		return;
	text->length = LONGEST_TEXT;
	while (text->length && (text->data[text->length] & 0xc0) == 0x80) /* within a character */
		text->length--;
	buf_printf(text, " <%zu more bytes are not on this page>", whole - text->length);
}

void timeline_make_entry(struct timeline *timeline, struct timeline_entry *entry, const struct hit *hit,
                         struct buf *out)
{
	struct buf *values = &timeline->json, *texts = &timeline->texts;
	values->length = texts->length = 0;
	format_record_values(values, hit, false);
	cut_text(values);
	json_put_text(texts, NULL, buf_string(values), values->length);
	json_put_string(texts, NULL, hit->why_unfinished);
	entry->texts_size = (uint32_t)texts->length;
	buf_add(out, entry, sizeof(*entry));
	buf_add(out, texts->data, texts->length);
	thinning_count(&timeline->thinning, series_of(entry, hit->why_unfinished),
	               site_lasts(hit->site) && hit->has_duration ? hit->duration_ns : 0,
	               entry->texts_size + BYTES_BESIDE_TEXTS);
}

void timeline_begin(struct timeline *timeline, uint64_t first_ns, uint64_t last_ns)
{
	timeline->first_ns = first_ns;
	timeline->last_ns = last_ns;
	timeline->json.length = 0;
	thinning_decide(&timeline->thinning);
}

static struct error *write_gap(struct timeline *timeline)
{
	struct buf *json = &timeline->json;
	if (!timeline->gap.count)
		return NULL;
	page_begin_line(json, "gap");
	json_put_unsigned(json, "start", timeline->gap.start);
	json_put_unsigned(json, "end", timeline->gap.end);
	json_put_unsigned(json, "count", timeline->gap.count);
	timeline->gap.count = 0;
	return page_end_line(timeline->stream, json);
}

static struct error *begin_thread(struct timeline *timeline, const struct thread_key *thread, uint32_t comm)
{
	struct buf *json = &timeline->json;
	TRY(write_gap(timeline));
	timeline->records_of_thread = 0;
	if (++timeline->threads > MOST_THREADS)
		return NULL;
	page_begin_line(json, "thread");
	json_put_signed(json, "pid", thread->pid);
	json_put_signed(json, "tid", thread->tid);
	if (thread->goroutine)
		json_put_address(json, "goroutine", thread->goroutine);
	json_put_unsigned(json, "comm", comm);
	return page_end_line(timeline->stream, json);
}

static void make_line(struct buf *json, const struct ordered_record *record, struct position position,
                      const struct timeline_entry *entry)
{
	json->length = 0;
	json_open_array(json, NULL);
	json_put_unsigned(json, NULL, record->start);
	json_put_unsigned(json, NULL, record->has_duration ? record->duration_ns : record->end - record->start);
	json_put_unsigned(json, NULL, record->has_duration);
	json_put_unsigned(json, NULL, position.depth);
	json_put_unsigned(json, NULL, entry->kind);
	json_put_unsigned(json, NULL, entry->name);
	json_put_unsigned(json, NULL, entry->stack);
	json_put_raw(json, NULL, entry->texts, entry->texts_size);
	json_close_array(json);
}

static void leave_out(struct timeline *timeline, const struct ordered_record *record)
{
	if (!timeline->gap.count++)
		timeline->gap.start = record->start;
	timeline->gap.end = record->start;
}

/* Writes the line that waits at this depth, after those of the calls around it. */
static struct error *draw(struct timeline *timeline, size_t depth)
{
	for (size_t i = 0; i < depth; i++)
		timeline->gap.count -= timeline->waiting[i].length != 0;
	TRY(write_gap(timeline));
	for (struct buf *line = timeline->waiting; line <= timeline->waiting + depth; line++) {
		if (!line->length)
			continue;
		timeline->drawn++;
		timeline->bytes += line->length;
		TRY(page_take_line(timeline->stream, line));
	}
	return NULL;
}

struct error *timeline_add(struct timeline *timeline, const struct ordered_record *record, struct position position,
                           const struct timeline_entry *entry)
{
	uint128 since_first = record->start - timeline->first_ns;
	timeline->activity[since_first * ACTIVITY_BARS / ((uint128)(timeline->last_ns - timeline->first_ns) + 1)]++;
	if (position.begins_thread)
		TRY(begin_thread(timeline, &record->thread, entry->comm));
	bool is_kept = thinning_keeps(&timeline->thinning, series_of(entry, record->is_unfinished), record->duration_ns,
	                              entry->texts_size + BYTES_BESIDE_TEXTS);
	if (timeline->threads > MOST_THREADS)
		return NULL;
	if (position.depth >= TIMELINE_ROWS) {
		timeline->too_deep++;
		leave_out(timeline, record);
		return NULL;
	}
	make_line(&timeline->waiting[position.depth], record, position, entry);
	is_kept |= ++timeline->records_of_thread <= FIRST_OF_THREAD;
	timeline->is_cut |= is_kept && timeline->bytes > 2 * TIMELINE_BYTES;
	if (is_kept && !timeline->is_cut)
		return draw(timeline, position.depth);
	leave_out(timeline, record);
	return NULL;
}

struct error *timeline_end(struct timeline *timeline)
{
	struct buf *json = &timeline->json;
	TRY(write_gap(timeline));
	page_begin_line(json, "timeline");
	json_put_unsigned(json, "first_ns", timeline->first_ns);
	json_put_unsigned(json, "last_ns", timeline->last_ns);
	json_put_unsigned(json, "records", timeline->thinning.records);
	json_put_unsigned(json, "drawn", timeline->drawn);
	json_put_unsigned(json, "longest_kept", timeline->thinning.longest_kept);
	json_put_unsigned(json, "too_deep", timeline->too_deep);
	json_put_unsigned(json, "rows", TIMELINE_ROWS);
	json_put_unsigned(json, "more_threads", timeline->threads - MIN(timeline->threads, MOST_THREADS));
	json_put_bool(json, "is_cut", timeline->is_cut);
	json_open_array(json, "activity");
	for (size_t i = 0; i < ACTIVITY_BARS; i++)
		json_put_unsigned(json, NULL, timeline->activity[i]);
	json_close_array(json);
	return page_end_line(timeline->stream, json);
}

void timeline_free(struct timeline *timeline)
{
	buf_free(&timeline->json);
	buf_free(&timeline->texts);
	for (size_t i = 0; i < TIMELINE_ROWS; i++)
		buf_free(&timeline->waiting[i]);
}
