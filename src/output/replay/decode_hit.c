#include "output/replay/decode_hit.h"

#include <limits.h>

#include "output/encoding/format.h"
#include "output/replay/decode_value.h"

static void decode_frame(struct decoder *decoder, const struct json *json, struct stack_frame *frame)
{
	decode_required(decoder, json, "address", JSON_STRING);
	frame->address = decode_address(decoder, json, "address");
	frame->symbol = decode_text(decoder, json, "symbol");
	frame->dso = decode_text(decoder, json, "dso");
	frame->file = decode_text(decoder, json, "file");
	frame->line = (unsigned)decode_count(decoder, json, "line", UINT_MAX);
	frame->inlined = decode_flag(decoder, json, "inlined");
	if (frame->symbol && !frame->inlined)
		frame->offset = decode_required_count(decoder, json, "offset", UINT64_MAX);
}

static void decode_stack(struct body *body, struct hit *hit)
{
	struct decoder *decoder = body->decoder;
	const struct json *list = decode_optional(decoder, decoder->record, "stack", JSON_ARRAY);
	if (!list)
		return;
	hit->stack_depth = list->count;
	struct stack_frame *frames = ARENA_ARRAY(&decoder->arena, struct stack_frame, hit->stack_depth);
	for (size_t i = 0; i < hit->stack_depth && !decoder->problem; i++)
		decode_frame(decoder, &list->children[i], &frames[i]);
	hit->stack = frames;
	hit->stack_note = note_at(body, &(struct path){ .key = "stack" });
}

static void decode_arguments(struct body *body, const struct site_fields *site, struct hit *hit)
{
	struct decoder *decoder = body->decoder;
	const struct field *fields = site->args;
	const struct json *args = decode_optional(decoder, decoder->record, "args", JSON_OBJECT);
	struct value *values = ARENA_ARRAY(&decoder->arena, struct value, hit->site->arg_count);
	for (size_t i = 0; i < hit->site->arg_count; i++) {
		struct path path = path_of_argument(hit, fields[i].key);
		decode_value(body, &path, &fields[i], json_member(args, fields[i].key), &values[i]);
		decode_views(body, site, &fields[i], &values[i]);
	}
	hit->args = values;
}

static void decode_result(struct body *body, const struct site_fields *site, struct hit *hit)
{
	struct decoder *decoder = body->decoder;
	hit->has_duration = json_member(decoder->record, "duration_ns") != NULL;
	hit->duration_ns = decode_count(decoder, decoder->record, "duration_ns", UINT64_MAX);
	if (!hit->has_duration)
		hit->began_ns = decode_count(decoder, decoder->record, "began_ns", UINT64_MAX);
	if (!hit->site->retval)
		return;
	struct value *value = ARENA_NEW(&decoder->arena, struct value);
	hit->retval = value;
	if (hit->why_unfinished) {
		*value = (struct value){ .shape = hit->site->retval, .missing = true, .note = NOTE_UNFINISHED };
		return;
	}
	decode_value(body, &(struct path){ .key = "retval" }, site->retval, json_member(decoder->record, "retval"),
	             value);
	decode_views(body, site, site->retval, value);
}

static void decode_body(struct decoder *decoder, const struct site_fields *fields, struct hit *hit)
{
	const struct json *record = decoder->record;
	struct body body = { decoder, decode_optional(decoder, record, "notes", JSON_OBJECT),
		             .bytes = decode_optional(decoder, record, "bytes", JSON_OBJECT),
		             .choices = decode_optional(decoder, record, "choices", JSON_OBJECT) };
	const struct json *comm = json_member(record, "comm_bytes");
	size_t comm_size;
	if (comm && !(hit->comm = json_to_bytes(&decoder->arena, comm, &comm_size)))
		decoder_fail(decoder, "\"comm_bytes\" is not in hex");
	/* First, since the path of an argument that is called "stack" depends on it. */
	decode_stack(&body, hit);
	decode_arguments(&body, fields, hit);
	if (site_lasts(hit->site))
		decode_result(&body, fields, hit);
	if (hit->site->kind == HIT_SAMPLE && json_member(record, "address")) {
		struct stack_frame *where = ARENA_NEW(&decoder->arena, struct stack_frame);
		decode_frame(decoder, record, where);
		hit->where = where;
	}
}

static int32_t decode_id(struct decoder *decoder, const char *key)
{
	uint128 bits = 0;
	bool is_whole = json_to_integer(decode_required(decoder, decoder->record, key, JSON_NUMBER), true, &bits);
	__int128 id = (__int128)bits;
	if (!is_whole || id < INT32_MIN || id > INT32_MAX)
		decoder_fail(decoder, "\"%s\" is not a whole number of 32 bits", key);
	return (int32_t)id;
}

bool is_type_of_hit(const char *type)
{
	for (size_t i = 0; i < COUNT_OF(hit_kind_names); i++)
		if (same_text(type, hit_kind_names[i]))
			return true;
	return same_text(type, UNFINISHED_TYPE);
}

void decode_hit(struct decoder *decoder, const char *type, const site_fields_list *sites, struct hit *hit)
{
	*hit = (struct hit){ .ns = decode_required_count(decoder, decoder->record, "ns", UINT64_MAX) };
	hit->pid = decode_id(decoder, "pid");
	hit->tid = decode_id(decoder, "tid");
	hit->goroutine = decode_address(decoder, decoder->record, "goroutine");
	hit->has_cpu = json_member(decoder->record, "cpu") != NULL;
	hit->cpu = hit->has_cpu ? decode_id(decoder, "cpu") : 0;
	hit->comm = decode_text(decoder, decoder->record, "comm");
	uint64_t index = decode_required_count(decoder, decoder->record, "site", UINT64_MAX);
	if (index >= sites->count) {
		decoder_fail(decoder, "the recording has no site %" PRIu64, index);
		return;
	}
	hit->site = sites->items[index].site;
	if (site_lasts(hit->site) && same_text(type, UNFINISHED_TYPE))
		hit->why_unfinished = json_string(decode_required(decoder, decoder->record, "why", JSON_STRING));
	else if (!same_text(type, hit_kind_names[hit->site->kind]))
		decoder_fail(decoder, "site %" PRIu64 " does not make records of type '%s'", index, type);
	if (!decoder->problem)
		decode_body(decoder, &sites->items[index], hit);
}
