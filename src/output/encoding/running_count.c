#include "output/encoding/running_count.h"

#include "output/encoding/format.h"

enum { PERIOD_NS = 200 * 1000 * 1000 };

void running_count_show(struct running_count *count, const struct notes *notes)
{
	uint64_t now = monotonic_ns();
	if (count->shown_at && now - count->shown_at < PERIOD_NS)
		return;
	count->shown_at = now;
	AUTO_BUF struct buf line = { 0 };
	format_counts(&line, &count->so_far);
	buf_text(&line, " so far");
	note_progress(notes, buf_string(&line));
}

void running_count_hide(struct running_count *count, const struct notes *notes)
{
	if (count->shown_at)
		note_progress(notes, NULL);
	count->shown_at = 0;
}
