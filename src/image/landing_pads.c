/*
 * An FDE whose CIE has an L in its augmentation points to its function's language-specific data. gcc, clang and rustc
 * all write that as a header and a table of call sites: start, length, landing pad, action.
 */
#include "image/landing_pads.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct cursor {
	const uint8_t *at, *end;
	uint64_t address; /* of `at` */
	bool has_failed;
};

static uint64_t take_fixed(struct cursor *cursor, size_t size)
{
	if ((size_t)(cursor->end - cursor->at) < size) {
		cursor->has_failed = true;
		return 0;
	}
	cursor->at += size;
	cursor->address += size;
	return read_number(cursor->at - size, size);
}

static uint64_t take_leb128(struct cursor *cursor)
{
	uint64_t value = 0, byte = 0x80;
	for (unsigned shift = 0; byte & 0x80; shift += 7) {
		byte = take_fixed(cursor, 1);
		value |= shift < 64 ? (byte & 0x7f) << shift : 0;
	}
	return value;
}

/* One that is 0 stays 0. */
static uint64_t take_encoded(struct cursor *cursor, unsigned encoding)
{
	static const uint8_t sizes[DW_EH_PE_signed] = {
		[DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8
	};
	unsigned size = sizes[encoding % DW_EH_PE_signed], relative_to = encoding & 0x70;
	uint64_t base = relative_to == DW_EH_PE_pcrel ? cursor->address : 0;
	cursor->has_failed |= (relative_to && !base) || (!size && (encoding & 0xf) != DW_EH_PE_uleb128);
	uint64_t value = size ? take_fixed(cursor, size) : take_leb128(cursor);
	if (encoding & DW_EH_PE_signed)
		value = (uint64_t)sign_extend(value, 8 * size);
	return value ? base + value : 0;
}

static struct cursor cursor_at(const struct image *image, uint64_t address)
{
	size_t size = 0;
	const uint8_t *file = (const uint8_t *)elf_rawfile(image->elf, &size);
	const struct segment *segment = image_segment_at(image, address);
	uint64_t offset = segment ? segment->file_offset + (address - segment->address) : size;
	if (!file || offset >= size)
		return (struct cursor){ .has_failed = true };
	return (struct cursor){ file + offset, file + size, address, false };
}

static bool add_pads(struct cursor table, uint64_t function, struct arena *arena, address_list *pads)
{
	unsigned encoding = (unsigned)take_fixed(&table, 1);
	uint64_t base = encoding == DW_EH_PE_omit ? function : take_encoded(&table, encoding);
	if (take_fixed(&table, 1) != DW_EH_PE_omit)
		take_leb128(&table); /* where the types are */
	encoding = (unsigned)take_fixed(&table, 1);
	uint64_t size = take_leb128(&table), start = table.address;
	while (table.address - start < size && !table.has_failed) {
		take_encoded(&table, encoding);
		take_encoded(&table, encoding);
		uint64_t pad = take_encoded(&table, encoding);
		take_leb128(&table);
		if (pad)
			PUSH(arena, pads, base + pad);
	}
	return !table.has_failed;
}

struct encodings {
	unsigned function, table;
};

static bool read_encodings(const Dwarf_CIE *cie, struct encodings *encodings)
{
	struct cursor data = { cie->augmentation_data, cie->augmentation_data + cie->augmentation_data_size, 1, false };
	*encodings = (struct encodings){ DW_EH_PE_absptr, DW_EH_PE_omit };
	if (!strchr(cie->augmentation, 'L'))
		return true;
	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			encodings->function = (unsigned)take_fixed(&data, 1);
		else if (*letter == 'L')
			encodings->table = (unsigned)take_fixed(&data, 1);
		else if (*letter == 'P')
			take_encoded(&data, (unsigned)take_fixed(&data, 1));
		else if (!strchr("zS", *letter))
			return false;
	}
	return !data.has_failed;
}

struct frames {
	const struct image *image;
	const unsigned char *identity;
	Elf_Data *data;
	uint64_t address;
};

static bool add_pads_of(const struct frames *frames, const Dwarf_FDE *fde, struct arena *arena, address_list *pads)
{
	Dwarf_CFI_Entry common;
	Dwarf_Off next;
	struct encodings encodings;
	if (dwarf_next_cfi(frames->identity, frames->data, true, fde->CIE_pointer, &next, &common) != 0 ||
	    !dwarf_cfi_cie_p(&common) || !read_encodings(&common.cie, &encodings))
		return false;
	if (encodings.table == DW_EH_PE_omit)
		return true;
	uint64_t offset = (uint64_t)(fde->start - (const uint8_t *)frames->data->d_buf);
	struct cursor fields = { fde->start, fde->end, frames->address + offset, false };
	uint64_t function = take_encoded(&fields, encodings.function);
	take_encoded(&fields, encodings.function & 0xf); /* its size */
	take_leb128(&fields);
	uint64_t table = take_encoded(&fields, encodings.table);
	if (fields.has_failed || (encodings.table & DW_EH_PE_indirect))
		return false;
	return !table || add_pads(cursor_at(frames->image, table), function, arena, pads);
}

bool image_add_landing_pads(const struct image *image, struct arena *arena, address_list *pads)
{
	Elf_Scn *section = elf_section_named(image->elf, ".eh_frame");
	struct frames frames = { image, (const unsigned char *)elf_getident(image->elf, NULL),
		                 elf_section_data(image->elf, ".eh_frame"), 0 };
	GElf_Shdr header;
	if (!frames.data || !gelf_getshdr(section, &header))
		return !image_program_header(image, PT_GNU_EH_FRAME, &(GElf_Phdr){ 0 });
	frames.address = header.sh_addr;
	Dwarf_CFI_Entry entry;
	int result;
	for (Dwarf_Off at = 0; (result = dwarf_next_cfi(frames.identity, frames.data, true, at, &at, &entry)) == 0;)
		if (!dwarf_cfi_cie_p(&entry) && !add_pads_of(&frames, &entry.fde, arena, pads))
			return false;
	return result > 0;
}
