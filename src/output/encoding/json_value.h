/* Values as JSON, with what JSON cannot say gathered for the record's `notes` and `bytes`. */
#pragma once

#include "base/json_writer.h"
#include "base/map.h"
#include "output/encoding/schema.h"

struct remarks {
	struct buf notes, bytes; /* the members of each object so far */
	struct buf path;         /* scratch */
	struct arena arena;
	struct map linked; /* the fields of the shapes that links have led to */
};

void remarks_note(struct remarks *remarks, const struct path *path, const char *text);
/* Appends ,"notes":{...} and ,"bytes":{...} where they have members, and empties both. */
void remarks_finish(struct remarks *remarks, struct buf *out);
void remarks_free(struct remarks *remarks);

static inline void json_put_field_key(struct buf *out, const struct field *field)
{
	json_put_raw(out, NULL, field->label, strlen(field->label));
}

/* Which views stand in place of their values. */
enum shown_views { NO_VIEWS, VIEWS_IN_PLACE, ALL_VIEWS };

/* An element, or what follows a key. */
void json_put_value(struct buf *out, struct remarks *remarks, const struct path *path, const struct field *field,
                    const struct value *value, enum shown_views views);
/* The members that give a run's totals. */
void json_put_totals(struct buf *out, const struct run_totals *totals);
