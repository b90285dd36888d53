/* The files whose code a process has mapped, and what tells one build of a file from the next. */
#pragma once

#include "image/loader/address_map.h"
#include "image/loader/loader.h"

/* Both are keys of maps, and have no padding. */
struct file_id {
	uint64_t device, inode;
};

struct file_version {
	struct file_id id; /* which a new file may get once the old one is deleted */
	uint64_t size, written_at;
};

struct code_file {
	struct file_version version;
	struct maps_line line;
	uint64_t changed_at; /* a copy can bring the old version's size and time with it, but not this */
};

typedef VEC(struct code_file) code_files;

struct file_version file_version_of(const struct stat *status);
/* Each once. Those that have gone since are left out. The list points into `lines`. */
code_files code_files_of_process(struct arena *arena, int32_t pid, const maps_lines *lines);
/* As if this process had mapped them. */
code_files code_files_of_images(struct arena *arena, const image_list *images);
bool code_files_have(const code_files *files, const struct maps_line *line);
/* NULL if it is no ELF file that can be probed, or is not that version any more. */
struct image *code_file_open(const struct code_file *file, int32_t pid, struct image_set *set);
/* Why that is, if it is the program that the process runs; else NULL. Anything at all can be mapped as code. */
struct error *code_file_check_program(const struct code_file *file, int32_t pid, struct image_set *set);

static inline bool file_versions_are_equal(struct file_version left, struct file_version right)
{
	return memcmp(&left, &right, sizeof(left)) == 0;
}
