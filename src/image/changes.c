#include "image/changes.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { HEAD_SIZE = 4096 /* the headers and the build id */, CODE_SIZE = 64 };

static uint64_t hash_at(int fd, uint64_t offset, size_t size)
{
	uint8_t bytes[HEAD_SIZE];
	ssize_t got = pread(fd, bytes, size, (off_t)offset);
	return hash_bytes(bytes, (size_t)MAX(got, 0));
}

static struct watched_file *own_file(const struct image *image)
{
	FOR_EACH(file, &image->files)
		if (file->fd == image->fd)
			return file;
	return NULL;
}

void image_watch_code(struct image *image, uint64_t address)
{
	uint64_t offset = 0;
	struct watched_file *file = own_file(image);
	error_free(image_file_offset(image, address, &offset));
	if (file)
		PUSH(&image->arena, &file->code, { offset, hash_at(file->fd, offset, CODE_SIZE) });
}

void image_watch_file(struct image *image, int fd, const char *path)
{
	struct watched_file file = { .fd = fd, .path = arena_strdup(&image->arena, path) };
	if (fstat(fd, &file.status) != 0)
		return;
	file.head_hash = hash_at(fd, 0, HEAD_SIZE);
	PUSH(&image->arena, &image->files, file);
}

static bool is_same_time(struct timespec left, struct timespec right)
{
	return left.tv_sec == right.tv_sec && left.tv_nsec == right.tv_nsec;
}

static bool looks_the_same(const struct watched_file *file)
{
	FOR_EACH(code, &file->code)
		if (hash_at(file->fd, code->offset, CODE_SIZE) != code->hash)
			return false;
	return hash_at(file->fd, 0, HEAD_SIZE) == file->head_hash;
}

/*
 * The time alone does not tell: touch gives a new one, and a copy may bring the old one with it, as those of
 * reproducible builds do. Only a build id can vouch for the parts that are not compared.
 */
static bool has_changed(const struct image *image, struct watched_file *file)
{
	struct stat now;
	if (file->has_changed || fstat(file->fd, &now) != 0)
		return file->has_changed;
	bool is_touched = !is_same_time(now.st_mtim, file->status.st_mtim);
	bool needs_a_look = is_touched || !is_same_time(now.st_ctim, file->status.st_ctim);
	file->has_changed = now.st_size != file->status.st_size || (is_touched && !image->build_id) ||
	                    (needs_a_look && !looks_the_same(file));
	file->touches += is_touched;
	file->status = now;
	return file->has_changed;
}

const char *image_changed_file(struct image *image)
{
	FOR_EACH(file, &image->files)
		if (!image->changed_file && has_changed(image, file))
			image->changed_file = file->path;
	return image->changed_file;
}

static bool is_after(struct timespec stamp, uint64_t time)
{
	return stamp.tv_sec > 0 && (uint64_t)stamp.tv_sec * 1000000000 + (uint64_t)stamp.tv_nsec > time;
}

/* Both times count: a rename changes only ctime, and utime can set any mtime. */
void image_check_written_since(struct image *image, uint64_t time)
{
	if (is_after(image->status.st_ctim, time) && is_after(image->status.st_mtim, time))
		image->changed_file = image->path;
}

bool image_is_overwritten(struct image *image)
{
	return own_file(image) && has_changed(image, own_file(image));
}

unsigned image_touches(const struct image *image)
{
	return own_file(image) ? own_file(image)->touches : 0;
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
