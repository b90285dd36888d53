/* The bottom lines of a terminal, in which a frame of text is replaced again and again. */
#pragma once

#include <locale.h>

#include "output/encoding/stream.h"

struct screen {
	struct stream *stream;
	struct buf frame;       /* whole lines */
	unsigned rows, columns; /* of the window, when the frame was drawn */
	unsigned height;        /* of our part of it */
	locale_t unicode;       /* for the widths of characters; or NULL */
};

/* Whether the descriptor is a terminal that can do this. */
bool screen_is_possible(int fd);
/* A process may have only one. */
void screen_open(struct screen *screen, struct stream *stream);
/* How many lines of a frame the window has room for now. */
unsigned screen_room(const struct screen *screen);
size_t count_lines(const struct buf *frame);
/* Takes what the stream holds as the frame, and draws it. */
struct error *screen_show(struct screen *screen);
/* Draws the frame again if the window's size has changed, or the process has been suspended. */
struct error *screen_refresh(struct screen *screen);
/* Gives the lines back, and leaves the last frame as ordinary output. It does nothing unless the screen is open. */
struct error *screen_close(struct screen *screen);
