/* A program, a library, the kernel or a module. Addresses are as linked, unless a name says otherwise. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "base/error.h"

enum image_kind { IMAGE_PROGRAM, IMAGE_KERNEL, IMAGE_MODULE };

struct range {
	uint64_t start, end;
};

struct segment {
	uint64_t address, memory_size;
	uint64_t file_offset, file_size;
	const uint8_t *bytes; /* a module's section, relocated; else NULL */
	bool executable, writable;
};

struct watched_code {
	uint64_t offset, hash;
};

/* One of an image's files, as it was when it was opened. */
struct watched_file {
	int fd;
	const char *path;
	struct stat status;
	uint64_t head_hash;
	VEC(struct watched_code) code;
	unsigned touches; /* how often it had a new time and the same contents */
	bool has_changed;
};

/* What the images of one command share. */
struct image_set {
	struct arena arena;
	VEC(struct image *) images;
	string_list debug_dirs, source_dirs;
	const struct notes *notes;
	bool avoids_debuginfod;
	bool is_only_read; /* nothing will be probed, so the files may be for another processor */
	/* On first use. */
	struct image *kernel;
	struct kallsyms *kallsyms;
	const char *kprobe_blacklist, *traceable_functions;
	bool refuses_notrace; /* the kernel has been seen to */
};

struct image {
	struct image_set *set;
	struct arena arena;
	enum image_kind kind;
	const char *path; /* absolute; "[kernel]" or "[module]" where there is no file */
	const char *name; /* the file's name as it was asked for, "kernel", or the module's */
	const char *root; /* the folder that `path` is seen from: "", or another process's root */
	int fd;
	struct stat status;
	Elf *elf; /* NULL for a kernel or module known only from kallsyms */
	const struct arch *arch;
	const char *build_id; /* in hex, or NULL */
	VEC(struct segment) segments;
	VEC(struct range) code_sections; /* empty if the file has no section headers, or is a module */
	VEC(struct watched_file) files;
	const char *changed_file; /* as last seen by image_changed_file */

	/* Loaded on first use. */
	const address_list *text_relocations;
	const struct maps_line *own_mapping;
	struct debug_file *debug_file;
	struct symbol_table *symbols;
	const struct relocation_table *relocations;
	struct btf_types *btf;
	struct go_program *go_program;
	bool was_searched_for_go;
	const struct symbol *text_start; /* of a kernel */
	struct Dwfl_Module *relocated;   /* of a module */
	struct debug_info *debug_info;   /* src/dwarf's */
	struct place_cache *place_cache; /* src/probe/places' */
	VEC(struct image_cleanup) cleanups;
};

struct image_cleanup {
	void (*release)(void *resource);
	void *resource;
};

void image_set_free(struct image_set *set);

/* The set owns its images. The same file gives the same image. */
struct error *image_open(struct image_set *set, const char *path, struct image **image);
/* Opens `path` for a file that its process knows as `name` under `root`. */
struct error *image_open_as(struct image_set *set, const char *path, const char *root, const char *name,
                            struct image **image);
/* An image with no file, for the caller to fill. */
struct image *image_new(struct image_set *set, enum image_kind kind, const char *path, const char *name);
/* Takes the architecture, build id and segments from `elf`, which the caller has arranged to be freed. */
struct error *image_adopt(struct image *image, Elf *elf);
/* Runs when the set is freed, latest first. */
void image_on_free(struct image *image, void (*release)(void *resource), void *resource);
/* Opens a further ELF file that lives as long as the image; NULL if it is none. */
Elf *image_open_companion(struct image *image, const char *path);
/* The companion that was opened last is of no use, so a change to it does not matter. */
void image_ignore_companion(struct image *image, const char *path);

const struct segment *image_segment_at(const struct image *image, uint64_t address);
/* The first of that type. */
bool image_program_header(const struct image *image, unsigned type, GElf_Phdr *header);
/* It is not position-independent, so a constant in its code may be an address. */
bool image_is_fixed(const struct image *image);
bool image_is_linked_by_mold(const struct image *image);
bool image_is_executable(const struct image *image, uint64_t address);
/* Executable, and in a section of code if the file has those. */
bool image_is_code(const struct image *image, uint64_t address);
/* Of a kernel or module: whether the address is an offset into each CPU's own data. */
bool image_is_per_cpu(const struct image *image, uint64_t address);
struct error *image_file_offset(const struct image *image, uint64_t address, uint64_t *offset);
bool image_address_at_offset(const struct image *image, uint64_t offset, uint64_t *address);
/* The file's own bytes, which no breakpoint has changed. */
bool image_read(const struct image *image, uint64_t address, void *bytes, size_t size);

Elf_Scn *elf_section_named(Elf *elf, const char *name);
/* NULL if it is absent or empty. */
Elf_Data *elf_section_data(Elf *elf, const char *name);
const char *elf_build_id(struct arena *arena, Elf *elf);
const char *hex_of_bytes(struct arena *arena, const void *bytes, size_t size);
