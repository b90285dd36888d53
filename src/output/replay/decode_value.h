/* A recorded value, from its JSON and its shape. */
#pragma once

#include "output/encoding/json_value.h"
#include "output/replay/decoder.h"

/* The record that the values are in. */
struct body {
	struct decoder *decoder;
	const struct json *notes, *bytes, *choices;
	bool is_in_views;
	struct choice_level level;
	unsigned links; /* that it is inside, which a damaged shape could make endless */
};

/* Or NULL. */
const char *note_at(struct body *body, const struct path *path);
void decode_value(struct body *body, const struct path *path, const struct field *field, const struct json *json,
                  struct value *value);
/* Gives an argument or a result that has been decoded its views. */
void decode_views(const struct body *body, const struct site_fields *fields, const struct field *field,
                  struct value *value);
