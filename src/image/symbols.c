#include "image/symbols.h"

#include <elfutils/libdwfl.h>

#include "image/debug_file.h"
#include "image/go/program.h"
#include "image/symbol_names.h"

struct versions {
	Elf_Data *of_symbols;
	string_list names; /* by index */
};

static void read_version_names(struct arena *arena, Elf *elf, Elf_Scn *section, const GElf_Shdr *header,
                               string_list *names)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Verdef definition;
	GElf_Verdaux first;
	for (size_t at = 0; at <= INT32_MAX && gelf_getverdef(data, (int)at, &definition); at += definition.vd_next) {
		while (names->count <= definition.vd_ndx)
			PUSH(arena, names, NULL);
		if (!(definition.vd_flags & VER_FLG_BASE) &&
		    gelf_getverdaux(data, (int)(at + definition.vd_aux), &first))
			names->items[definition.vd_ndx] = elf_strptr(elf, header->sh_link, first.vda_name);
		if (!definition.vd_next)
			break;
	}
}

static struct versions read_versions(struct arena *arena, Elf *elf)
{
	struct versions versions = { 0 };
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		if (header.sh_type == SHT_GNU_versym)
			versions.of_symbols = elf_getdata(section, NULL);
		else if (header.sh_type == SHT_GNU_verdef)
			read_version_names(arena, elf, section, &header, &versions.names);
	}
	return versions;
}

/* $d, or $d.5 */
static bool is_marker(const char *name, const char *marker)
{
	return name && marker && starts_with(name, marker) && strchr(".", name[strlen(marker)]);
}

/* False for any other symbol. Sections that are not loaded have markers too, at offsets that look like addresses. */
static bool add_marker(struct image *image, struct symbol_table *table, Elf *elf, const GElf_Sym *raw, const char *name)
{
	bool starts_data = is_marker(name, image->arch->data_marker);
	GElf_Shdr section;
	if (!starts_data && !is_marker(name, image->arch->code_marker))
		return false;
	if (gelf_getshdr(elf_getscn(elf, raw->st_shndx), &section) && (section.sh_flags & SHF_EXECINSTR))
		PUSH(&image->arena, &table->markers, { raw->st_value, starts_data });
	return true;
}

static void add_symbol(struct image *image, struct symbol_table *table, const GElf_Sym *raw, struct symbol symbol)
{
	unsigned type = GELF_ST_TYPE(raw->st_info);
	if (!symbol.name || !*symbol.name || raw->st_shndx == SHN_UNDEF || raw->st_shndx == SHN_ABS ||
	    (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_OBJECT && type != STT_NOTYPE))
		return;
	const char *at = strchr(symbol.name, '@');
	if (at) {
		symbol.is_old_version = at[1] != '@';
		symbol.version = at + (symbol.is_old_version ? 1 : 2);
		symbol.name = arena_strndup(&image->arena, symbol.name, (size_t)(at - symbol.name));
	}
	symbol.address = raw->st_value;
	symbol.size = raw->st_size;
	symbol.is_global = GELF_ST_BIND(raw->st_info) != STB_LOCAL;
	/* Assembly often gives its functions a size but no type. */
	bool is_code = type == STT_NOTYPE ? raw->st_size && image_is_code(image, raw->st_value)
	                                  : type != STT_OBJECT && image_is_executable(image, raw->st_value);
	symbol.kind = !is_code ? SYMBOL_DATA : type == STT_GNU_IFUNC ? SYMBOL_IFUNC : SYMBOL_FUNCTION;
	PUSH(&image->arena, &table->all, symbol);
}

static bool add_table(struct image *image, struct symbol_table *table, Elf *elf, unsigned type)
{
	GElf_Shdr header = { 0 };
	Elf_Scn *section = NULL;
	while (elf && (section = elf_nextscn(elf, section)) &&
	       !(gelf_getshdr(section, &header) && header.sh_type == type))
		;
	Elf_Data *data = elf_getdata(section, NULL);
	struct versions versions = type == SHT_DYNSYM ? read_versions(&image->arena, elf) : (struct versions){ 0 };
	size_t room = table->all.count + (data ? data->d_size / sizeof(Elf64_Sym) : 0);
	if (room > table->all.capacity) {
		struct symbol *items = ARENA_ARRAY(&image->arena, struct symbol, room);
		for (size_t i = 0; i < table->all.count; i++)
			items[i] = table->all.items[i];
		table->all.items = items;
		table->all.capacity = room;
	}
	GElf_Sym raw;
	const char *file = NULL;
	for (int i = 1; gelf_getsym(data, i, &raw); i++) {
		struct symbol symbol = { .name = elf_strptr(elf, header.sh_link, raw.st_name) };
		if (GELF_ST_TYPE(raw.st_info) == STT_FILE)
			file = symbol.name ? base_name(symbol.name) : NULL;
		if (GELF_ST_TYPE(raw.st_info) == STT_TLS && symbol.name && raw.st_shndx != SHN_UNDEF && raw.st_size)
			PUSH(&image->arena, &table->thread_locals,
			     { raw.st_value, raw.st_size, symbol.name, file, GELF_ST_BIND(raw.st_info) != STB_LOCAL });
		GElf_Versym version;
		if (gelf_getversym(versions.of_symbols, i, &version) && (version & 0x7fffU) < versions.names.count) {
			symbol.version = versions.names.items[version & 0x7fff];
			symbol.is_old_version = version & 0x8000;
		}
		if (!add_marker(image, table, elf, &raw, symbol.name))
			add_symbol(image, table, &raw, symbol);
	}
	return data != NULL;
}

static void add_relocated(struct image *image, struct symbol_table *table)
{
	for (int i = 1, count = dwfl_module_getsymtab(image->relocated); i < count; i++) {
		GElf_Sym raw;
		GElf_Word section;
		const char *name = dwfl_module_getsym(image->relocated, i, &raw, &section);
		if (name && section != (GElf_Word)-1 && !add_marker(image, table, image->elf, &raw, name))
			add_symbol(image, table, &raw, (struct symbol){ .name = name });
	}
}

static void add_go_functions(struct image *image, struct symbol_table *table, const struct go_program *program)
{
	if (program->problem)
		note(image->set->notes, "the table of Go functions in %s cannot be used: %s", image->name,
		     program->problem);
	struct go_function function;
	for (size_t i = 0; i < program->table.count; i++)
		if (go_function_of_index(&program->table, i, &function) && function.is_go &&
		    image_is_code(image, function.entry) && image_is_code(image, function.entry + function.size - 1))
			PUSH(&image->arena, &table->all,
			     { function.entry, function.size, function.name, .kind = SYMBOL_FUNCTION,
			       .is_global = true });
}

/* Where the table cannot be read, the name must tell: a dot is in every one of Go's, and in few of C's. */
static bool is_go_function(struct image *image, const struct go_program *program, const struct symbol *symbol)
{
	struct go_function function;
	size_t length;
	if (symbol->kind != SYMBOL_FUNCTION)
		return false;
	if (!program->problem)
		return image_go_function(image, symbol->address, &function);
	return strchr(symbol->name, '.') && symbol_clone_kind(symbol->name, &length) == CLONE_NONE;
}

/* The system's linker leaves the symbols of the C code in a program that Go's has stripped. */
static void complete_go_symbols(struct image *image, struct symbol_table *table, const struct go_program *program)
{
	bool has_runtime = false;
	FOR_EACH(symbol, &table->all)
		has_runtime |= same_text(symbol->name, "runtime.main");
	if (!has_runtime)
		add_go_functions(image, table, program);
	FOR_EACH(symbol, &table->all)
		symbol->is_go = is_go_function(image, program, symbol);
}

/* A radix sort, since a kernel has a quarter of a million symbols. */
static void sort_by_address(struct symbol_table *table)
{
	enum { BITS = 11, BUCKETS = 1 << BITS };
	struct key {
		uint64_t address;
		size_t index;
	};
	size_t count = table->all.count;
	AUTO_FREE struct key *keys = xresize(NULL, 2 * count * sizeof(*keys));
	struct key *from = keys, *to = keys + count;
	for (size_t i = 0; i < count; i++)
		from[i] = (struct key){ table->all.items[i].address, i };
	for (unsigned shift = 0; shift < 64 && count; shift += BITS) {
		size_t starts[BUCKETS + 1] = { 0 };
		for (size_t i = 0; i < count; i++)
			starts[(from[i].address >> shift) % BUCKETS + 1]++;
		if (starts[(from[0].address >> shift) % BUCKETS + 1] == count)
			continue;
		for (size_t i = 1; i < BUCKETS; i++)
			starts[i] += starts[i - 1];
		for (size_t i = 0; i < count; i++)
			to[starts[(from[i].address >> shift) % BUCKETS]++] = from[i];
		struct key *sorted = to;
		to = from;
		from = sorted;
	}
	/* Each cycle of the order is turned in place. */
	for (size_t first = 0; first < count; first++) {
		struct symbol displaced = table->all.items[first];
		for (size_t at = first, source; from[at].index != at; at = source) {
			source = from[at].index;
			table->all.items[at] = source == first ? displaced : table->all.items[source];
			from[at].index = at;
		}
	}
}

/* Where a marker of data and one of code coincide, the data is empty. */
static int compare_markers(const void *left, const void *right)
{
	int order = compare_leading_u64(left, right);
	return order ? order
	             : ((const struct content_marker *)right)->is_data - ((const struct content_marker *)left)->is_data;
}

const struct symbol_table *image_symbols(struct image *image)
{
	if (image->symbols)
		return image->symbols;
	struct symbol_table *table = ARENA_NEW(&image->arena, struct symbol_table);
	if (image->relocated) {
		add_relocated(image, table);
	} else {
		add_table(image, table, image->elf, SHT_DYNSYM);
		if (!add_table(image, table, image->elf, SHT_SYMTAB) &&
		    !add_table(image, table, image_debug_file(image)->elf, SHT_SYMTAB))
			add_table(image, table, debug_file_embedded(image), SHT_SYMTAB);
	}
	if (image_go_program(image))
		complete_go_symbols(image, table, image_go_program(image));
	sort_by_address(table);
	SORT(&table->markers, compare_markers);
	return image->symbols = table;
}

bool symbols_mark_as_data(struct image *image, uint64_t start, uint64_t address)
{
	const struct symbol_table *table = image->arch->data_marker ? image_symbols(image) : NULL;
	size_t count = table ? COUNT_UP_TO(&table->markers, address) : 0;
	return count && table->markers.items[count - 1].is_data && table->markers.items[count - 1].address >= start;
}

static bool is_better_name(const struct symbol *symbol, const struct symbol *than)
{
	if (symbol->is_global != than->is_global)
		return symbol->is_global;
	if (symbol->is_old_version != than->is_old_version)
		return than->is_old_version;
	size_t underscores = strspn(symbol->name, "_"), others = strspn(than->name, "_");
	return underscores != others ? underscores < others : strlen(symbol->name) < strlen(than->name);
}

static const struct symbol *find_containing(struct image *image, uint64_t address, bool data)
{
	enum { NEIGHBOURS = 64 }; /* labels and aliases between the address and its symbol */
	const struct symbol_table *table = image_symbols(image);
	const struct symbol *best = NULL;
	for (size_t end = COUNT_UP_TO(&table->all, address), i = end; i > 0 && end - i < NEIGHBOURS; i--) {
		const struct symbol *symbol = &table->all.items[i - 1];
		if (best && symbol->address != best->address)
			break;
		if ((symbol->kind == SYMBOL_DATA) == data && address - symbol->address < MAX(symbol->size, 1) &&
		    (!best || is_better_name(symbol, best)))
			best = symbol;
	}
	return best;
}

const struct symbol *symbol_containing(struct image *image, uint64_t address)
{
	return find_containing(image, address, false);
}

const struct symbol *symbol_data_containing(struct image *image, uint64_t address)
{
	return find_containing(image, address, true);
}

const struct symbol *symbols_at(struct image *image, uint64_t address, size_t *count)
{
	const struct symbol_table *table = image_symbols(image);
	size_t end = COUNT_UP_TO(&table->all, address), first = end;
	while (first > 0 && table->all.items[first - 1].address == address)
		first--;
	*count = end - first;
	return *count ? &table->all.items[first] : NULL;
}

const struct symbol *symbol_named(struct image *image, const char *name, size_t *count)
{
	const struct symbol *best = NULL, *last = NULL;
	size_t addresses = 0;
	FOR_EACH(symbol, &image_symbols(image)->all) {
		if (symbol->name[0] != name[0] || strcmp(symbol->name, name) != 0)
			continue;
		addresses += !last || last->address != symbol->address;
		last = symbol;
		if (!best || is_better_name(symbol, best))
			best = symbol;
	}
	if (count)
		*count = addresses;
	return best;
}
