/* What a sink is to write, and where. */
#pragma once

#include "base/error.h"

enum output_format { OUTPUT_TEXT, OUTPUT_JSON, OUTPUT_PERFETTO, OUTPUT_FOLDED, OUTPUT_TREE, OUTPUT_HTML };
enum time_style { TIME_RELATIVE, TIME_WALL, TIME_DELTA };

/* What its pointers refer to must outlive the sink. */
struct output_options {
	enum output_format format;
	int fd;           /* the caller closes it */
	const char *name; /* for errors */
	bool colour;
	bool summary;
	const char *sort;                  /* KEYS or NULL */
	const char *hist;                  /* NAME or NULL */
	const char *stats, *weight;        /* VALUE or NULL */
	const char *condition;             /* of --if, which a page names; or NULL */
	uint64_t top, interval_ns;         /* 0 if not given */
	uint64_t depth, least_duration_ns; /* of a tree; 0 if not given */
	bool counts_unfinished;            /* in place of the finished */
	enum time_style time_style;
	const struct notes *notes; /* tables show a running count through note_progress */
	/* Asked after a write gives EINTR or is short, with the time since the reader last took anything: true gives up
	 * with the code EINTR; false, or NULL, retries. */
	bool (*interrupted)(void *context, uint64_t stalled_ns);
	void *context;
	/* Called before the first write, once the sink has accepted the run: only then is a file emptied. It may be
	 * NULL. */
	struct error *(*on_start)(void *start_context);
	void *start_context;
};

static inline bool output_wants_tables(const struct output_options *options)
{
	return options->summary || options->sort || options->hist;
}
