#include "record/inferior/added_breakpoints.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/live.h"
#include "record/inferior/memory.h"

struct listed_breakpoint {
	uint64_t inode, file_offset;
	uint8_t original[MAX_BREAKPOINT_SIZE];
};

static int list = -1;

bool added_breakpoints_share(void)
{
	list = memfd_create("breakpoints", MFD_CLOEXEC);
	return list >= 0;
}

struct error *added_breakpoints_list(const struct plan *plan)
{
	AUTO_BUF struct buf entries = { 0 };
	FOR_EACH(site, &plan->sites) {
		const struct image *image = site_image(*site);
		struct listed_breakpoint entry = { .inode = image->status.st_ino };
		TRY(image_file_offset(image, (*site)->address, &entry.file_offset));
		if (image_read(image, (*site)->address, entry.original, live_arch_of_host()->breakpoint_size))
			buf_add(&entries, &entry, sizeof(entry));
	}
	if (entries.length && write(list, entries.data, entries.length) != (ssize_t)entries.length)
		return error_errno(errno, "cannot list the breakpoints");
	return NULL;
}

static void lift(const struct space *space, const struct maps_line *line, const struct listed_breakpoint *entry)
{
	const struct live_arch *live = live_arch_of_host();
	const struct mapping *mapping = &line->mapping;
	uint64_t into = entry->file_offset - mapping->file_offset;
	uint8_t bytes[MAX_BREAKPOINT_SIZE];
	if (line->inode == entry->inode && mapping->executable && into < mapping->end - mapping->start &&
	    space_read(space, mapping->start + into, bytes, live->breakpoint_size) &&
	    memcmp(bytes, live->breakpoint, live->breakpoint_size) == 0)
		space_write(space, mapping->start + into, entry->original, live->breakpoint_size);
}

void added_breakpoints_lift(const struct space *space, const maps_lines *lines)
{
	struct listed_breakpoint entry;
	for (off_t at = 0; pread(list, &entry, sizeof(entry), at) == sizeof(entry); at += (off_t)sizeof(entry))
		FOR_EACH(line, lines)
			lift(space, line, &entry);
}
