#include "image/image.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "image/changes.h"

void image_on_free(struct image *image, void (*release)(void *resource), void *resource)
{
	PUSH(&image->arena, &image->cleanups, { release, resource });
}

static void image_free(struct image *image)
{
	for (size_t i = image->cleanups.count; i-- > 0;)
		image->cleanups.items[i].release(image->cleanups.items[i].resource);
	close_descriptor(&image->fd);
	arena_free(&image->arena);
}

void image_set_free(struct image_set *set)
{
	for (size_t i = set->images.count; i-- > 0;)
		image_free(set->images.items[i]);
	arena_free(&set->arena);
}

struct image *image_new(struct image_set *set, enum image_kind kind, const char *path, const char *name)
{
	elf_version(EV_CURRENT);
	struct image *image = ARENA_NEW(&set->arena, struct image);
	*image = (struct image){ .set = set, .kind = kind, .root = "", .fd = -1, .arch = arch_of_host() };
	image->path = arena_strdup(&set->arena, path);
	image->name = arena_strdup(&set->arena, name);
	PUSH(&set->arena, &set->images, image);
	return image;
}

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
	size_t names;
	if (!elf || elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    same_text(elf_strptr(elf, names, header.sh_name), name))
			return section;
	return NULL;
}

Elf_Data *elf_section_data(Elf *elf, const char *name)
{
	Elf_Data *data = elf_getdata(elf_section_named(elf, name), NULL);
	return data && data->d_buf && data->d_size ? data : NULL;
}

const char *hex_of_bytes(struct arena *arena, const void *bytes, size_t size)
{
	AUTO_BUF struct buf hex = { 0 };
	text_hex_encode(&hex, bytes, size);
	return arena_strdup(arena, buf_string(&hex));
}

const char *elf_build_id(struct arena *arena, Elf *elf)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
	return size > 1 ? hex_of_bytes(arena, bytes, (size_t)size) : NULL;
}

static struct error *truncated(const struct image *image)
{
	return error_hint(error_new("%s is truncated or damaged", image->path), "build or copy it again");
}

/* Headers and constants may share the segment of the code, as they do by default on arm64 and with gold. */
static void find_code_sections(struct image *image)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section)) && gelf_getshdr(section, &header);)
		if (header.sh_flags & SHF_EXECINSTR && image_is_executable(image, header.sh_addr))
			PUSH(&image->arena, &image->code_sections, { header.sh_addr, header.sh_addr + header.sh_size });
}

static struct error *read_segments(struct image *image, const GElf_Ehdr *header)
{
	uint64_t size = (uint64_t)image->status.st_size;
	if (header->e_shoff > size || (uint64_t)header->e_shnum * header->e_shentsize > size - header->e_shoff)
		return truncated(image);
	for (int i = 0; i < header->e_phnum; i++) {
		GElf_Phdr part;
		if (!gelf_getphdr(image->elf, i, &part))
			return truncated(image);
		if (part.p_type != PT_LOAD)
			continue;
		if (part.p_filesz && (part.p_offset > size || part.p_filesz > size - part.p_offset))
			return truncated(image);
		PUSH(&image->arena, &image->segments,
		     { .address = part.p_vaddr,
		       .memory_size = part.p_memsz,
		       .file_offset = part.p_offset,
		       .file_size = part.p_filesz,
		       .executable = part.p_flags & PF_X,
		       .writable = part.p_flags & PF_W });
	}
	find_code_sections(image);
	return NULL;
}

struct error *image_adopt(struct image *image, Elf *elf)
{
	GElf_Ehdr header;
	if (!gelf_getehdr(elf, &header))
		return truncated(image);
	if (header.e_ident[EI_CLASS] != ELFCLASS64)
		return error_hint(error_new("%s is a 32-bit ELF file", image->path),
		                  "only 64-bit %s code can be probed", arch_of_host()->name);
	image->arch = header.e_ident[EI_DATA] == ELFDATA2LSB ? arch_for_machine(header.e_machine) : NULL;
	if (!image->arch) {
		const char *machine = dwelf_elf_e_machine_string(header.e_machine);
		return error_hint(error_new("%s is built for another architecture (%s)", image->path,
		                            machine ? machine : "unknown"),
		                  "only %s code can be probed", arch_of_host()->name);
	}
	if (image->arch != arch_of_host() && !image->set->is_only_read)
		return error_hint(
			error_new("%s is built for another architecture (%s)", image->path, image->arch->name),
			"only %s code can be probed here; funcs, lines, vars and add -n can read it",
			arch_of_host()->name);
	image->elf = elf;
	image->build_id = elf_build_id(&image->arena, elf);
	if (image->kind == IMAGE_MODULE)
		return NULL;
	if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
		return error_hint(error_new("%s is not a program or a shared library", image->path),
		                  "link an object file first; name a kernel module with -m");
	return read_segments(image, &header);
}

static void release_elf(void *elf)
{
	elf_end(elf);
}

static void release_descriptor(void *fd)
{
	close_descriptor(fd);
}

static Elf *begin_elf(struct image *image, int fd, const char *path)
{
	image_watch_file(image, fd, path);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	image_on_free(image, release_elf, elf);
	return elf_kind(elf) == ELF_K_ELF ? elf : NULL;
}

Elf *image_open_companion(struct image *image, const char *path)
{
	int fd = file_is_regular(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return NULL;
	image_on_free(image, release_descriptor, arena_copy(&image->arena, &fd, sizeof(fd)));
	return begin_elf(image, fd, path);
}

void image_ignore_companion(struct image *image, const char *path)
{
	const struct watched_file *last = image->files.count ? &image->files.items[image->files.count - 1] : NULL;
	if (last && last->fd != image->fd && same_text(last->path, path))
		image->files.count--;
}

static struct error *load(struct image *image)
{
	char magic[SELFMAG] = "";
	if (pread(image->fd, magic, sizeof(magic), 0) < 0)
		return error_errno(errno, "cannot read %s", image->path);
	if (memcmp(magic, "#!", 2) == 0)
		return error_hint(error_new("%s is a script, not an ELF file", image->path),
		                  "probe its interpreter instead");
	if (memcmp(magic, ELFMAG, SELFMAG) != 0)
		return error_hint(error_new("%s is not an ELF file", image->path),
		                  "name a compiled program or a shared library");
	Elf *elf = begin_elf(image, image->fd, image->path);
	return elf ? image_adopt(image, elf) : truncated(image);
}

struct error *image_open_as(struct image_set *set, const char *path, const char *root, const char *name,
                            struct image **image)
{
	struct stat status;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_errno(errno, "cannot open %s", name);
	if (!S_ISREG(status.st_mode))
		return error_new("%s is %s", name, S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
	FOR_EACH(known, &set->images) {
		*image = *known;
		if (file_is_same(&(*image)->status, &status))
			return NULL;
	}
	const char *shown = *root ? name : file_real_path(&set->arena, name);
	*image = image_new(set, IMAGE_PROGRAM, shown, base_name(name));
	(*image)->root = arena_strdup(&set->arena, root);
	(*image)->status = status;
	(*image)->fd = fd;
	fd = -1;
	struct error *error = load(*image);
	if (error) {
		image_free(set->images.items[--set->images.count]);
		*image = NULL;
	}
	return error;
}

struct error *image_open(struct image_set *set, const char *path, struct image **image)
{
	return image_open_as(set, path, "", path, image);
}

const struct segment *image_segment_at(const struct image *image, uint64_t address)
{
	FOR_EACH(segment, &image->segments)
		if (address >= segment->address && address - segment->address < segment->memory_size)
			return segment;
	return NULL;
}

bool image_program_header(const struct image *image, unsigned type, GElf_Phdr *header)
{
	for (int i = 0; gelf_getphdr(image->elf, i, header); i++)
		if (header->p_type == type)
			return true;
	return false;
}

bool image_is_fixed(const struct image *image)
{
	GElf_Ehdr header;
	return image->kind != IMAGE_PROGRAM || (gelf_getehdr(image->elf, &header) && header.e_type == ET_EXEC);
}

bool image_is_linked_by_mold(const struct image *image)
{
	Elf_Data *comment = elf_section_data(image->elf, ".comment");
	return comment && memmem(comment->d_buf, comment->d_size, "mold ", strlen("mold "));
}

bool image_is_executable(const struct image *image, uint64_t address)
{
	const struct segment *segment = image_segment_at(image, address);
	return segment && segment->executable;
}

bool image_is_code(const struct image *image, uint64_t address)
{
	bool is_in_section = !image->code_sections.count;
	FOR_EACH(section, &image->code_sections)
		is_in_section |= address >= section->start && address < section->end;
	return is_in_section && image_is_executable(image, address);
}

bool image_is_per_cpu(const struct image *image, uint64_t address)
{
	GElf_Shdr header;
	return gelf_getshdr(elf_section_named(image->elf, ".data..percpu"), &header) &&
	       address - header.sh_addr < header.sh_size;
}

struct error *image_file_offset(const struct image *image, uint64_t address, uint64_t *offset)
{
	const struct segment *segment = image_segment_at(image, address);
	if (!segment || address - segment->address >= segment->file_size)
		return error_new("0x%" PRIx64 " is in no loaded segment of %s", address, image->path);
	*offset = segment->file_offset + (address - segment->address);
	return NULL;
}

bool image_address_at_offset(const struct image *image, uint64_t offset, uint64_t *address)
{
	FOR_EACH(segment, &image->segments) {
		*address = segment->address + (offset - segment->file_offset);
		if (offset >= segment->file_offset && offset - segment->file_offset < segment->file_size)
			return true;
	}
	return false;
}

bool image_read(const struct image *image, uint64_t address, void *bytes, size_t size)
{
	const struct segment *segment = image_segment_at(image, address);
	uint64_t into = segment ? address - segment->address : 0;
	if (!segment || into > segment->file_size || size > segment->file_size - into)
		return false;
	if (segment->bytes)
		return memcpy(bytes, segment->bytes + into, size) != NULL;
	/* A private mapping of the file would show other tools' breakpoints. */
	return pread(image->fd, bytes, size, (off_t)(segment->file_offset + into)) == (ssize_t)size;
}
