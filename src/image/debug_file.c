#include "image/debug_file.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "base/file.h"
#include "image/compressed.h"
#include "image/debuginfod_client.h"

static const char system_debug_dir[] = "/usr/lib/debug";

static bool has_dwarf(Elf *elf)
{
	return elf_section_named(elf, ".debug_info") || elf_section_named(elf, ".zdebug_info");
}

static bool is_same_build(struct image *image, Elf *candidate, const char *build_id)
{
	if (build_id)
		return same_text(build_id, elf_build_id(&image->arena, candidate));
	GElf_Word wanted;
	size_t size;
	const char *bytes = elf_rawfile(candidate, &size);
	return bytes && dwelf_elf_gnu_debuglink(image->elf, &wanted) &&
	       crc32_z(0, (const Bytef *)bytes, size) == wanted;
}

static bool is_debug_file(struct image *image, const char *path, const char *build_id, struct debug_file *found)
{
	Elf *elf = image_open_companion(image, path);
	if (!elf && file_is_regular(path))
		found->problem = arena_printf(&image->arena, "%s is not a readable ELF file", path);
	if (!elf || !(has_dwarf(elf) || elf_section_named(elf, ".debug_str")))
		return false;
	if (!is_same_build(image, elf, build_id)) {
		found->problem = arena_printf(&image->arena, "%s is from another build, and was refused", path);
		return false;
	}
	*found = (struct debug_file){ .elf = elf, .path = arena_strdup(&image->arena, path) };
	return true;
}

static bool try_path(struct image *image, const char *path, const char *build_id, struct debug_file *found)
{
	if (is_debug_file(image, path, build_id, found))
		return true;
	image_ignore_companion(image, path);
	return false;
}

static string_list debug_dirs(struct image *image)
{
	string_list dirs = { 0 };
	FOR_EACH(dir, &image->set->debug_dirs)
		PUSH(&image->arena, &dirs, *dir);
	if (*image->root)
		PUSH(&image->arena, &dirs, arena_printf(&image->arena, "%s%s", image->root, system_debug_dir));
	PUSH(&image->arena, &dirs, system_debug_dir);
	return dirs;
}

struct debug_file debug_file_search(struct image *image, const char *build_id, const string_list *paths)
{
	struct debug_file found = { 0 };
	string_list dirs = debug_dirs(image);
	FOR_EACH(path, paths)
		if (try_path(image, *path, build_id, &found))
			return found;
	if (!build_id)
		return found;
	FOR_EACH(dir, &dirs) {
		AUTO_FREE char *path = xprintf("%s/.build-id/%.2s/%s.debug", *dir, build_id, build_id + 2);
		if (try_path(image, path, build_id, &found))
			return found;
	}
	const char *fetched = debuginfod_fetch(image, build_id, NULL, &found.problem);
	if (fetched)
		try_path(image, fetched, build_id, &found);
	return found;
}

static string_list paths_by_name(struct image *image)
{
	struct arena *arena = &image->arena;
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(image->elf, &checksum);
	const char *home = file_directory(arena, image->path), *name = base_name(image->path);
	string_list paths = { 0 }, dirs = debug_dirs(image);
	if (link) {
		PUSH(arena, &paths, arena_printf(arena, "%s%s/%s", image->root, home, link));
		PUSH(arena, &paths, arena_printf(arena, "%s%s/.debug/%s", image->root, home, link));
		FOR_EACH(dir, &dirs) {
			PUSH(arena, &paths, arena_printf(arena, "%s%s/%s", *dir, home, link));
			PUSH(arena, &paths, arena_printf(arena, "%s/%s", *dir, link));
		}
	}
	if (!image->build_id)
		return paths;
	PUSH(arena, &paths, arena_printf(arena, "%s%s.debug", image->root, image->path));
	FOR_EACH(dir, &image->set->debug_dirs) {
		PUSH(arena, &paths, arena_printf(arena, "%s/%s.debug", *dir, name));
		PUSH(arena, &paths, arena_printf(arena, "%s/%s", *dir, name));
	}
	return paths;
}

const struct debug_file *image_debug_file(struct image *image)
{
	if (image->debug_file)
		return image->debug_file;
	struct debug_file *file = image->debug_file = ARENA_NEW(&image->arena, struct debug_file);
	if (image->elf && has_dwarf(image->elf)) {
		*file = (struct debug_file){ .elf = image->elf, .path = image->path };
	} else if (image->elf && image->kind == IMAGE_PROGRAM) {
		string_list paths = paths_by_name(image);
		*file = debug_file_search(image, image->build_id, &paths);
	}
	return file;
}

const char *debug_file_advice(struct image *image)
{
	if (image->kind != IMAGE_PROGRAM)
		return "install the kernel's debug package (Debian: linux-image-$(uname -r)-dbg; Fedora: "
		       "kernel-debuginfo), name its vmlinux with -k, or set DEBUGINFOD_URLS";
	if (elf_section_named(image->elf, ".go.buildinfo"))
		return "build it with 'go build', without -s or -w in -ldflags";
	return "build it with -g, install its debug package (Debian: -dbg or -dbgsym; Fedora: dnf debuginfo-install), "
	       "name a folder with --debug-dir, or set DEBUGINFOD_URLS";
}

const char *debug_file_fetch_source(struct image *image, const char *path)
{
	const char *problem;
	return image->build_id && path[0] == '/' ? debuginfod_fetch(image, image->build_id, path, &problem) : NULL;
}

static void release_elf(void *elf)
{
	elf_end(elf);
}

Elf *debug_file_embedded(struct image *image)
{
	Elf_Data *packed = elf_section_data(image->elf, ".gnu_debugdata");
	struct buf bytes = { 0 };
	bool unpacked = packed && decompress(packed->d_buf, packed->d_size, &bytes);
	image_on_free(image, free, bytes.data);
	Elf *elf = unpacked ? elf_memory(bytes.data, bytes.length) : NULL;
	image_on_free(image, release_elf, elf);
	return elf;
}
