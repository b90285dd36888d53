#include "image/changes.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The headers and the build id. */
static uint64_t hash_of_head(int fd)
{
	uint8_t head[4096];
	ssize_t size = pread(fd, head, sizeof(head), 0);
	return hash_bytes(head, (size_t)MAX(size, 0));
}

void image_watch_file(struct image *image, int fd, const char *path)
{
	struct watched_file file = { .fd = fd, .path = arena_strdup(&image->arena, path) };
	if (fstat(fd, &file.status) != 0)
		return;
	file.head_hash = hash_of_head(fd);
	PUSH(&image->arena, &image->files, file);
}

static bool is_same_time(struct timespec left, struct timespec right)
{
	return left.tv_sec == right.tv_sec && left.tv_nsec == right.tv_nsec;
}

/* A copy may bring the old modification time with it, as those of reproducible builds do. */
static bool has_changed(struct watched_file *file)
{
	struct stat now;
	if (file->has_changed || fstat(file->fd, &now) != 0)
		return file->has_changed;
	file->has_changed =
		now.st_size != file->status.st_size || !is_same_time(now.st_mtim, file->status.st_mtim) ||
		(!is_same_time(now.st_ctim, file->status.st_ctim) && hash_of_head(file->fd) != file->head_hash);
	file->status.st_ctim = now.st_ctim;
	return file->has_changed;
}

const char *image_changed_file(struct image *image)
{
	FOR_EACH(file, &image->files)
		if (!image->changed_file && has_changed(file))
			image->changed_file = file->path;
	return image->changed_file;
}

bool image_is_overwritten(struct image *image)
{
	FOR_EACH(file, &image->files)
		if (file->fd == image->fd)
			return has_changed(file);
	return false;
}

bool image_metadata_has_changed(const struct image *image)
{
	struct stat now;
	return fstat(image->fd, &now) == 0 && now.st_nlink && !is_same_time(now.st_ctim, image->status.st_ctim);
}

bool image_is_in_overlay(const struct image *image)
{
	struct statfs system;
	return fstatfs(image->fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

struct error *image_set_check_unchanged(const struct image_set *set)
{
	FOR_EACH(image, &set->images)
		if (image_changed_file(*image))
			return error_hint(error_new("%s was changed while it was being read", (*image)->changed_file),
			                  "try again once it is whole");
	return NULL;
}

void elf_detach_from_file(Elf *elf)
{
	size_t size;
	char *bytes = elf_rawfile(elf, &size);
	if (!bytes || (uintptr_t)bytes % (uintptr_t)getpagesize())
		return; /* it was read, not mapped */
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (copy == MAP_FAILED)
		return;
	memcpy(copy, bytes, size);
	if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, bytes) == MAP_FAILED)
		munmap(copy, size);
}
