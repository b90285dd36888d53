/* A perf map of any bytes gives the same names whether it is read at once or as it grows. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "input.h"
#include "record/process/perf_map.h"

enum { ADDRESSES = 0x100 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	size_t piece = 1 + input_choice(&input, 64);
	char path[32];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct perf_maps growing = { 0 }, whole = { 0 };
	for (size_t at = 0; at < input.size; at += piece) {
		if (write(fd, input.data + at, MIN(piece, input.size - at)) < 0)
			abort();
		perf_map_find(&growing, getpid(), 0, 0, NULL);
	}
	for (uint64_t address = 0; address < ADDRESSES; address += 8) {
		struct generated_symbol one = perf_map_find(&growing, getpid(), address, 0, NULL),
					other = perf_map_find(&whole, getpid(), address, 0, NULL);
		if (!same_text(one.name, other.name) || one.start != other.start || one.start > address)
			abort();
	}
	perf_maps_free(&growing);
	perf_maps_free(&whole);
	unlink(path);
	return 0;
}
