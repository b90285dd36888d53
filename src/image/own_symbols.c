#include "image/own_symbols.h"

static bool open_next_table(const struct image *image, struct own_symbol *symbol)
{
	GElf_Shdr header;
	while ((symbol->section = elf_nextscn(image->elf, symbol->section))) {
		if (!gelf_getshdr(symbol->section, &header) ||
		    (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
			continue;
		symbol->is_dynamic = header.sh_type == SHT_DYNSYM;
		symbol->data = elf_getdata(symbol->section, NULL);
		symbol->names = header.sh_link;
		symbol->index = 0;
		return true;
	}
	return false;
}

bool image_next_own_symbol(const struct image *image, struct own_symbol *symbol)
{
	while (!symbol->data || !gelf_getsym(symbol->data, symbol->index++, &symbol->entry))
		if (!open_next_table(image, symbol))
			return false;
	const char *name = elf_strptr(image->elf, symbol->names, symbol->entry.st_name);
	symbol->name = name ? name : "";
	return true;
}

uint64_t image_own_symbol(const struct image *image, const char *name)
{
	FOR_EACH_OWN_SYMBOL(symbol, image)
		if (symbol.entry.st_shndx != SHN_UNDEF && same_text(symbol.name, name))
			return symbol.entry.st_value;
	return 0;
}
