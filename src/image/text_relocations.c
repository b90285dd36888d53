/* They are read from the dynamic segment, as the loader does: the section headers may be gone. */
#include "image/text_relocations.h"

#include "image/dynamic.h"

/* Newer than some elf.h. */
enum { TAG_PACKED_SIZE = 35, TAG_PACKED = 36 };

static void add_bytes(struct image *image, address_list *bytes, uint64_t address, unsigned size)
{
	for (unsigned i = 0; i < size && image_is_executable(image, address); i++)
		PUSH(&image->arena, bytes, address + i);
}

static void add_plain(struct image *image, uint64_t table, uint64_t size, address_list *bytes)
{
	Elf64_Rela entry;
	for (uint64_t at = 0; at < size && image_read(image, table + at, &entry, sizeof(entry)); at += sizeof(entry))
		add_bytes(image, bytes, entry.r_offset, image->arch->relocation_size(ELF64_R_TYPE(entry.r_info)));
}

/* An even word is an address. An odd one has a bit for each of the 63 words that follow. */
static void add_packed(struct image *image, uint64_t table, uint64_t size, address_list *bytes)
{
	uint64_t word, next = 0;
	for (uint64_t at = 0; at < size && image_read(image, table + at, &word, sizeof(word)); at += sizeof(word)) {
		if (word % 2 == 0) {
			add_bytes(image, bytes, word, sizeof(word));
			next = word + sizeof(word);
			continue;
		}
		for (unsigned bit = 1; bit < 64; bit++, next += sizeof(word))
			if (word >> bit & 1)
				add_bytes(image, bytes, next, sizeof(word));
	}
}

static bool has_writable_code(const struct image *image)
{
	FOR_EACH(segment, &image->segments)
		if (segment->executable && segment->writable)
			return true;
	return false;
}

static const address_list *relocated_bytes(struct image *image)
{
	address_list *bytes = ARENA_NEW(&image->arena, address_list);
	if (image->kind != IMAGE_PROGRAM)
		return bytes;
	bool declares_some = image_dynamic_values(&image->arena, image, DT_TEXTREL).count ||
	                     (image_dynamic_value(image, DT_FLAGS) & DF_TEXTREL);
	if (!declares_some && !has_writable_code(image))
		return bytes;
	add_plain(image, image_dynamic_value(image, DT_RELA), image_dynamic_value(image, DT_RELASZ), bytes);
	add_plain(image, image_dynamic_value(image, DT_JMPREL), image_dynamic_value(image, DT_PLTRELSZ), bytes);
	add_packed(image, image_dynamic_value(image, TAG_PACKED), image_dynamic_value(image, TAG_PACKED_SIZE), bytes);
	SORT(bytes, compare_leading_u64);
	return bytes;
}

bool image_relocates_code(struct image *image, uint64_t start, uint64_t end)
{
	if (!image->text_relocations)
		image->text_relocations = relocated_bytes(image);
	size_t before_end = COUNT_UP_TO(image->text_relocations, end - 1);
	return before_end && image->text_relocations->items[before_end - 1] >= start;
}
