/*
 * An FDE whose CIE has an L in its augmentation points to its function's language-specific data. gcc, clang and rustc
 * all write that as a header and a table of call sites: start, length, landing pad, action.
 */
#include "image/landing_pads.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "image/cursor.h"

/* Bytes that have an address, as linked: a pointer among them may count from its own. */
struct placed_bytes {
	struct cursor cursor;
	const uint8_t *start;
	uint64_t address; /* of `start` */
};

static struct placed_bytes bytes_placed_at(const uint8_t *start, const uint8_t *end, uint64_t address)
{
	return (struct placed_bytes){ { start, end, false }, start, address };
}

/* One that is 0 stays 0. */
static uint64_t take_encoded(struct placed_bytes *bytes, unsigned encoding)
{
	static const uint8_t sizes[DW_EH_PE_signed] = {
		[DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8
	};
	struct cursor *cursor = &bytes->cursor;
	unsigned size = sizes[encoding % DW_EH_PE_signed], relative_to = encoding & 0x70;
	uint64_t base = relative_to == DW_EH_PE_pcrel ? bytes->address + (uint64_t)(cursor->at - bytes->start) : 0;
	cursor->has_overrun |= (relative_to && !base) || (!size && (encoding & 0xf) != DW_EH_PE_uleb128);
	uint64_t value = size ? cursor_number(cursor, size) : cursor_unsigned(cursor);
	if (encoding & DW_EH_PE_signed)
		value = (uint64_t)sign_extend(value, 8 * size);
	return value ? base + value : 0;
}

static struct placed_bytes bytes_at(const struct image *image, uint64_t address)
{
	size_t size = 0;
	const uint8_t *file = (const uint8_t *)elf_rawfile(image->elf, &size);
	const struct segment *segment = image_segment_at(image, address);
	uint64_t offset = segment ? segment->file_offset + (address - segment->address) : size;
	if (!file || offset >= size)
		return (struct placed_bytes){ .cursor.has_overrun = true };
	return bytes_placed_at(file + offset, file + size, address);
}

static bool add_pads(struct placed_bytes table, uint64_t function, struct arena *arena, address_list *pads)
{
	unsigned encoding = (unsigned)cursor_number(&table.cursor, 1);
	uint64_t base = encoding == DW_EH_PE_omit ? function : take_encoded(&table, encoding);
	if (cursor_number(&table.cursor, 1) != DW_EH_PE_omit)
		cursor_unsigned(&table.cursor); /* where the types are */
	encoding = (unsigned)cursor_number(&table.cursor, 1);
	uint64_t size = cursor_unsigned(&table.cursor);
	const uint8_t *start = table.cursor.at;
	while ((uint64_t)(table.cursor.at - start) < size && !table.cursor.has_overrun) {
		take_encoded(&table, encoding);
		take_encoded(&table, encoding);
		uint64_t pad = take_encoded(&table, encoding);
		cursor_unsigned(&table.cursor);
		if (pad)
			PUSH(arena, pads, base + pad);
	}
	return !table.cursor.has_overrun;
}

struct encodings {
	unsigned function, table;
};

static bool read_encodings(const Dwarf_CIE *cie, struct encodings *encodings)
{
	struct placed_bytes data =
		bytes_placed_at(cie->augmentation_data, cie->augmentation_data + cie->augmentation_data_size, 1);
	*encodings = (struct encodings){ DW_EH_PE_absptr, DW_EH_PE_omit };
	if (!strchr(cie->augmentation, 'L'))
		return true;
	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			encodings->function = (unsigned)cursor_number(&data.cursor, 1);
		else if (*letter == 'L')
			encodings->table = (unsigned)cursor_number(&data.cursor, 1);
		else if (*letter == 'P')
			take_encoded(&data, (unsigned)cursor_number(&data.cursor, 1));
		else if (!strchr("zS", *letter))
			return false;
	}
	return !data.cursor.has_overrun;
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
	struct placed_bytes fields = bytes_placed_at(fde->start, fde->end, frames->address + offset);
	uint64_t function = take_encoded(&fields, encodings.function);
	take_encoded(&fields, encodings.function & 0xf); /* its size */
	cursor_unsigned(&fields.cursor);
	uint64_t table = take_encoded(&fields, encodings.table);
	if (fields.cursor.has_overrun || (encodings.table & DW_EH_PE_indirect))
		return false;
	return !table || add_pads(bytes_at(frames->image, table), function, arena, pads);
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
