/* The first line is the condition of --if, and the rest a recording. Whatever passes is a recording that can be read.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/filter/record_filter.h"
#include "input.h"
#include "output/output.h"
#include "output/replay/recording.h"

/* Returns whether it was read without an error. */
static bool replay(const char *recording, size_t size, struct record_filter *filter, int fd)
{
	AUTO_BUF struct buf closing_line = { 0 };
	struct sink *sink;
	if (output_open(&(struct output_options){ .format = OUTPUT_JSON, .fd = fd }, &sink))
		abort();
	if (filter)
		sink = filter_sink_new(&filter->filter, sink);
	struct error *error = recording_read_memory(recording, size, NULL, sink, &closing_line);
	sink->destroy(sink);
	error_free(error);
	return !error;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = (const char *)data, *line_end = memchr(text, '\n', size);
	if (!line_end)
		return 0;
	AUTO_FREE char *condition = strndup(text, (size_t)(line_end - text));
	CLEANUP(record_filter_free) struct record_filter filter = { 0 };
	struct error *error = record_filter_init(&filter, condition, NULL);
	error_free(error);
	AUTO_CLOSE int fd = memfd_create("output", MFD_CLOEXEC);
	if (error || !replay(line_end + 1, (size_t)(text + size - line_end - 1), &filter, fd))
		return 0;
	AUTO_BUF struct buf passed = { 0 };
	if (lseek(fd, 0, SEEK_SET) != 0 || file_read_descriptor(fd, "the output", 1 << 30, &passed) ||
	    !replay(passed.data, passed.length, NULL, fd))
		abort();
	return 0;
}
