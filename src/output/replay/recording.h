/* Replays a recording into a sink, a line at a time. */
#pragma once

#include "base/buf.h"
#include "value/hit.h"

/*
 * "-" is standard input. The recording's own notes, and what is amiss with it, go to `notes`.
 * One that is cut short is no error: the sink ends without totals. Damaged lines are skipped, and give an error
 * after the sink has ended. `closing_line` may be NULL, and stays empty unless the end record was read.
 */
struct error *recording_read(const char *path, const struct notes *notes, struct sink *sink, struct buf *closing_line);
struct error *recording_read_memory(const void *bytes, size_t size, const struct notes *notes, struct sink *sink,
                                    struct buf *closing_line);

/* The same in steps, for one recording among several. Its notes wait in the notebook, under its name. */
struct recording;

/* The recording must be closed even after an error. */
struct error *recording_open(const char *path, const struct notes *notes, struct sink *sink, struct recording **reader);
/* Reads at most one line. A hit that it gives the sink stays valid until the next step. */
struct error *recording_step(struct recording *reader, bool *is_over);
/* Once it is over: ends the sink, and fails if there was damage. */
struct error *recording_finish(struct recording *reader, struct buf *closing_line);
void recording_close(struct recording *reader);
