#include "arch/arch.h"

static const struct arch *const arches[] = { &arch_x86_64, &arch_aarch64 };

const struct arch *arch_for_machine(unsigned elf_machine)
{
	for (size_t i = 0; i < COUNT_OF(arches); i++)
		if (arches[i]->elf_machine == elf_machine)
			return arches[i];
	return NULL;
}

const struct arch *arch_of_host(void)
{
#ifdef __aarch64__
	return &arch_aarch64;
#else
	return &arch_x86_64;
#endif
}

bool arch_find_register(const struct arch *arch, const char *name, unsigned *number, unsigned *size)
{
	for (*number = 0; *number < arch->register_count; ++*number) {
		const struct register_info *info = &arch->registers[*number];
		*size = 8;
		if (same_text(info->name, name))
			return true;
		for (size_t i = 0; i < COUNT_OF(info->parts); i++, *size /= 2)
			if (same_text(info->parts[i], name))
				return true;
	}
	return false;
}

bool arch_register_from_dwarf(const struct arch *arch, uint64_t dwarf_number, unsigned *number)
{
	for (*number = 0; *number < arch->register_count; ++*number)
		if (arch->registers[*number].dwarf_number == dwarf_number)
			return true;
	return false;
}

const struct register_info *arch_register(const struct arch *arch, uint64_t number)
{
	return number < arch->register_count ? &arch->registers[number] : NULL;
}

const struct expr *arch_code_address(struct arena *arena, const struct arch *arch, const struct expr *address)
{
	bool has_spare_bits = address && arch->code_address_mask != UINT64_MAX;
	return has_spare_bits ? expr_with(arena, OP_AND, address, arch->code_address_mask) : address;
}

const struct expr *arch_entry_cfa(struct arena *arena, const struct arch *arch)
{
	return expr_with(arena, OP_ADD, expr_register(arena, arch->sp), arch->return_address_size);
}
