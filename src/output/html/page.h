/*
 * The page is the files in page/, which the build joins into one text, with the run's data in the middle. The data
 * is JSON Lines: page/data.js describes each type of line.
 */
#pragma once

#include "output/encoding/stream.h"

/* Made by page/embed. */
extern const char page_before_data[], page_after_data[];

/* Moves whole lines of JSON, but for the last newline, from `json` to the page. */
struct error *page_take_line(struct stream *stream, struct buf *json);
/* Opens a line's object. */
void page_begin_line(struct buf *json, const char *type);
/* Closes it, and moves it to the page. */
struct error *page_end_line(struct stream *stream, struct buf *json);
