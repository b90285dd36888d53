#include "image/sdt.h"

#include "image/symbols.h"

enum { NOTE_TYPE_SDT = 3 };

static bool parse_note(const char *bytes, size_t size, uint64_t base, struct sdt_note *note)
{
	const size_t addresses = 3 * sizeof(uint64_t);
	if (size <= addresses || bytes[size - 1] != '\0')
		return false;
	const char *end = bytes + size, *at = bytes + addresses;
	const char **texts[] = { &note->provider, &note->name, &note->arguments };
	for (size_t i = 0; i < COUNT_OF(texts); i++, at += strlen(at) + 1) {
		if (at >= end)
			return false;
		*texts[i] = at;
	}
	/* Prelinking moves the code but not the notes; .stapsdt.base shows by how much. */
	uint64_t moved = base ? base - read_number(bytes + 8, 8) : 0, semaphore = read_number(bytes + 16, 8);
	note->address = read_number(bytes, 8) + moved;
	note->semaphore = semaphore ? semaphore + moved : 0;
	return true;
}

sdt_list sdt_notes(struct arena *arena, const struct image *image)
{
	sdt_list notes = { 0 };
	GElf_Shdr base = { 0 };
	gelf_getshdr(elf_section_named(image->elf, ".stapsdt.base"), &base);
	Elf_Data *data = elf_section_data(image->elf, ".note.stapsdt");
	GElf_Nhdr header;
	size_t name_at, body_at;
	for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &name_at, &body_at));) {
		struct sdt_note note;
		if (header.n_type == NOTE_TYPE_SDT &&
		    parse_note((const char *)data->d_buf + body_at, header.n_descsz, base.sh_addr, &note) &&
		    image_is_code(image, note.address))
			PUSH(arena, &notes, note);
	}
	return notes;
}

struct lookup {
	struct arena *arena;
	struct image *image;
};

static const struct expr *find_symbol(void *context, const char *name)
{
	const struct lookup *lookup = context;
	size_t count;
	const struct symbol *symbol = symbol_named(lookup->image, name, &count);
	return count == 1 ? expr_address(lookup->arena, symbol->address) : NULL;
}

/* SIZE@OPERAND, where a negative size is signed and a trailing f is a float. */
static struct object parse_argument(struct lookup *lookup, const char *text)
{
	const char *at = strchr(text, '@');
	long size = at ? strtol(text, NULL, 10) : 8;
	unsigned bytes = size >= -16 && size <= 16 ? (unsigned)labs(size) : 0;
	bool is_float = at && at > text && at[-1] == 'f';
	return (struct object){
		.type = is_float ? type_float(lookup->arena, bytes) : type_integer(lookup->arena, bytes, size < 0),
		.location = lookup->image->arch->sdt_operand(lookup->arena, at ? at + 1 : text, find_symbol, lookup),
	};
}

/* Up to a blank that is not within brackets, as that of [sp, 8] is. */
static size_t argument_length(const char *text)
{
	size_t length = strcspn(text, " [");
	if (text[length] == '[')
		length += strcspn(text + length, "]");
	return length + strcspn(text + length, " ");
}

object_list sdt_arguments(struct arena *arena, struct image *image, const struct sdt_note *note)
{
	object_list arguments = { 0 };
	struct lookup lookup = { arena, image };
	for (const char *at = note->arguments; *(at += strspn(at, " "));) {
		size_t length = argument_length(at);
		PUSH(arena, &arguments, parse_argument(&lookup, arena_strndup(arena, at, length)));
		at += length;
	}
	return arguments;
}
