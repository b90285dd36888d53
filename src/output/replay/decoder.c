#include "output/replay/decoder.h"

#include "base/json_writer.h"

static const char *const type_names[] = {
	[JSON_NULL] = "null",     [JSON_BOOLEAN] = "boolean", [JSON_NUMBER] = "number",
	[JSON_STRING] = "string", [JSON_ARRAY] = "array",     [JSON_OBJECT] = "object",
};

void decoder_fail(struct decoder *decoder, const char *format, ...)
{
	if (decoder->problem)
		return;
	AUTO_BUF struct buf problem = { 0 };
	BUF_FORMAT_ARGUMENTS(&problem, format);
	decoder->problem = arena_strdup(&decoder->arena, buf_string(&problem));
}

void decoder_free(struct decoder *decoder)
{
	json_reader_free(&decoder->json);
	arena_free(&decoder->arena);
	buf_free(&decoder->scratch);
}

void decoder_parse(struct decoder *decoder, char *text, size_t length)
{
	decoder->problem = NULL;
	arena_reset(&decoder->arena);
	decoder->record = json_parse(&decoder->json, &decoder->arena, text, length);
	if (!decoder->record)
		decoder_fail(decoder, "it is not JSON (%s, at byte %zu)", decoder->json.problem, decoder->json.column);
	else if (decoder->record->type != JSON_OBJECT)
		decoder_fail(decoder, "it is not a JSON object");
}

const struct json *decode_optional(struct decoder *decoder, const struct json *object, const char *key,
                                   enum json_type type)
{
	const struct json *member = json_member(object, key);
	if (!member || json_is(member, type))
		return member;
	decoder_fail(decoder, "\"%s\" is not a JSON %s", key, type_names[type]);
	return NULL;
}

const struct json *decode_required(struct decoder *decoder, const struct json *object, const char *key,
                                   enum json_type type)
{
	const struct json *member = decode_optional(decoder, object, key, type);
	if (!member)
		decoder_fail(decoder, "\"%s\" is missing", key);
	return member;
}

const char *decode_as_json(struct decoder *decoder, const struct json *json, struct arena *arena)
{
	decoder->scratch.length = 0;
	json_put_tree(&decoder->scratch, NULL, json);
	return arena_strdup(arena, buf_string(&decoder->scratch));
}

const char *decode_text(struct decoder *decoder, const struct json *object, const char *key)
{
	return json_string(decode_optional(decoder, object, key, JSON_STRING));
}

bool decode_flag(struct decoder *decoder, const struct json *object, const char *key)
{
	return json_is_true(decode_optional(decoder, object, key, JSON_BOOLEAN));
}

static uint64_t count_of(struct decoder *decoder, const struct json *member, uint64_t largest)
{
	unsigned __int128 bits;
	if (json_to_integer(member, false, &bits) && bits <= largest)
		return (uint64_t)bits;
	decoder_fail(decoder, "\"%s\" is not a whole number from 0 to %" PRIu64, member->key, largest);
	return 0;
}

uint64_t decode_count(struct decoder *decoder, const struct json *object, const char *key, uint64_t largest)
{
	const struct json *member = json_member(object, key);
	return member ? count_of(decoder, member, largest) : 0;
}

uint64_t decode_required_count(struct decoder *decoder, const struct json *object, const char *key, uint64_t largest)
{
	const struct json *member = json_member(object, key);
	if (member)
		return count_of(decoder, member, largest);
	decoder_fail(decoder, "\"%s\" is missing", key);
	return 0;
}

uint64_t decode_address(struct decoder *decoder, const struct json *object, const char *key)
{
	const struct json *member = json_member(object, key);
	uint64_t address = 0;
	if (member && !json_to_address(member, &address))
		decoder_fail(decoder, "\"%s\" is not an address", key);
	return address;
}
