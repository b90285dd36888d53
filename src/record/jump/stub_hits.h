/* From a stub's record to the sites that it fires. */
#pragma once

#include "record/jump/recorder.h"

/* At the time that the tracer has reached. */
struct error *stub_hits_handle(struct tracer *tracer, struct hit_source *source, const struct stub_record *record);
/* `counts` are the thread's so far. */
void stub_hits_count_filtered(struct session *session, struct hit_source *source, struct filtered_hits counts);
void stub_hits_note_damage(struct session *session, struct hit_source *source);
