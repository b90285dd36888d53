/* What the dynamic relocations say about an image's pointers. */
#include "image/symbols.h"

struct relocation {
	GElf_Rela raw;
	GElf_Sym symbol;
	const char *name;
};

struct wanted {
	bool (*test)(const struct image *image, const struct relocation *relocation, const struct wanted *wanted);
	uint64_t address;
	const char *name;
};

static bool search_section(struct image *image, Elf_Scn *section, const GElf_Shdr *header, const struct wanted *wanted,
                           struct relocation *found)
{
	GElf_Shdr table;
	Elf_Scn *symbols = elf_getscn(image->elf, header->sh_link);
	if (!gelf_getshdr(symbols, &table))
		return false;
	Elf_Data *data = elf_getdata(section, NULL), *symbol_data = elf_getdata(symbols, NULL);
	for (int i = 0; gelf_getrela(data, i, &found->raw); i++) {
		if (!gelf_getsym(symbol_data, (int)GELF_R_SYM(found->raw.r_info), &found->symbol))
			continue;
		found->name = elf_strptr(image->elf, table.sh_link, found->symbol.st_name);
		if (wanted->test(image, found, wanted))
			return true;
	}
	return false;
}

static bool find_relocation(struct image *image, struct wanted wanted, struct relocation *found)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; image->kind == IMAGE_PROGRAM && (section = elf_nextscn(image->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC) &&
		    search_section(image, section, &header, &wanted, found))
			return true;
	return false;
}

static bool is_slot_of(const struct image *image, const struct relocation *relocation, const struct wanted *wanted)
{
	if (GELF_R_TYPE(relocation->raw.r_info) != image->arch->got_relocation)
		return false;
	return wanted->name
	               ? same_text(wanted->name, relocation->name)
	               : relocation->symbol.st_shndx != SHN_UNDEF && relocation->symbol.st_value == wanted->address;
}

uint64_t image_variable_slot(struct image *image, uint64_t address, const char *name)
{
	struct relocation found;
	return find_relocation(image, (struct wanted){ is_slot_of, address, name }, &found) ? found.raw.r_offset : 0;
}

static bool is_import_of(const struct image *image, const struct relocation *relocation, const struct wanted *wanted)
{
	(void)image;
	return relocation->symbol.st_shndx == SHN_UNDEF && same_text(wanted->name, relocation->name);
}

bool image_imports(struct image *image, const char *name)
{
	struct relocation found;
	return find_relocation(image, (struct wanted){ is_import_of, 0, name }, &found);
}

static bool is_at(const struct image *image, const struct relocation *relocation, const struct wanted *wanted)
{
	(void)image;
	return relocation->raw.r_offset == wanted->address;
}

uint64_t image_stored_pointer(struct image *image, uint64_t address)
{
	struct relocation found;
	uint64_t pointer = 0;
	if (find_relocation(image, (struct wanted){ is_at, address, NULL }, &found))
		pointer = found.symbol.st_value + (uint64_t)found.raw.r_addend;
	else if (!image_read(image, address, &pointer, sizeof(pointer)))
		return 0;
	return image_segment_at(image, pointer) ? pointer : 0;
}
