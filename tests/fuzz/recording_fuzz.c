/* Any bytes go through the reader into every sink, and what can be read must survive being recorded again. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "output/output.h"
#include "output/replay/recording.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void replay(const void *data, size_t size, struct output_options options, struct buf *written)
{
	AUTO_CLOSE int fd = memfd_create("output", MFD_CLOEXEC);
	AUTO_BUF struct buf closing_line = { 0 };
	struct sink *sink;
	options.fd = fd;
	if (fd < 0 || output_open(&options, &sink))
		abort();
	error_free(recording_read_memory(data, size, NULL, sink, &closing_line));
	sink->destroy(sink);
	if (written && (lseek(fd, 0, SEEK_SET) != 0 || file_read_descriptor(fd, "the output", 1 << 30, written)))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct output_options others[] = {
		{ .format = OUTPUT_PERFETTO },
		{ .format = OUTPUT_FOLDED },
		{ .format = OUTPUT_FOLDED, .weight = "n" },
		{ .format = OUTPUT_TREE, .depth = 3, .least_duration_ns = 10 },
		{ .format = OUTPUT_HTML },
		{ .summary = true, .hist = "duration" },
		{ .sort = "comm,dso,duration,*v.a[1],retval", .hist = "wide" },
		{ .format = OUTPUT_JSON, .sort = "tid,symbol,n", .hist = "n" },
	};
	for (size_t i = 0; i < COUNT_OF(others); i++)
		replay(data, size, others[i], NULL);

	AUTO_BUF struct buf text = { 0 };
	AUTO_BUF struct buf json = { 0 };
	AUTO_BUF struct buf text_again = { 0 };
	replay(data, size, (struct output_options){ .format = OUTPUT_TEXT }, &text);
	replay(data, size, (struct output_options){ .format = OUTPUT_JSON }, &json);
	replay(json.data, json.length, (struct output_options){ .format = OUTPUT_TEXT }, &text_again);
	if (!same_text(buf_string(&text), buf_string(&text_again)))
		abort();
	return 0;
}
