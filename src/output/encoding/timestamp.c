#include "output/encoding/timestamp.h"

#include <time.h>

#include "output/encoding/format.h"

enum { US_PER_SECOND = 1000000 };

struct error *timestamps_start(struct timestamps *timestamps, enum time_style style, const struct run_info *run)
{
	*timestamps = (struct timestamps){ .style = style, .realtime_ns = run->realtime_ns, .second = -1 };
	if (style != TIME_WALL)
		return NULL;
	if (!run->realtime_ns)
		return error_hint(
			error_new("the recording does not say when it began, so the clock's time is not known"),
			"keep realtime_ns in its start record, or leave out --time wall");
	tzset();
	return NULL;
}

static void format_wall_time(struct buf *out, struct timestamps *timestamps, uint64_t ns)
{
	uint64_t us = (uint64_t)(((uint128)timestamps->realtime_ns + ns) / 1000);
	time_t second = (time_t)(us / US_PER_SECOND);
	if (second != timestamps->second) {
		struct tm local = { 0 };
		localtime_r(&second, &local);
		strftime(timestamps->clock, sizeof(timestamps->clock), "%H:%M:%S", &local);
		timestamps->second = second;
	}
	buf_text(out, timestamps->clock);
	buf_char(out, '.');
	buf_decimal_digits(out, us, 6);
}

/* The difference is that of the times as they would be shown, so that the differences add up to them. */
static void format_difference(struct buf *out, struct timestamps *timestamps, uint64_t us)
{
	if (us < timestamps->last_us)
		buf_char(out, '-');
	format_fixed(out, MAX(us, timestamps->last_us) - MIN(us, timestamps->last_us), 6);
	timestamps->last_us = us;
}

void format_timestamp(struct buf *out, struct timestamps *timestamps, uint64_t ns)
{
	if (timestamps->style == TIME_WALL)
		format_wall_time(out, timestamps, ns);
	else if (timestamps->style == TIME_DELTA)
		format_difference(out, timestamps, ns / 1000);
	else
		format_fixed(out, ns / 1000, 6);
}
