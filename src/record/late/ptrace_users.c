#include "record/late/ptrace_users.h"

#include "image/dynamic.h"

/* The C library defines ptrace for everyone. A static program has it only if it needs it. */
static bool shows_use(const char *name, bool is_import_or_own)
{
	if (!name)
		return false;
	return same_text(name, "__lsan_do_leak_check") || same_text(name, "syscall.ptrace") ||
	       (is_import_or_own && same_text(name, "ptrace"));
}

bool image_uses_ptrace(struct image *image)
{
	bool is_program = image_is_program(image);
	GElf_Shdr header;
	GElf_Sym symbol;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_DYNSYM && (header.sh_type != SHT_SYMTAB || !is_program)))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
			if (shows_use(elf_strptr(image->elf, header.sh_link, symbol.st_name),
			              is_program || symbol.st_shndx == SHN_UNDEF))
				return true;
	}
	return false;
}
