/*
 * The traced command and our own notes write to the same terminal at any time, so moving the cursor up to redraw would
 * wipe their lines. Instead the terminal is told to scroll only its upper part, where the cursor stays:
 *
 *	listening on port 80		scrolls as usual, into the terminal's history
 *	note: ...
 *	_
 *	3.000000 to 4.000000		ours
 *	      hits  percent  probe
 *	       900  100.00%  parse
 *
 * A frame is one write, which saves the cursor, draws, and puts the cursor back. Everything after the cursor is ours to
 * erase, even when a new size of the window has moved it about. The terminal's modes for input are never touched.
 */
#include "output/tables/screen.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/proc.h"
#include "base/text.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define LINE_DOWN "\033D" /* in the same column, and scrolling if need be */
#define ERASE_LINE "\033[K"
#define NO_WRAPPING "\033[?7l"
#define WRAPPING "\033[?7h"
#define PLAIN "\033[0m"
#define GIVE_LINES_BACK SAVE_CURSOR "\033[r" RESTORE_CURSOR "\033[J"

static int terminal = -1;
static volatile sig_atomic_t was_suspended;
static struct sigaction inherited;

/* Ctrl-Z hands the terminal to the shell, which needs all of it. */
static void suspend(int number)
{
	int saved = errno;
	ssize_t ignored = write(terminal, GIVE_LINES_BACK, strlen(GIVE_LINES_BACK));
	(void)ignored;
	struct sigaction own;
	sigaction(number, &inherited, &own);
	raise(number);
	sigaction(number, &own, NULL);
	was_suspended = true;
	errno = saved;
}

bool screen_is_possible(int fd)
{
	return isatty(fd) && !same_text(getenv("TERM"), "dumb");
}

void screen_open(struct screen *screen, struct stream *stream)
{
	*screen = (struct screen){ .stream = stream, .unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) };
	stream->is_held = true;
	terminal = stream->options.fd;
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = suspend, .sa_flags = SA_RESTART | SA_NODEFER },
	          &inherited);
}

static struct winsize window_of(const struct screen *screen)
{
	struct winsize window = { 0 };
	ioctl(screen->stream->options.fd, TIOCGWINSZ, &window);
	return window.ws_row && window.ws_col ? window : (struct winsize){ .ws_row = 24, .ws_col = 80 };
}

/* A terminal refuses to scroll less than two lines. */
static unsigned room_in(unsigned rows)
{
	return rows - MIN(rows, MAX(rows / 4, 2));
}

unsigned screen_room(const struct screen *screen)
{
	return room_in(window_of(screen).ws_row);
}

size_t count_lines(const struct buf *frame)
{
	size_t count = 0;
	for (size_t at = 0; at < frame->length; at++)
		count += frame->data[at] == '\n';
	return count;
}

/* The only controls in a frame are those for colour, which take no room. Returns the columns that are left. */
static unsigned add_cut_line(const struct screen *screen, const char *line, size_t size)
{
	struct buf *out = &screen->stream->out;
	size_t fitting = 0; /* with a column to spare, for the mark */
	unsigned used = 0, used_by_fitting = 0;
	locale_t usual = uselocale(screen->unicode);
	for (size_t at = 0; at < size && used <= screen->columns;) {
		uint32_t character = 0;
		size_t length = line[at] == '\033' ? strcspn(line + at, "m") + 1
		                                   : utf8_decode(line + at, size - at, &character);
		if (line[at] != '\033')
			used += (unsigned)abs(wcwidth((wchar_t)character)); /* -1 for one that it does not know */
		at += MAX(length, 1);
		if (used < screen->columns) {
			fitting = at;
			used_by_fitting = used;
		}
	}
	uselocale(usual);
	if (used <= screen->columns) {
		buf_add(out, line, size);
		return screen->columns - used;
	}
	buf_add(out, line, fitting);
	buf_text(out, memchr(line, '\033', size) ? ">" PLAIN : ">");
	return screen->columns - used_by_fitting - 1;
}

/* Adds line `index` of the frame, which has `total`, and returns the start of the next. */
static const char *add_line(const struct screen *screen, const char *line, size_t index, size_t total)
{
	size_t size = strcspn(line, "\n");
	bool is_last_that_fits = index + 1 == room_in(screen->rows) && total > index + 1;
	AUTO_FREE char *rest =
		is_last_that_fits ? xprintf("<%zu more lines than fit the window>", total - index) : NULL;
	/* To erase first would flicker, and to erase after a full line would take its last character. */
	if (add_cut_line(screen, rest ? rest : line, rest ? strlen(rest) : size))
		buf_text(&screen->stream->out, ERASE_LINE);
	return line + size + (line[size] != '\0');
}

/* The ptrace engine's recorder is in a session of its own. Ctrl-Z stops only its parent, which stands in for it. */
static bool is_parent_suspended(void)
{
	return tcgetpgrp(terminal) < 0 && proc_stat(getppid()).state == 'T';
}

static struct error *stand_back(struct screen *screen)
{
	if (!was_suspended)
		buf_text(&screen->stream->out, GIVE_LINES_BACK);
	was_suspended = true;
	return stream_flush(screen->stream);
}

static bool is_disturbed(const struct screen *screen, struct winsize window)
{
	return was_suspended || window.ws_row != screen->rows || window.ws_col != screen->columns;
}

/* Our part does not shrink with the frame, so that the frame's top stays where the eye is. */
static void take_lines(struct screen *screen, size_t wanted)
{
	struct winsize window = window_of(screen);
	unsigned height = (unsigned)MIN(wanted, room_in(window.ws_row));
	if (!is_disturbed(screen, window) && height <= screen->height)
		return;
	was_suspended = false;
	screen->rows = window.ws_row;
	screen->columns = window.ws_col;
	screen->height = height;
	struct buf *out = &screen->stream->out;
	buf_text(out, GIVE_LINES_BACK);
	for (unsigned i = 0; i < height; i++)
		buf_text(out, LINE_DOWN);
	if (height)
		buf_printf(out, "\033[%uA", height);
}

/* Without wrapping, a line keeps to its row even where the terminal has another idea of some character's width. */
static struct error *draw(struct screen *screen)
{
	if (is_parent_suspended())
		return stand_back(screen);
	struct buf *out = &screen->stream->out;
	const char *line = buf_string(&screen->frame);
	size_t total = count_lines(&screen->frame);
	take_lines(screen, total);
	unsigned top = screen->rows - screen->height;
	buf_printf(out, SAVE_CURSOR PLAIN NO_WRAPPING "\033[1;%ur", top);
	for (unsigned i = 0; i < screen->height; i++) {
		buf_printf(out, "\033[%u;1H", top + 1 + i);
		line = add_line(screen, line, i, total);
	}
	buf_text(out, WRAPPING RESTORE_CURSOR);
	return stream_flush(screen->stream);
}

struct error *screen_show(struct screen *screen)
{
	struct buf *out = &screen->stream->out;
	screen->frame.length = 0;
	buf_add(&screen->frame, out->data, out->length);
	out->length = 0;
	return draw(screen);
}

struct error *screen_refresh(struct screen *screen)
{
	bool has_changed = is_disturbed(screen, window_of(screen)) || is_parent_suspended();
	return screen->frame.length && has_changed ? draw(screen) : NULL;
}

static void add_last_frame(struct screen *screen)
{
	struct buf *out = &screen->stream->out;
	struct winsize window = window_of(screen);
	screen->rows = window.ws_row;
	screen->columns = window.ws_col;
	/* A row of blanks wraps only if something, such as ^C, stands before the cursor. */
	buf_printf(out, GIVE_LINES_BACK "%*s\r" ERASE_LINE, (int)screen->columns, "");
	const char *line = buf_string(&screen->frame);
	size_t total = count_lines(&screen->frame), room = room_in(screen->rows);
	for (size_t i = 0; i < (room ? MIN(total, room) : total); i++) {
		line = add_line(screen, line, i, total);
		buf_char(out, '\n');
	}
}

struct error *screen_close(struct screen *screen)
{
	struct stream *stream = screen->stream;
	if (!stream)
		return NULL;
	if (screen->frame.length)
		add_last_frame(screen);
	struct error *error = stream_flush(stream);
	sigaction(SIGTSTP, &inherited, NULL);
	stream->is_held = false;
	buf_free(&screen->frame);
	if (screen->unicode)
		freelocale(screen->unicode);
	*screen = (struct screen){ 0 };
	return error;
}
