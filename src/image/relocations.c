#include "image/relocations.h"

struct relocation {
	uint64_t address;
	unsigned type;
	const char *name; /* of its symbol, or NULL */
	bool is_defined;  /* that symbol is the image's own */
	uint64_t symbol_address, symbol_size, addend;
};

struct relocation_table {
	VEC(struct relocation) all; /* by address */
};

static void add_section(struct image *image, Elf_Scn *section, const GElf_Shdr *header, struct relocation_table *table)
{
	GElf_Shdr symbols_header;
	Elf_Scn *symbols = elf_getscn(image->elf, header->sh_link);
	if (!gelf_getshdr(symbols, &symbols_header))
		return;
	Elf_Data *data = elf_getdata(section, NULL), *symbol_data = elf_getdata(symbols, NULL);
	GElf_Rela raw;
	for (int i = 0; gelf_getrela(data, i, &raw); i++) {
		struct relocation relocation = { .address = raw.r_offset,
			                         .type = GELF_R_TYPE(raw.r_info),
			                         .addend = (uint64_t)raw.r_addend };
		GElf_Sym symbol;
		if (GELF_R_SYM(raw.r_info) && gelf_getsym(symbol_data, (int)GELF_R_SYM(raw.r_info), &symbol)) {
			relocation.name = arena_strdup(&image->arena,
			                               elf_strptr(image->elf, symbols_header.sh_link, symbol.st_name));
			relocation.is_defined = symbol.st_shndx != SHN_UNDEF;
			relocation.symbol_address = symbol.st_value;
			relocation.symbol_size = symbol.st_size;
		}
		PUSH(&image->arena, &table->all, relocation);
	}
}

static const struct relocation_table *relocations_of(struct image *image)
{
	if (image->relocations)
		return image->relocations;
	struct relocation_table *table = ARENA_NEW(&image->arena, struct relocation_table);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; image->kind == IMAGE_PROGRAM && (section = elf_nextscn(image->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
			add_section(image, section, &header, table);
	SORT(&table->all, compare_leading_u64);
	return image->relocations = table;
}

static const struct relocation *relocation_at(struct image *image, uint64_t address)
{
	const struct relocation_table *table = relocations_of(image);
	size_t count = COUNT_UP_TO(&table->all, address);
	return count && table->all.items[count - 1].address == address ? &table->all.items[count - 1] : NULL;
}

uint64_t image_variable_slot(struct image *image, uint64_t address, const char *name)
{
	FOR_EACH(relocation, &relocations_of(image)->all) {
		if (relocation->type != image->arch->got_relocation)
			continue;
		if (name ? same_text(name, relocation->name)
		         : relocation->is_defined && relocation->symbol_address == address)
			return relocation->address;
	}
	return 0;
}

uint64_t image_copy_of(struct image *image, const char *name)
{
	FOR_EACH(relocation, &relocations_of(image)->all)
		if (relocation->type == image->arch->copy_relocation && same_text(name, relocation->name))
			return relocation->address;
	return 0;
}

bool image_slot_to_copy(struct image *library, struct image *program, uint64_t *slot, uint64_t *copy)
{
	FOR_EACH(relocation, &relocations_of(program)->all) {
		*copy = relocation->address;
		if (relocation->type == program->arch->copy_relocation && relocation->name &&
		    (*slot = image_variable_slot(library, 0, relocation->name)))
			return true;
	}
	return false;
}

bool image_imports(struct image *image, const char *name)
{
	FOR_EACH(relocation, &relocations_of(image)->all)
		if (!relocation->is_defined && same_text(name, relocation->name))
			return true;
	return false;
}

bool image_lets_interpose(struct image *image, const char *name)
{
	FOR_EACH(relocation, &relocations_of(image)->all)
		if (relocation->is_defined && same_text(name, relocation->name))
			return true;
	return false;
}

uint64_t image_import_slot(struct image *image, const char *name)
{
	uint64_t slot = image_variable_slot(image, 0, name);
	FOR_EACH(relocation, &relocations_of(image)->all)
		if (!slot && !relocation->is_defined && !relocation->addend && same_text(name, relocation->name))
			slot = relocation->address;
	return slot;
}

struct thread_local_slot image_thread_local_slot(struct image *image, unsigned type, const GElf_Phdr *block)
{
	struct thread_local_slot slot = { 0 };
	FOR_EACH(relocation, &relocations_of(image)->all) {
		if (slot.is_sure || relocation->type != type || (relocation->name && !relocation->is_defined))
			continue;
		slot.address = relocation->address;
		slot.offset = relocation->symbol_address + relocation->addend;
		slot.is_sure = !relocation->name || relocation->symbol_size == block->p_memsz;
	}
	return slot;
}

const char *image_slot_name(struct image *image, uint64_t address)
{
	const struct relocation *relocation = relocation_at(image, address);
	return relocation ? relocation->name : NULL;
}

uint64_t image_stored_pointer(struct image *image, uint64_t address)
{
	const struct relocation *relocation = relocation_at(image, address);
	uint64_t pointer = relocation ? relocation->symbol_address + relocation->addend : 0;
	if (!relocation && !image_read(image, address, &pointer, sizeof(pointer)))
		return 0;
	return image_segment_at(image, pointer) ? pointer : 0;
}

void image_add_pointers_to_code(struct image *image, struct arena *arena, address_list *pointers)
{
	FOR_EACH(relocation, &relocations_of(image)->all)
		if (image_is_code(image, relocation->symbol_address + relocation->addend))
			PUSH(arena, pointers, relocation->symbol_address + relocation->addend);
	/* These need no relocation, or have a packed one. */
	FOR_EACH(segment, &image->segments) {
		if (!segment->writable && !image_is_fixed(image))
			continue;
		AUTO_FREE uint8_t *bytes = xresize(NULL, segment->file_size + 1);
		uint64_t size = image_read(image, segment->address, bytes, segment->file_size) ? segment->file_size : 0;
		for (uint64_t at = -segment->address % 8; at + 8 <= size; at += 8)
			if (image_is_code(image, read_number(bytes + at, 8)))
				PUSH(arena, pointers, read_number(bytes + at, 8));
	}
}
