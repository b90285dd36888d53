#include "image/dynamic.h"

number_list image_dynamic_values(struct arena *arena, const struct image *image, int64_t tag)
{
	number_list values = { 0 };
	GElf_Phdr segment;
	Elf64_Dyn entry;
	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		for (uint64_t at = 0; segment.p_type == PT_DYNAMIC && at < segment.p_filesz; at += sizeof(entry)) {
			if (!image_read(image, segment.p_vaddr + at, &entry, sizeof(entry)) || entry.d_tag == DT_NULL)
				break;
			if (entry.d_tag == tag)
				PUSH(arena, &values, entry.d_un.d_val);
		}
	}
	return values;
}

uint64_t image_dynamic_value(const struct image *image, int64_t tag)
{
	AUTO_ARENA struct arena scratch = { 0 };
	number_list values = image_dynamic_values(&scratch, image, tag);
	return values.count ? values.items[values.count - 1] : 0;
}

/* Older linkers do not set DF_1_PIE, but they too give only programs a DT_DEBUG. */
bool image_is_program(const struct image *image)
{
	AUTO_ARENA struct arena scratch = { 0 };
	return image_is_fixed(image) || (image_dynamic_value(image, DT_FLAGS_1) & DF_1_PIE) ||
	       image_dynamic_values(&scratch, image, DT_DEBUG).count;
}
