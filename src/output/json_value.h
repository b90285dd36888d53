/* Values as JSON, with what JSON cannot say gathered for the record's `notes` and `bytes`. */
#pragma once

#include "output/schema.h"

struct remarks {
	struct buf notes, bytes; /* the members of each object so far */
	struct buf path;         /* scratch */
};

void remarks_note(struct remarks *remarks, const struct path *path, const char *text);
/* Appends ,"notes":{...} and ,"bytes":{...} where they have members, and empties both. */
void remarks_finish(struct remarks *remarks, struct buf *out);
void remarks_free(struct remarks *remarks);

/* A string, whose original goes under `bytes` if it is not UTF-8. */
void json_bytes(struct buf *out, struct remarks *remarks, const struct path *path, const char *text, size_t size);
void json_value(struct buf *out, struct remarks *remarks, const struct path *path, const struct field *field,
                const struct value *value);
void json_address(struct buf *out, uint64_t address);
/* Two hex digits for each byte, in quotes. */
void json_hex_bytes(struct buf *out, const char *bytes, size_t size);
/* The members that give a run's totals, each after a comma. */
void json_totals(struct buf *out, const struct run_totals *totals);
