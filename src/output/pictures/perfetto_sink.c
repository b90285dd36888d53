#include "output/pictures/perfetto_sink.h"

#include "base/text.h"
#include "output/encoding/format.h"
#include "output/encoding/json_value.h"
#include "output/encoding/stream.h"
#include "output/pictures/nesting.h"

enum { REMEMBERED_THREADS = 4096 };

struct perfetto_sink {
	struct stream stream;
	site_fields_list fields;
	struct remarks unused_remarks;
	struct buf text; /* scratch */
	bool has_events;
	struct nesting nesting;
	uint64_t async_slices;
	/* A hash of each thread that has been named. A thread that loses its slot is only named again. */
	uint64_t named[REMEMBERED_THREADS];
};

static struct perfetto_sink *perfetto_sink_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct perfetto_sink, stream.sink);
}

enum phase { METADATA, THREAD_INSTANT, GLOBAL_INSTANT, SLICE, ASYNC_BEGIN, ASYNC_END };

static const struct {
	const char *letter, *scope;
} phases[] = {
	[METADATA] = { "M", NULL }, [THREAD_INSTANT] = { "i", "t" }, [GLOBAL_INSTANT] = { "i", "g" },
	[SLICE] = { "X", NULL },    [ASYNC_BEGIN] = { "b", NULL },   [ASYNC_END] = { "e", NULL },
};

/* Moves the scratch text to the output, as a JSON string. */
static void put_scratch(struct perfetto_sink *perfetto, const char *key)
{
	json_put_text(&perfetto->stream.out, key, perfetto->text.data, perfetto->text.length);
	perfetto->text.length = 0;
}

static void put_microseconds(struct buf *out, const char *key, uint64_t ns)
{
	json_begin_value(out, key);
	format_fixed(out, ns, 3);
}

/* The scratch text is the event's name. */
static void begin_event(struct perfetto_sink *perfetto, enum phase phase, uint64_t ns, int32_t pid, int32_t tid)
{
	struct buf *out = &perfetto->stream.out;
	/* The writer cannot see the event before, which may have left the buffer. */
	if (perfetto->has_events)
		buf_char(out, ',');
	perfetto->has_events = true;
	json_open_object(out, NULL);
	put_scratch(perfetto, "name");
	json_put_string(out, "ph", phases[phase].letter);
	if (phases[phase].scope)
		json_put_string(out, "s", phases[phase].scope);
	put_microseconds(out, "ts", ns);
	json_put_signed(out, "pid", pid);
	json_put_signed(out, "tid", tid);
}

/* Every event ends with its "args", which are still open. */
static struct error *end_event(struct perfetto_sink *perfetto)
{
	json_close_object(&perfetto->stream.out);
	json_close_object(&perfetto->stream.out);
	return stream_end_line(&perfetto->stream);
}

static struct error *add_name(struct perfetto_sink *perfetto, const char *what, const struct hit *hit)
{
	buf_text(&perfetto->text, what);
	begin_event(perfetto, METADATA, 0, hit->pid, hit->tid);
	json_open_object(&perfetto->stream.out, "args");
	format_comm(&perfetto->text, hit->comm);
	put_scratch(perfetto, "name");
	return end_event(perfetto);
}

static struct error *name_thread(struct perfetto_sink *perfetto, const struct hit *hit)
{
	if (!hit->comm)
		return NULL;
	uint64_t ids = (uint64_t)(uint32_t)hit->pid << 32 | (uint32_t)hit->tid;
	uint64_t hash = hash_bytes(hit->comm, strlen(hit->comm)) ^ ids;
	uint64_t *slot = &perfetto->named[(uint32_t)hit->tid % REMEMBERED_THREADS];
	if (*slot == hash)
		return NULL;
	*slot = hash;
	if (hit->pid == hit->tid)
		TRY(add_name(perfetto, "process_name", hit));
	return add_name(perfetto, "thread_name", hit);
}

/* A viewer has no place for notes, and holds numbers as doubles. */
static bool viewer_shows_exactly(const struct shape *shape, const struct value *value)
{
	if (value->missing || value->note || value->is_null || (shape->view && value->view))
		return false;
	if (shape_has_members(shape) || shape->kind == SHAPE_ARRAY || shape->kind == SHAPE_LINK ||
	    shape->kind == SHAPE_UNKNOWN)
		return false;
	if (shape->kind == SHAPE_STRING)
		return utf8_is_valid(value->text, value->length);
	if (shape->kind != SHAPE_SIGNED && shape->kind != SHAPE_UNSIGNED && shape->kind != SHAPE_ENUM)
		return true;
	uint128 bits = value_bits(value);
	return !shape->hex && (bits < PRECISION_CHECK || (shape_is_signed(shape) && -bits < PRECISION_CHECK));
}

static void add_argument(struct perfetto_sink *perfetto, struct path path, const struct field *field,
                         const struct value *value)
{
	path_format(&perfetto->text, &path);
	json_put_key(&perfetto->stream.out, buf_string(&perfetto->text));
	perfetto->text.length = 0;
	for (; field->view && value->view && field->view->shape->is_in_place; value = value->view)
		field = field->view;
	if (viewer_shows_exactly(field->shape, value)) {
		json_put_value(&perfetto->stream.out, &perfetto->unused_remarks, &path, field, value, NO_VIEWS);
		perfetto->unused_remarks.bytes.length = 0;
	} else {
		format_value(&perfetto->text, field->shape, value);
		put_scratch(perfetto, NULL);
	}
}

static void add_stack(struct perfetto_sink *perfetto, const struct hit *hit)
{
	struct buf *out = &perfetto->stream.out;
	json_open_array(out, "stack");
	for (size_t i = 0; i < hit->stack_depth; i++) {
		format_frame(&perfetto->text, &hit->stack[i]);
		put_scratch(perfetto, NULL);
	}
	if (hit->stack_note) {
		buf_printf(&perfetto->text, "<stack ends early: %s>", hit->stack_note);
		put_scratch(perfetto, NULL);
	}
	json_close_array(out);
}

static void add_arguments(struct perfetto_sink *perfetto, const struct hit *hit)
{
	const struct site_fields *fields = &perfetto->fields.items[hit->site->index];
	json_open_object(&perfetto->stream.out, "args");
	for (size_t i = 0; i < hit->site->arg_count; i++)
		add_argument(perfetto, path_of_argument(hit, fields->args[i].key), &fields->args[i], &hit->args[i]);
	if (record_has_result(hit))
		add_argument(perfetto, (struct path){ .key = "retval" }, fields->retval, hit->retval);
	if (hit->why_unfinished)
		json_put_string(&perfetto->stream.out, "why unfinished", hit->why_unfinished);
	if (site_lasts(hit->site) && !hit->has_duration)
		json_put_string(&perfetto->stream.out, "duration_ns", "<" NOTE_NO_DURATION ">");
	if (hit->stack || hit->stack_note)
		add_stack(perfetto, hit);
}

static void add_label(struct perfetto_sink *perfetto, const struct hit *hit)
{
	if (hit->site->kind == HIT_SAMPLE && hit->where)
		format_frame(&perfetto->text, hit->where);
	else
		format_label(&perfetto->text, hit->site);
	if (hit->why_unfinished)
		buf_text(&perfetto->text, " <unfinished>");
}

static void begin_hit(struct perfetto_sink *perfetto, const struct hit *hit, enum phase phase, uint64_t ns)
{
	add_label(perfetto, hit);
	begin_event(perfetto, phase, ns, hit->pid, hit->tid);
}

static void add_category(struct perfetto_sink *perfetto, const struct hit *hit)
{
	json_put_string(&perfetto->stream.out, "cat",
	                hit->why_unfinished ? UNFINISHED_TYPE : hit_kind_names[hit->site->kind]);
}

static struct error *end_hit(struct perfetto_sink *perfetto, const struct hit *hit)
{
	add_category(perfetto, hit);
	add_arguments(perfetto, hit);
	return end_event(perfetto);
}

/* A viewer drops a slice that overlaps another of its thread in part, but gives a pair with an id its own track. */
static struct error *add_async_slice(struct perfetto_sink *perfetto, const struct hit *hit, uint64_t start)
{
	struct buf *out = &perfetto->stream.out;
	uint64_t id = ++perfetto->async_slices;
	begin_hit(perfetto, hit, ASYNC_BEGIN, start);
	json_put_unsigned(out, "id", id);
	TRY(end_hit(perfetto, hit));
	begin_hit(perfetto, hit, ASYNC_END, hit->ns);
	add_category(perfetto, hit);
	json_put_unsigned(out, "id", id);
	json_open_object(out, "args");
	return end_event(perfetto);
}

static struct error *perfetto_hit(struct sink *sink, const struct hit *hit)
{
	struct perfetto_sink *perfetto = perfetto_sink_of(sink);
	TRY(name_thread(perfetto, hit));
	if (!site_lasts(hit->site) || !hit->has_duration) {
		begin_hit(perfetto, hit, THREAD_INSTANT, hit->ns);
		return end_hit(perfetto, hit);
	}
	uint64_t start = hit->ns - MIN(hit->duration_ns, hit->ns);
	/* A span may end in another thread. */
	if (hit->site->kind == HIT_SPAN || !nesting_add(&perfetto->nesting, hit->tid, start, hit->ns))
		return add_async_slice(perfetto, hit, start);
	begin_hit(perfetto, hit, SLICE, start);
	put_microseconds(&perfetto->stream.out, "dur", hit->duration_ns);
	return end_hit(perfetto, hit);
}

static void begin_global_event(struct perfetto_sink *perfetto, const char *name, uint64_t ns)
{
	buf_text(&perfetto->text, name);
	begin_event(perfetto, GLOBAL_INSTANT, ns, 0, 0);
	json_put_string(&perfetto->stream.out, "cat", "probectl");
	json_open_object(&perfetto->stream.out, "args");
}

static struct error *perfetto_lost(struct sink *sink, uint64_t ns, uint64_t count)
{
	struct perfetto_sink *perfetto = perfetto_sink_of(sink);
	begin_global_event(perfetto, "lost", ns);
	json_put_unsigned(&perfetto->stream.out, "count", count);
	return end_event(perfetto);
}

static struct error *perfetto_note(struct sink *sink, uint64_t ns, const char *text)
{
	struct perfetto_sink *perfetto = perfetto_sink_of(sink);
	begin_global_event(perfetto, "note", ns);
	json_put_string(&perfetto->stream.out, "text", text);
	return end_event(perfetto);
}

static struct error *perfetto_add_sites(struct sink *sink, const struct site_info *const *sites, size_t count)
{
	struct perfetto_sink *perfetto = perfetto_sink_of(sink);
	for (size_t i = 0; i < count; i++)
		site_fields_add(&perfetto->stream.arena, &perfetto->fields, sites[i]);
	return NULL;
}

static struct error *perfetto_start(struct sink *sink, const struct run_info *run)
{
	struct perfetto_sink *perfetto = perfetto_sink_of(sink);
	TRY(perfetto_add_sites(sink, run->sites, run->site_count));
	json_open_object(&perfetto->stream.out, NULL);
	json_put_string(&perfetto->stream.out, "displayTimeUnit", "ns");
	json_open_array(&perfetto->stream.out, "traceEvents");
	return stream_end_line(&perfetto->stream);
}

static struct error *perfetto_end(struct sink *sink, const struct run_totals *totals)
{
	struct stream *stream = stream_of(sink);
	json_close_array(&stream->out);
	json_open_object(&stream->out, "otherData");
	json_put_bool(&stream->out, "complete", totals != NULL);
	if (totals)
		json_put_totals(&stream->out, totals);
	json_close_object(&stream->out);
	json_close_object(&stream->out);
	TRY(stream_end_line(stream));
	return stream_flush(stream);
}

static void perfetto_destroy(struct sink *sink)
{
	struct perfetto_sink *perfetto = perfetto_sink_of(sink);
	remarks_free(&perfetto->unused_remarks);
	buf_free(&perfetto->text);
	nesting_free(&perfetto->nesting);
	stream_free(&perfetto->stream);
	free(perfetto);
}

struct sink *perfetto_sink_new(const struct output_options *options)
{
	static const struct sink methods = { .start = perfetto_start,
		                             .add_sites = perfetto_add_sites,
		                             .hit = perfetto_hit,
		                             .lost = perfetto_lost,
		                             .note = perfetto_note,
		                             .end = perfetto_end,
		                             .destroy = perfetto_destroy };
	struct perfetto_sink *perfetto = xalloc(sizeof(*perfetto));
	return stream_init(&perfetto->stream, &methods, options);
}
