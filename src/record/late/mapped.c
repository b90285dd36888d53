#include "record/late/mapped.h"

#include "base/proc.h"

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

struct file_version file_version_of(const struct stat *status)
{
	return (struct file_version){ { status->st_dev, status->st_ino },
		                      (uint64_t)status->st_size,
		                      nanoseconds(status->st_mtim) };
}

/* Only root has the first way, and only while the process lives. By name, a later build can have the same inode. */
static bool find_status(int32_t pid, const struct maps_line *line, struct stat *status)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct mapping *mapping = &line->mapping;
	const char *by_address = arena_printf(&arena, "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
	if (stat(proc_path(&arena, pid, by_address), status) == 0)
		return true;
	const char *paths[] = { line->path, proc_path(&arena, pid, arena_printf(&arena, "root%s", line->path)),
		                proc_path(&arena, pid, "exe") };
	for (size_t i = 0; i < COUNT_OF(paths); i++)
		if (stat(paths[i], status) == 0 && status->st_ino == line->inode)
			return !mapping->mapped_at ||
			       MIN(nanoseconds(status->st_ctim), nanoseconds(status->st_mtim)) <= mapping->mapped_at;
	return false;
}

bool code_files_have(const code_files *files, const struct maps_line *line)
{
	FOR_EACH(file, files)
		if (file->line.inode == line->inode && same_text(file->line.path, line->path))
			return true;
	return false;
}

code_files code_files_of_process(struct arena *arena, int32_t pid, const maps_lines *lines)
{
	code_files files = { 0 };
	struct stat status;
	FOR_EACH(line, lines)
		if (line->mapping.executable && line->inode && line->path[0] == '/' && !code_files_have(&files, line) &&
		    find_status(pid, line, &status) && S_ISREG(status.st_mode))
			PUSH(arena, &files, { file_version_of(&status), *line, nanoseconds(status.st_ctim) });
	return files;
}

code_files code_files_of_images(struct arena *arena, const image_list *images)
{
	code_files files = { 0 };
	FOR_EACH(image, images)
		PUSH(arena, &files,
		     { .version = file_version_of(&(*image)->status),
		       .line = { .inode = (*image)->status.st_ino, .path = (*image)->path } });
	return files;
}

struct image *code_file_open(const struct code_file *file, int32_t pid, struct image_set *set)
{
	struct image *image = NULL;
	struct error *error = maps_open_image(set, pid, &file->line, &image);
	bool is_open = !error && file_versions_are_equal(file_version_of(&image->status), file->version);
	error_free(error);
	return is_open ? image : NULL;
}

struct error *code_file_check_program(const struct code_file *file, int32_t pid, struct image_set *set)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct stat status;
	struct image *image;
	bool is_program = stat(proc_path(&arena, pid, "exe"), &status) == 0 &&
	                  file_versions_are_equal(file_version_of(&status), file->version);
	return is_program ? maps_open_image(set, pid, &file->line, &image) : NULL;
}
