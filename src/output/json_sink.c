/* JSON Lines: the stream, and the recording. doc/output.md is the reference. */
#include "base/text.h"
#include "output/json_value.h"
#include "output/sinks.h"

/* Half of the longest line that the reader takes, which leaves room for a tool that adds blanks. */
enum { LONGEST_SITES_LINE = 8 << 20 };

struct json_sink {
	struct stream stream;
	struct remarks remarks;
	const struct site_fields *fields;
	const char **site_members; /* "probe", "func" and "site", which are the same in each hit of a site */
};

static void add_text(struct buf *out, const char *key, const char *text)
{
	buf_text(out, ",\"");
	buf_text(out, key);
	buf_text(out, "\":");
	text_json_string(out, text);
}

static void add_optional_text(struct buf *out, const char *key, const char *text)
{
	if (text)
		add_text(out, key, text);
}

static void add_flag(struct buf *out, const char *key, bool set)
{
	if (set)
		buf_printf(out, ",\"%s\":true", key);
}

static void add_known_number(struct buf *out, const char *opening, bool known, uint64_t number)
{
	buf_text(out, opening);
	if (known)
		buf_unsigned(out, number);
	else
		buf_text(out, "null");
}

static void add_shape(struct buf *out, const struct shape *shape);

static void add_shapes(struct buf *out, const char *key, const struct shape *const *shapes, size_t count)
{
	buf_printf(out, ",\"%s\":[", key);
	for (size_t i = 0; i < count; i++) {
		if (i)
			buf_char(out, ',');
		add_shape(out, shapes[i]);
	}
	buf_char(out, ']');
}

static void add_shape(struct buf *out, const struct shape *shape)
{
	buf_printf(out, "{\"kind\":\"%s\"", shape_kind_names[shape->kind]);
	add_optional_text(out, "name", shape->name);
	add_optional_text(out, "type", shape->type);
	if (shape->size)
		buf_printf(out, ",\"size\":%u", shape->size);
	add_flag(out, "signed", shape->kind == SHAPE_ENUM && shape->is_signed);
	add_flag(out, "hex", shape->hex);
	add_flag(out, "character", shape->character);
	if (shape->kind == SHAPE_STRUCT)
		add_shapes(out, "members", shape->children, shape->count);
	if (shape->kind == SHAPE_ARRAY) {
		buf_text(out, ",\"element\":");
		add_shape(out, shape->children[0]);
	}
	buf_char(out, '}');
}

static void add_site(struct buf *out, const struct site_info *site)
{
	buf_printf(out, "{\"kind\":\"%s\"", hit_kind_names[site->kind]);
	add_text(out, "probe", site->probe);
	add_text(out, "spec", site->spec);
	add_text(out, "func", site->func);
	add_text(out, "dso", site->dso);
	add_text(out, "build_id", site->build_id);
	add_text(out, "file", site->file);
	add_known_number(out, ",\"line\":", site->line, site->line);
	buf_text(out, ",\"address\":");
	json_address(out, site->address);
	add_flag(out, "inlined", site->inlined);
	add_shapes(out, "args", site->args, site->arg_count);
	if (site->retval) {
		buf_text(out, ",\"retval\":");
		add_shape(out, site->retval);
	}
	buf_char(out, '}');
}

static struct error *end_record(struct stream *stream)
{
	buf_char(&stream->out, '}');
	return stream_end_line(stream);
}

/* Ends the start record, which is all that the buffer holds. */
static struct error *add_sites(struct stream *stream, const struct run_info *run)
{
	struct buf *out = &stream->out;
	AUTO_BUF struct buf site = { 0 };
	buf_text(out, ",\"sites\":[");
	for (size_t i = 0; i < run->site_count; i++) {
		site.length = 0;
		add_site(&site, run->sites[i]);
		if (i && out->length + site.length + strlen(",]}") > LONGEST_SITES_LINE) {
			buf_char(out, ']');
			TRY(end_record(stream));
			TRY(stream_flush(&stream->sink));
			buf_printf(out, "{\"type\":\"sites\",\"first\":%zu,\"sites\":[", i);
		} else if (i) {
			buf_char(out, ',');
		}
		buf_add(out, site.data, site.length);
	}
	buf_char(out, ']');
	return end_record(stream);
}

static const char *site_members(struct arena *arena, const struct site_info *site)
{
	AUTO_BUF struct buf members = { 0 };
	add_text(&members, "probe", site->probe);
	add_text(&members, "func", site->func);
	return arena_printf(arena, "%s,\"site\":%zu", buf_string(&members), site->index);
}

static struct error *json_start(struct sink *sink, const struct run_info *run)
{
	struct json_sink *json = (struct json_sink *)sink;
	struct arena *arena = &json->stream.arena;
	struct buf *out = &json->stream.out;
	json->fields = site_fields_new(arena, run);
	json->site_members = ARENA_ARRAY(arena, const char *, run->site_count);
	for (size_t i = 0; i < run->site_count; i++)
		json->site_members[i] = site_members(arena, run->sites[i]);
	buf_printf(out, "{\"type\":\"start\",\"format\":%d", RECORDING_FORMAT);
	add_text(out, "host", run->host);
	add_text(out, "kernel", run->kernel);
	add_text(out, "engine", run->engine);
	add_text(out, "command", run->command);
	buf_printf(out, ",\"realtime_ns\":\"%" PRIu64 "\",\"precision_check\":%" PRId64, run->realtime_ns,
	           PRECISION_CHECK);
	TRY(add_sites(&json->stream, run));
	return stream_flush(sink);
}

static void begin_record(struct buf *out, const char *type, uint64_t ns)
{
	buf_text(out, "{\"type\":\"");
	buf_text(out, type);
	buf_text(out, "\",\"ns\":");
	buf_unsigned(out, ns);
}

static void add_thread(struct buf *out, const struct hit *hit)
{
	buf_text(out, ",\"pid\":");
	buf_signed(out, hit->pid);
	buf_text(out, ",\"tid\":");
	buf_signed(out, hit->tid);
	buf_text(out, ",\"comm\":");
	size_t before = out->length, size = hit->comm ? strlen(hit->comm) : 0;
	text_json_string(out, hit->comm);
	/* Not under `bytes`, where it would clash with the argument that many tracepoints call comm. */
	if (out->length - before != size + strlen("\"\"") && !utf8_is_valid(hit->comm, size)) {
		buf_text(out, ",\"comm_bytes\":");
		json_hex_bytes(out, hit->comm, size);
	}
}

static void add_arguments(struct json_sink *json, const struct hit *hit)
{
	struct buf *out = &json->stream.out;
	const struct field *fields = json->fields[hit->site->index].args;
	buf_text(out, ",\"args\":{");
	for (size_t i = 0; i < hit->site->arg_count; i++) {
		struct path path = path_of_argument(hit, fields[i].key);
		if (i)
			buf_char(out, ',');
		buf_text(out, fields[i].label);
		json_value(out, &json->remarks, &path, &fields[i], &hit->args[i]);
	}
	buf_char(out, '}');
}

static void add_result(struct json_sink *json, const struct hit *hit)
{
	struct buf *out = &json->stream.out;
	if (hit->site->retval) {
		buf_text(out, ",\"retval\":");
		json_value(out, &json->remarks, &(struct path){ .key = "retval" },
		           &json->fields[hit->site->index].retval, hit->retval);
	}
	add_known_number(out, ",\"duration_ns\":", hit->has_duration, hit->duration_ns);
	if (!hit->has_duration)
		remarks_note(&json->remarks, &(struct path){ .key = "duration_ns" }, NOTE_NO_DURATION);
}

static void add_frame_members(struct buf *out, const struct stack_frame *frame)
{
	buf_text(out, "\"address\":");
	json_address(out, frame->address);
	add_text(out, "symbol", frame->symbol);
	add_known_number(out, ",\"offset\":", frame->symbol && !frame->inlined, frame->offset);
	add_text(out, "dso", frame->dso);
	add_text(out, "file", frame->file);
	add_known_number(out, ",\"line\":", frame->line, frame->line);
	if (frame->inlined)
		buf_text(out, ",\"inlined\":true");
}

static void add_stack(struct json_sink *json, const struct hit *hit)
{
	struct buf *out = &json->stream.out;
	buf_text(out, ",\"stack\":[");
	for (size_t i = 0; hit->stack && i < hit->stack_depth; i++) {
		buf_text(out, i ? ",{" : "{");
		add_frame_members(out, &hit->stack[i]);
		buf_char(out, '}');
	}
	buf_char(out, ']');
	if (hit->stack_note)
		remarks_note(&json->remarks, &(struct path){ .key = "stack" }, hit->stack_note);
}

static struct error *json_hit(struct sink *sink, const struct hit *hit)
{
	struct json_sink *json = (struct json_sink *)sink;
	struct buf *out = &json->stream.out;
	enum hit_kind kind = hit->site->kind;
	begin_record(out, hit_kind_names[kind], hit->ns);
	add_thread(out, hit);
	buf_text(out, json->site_members[hit->site->index]);
	if (kind != HIT_SAMPLE || hit->site->arg_count)
		add_arguments(json, hit);
	if (kind == HIT_CALL)
		add_result(json, hit);
	if (kind == HIT_SAMPLE && hit->where) {
		buf_char(out, ',');
		add_frame_members(out, hit->where);
	}
	if (hit->stack || hit->stack_note)
		add_stack(json, hit);
	remarks_finish(&json->remarks, out);
	return end_record(&json->stream);
}

static struct error *json_lost(struct sink *sink, uint64_t ns, uint64_t count)
{
	struct stream *stream = (struct stream *)sink;
	begin_record(&stream->out, "lost", ns);
	buf_printf(&stream->out, ",\"count\":%" PRIu64, count);
	return end_record(stream);
}

static struct error *json_note(struct sink *sink, uint64_t ns, const char *text)
{
	struct stream *stream = (struct stream *)sink;
	begin_record(&stream->out, "note", ns);
	add_text(&stream->out, "text", text);
	return end_record(stream);
}

static struct error *json_end(struct sink *sink, const struct run_totals *totals)
{
	struct stream *stream = (struct stream *)sink;
	if (totals) {
		buf_text(&stream->out, "{\"type\":\"end\"");
		json_totals(&stream->out, totals);
		TRY(end_record(stream));
	}
	return stream_flush(sink);
}

static void json_destroy(struct sink *sink)
{
	remarks_free(&((struct json_sink *)sink)->remarks);
	stream_destroy(sink);
}

struct sink *json_sink_new(const struct output_options *options)
{
	static const struct sink methods = { .start = json_start,
		                             .hit = json_hit,
		                             .lost = json_lost,
		                             .note = json_note,
		                             .end = json_end,
		                             .destroy = json_destroy };
	return stream_new(sizeof(struct json_sink), &methods, options);
}
