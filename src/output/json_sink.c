#include "output/json_sink.h"

#include "output/encoding/format.h"
#include "output/encoding/json_value.h"
#include "output/encoding/stream.h"

/* Half of the longest line that the reader takes, which leaves room for a tool that adds blanks. */
enum { LONGEST_SITES_LINE = 8 << 20 };

/* The JSON that is the same in each hit of a site. */
struct site_texts {
	const char *opening; /* the brace and "type" */
	size_t opening_size;
	const char *members; /* "probe", "func" and "site" */
	size_t members_size;
};

struct json_sink {
	struct stream stream;
	struct remarks remarks;
	site_fields_list fields;
	VEC(struct site_texts) site_texts;
	struct map namesakes; /* from a name that links use to how many shapes have had it */
};

static struct json_sink *json_sink_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct json_sink, stream.sink);
}

static void put_string_if_any(struct buf *out, const char *key, const char *text)
{
	if (text)
		json_put_string(out, key, text);
}

static void put_flag_if_set(struct buf *out, const char *key, bool set)
{
	if (set)
		json_put_bool(out, key, true);
}

static void put_shape(struct buf *out, const char *key, const struct shape *shape);

static void put_shapes(struct buf *out, const char *key, const struct shape *const *shapes, size_t count)
{
	json_open_array(out, key);
	for (size_t i = 0; i < count; i++)
		put_shape(out, NULL, shapes[i]);
	json_close_array(out);
}

static void put_shape(struct buf *out, const char *key, const struct shape *shape)
{
	if (shape->kind == SHAPE_UNKNOWN) {
		json_put_raw(out, key, shape->json, strlen(shape->json));
		return;
	}
	json_open_object(out, key);
	json_put_string(out, "kind", shape_kind_names[shape->kind]);
	put_string_if_any(out, "name", shape->name);
	put_string_if_any(out, "type", shape->type);
	if (shape->size)
		json_put_unsigned(out, "size", shape->size);
	put_flag_if_set(out, "signed", shape->kind == SHAPE_ENUM && shape->is_signed);
	put_flag_if_set(out, "hex", shape->hex);
	put_flag_if_set(out, "character", shape->character);
	if (shape_has_members(shape))
		put_shapes(out, "members", shape->children, shape->count);
	if (shape->kind == SHAPE_ARRAY)
		put_shape(out, "element", shape->children[0]);
	put_string_if_any(out, "style", shape_style_names[shape->style]);
	put_string_if_any(out, "empty", shape->empty_word);
	put_string_if_any(out, "tag", shape->tag_key);
	put_string_if_any(out, "link", shape->link);
	put_flag_if_set(out, "in_place", shape->is_in_place);
	put_flag_if_set(out, "optional", shape->is_optional);
	put_flag_if_set(out, "bare", shape->is_bare);
	if (shape->view)
		put_shape(out, "view", shape->view);
	json_close_object(out);
}

static void put_site(struct buf *out, const struct site_info *site)
{
	json_open_object(out, NULL);
	json_put_string(out, "kind", hit_kind_names[site->kind]);
	json_put_string(out, "probe", site->probe);
	json_put_string(out, "spec", site->spec);
	json_put_string(out, "func", site->func);
	json_put_string(out, "dso", site->dso);
	json_put_string(out, "build_id", site->build_id);
	json_put_string(out, "file", site->file);
	json_put_unsigned_if(out, "line", site->line, site->line);
	json_put_address(out, "address", site->address);
	put_flag_if_set(out, "inlined", site->inlined);
	put_flag_if_set(out, "shows_place", site->shows_place);
	put_shapes(out, "args", site->args, site->arg_count);
	if (site->retval)
		put_shape(out, "retval", site->retval);
	json_close_object(out);
}

static void begin_record(struct buf *out, const char *type)
{
	json_open_object(out, NULL);
	json_put_string(out, "type", type);
}

static struct error *end_record(struct stream *stream)
{
	json_close_object(&stream->out);
	return stream_end_line(stream);
}

/* It starts in an empty buffer, whose length is then that of the line. */
static struct error *begin_sites_record(struct stream *stream, const struct site_info *first)
{
	TRY(stream_flush(stream));
	begin_record(&stream->out, "sites");
	json_put_unsigned(&stream->out, "first", first->index);
	return NULL;
}

/* Ends the record that has begun, which is all that the buffer holds. What does not fit gets further ones. */
static struct error *put_sites(struct stream *stream, const struct site_info *const *sites, size_t count)
{
	struct buf *out = &stream->out;
	AUTO_BUF struct buf site = { 0 };
	json_open_array(out, "sites");
	for (size_t i = 0; i < count; i++) {
		site.length = 0;
		put_site(&site, sites[i]);
		if (i && out->length + site.length + strlen(",]}") > LONGEST_SITES_LINE) {
			json_close_array(out);
			TRY(end_record(stream));
			TRY(begin_sites_record(stream, sites[i]));
			json_open_array(out, "sites");
		}
		json_put_raw(out, NULL, site.data, site.length);
	}
	json_close_array(out);
	return end_record(stream);
}

static struct site_texts site_texts_of(struct arena *arena, const struct site_info *site)
{
	AUTO_BUF struct buf opening = { 0 };
	begin_record(&opening, hit_kind_names[site->kind]);
	AUTO_BUF struct buf members = { 0 };
	json_put_string(&members, "probe", site->probe);
	json_put_string(&members, "func", site->func);
	json_put_unsigned(&members, "site", site->index);
	return (struct site_texts){ arena_copy(arena, opening.data, opening.length), opening.length,
		                    arena_copy(arena, members.data, members.length), members.length };
}

static void learn_sites(struct json_sink *json, const struct site_info *const *sites, size_t count)
{
	struct arena *arena = &json->stream.arena;
	for (size_t i = 0; i < count; i++) {
		site_fields_add(arena, &json->fields, sites[i]);
		PUSH(arena, &json->site_texts, site_texts_of(arena, sites[i]));
	}
}

static struct error *json_start(struct sink *sink, const struct run_info *run)
{
	struct json_sink *json = json_sink_of(sink);
	struct arena *arena = &json->stream.arena;
	struct buf *out = &json->stream.out;
	json->remarks.keeps_choices = true;
	learn_sites(json, run->sites, run->site_count);
	begin_record(out, "start");
	json_put_unsigned(out, "format", RECORDING_FORMAT);
	json_put_string(out, "host", run->host);
	json_put_string(out, "kernel", run->kernel);
	json_put_string(out, "engine", run->engine);
	json_put_string(out, "command", run->command);
	if (run->specs.count)
		json_put_strings(out, "specs", &run->specs);
	json_put_string(out, "realtime_ns", arena_printf(arena, "%" PRIu64, run->realtime_ns));
	json_put_signed(out, "precision_check", PRECISION_CHECK);
	put_flag_if_set(out, "more_sites", run->more_sites);
	TRY(put_sites(&json->stream, run->sites, run->site_count));
	return stream_flush(stream_of(sink));
}

static struct error *json_add_sites(struct sink *sink, const struct site_info *const *sites, size_t count)
{
	struct json_sink *json = json_sink_of(sink);
	if (!count)
		return NULL;
	learn_sites(json, sites, count);
	TRY(begin_sites_record(&json->stream, sites[0]));
	return put_sites(&json->stream, sites, count);
}

static void put_thread(struct buf *out, const struct hit *hit)
{
	json_put_signed(out, "pid", hit->pid);
	json_put_signed(out, "tid", hit->tid);
	if (hit->goroutine)
		json_put_address(out, "goroutine", hit->goroutine);
	if (hit->has_cpu)
		json_put_signed(out, "cpu", hit->cpu);
	/* Not under `bytes`, where it would clash with the argument that many tracepoints call comm. */
	if (!json_put_string(out, "comm", hit->comm))
		json_put_hex_bytes(out, "comm_bytes", hit->comm, strlen(hit->comm));
}

static void put_arguments(struct json_sink *json, const struct hit *hit)
{
	struct buf *out = &json->stream.out;
	const struct field *fields = json->fields.items[hit->site->index].args;
	json_open_object(out, "args");
	for (size_t i = 0; i < hit->site->arg_count; i++) {
		struct path path = path_of_argument(hit, fields[i].key);
		json_put_field_key(out, &fields[i]);
		json_put_value(out, &json->remarks, &path, &fields[i], &hit->args[i], NO_VIEWS);
	}
	json_close_object(out);
}

static void put_result(struct json_sink *json, const struct hit *hit)
{
	struct buf *out = &json->stream.out;
	if (record_has_result(hit)) {
		const struct field *field = json->fields.items[hit->site->index].retval;
		json_put_field_key(out, field);
		json_put_value(out, &json->remarks, &(struct path){ .key = field->key }, field, hit->retval, NO_VIEWS);
	}
	json_put_unsigned_if(out, "duration_ns", hit->has_duration, hit->duration_ns);
	if (!hit->has_duration)
		remarks_note(&json->remarks, &(struct path){ .key = "duration_ns" }, NOTE_NO_DURATION);
	if (!hit->has_duration && hit->began_ns)
		json_put_unsigned(out, "began_ns", hit->began_ns);
	put_string_if_any(out, "why", hit->why_unfinished);
}

/* `views` is opened by its first member. */
static void put_view(struct json_sink *json, const struct site_fields *fields, const struct field *field,
                     const struct value *value, bool *is_open)
{
	struct buf *out = &json->stream.out;
	if (!field->has_views || !value_has_views(field->shape, value))
		return;
	if (!*is_open)
		json_open_object(out, "views");
	*is_open = true;
	struct path path = path_of_view(fields, field);
	json_put_key(out, path.key);
	json_put_value(out, &json->remarks, &path, field, value, ALL_VIEWS);
}

static void put_views(struct json_sink *json, const struct site_fields *fields, const struct hit *hit)
{
	bool is_open = false;
	for (size_t i = 0; i < hit->site->arg_count; i++)
		put_view(json, fields, &fields->args[i], &hit->args[i], &is_open);
	if (record_has_result(hit))
		put_view(json, fields, fields->retval, hit->retval, &is_open);
	if (is_open)
		json_close_object(&json->stream.out);
}

static void put_frame_members(struct buf *out, const struct stack_frame *frame)
{
	json_put_address(out, "address", frame->address);
	json_put_string(out, "symbol", frame->symbol);
	json_put_unsigned_if(out, "offset", frame->symbol && !frame->inlined, frame->offset);
	json_put_string(out, "dso", frame->dso);
	json_put_string(out, "file", frame->file);
	json_put_unsigned_if(out, "line", frame->line, frame->line);
	put_flag_if_set(out, "inlined", frame->inlined);
}

static void put_stack(struct json_sink *json, const struct hit *hit)
{
	struct buf *out = &json->stream.out;
	json_open_array(out, "stack");
	for (size_t i = 0; hit->stack && i < hit->stack_depth; i++) {
		json_open_object(out, NULL);
		put_frame_members(out, &hit->stack[i]);
		json_close_object(out);
	}
	json_close_array(out);
	if (hit->stack_note)
		remarks_note(&json->remarks, &(struct path){ .key = "stack" }, hit->stack_note);
}

/* A program may have thousands of types that an interface could hold, so each is described when a hit first has it. */
static struct error *define_shapes(struct json_sink *json, const struct shape *shape, const struct value *value)
{
	struct stream *stream = &json->stream;
	if (shape->view && value->view)
		TRY(define_shapes(json, shape->view, value->view));
	bool is_link = shape->kind == SHAPE_LINK && value->count && value->text;
	struct linked_shape *linked = is_link ? remarks_linked(&json->remarks, value->children->shape) : NULL;
	if (linked && !linked->name) {
		unsigned count = ++*MAP_ENTER(&stream->arena, &json->namesakes, TEXT_KEY(value->text), unsigned);
		linked->name = count > 1 ? arena_printf(&stream->arena, "%s#%u", value->text, count)
		                         : arena_strdup(&stream->arena, value->text);
		begin_record(&stream->out, "shape");
		json_put_string(&stream->out, "name", linked->name);
		put_shape(&stream->out, "shape", value->children->shape);
		TRY(end_record(stream));
	}
	for (size_t i = 0; i < child_count(shape, value); i++)
		TRY(define_shapes(json, shape_of_child(shape, value, i), &value->children[i]));
	return NULL;
}

static struct error *define_shapes_of_hit(struct json_sink *json, const struct hit *hit)
{
	const struct site_fields *fields = &json->fields.items[hit->site->index];
	for (size_t i = 0; i < hit->site->arg_count; i++)
		if (fields->args[i].has_links)
			TRY(define_shapes(json, fields->args[i].shape, &hit->args[i]));
	bool has_result = record_has_result(hit) && fields->retval->has_links;
	return has_result ? define_shapes(json, fields->retval->shape, hit->retval) : NULL;
}

static struct error *json_hit(struct sink *sink, const struct hit *hit)
{
	struct json_sink *json = json_sink_of(sink);
	struct buf *out = &json->stream.out;
	const struct site_texts *texts = &json->site_texts.items[hit->site->index];
	enum hit_kind kind = hit->site->kind;
	TRY(define_shapes_of_hit(json, hit));
	if (hit->why_unfinished)
		begin_record(out, UNFINISHED_TYPE);
	else
		json_put_raw(out, NULL, texts->opening, texts->opening_size);
	json_put_unsigned(out, "ns", hit->ns);
	put_thread(out, hit);
	json_put_raw(out, NULL, texts->members, texts->members_size);
	if (kind != HIT_SAMPLE || hit->site->arg_count)
		put_arguments(json, hit);
	if (site_lasts(hit->site))
		put_result(json, hit);
	if (json->fields.items[hit->site->index].has_views)
		put_views(json, &json->fields.items[hit->site->index], hit);
	if (kind == HIT_SAMPLE && hit->where)
		put_frame_members(out, hit->where);
	if (hit->stack || hit->stack_note)
		put_stack(json, hit);
	remarks_finish(&json->remarks, out);
	return end_record(&json->stream);
}

static struct error *json_lost(struct sink *sink, uint64_t ns, uint64_t count)
{
	struct stream *stream = stream_of(sink);
	begin_record(&stream->out, "lost");
	json_put_unsigned(&stream->out, "ns", ns);
	json_put_unsigned(&stream->out, "count", count);
	return end_record(stream);
}

static struct error *json_note(struct sink *sink, uint64_t ns, const char *text)
{
	struct stream *stream = stream_of(sink);
	begin_record(&stream->out, "note");
	json_put_unsigned(&stream->out, "ns", ns);
	json_put_string(&stream->out, "text", text);
	return end_record(stream);
}

static struct error *json_end(struct sink *sink, const struct run_totals *totals)
{
	struct stream *stream = stream_of(sink);
	if (totals) {
		begin_record(&stream->out, "end");
		json_put_totals(&stream->out, totals);
		TRY(end_record(stream));
	}
	return stream_flush(stream);
}

static void json_destroy(struct sink *sink)
{
	struct json_sink *json = json_sink_of(sink);
	remarks_free(&json->remarks);
	stream_free(&json->stream);
	free(json);
}

struct sink *json_sink_new(const struct output_options *options)
{
	static const struct sink methods = { .start = json_start,
		                             .add_sites = json_add_sites,
		                             .hit = json_hit,
		                             .lost = json_lost,
		                             .note = json_note,
		                             .end = json_end,
		                             .destroy = json_destroy };
	struct json_sink *json = xalloc(sizeof(*json));
	return stream_init(&json->stream, &methods, options);
}
