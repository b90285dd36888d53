/* Any bytes as a program: its tables are read within their bounds. DWARF is libdw's to read, and is left out. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "image/dynamic.h"
#include "image/landing_pads.h"
#include "image/relocations.h"
#include "image/sdt.h"
#include "image/symbol_names.h"
#include "image/symbols.h"
#include "image/text_relocations.h"
#include "image/unwind_bounds.h"
#include "input.h"

static void read_tables(struct arena *arena, struct image *image)
{
	address_list addresses = { 0 };
	image_is_program(image);
	image_add_landing_pads(image, arena, &addresses);
	image_add_pointers_to_code(image, arena, &addresses);
	FOR_EACH(symbol, &image_symbols(image)->all) {
		uint64_t start, end;
		free(symbol_demangle(symbol->name, true));
		image_unwind_bounds(image, symbol->address, &start, &end);
		image_relocates_code(image, symbol->address, symbol->address + symbol->size);
		image_stored_pointer(image, symbol->address);
		image_variable_slot(image, symbol->address, symbol->name);
	}
	sdt_list notes = sdt_notes(arena, image);
	FOR_EACH(note, &notes)
		sdt_arguments(arena, image, note);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("program", MFD_CLOEXEC);
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (write(fd, data, size) != (ssize_t)size)
		abort();
	CLEANUP(image_set_free) struct image_set set = { .avoids_debuginfod = true, .is_only_read = true };
	struct image *image;
	struct error *error = image_open_as(&set, path, "", "/nonexistent/program", &image);
	error_free(error);
	if (!error)
		read_tables(&set.arena, image);
	return 0;
}
