/*
 * Typed access to one parsed line of a recording. The first problem sticks and later reads give harmless zeros,
 * so that the caller checks once, before it uses the result.
 */
#pragma once

#include "base/json_reader.h"
#include "base/map.h"

struct definition {
	const char *name;
	const struct field *field;
};

struct decoder {
	struct json_reader json;
	const struct json *record; /* the line last parsed */
	struct arena arena;        /* lives as long as `record` */
	struct buf scratch;
	const char *problem;
	struct map definitions; /* from a name that links use to a struct definition; whoever adds them owns them */
	bool rounded;           /* the recording went through a tool that holds integers as doubles */
};

/* Forgets the last line. Sets `record` as json_parse does, or a problem if the text is not one JSON object. */
void decoder_parse(struct decoder *decoder, char *text, size_t length);
void decoder_fail(struct decoder *decoder, const char *format, ...) PRINTF(2, 3);
void decoder_free(struct decoder *decoder);

/* NULL where the member is null or absent. Another type is a problem. */
const struct json *decode_optional(struct decoder *decoder, const struct json *object, const char *key,
                                   enum json_type type);
const struct json *decode_required(struct decoder *decoder, const struct json *object, const char *key,
                                   enum json_type type);
/* The value as probectl writes JSON, in `arena`. */
const char *decode_as_json(struct decoder *decoder, const struct json *json, struct arena *arena);
/* These four give NULL, false or 0 where the member is null or absent. */
const char *decode_text(struct decoder *decoder, const struct json *object, const char *key);
bool decode_flag(struct decoder *decoder, const struct json *object, const char *key);
uint64_t decode_count(struct decoder *decoder, const struct json *object, const char *key, uint64_t largest);
uint64_t decode_address(struct decoder *decoder, const struct json *object, const char *key);
uint64_t decode_required_count(struct decoder *decoder, const struct json *object, const char *key, uint64_t largest);
