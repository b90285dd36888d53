#include "image/loader/loaded.h"

#include <unistd.h>

#include "arch/live.h"
#include "base/file.h"
#include "base/proc.h"

/* How the kernel shows a mapping of the file: on overlays and subvolumes, not with the numbers of stat. */
static const struct maps_line *own_mapping(struct image *image)
{
	if (image->own_mapping)
		return image->own_mapping;
	AUTO_ARENA struct arena arena = { 0 };
	maps_lines lines;
	error_free(maps_read(&arena, getpid(), &lines));
	const struct maps_line *line = maps_line_at(&lines, (uintptr_t)elf_rawfile(image->elf, NULL));
	struct maps_line own = { .device = image->status.st_dev, .inode = image->status.st_ino };
	if (line && line->inode)
		own = (struct maps_line){ .device = line->device, .inode = line->inode };
	return image->own_mapping = arena_copy(&image->arena, &own, sizeof(own));
}

bool image_has_inode(struct image *image, uint64_t inode)
{
	return inode && (inode == image->status.st_ino || inode == own_mapping(image)->inode);
}

bool path_leads_to(const char *path, const struct image *image)
{
	struct stat status;
	return stat(path, &status) == 0 && file_is_same(&status, &image->status);
}

bool image_is_at_its_path(const struct image *image)
{
	AUTO_FREE char *path = xprintf("%s%s", image->root, image->path);
	return path_leads_to(path, image);
}

/* An overlay shows a file of its layers under another device. */
static bool leads_to_alike(const char *path, const struct image *image)
{
	struct stat status;
	return stat(path, &status) == 0 && status.st_ino == image->status.st_ino &&
	       (status.st_dev == image->status.st_dev ||
	        (status.st_size == image->status.st_size &&
	         !memcmp(&status.st_ctim, &image->status.st_ctim, sizeof(status.st_ctim))));
}

/* Inode numbers repeat across file systems, and each container has a device of its own for the files of an image. */
bool maps_line_is_of(int pid, const struct maps_line *line, struct image *image)
{
	if (!image_has_inode(image, line->inode))
		return false;
	if (line->device == own_mapping(image)->device || same_text(line->path, image->path))
		return true;
	AUTO_ARENA struct arena arena = { 0 };
	return leads_to_alike(line->path, image) ||
	       leads_to_alike(arena_printf(&arena, "%s%s", proc_path(&arena, pid, "root"), line->path), image);
}

static bool is_in_place(const maps_lines *lines, const struct maps_line *own, const struct segment *segment,
                        uint64_t bias, uint64_t into)
{
	uint64_t address = bias + segment->address + into;
	const struct maps_line *line = maps_line_at(lines, address);
	if (!line || line->inode != own->inode)
		return line != NULL;
	return address - line->mapping.start + line->mapping.file_offset == segment->file_offset + into;
}

/* The loader may be half way through it. */
static bool is_wholly_mapped(const maps_lines *lines, const struct maps_line *own, const struct image *image,
                             uint64_t bias)
{
	FOR_EACH(segment, &image->segments)
		if (segment->file_size && !is_in_place(lines, own, segment, bias, segment->file_size - 1))
			return false;
	return true;
}

static bool is_other_code(const maps_lines *lines, const struct maps_line *own, uint64_t address)
{
	const struct maps_line *line = maps_line_at(lines, address);
	return line && line->mapping.executable && line->inode != own->inode;
}

static bool starts_in_own_file(const maps_lines *lines, const struct maps_line *own, const struct segment *segment,
                               uint64_t bias)
{
	const struct maps_line *line = maps_line_at(lines, bias + segment->address);
	return line && line->inode == own->inode && is_in_place(lines, own, segment, bias, 0);
}

static bool has_moved_its_code(const maps_lines *lines, const struct maps_line *own, const struct image *image,
                               uint64_t bias)
{
	FOR_EACH(segment, &image->segments)
		if (segment->executable && is_other_code(lines, own, bias + segment->address) &&
		    is_other_code(lines, own, bias + segment->address + segment->file_size - 1))
			return true;
	return false;
}

bool mapping_holds_part_of(const struct mapping *mapping, const struct segment *segment)
{
	return mapping->file_offset < segment->file_offset + segment->file_size &&
	       segment->file_offset < mapping->file_offset + (mapping->end - mapping->start);
}

uint64_t mapping_bias(const struct mapping *mapping, const struct segment *segment)
{
	return mapping->start - mapping->file_offset + segment->file_offset - segment->address;
}

address_list image_load_biases(struct arena *arena, int pid, const maps_lines *lines, struct image *image)
{
	address_list biases = { 0 };
	FOR_EACH(line, lines) {
		const struct mapping *mapping = &line->mapping;
		if (!maps_line_is_of(pid, line, image))
			continue;
		FOR_EACH(segment, &image->segments) {
			uint64_t bias = mapping_bias(mapping, segment);
			if (!mapping_holds_part_of(mapping, segment) || number_list_has(&biases, bias))
				continue;
			/* A part of the file that lies among other memory, such as generated code, is no copy of it. */
			bool has_head = starts_in_own_file(lines, line, image->segments.items, bias);
			bool has_data = starts_in_own_file(lines, line,
			                                   &image->segments.items[image->segments.count - 1], bias);
			bool is_loaded = segment->executable && mapping->executable
			                         ? has_head || has_data
			                         : has_data && has_moved_its_code(lines, line, image, bias);
			if (is_loaded && is_wholly_mapped(lines, line, image, bias))
				PUSH(arena, &biases, bias);
		}
	}
	return biases;
}

bool image_has_code_in(const struct image *image, int memory, uint64_t linked, uint64_t address)
{
	enum { REACH = 16, FEWEST_ALIKE = 4 };
	const struct segment *code = image_segment_at(image, linked);
	uint8_t in_file[2 * REACH], in_memory[sizeof(in_file)];
	uint64_t page_size = (uint64_t)getpagesize(), into_page = address % page_size;
	size_t before = code ? MIN(MIN(linked - code->address, into_page), REACH) : 0, alike = 0;
	size_t size =
		code ? before + MIN(MIN(code->address + code->file_size - linked, page_size - into_page), REACH) : 0;
	if (!image_read(image, linked - before, in_file, size) ||
	    pread(memory, in_memory, size, (off_t)(address - before)) != (ssize_t)size)
		return false;
	const struct live_arch *live = live_arch_of_host();
	for (size_t i = 0; i + live->breakpoint_size <= size; i += live->breakpoint_size) {
		if (live_is_breakpoint(in_memory + i))
			continue;
		if (memcmp(in_memory + i, in_file + i, live->breakpoint_size) != 0)
			return false;
		alike += live->breakpoint_size;
	}
	return alike >= FEWEST_ALIKE;
}

bool image_has_header_in(const struct image *image, int memory, uint64_t bias)
{
	uint64_t linked;
	Elf64_Ehdr in_file, in_memory;
	return image_address_at_offset(image, 0, &linked) && image_read(image, linked, &in_file, sizeof(in_file)) &&
	       pread(memory, &in_memory, sizeof(in_memory), (off_t)(bias + linked)) == sizeof(in_memory) &&
	       memcmp(&in_file, &in_memory, sizeof(in_file)) == 0 && image_is_same_build_in(image, memory, bias);
}

bool image_is_same_build_in(const struct image *image, int memory, uint64_t bias)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		uint8_t in_file[256], in_memory[sizeof(in_file)];
		size_t size = MIN(segment.p_filesz, sizeof(in_file));
		if (segment.p_type == PT_NOTE && image_read(image, segment.p_vaddr, in_file, size) &&
		    pread(memory, in_memory, size, (off_t)(bias + segment.p_vaddr)) == (ssize_t)size &&
		    memcmp(in_file, in_memory, size) != 0)
			return false;
	}
	return true;
}
