/* Values as JSON, with what JSON cannot say gathered for the record's `notes`, `bytes` and `choices`. */
#pragma once

#include "base/json_writer.h"
#include "base/map.h"
#include "output/encoding/schema.h"

/* A choice or a link has the path of its child, which may be another. This counts them. */
struct choice_level {
	const struct path *path;
	unsigned outer_choices;
};

struct remarks {
	struct buf notes, bytes, choices; /* the members of each object so far */
	bool keeps_choices;               /* only a recording needs them */
	struct choice_level level;
	struct buf path; /* scratch */
	struct arena arena;
	struct map linked; /* from a shape that links have led to, to its struct linked_shape */
};

struct linked_shape {
	const struct field *field;
	const char *name; /* of its `shape` record; NULL until that is written */
};

struct linked_shape *remarks_linked(struct remarks *remarks, const struct shape *shape);
/* Appends the key in `choices` of a choice or a link at this path, and steps into it. Returns the level to go back to.
 */
struct choice_level choice_enter(struct choice_level *level, const struct path *path, struct buf *key);
void remarks_note(struct remarks *remarks, const struct path *path, const char *text);
/* Appends ,"notes":{...} and the other two where they have members, and empties them. */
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
