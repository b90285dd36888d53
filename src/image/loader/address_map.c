#include "image/loader/address_map.h"

#include "base/file.h"
#include "base/proc.h"

void address_map_add(struct address_map *map, struct mapping mapping)
{
	if (mapping.start >= mapping.end)
		return;
	size_t first = COUNT_UP_TO(map, mapping.start), end = COUNT_UP_TO(map, mapping.end - 1);
	if (first > 0 && map->items[first - 1].end > mapping.start)
		first--;
	struct mapping parts[3];
	size_t count = 0;
	if (first < end && map->items[first].start < mapping.start) {
		parts[count] = map->items[first];
		parts[count++].end = mapping.start;
	}
	parts[count++] = mapping;
	if (first < end && map->items[end - 1].end > mapping.end) {
		parts[count] = map->items[end - 1];
		parts[count].file_offset += mapping.end - parts[count].start;
		parts[count++].start = mapping.end;
	}
	if (map->count + count > map->capacity) {
		map->capacity = (map->count + count) * 2;
		map->items = xresize(map->items, map->capacity * sizeof(mapping));
	}
	memmove(map->items + first + count, map->items + end, (map->count - end) * sizeof(mapping));
	memcpy(map->items + first, parts, count * sizeof(mapping));
	map->count = map->count + count - (end - first);
}

const struct mapping *address_map_find(const struct address_map *map, uint64_t address)
{
	size_t count = COUNT_UP_TO(map, address);
	return count && address < map->items[count - 1].end ? &map->items[count - 1] : NULL;
}

void address_map_copy(struct address_map *to, const struct address_map *from)
{
	to->items = xresize(to->items, from->count * sizeof(*to->items));
	to->count = to->capacity = from->count;
	if (from->count)
		memcpy(to->items, from->items, from->count * sizeof(*to->items));
}

void address_map_free(struct address_map *map)
{
	free(map->items);
	*map = (struct address_map){ 0 };
}

bool mapping_link_address(const struct mapping *mapping, uint64_t address, uint64_t *linked)
{
	return mapping->file && mapping->file->image && !mapping->file->image->changed_file &&
	       image_address_at_offset(mapping->file->image, address - mapping->start + mapping->file_offset, linked);
}

struct error *maps_read(struct arena *arena, int pid, maps_lines *lines)
{
	proc_mappings mappings;
	*lines = (maps_lines){ 0 };
	TRY(proc_maps(arena, pid, &mappings));
	FOR_EACH(each, &mappings) {
		struct mapping mapping = { .start = each->start,
			                   .end = each->end,
			                   .file_offset = each->file_offset,
			                   .readable = each->readable || each->writable,
			                   .executable = each->executable };
		PUSH(arena, lines,
		     { .mapping = mapping,
		       .device = each->device,
		       .inode = each->inode,
		       .path = each->path,
		       .deleted = each->deleted,
		       .writable = each->writable,
		       .shared = each->shared });
	}
	return NULL;
}

const struct maps_line *maps_line_at(const maps_lines *lines, uint64_t address)
{
	size_t count = COUNT_UP_TO(lines, address);
	return count && address < lines->items[count - 1].mapping.end ? &lines->items[count - 1] : NULL;
}

struct error *maps_open_image(struct image_set *set, int pid, const struct maps_line *line, struct image **image)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *root = proc_path(&arena, pid, "root"), *by_name = arena_printf(&arena, "%s%s", root, line->path);
	const char *by_address = proc_path(
		&arena, pid,
		arena_printf(&arena, "map_files/%" PRIx64 "-%" PRIx64, line->mapping.start, line->mapping.end));
	const struct {
		const char *path, *root;
	} ways[] = {
		{ line->path, "" }, { by_name, root }, { by_address, root }, { proc_path(&arena, pid, "exe"), root }
	};
	struct stat mapped, status;
	bool is_known = stat(by_address, &mapped) == 0;
	for (size_t i = 0; i < COUNT_OF(ways); i++) {
		if (stat(ways[i].path, &status) != 0 || !S_ISREG(status.st_mode))
			continue;
		if (is_known ? file_is_same(&status, &mapped) : status.st_ino == line->inode)
			return image_open_as(set, ways[i].path, ways[i].root, line->path, image);
	}
	return error_new("cannot open %s as process %d mapped it", line->path, pid);
}
