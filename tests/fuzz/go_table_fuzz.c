/* Any bytes, as a Go program's table of functions, are read within their bounds. */
#include "image/go/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct go_bytes bytes = { data, size };
	struct go_table table;
	if (!go_format_of(bytes) || !go_format_of(bytes)->function_size || !go_table_parse(bytes, &table))
		return 0;
	table.function_data = bytes;
	for (size_t i = 0; i < table.count; i++) {
		struct go_function function, found;
		string_list names = { 0 };
		uint64_t frame_size;
		if (!go_function_of_index(&table, i, &function))
			continue;
		uint64_t last = function.entry + function.size - 1;
		if (!go_function_containing(&table, last, &found) || found.entry != function.entry)
			abort();
		go_frame_size(&table, &function, last, &frame_size);
		go_add_inlined_names(&arena, &table, &function, &names);
		go_frame_list frames = go_frames_at(&arena, &table, &function, last);
		FOR_EACH(frame, &frames)
			if (!strlen(frame->name) || (frame->file && !strlen(frame->file)))
				abort();
	}
	return 0;
}
