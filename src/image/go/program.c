/*
 * The table has a section of its own, but for a position-independent program that the system's linker made. Where the
 * code and the inlined calls are is known only to the runtime's moduledata. No symbol is left to find that by, so it is
 * found by what it holds: the table's address, and the number of its functions.
 */
#include "image/go/program.h"

#include "base/map.h"
#include "image/relocations.h"

enum { MODULE_COUNT_AT = 136, MODULE_TEXT_AT = 176, MODULE_SIZE = 328, WORD = 8 };

struct placed_bytes {
	struct go_bytes bytes;
	uint64_t address;
};

static struct placed_bytes section_contents(Elf_Scn *section)
{
	GElf_Shdr header;
	Elf_Data *data =
		gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) ? elf_getdata(section, NULL) : NULL;
	if (!data || !data->d_buf)
		return (struct placed_bytes){ 0 };
	return (struct placed_bytes){ { data->d_buf, data->d_size }, header.sh_addr };
}

static struct placed_bytes skip_bytes(struct placed_bytes from, size_t count)
{
	return (struct placed_bytes){ { from.bytes.data + count, from.bytes.size - count }, from.address + count };
}

/* Up to the end of its section. */
static struct go_bytes bytes_at(const struct image *image, uint64_t address)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		struct placed_bytes contents = section_contents(section);
		if (address - contents.address < contents.bytes.size)
			return skip_bytes(contents, address - contents.address).bytes;
	}
	return (struct go_bytes){ 0 };
}

static uint64_t find_module(struct image *image, uint64_t table_address, size_t count)
{
	static const char *const homes[] = { ".go.module", ".noptrdata" };
	for (size_t i = 0; i < COUNT_OF(homes); i++) {
		struct placed_bytes home = section_contents(elf_section_named(image->elf, homes[i]));
		for (size_t at = 0; at + MODULE_SIZE <= home.bytes.size; at += WORD)
			if (read_number(home.bytes.data + at + MODULE_COUNT_AT, WORD) == count + 1 &&
			    image_stored_pointer(image, home.address + at) == table_address)
				return home.address + at;
	}
	return 0;
}

/* A release may move the pointer to them within moduledata, and keep the table's format. */
static bool has_sound_inlined_calls(const struct go_table *table)
{
	enum { ENOUGH = 200 };
	AUTO_ARENA struct arena arena = { 0 };
	string_list names = { 0 };
	struct go_function function;
	for (size_t i = 0; i < table->count && names.count < ENOUGH; i++)
		if (go_function_of_index(table, i, &function) &&
		    !go_add_inlined_names(&arena, table, &function, &names))
			return false;
	return true;
}

/* Returns the problem, or NULL. */
static const char *read_table(struct image *image, struct placed_bytes found, struct go_table *table)
{
	const struct go_format *format = go_format_of(found.bytes);
	if (!format)
		return "its format is newer than that of Go 1.20 to 1.26, or it is damaged";
	if (!format->function_size)
		return arena_printf(&image->arena, "it has the format of %s, and only those from Go 1.18 on are read",
		                    format->releases);
	if (!go_table_parse(found.bytes, table))
		return "it is damaged";
	uint64_t module = find_module(image, found.address, table->count);
	table->text = module ? image_stored_pointer(image, module + MODULE_TEXT_AT) : 0;
	if (!module || !image_is_code(image, table->text))
		return "the runtime's record of where its code starts cannot be found";
	table->function_data = bytes_at(image, image_stored_pointer(image, module + format->module_function_data_at));
	if (!has_sound_inlined_calls(table))
		table->function_data = (struct go_bytes){ 0 };
	return NULL;
}

static const char *find_table(struct image *image, struct go_table *table)
{
	static const char *const own_sections[] = { ".gopclntab", ".data.rel.ro.gopclntab" };
	for (size_t i = 0; i < COUNT_OF(own_sections); i++)
		if (elf_section_named(image->elf, own_sections[i]))
			return read_table(image, section_contents(elf_section_named(image->elf, own_sections[i])),
			                  table);
	enum { MOST_TRIES = 8 };
	const char *problem = "it cannot be found";
	struct placed_bytes shared = section_contents(elf_section_named(image->elf, ".data.rel.ro"));
	for (size_t at = 0, tries = 0; problem && at < shared.bytes.size && tries < MOST_TRIES; at += WORD) {
		if (!go_format_of(skip_bytes(shared, at).bytes))
			continue;
		problem = read_table(image, skip_bytes(shared, at), table);
		tries++;
	}
	return problem;
}

static bool has_go_section(Elf *elf)
{
	return elf_section_named(elf, ".gopclntab") || elf_section_named(elf, ".go.buildinfo") ||
	       elf_section_named(elf, ".note.go.buildid");
}

const struct go_program *image_go_program(struct image *image)
{
	if (image->was_searched_for_go)
		return image->go_program;
	image->was_searched_for_go = true;
	if (image->kind != IMAGE_PROGRAM || !has_go_section(image->elf))
		return NULL;
	struct go_program *program = ARENA_NEW(&image->arena, struct go_program);
	program->problem = find_table(image, &program->table);
	if (program->problem)
		program->table = (struct go_table){ 0 };
	return image->go_program = program;
}

bool image_go_function(struct image *image, uint64_t address, struct go_function *function)
{
	const struct go_program *program = image_go_program(image);
	return program && go_function_containing(&program->table, address, function) && function->is_go;
}

const string_list *go_inlined_names(struct image *image)
{
	if (!image_go_program(image))
		return NULL;
	struct go_program *program = image->go_program;
	AUTO_ARENA struct arena scratch = { 0 };
	struct map seen = { 0 };
	string_list names = { 0 };
	struct go_function function;
	for (size_t i = 0; !program->has_inlined_names && i < program->table.count; i++) {
		names.count = 0;
		if (go_function_of_index(&program->table, i, &function))
			program->lacks_inlined_names |=
				!go_add_inlined_names(&scratch, &program->table, &function, &names);
		FOR_EACH(name, &names)
			if (map_add(&scratch, &seen, POINTER_KEY(*name)))
				PUSH(&image->arena, &program->inlined_names, *name);
	}
	program->has_inlined_names = true;
	return program->lacks_inlined_names ? NULL : &program->inlined_names;
}

/* A function and its bridge from the other convention have one name here, and nothing says which takes what. */
static bool bridges_conventions(const struct go_table *table, const struct go_function *wrapper)
{
	struct go_function other;
	for (size_t i = 0; i < table->count; i++)
		if (go_function_of_index(table, i, &other) && other.entry != wrapper->entry &&
		    same_text(other.name, wrapper->name))
			return true;
	return false;
}

bool go_takes_registers(struct image *image, const struct go_function *function)
{
	if (function->is_assembly || strstr(function->name, "._Cfunc_") || strstr(function->name, "._C2func_") ||
	    strstr(function->name, "._cgo_cmalloc"))
		return false;
	return !function->is_wrapper || !bridges_conventions(&image_go_program(image)->table, function);
}
