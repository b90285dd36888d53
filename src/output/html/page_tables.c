#include "output/html/page_tables.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "output/html/page.h"
#include "output/tables/report_sink.h"

/* Unless --top says otherwise. */
enum { MOST_ROWS = 10000 };

#define NAME "the page's tables"

static struct error *start(struct arena *arena, page_reports *reports, struct output_options options, bool is_overview,
                           const struct run_info *run)
{
	options.fd = memfd_create("tables", MFD_CLOEXEC);
	if (options.fd < 0)
		return error_errno(errno, "cannot make room for " NAME);
	options.format = OUTPUT_JSON;
	options.name = NAME;
	options.top = options.top ? options.top : MOST_ROWS;
	options.on_start = NULL;
	struct sink *sink = report_sink_new(&options);
	PUSH(arena, reports, { sink, options.fd, is_overview });
	return sink->start(sink, run);
}

struct error *page_tables_start(struct arena *arena, page_reports *reports, const struct output_options *options,
                                const struct run_info *run)
{
	if (options->sort || options->stats || options->hist)
		TRY(start(arena, reports, *options, false, run));
	bool may_last = run->more_sites;
	for (size_t i = 0; i < run->site_count; i++)
		may_last |= site_lasts(run->sites[i]);
	struct output_options overview = { .summary = true,
		                           .stats = may_last ? "duration" : NULL,
		                           .hist = may_last && !same_text(options->hist, "duration") ? "duration"
		                                                                                     : NULL,
		                           .top = options->top,
		                           .counts_unfinished = options->counts_unfinished };
	return start(arena, reports, overview, true, run);
}

struct error *page_tables_end(struct page_tables *tables, const struct run_totals *totals)
{
	struct error *error = tables->sink->end(tables->sink, totals);
	if (!error || !tables->is_overview || error->kind != ERROR_USAGE)
		return error;
	error_free(error);
	return NULL;
}

struct error *page_tables_write(const struct page_tables *tables, struct stream *stream)
{
	AUTO_BUF struct buf json = { 0 };
	if (lseek(tables->fd, 0, SEEK_SET) != 0)
		return error_errno(errno, "cannot read " NAME);
	TRY(file_read_descriptor(tables->fd, NAME, SIZE_MAX, &json));
	if (!json.length)
		return NULL;
	json.length -= strlen("\n");
	return page_take_line(stream, &json);
}

void page_tables_free(struct page_tables *tables)
{
	tables->sink->destroy(tables->sink);
	close(tables->fd);
}
