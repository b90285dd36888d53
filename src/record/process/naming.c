#include "record/process/naming.h"

#include "dwarf/rows.h"
#include "dwarf/source_frames.h"
#include "image/changes.h"
#include "image/go/program.h"
#include "image/kernel/kallsyms.h"
#include "image/kernel/kernel.h"
#include "image/kernel/module.h"
#include "image/loader/c_library.h"
#include "image/symbol_names.h"

struct image_address {
	const struct image *image;
	uint64_t linked;
};

static void set_key(struct image_address *key, const struct image *image, uint64_t linked)
{
	memset(key, 0, sizeof(*key)); /* it is hashed as bytes */
	key->image = image;
	key->linked = linked;
}

struct named_address {
	struct image_address key;
	frame_list frames;
	UT_hash_handle hh;
};

struct symbol_name {
	struct image_address key;
	const char *name; /* or NULL */
	UT_hash_handle hh;
};

static const char *name_as_in_source(struct arena *arena, const struct symbol *symbol)
{
	AUTO_FREE char *demangled = symbol_demangle(symbol->name, false);
	size_t length;
	symbol_suffix(symbol, &length);
	return demangled ? arena_printf(arena, "%s%s", demangled, symbol->name + length) : symbol->name;
}

static frame_list describe_go(struct arena *arena, struct image *image, const struct go_function *function,
                              uint64_t linked)
{
	frame_list frames = { 0 };
	go_frame_list calls = go_frames_at(arena, &image_go_program(image)->table, function, linked);
	const struct symbol *symbol = symbol_containing(image, linked);
	FOR_EACH(call, &calls) {
		struct stack_frame frame = { .symbol = call->name, .file = call->file, .line = call->line };
		frame.inlined = frames.count + 1 < calls.count;
		frame.offset = frame.inlined ? 0 : linked - function->entry;
		if (!frame.inlined && symbol && symbol->address == function->entry)
			frame.symbol = symbol->name; /* Go 1.19's table has [...] for type arguments */
		PUSH(arena, &frames, frame);
	}
	return frames;
}

static frame_list describe_routine(struct arena *arena, struct image *image, struct routine *routine, uint64_t linked)
{
	const struct row *row = routine ? routine_row_at(routine, linked) : NULL;
	struct source_position position = row && row->position.line ? row->position : (struct source_position){ 0 };
	frame_list frames = source_frames(arena, routine ? instance_at(routine, linked) : NULL, position);
	struct stack_frame *frame = &frames.items[frames.count - 1];
	const struct symbol *symbol = symbol_containing(image, linked);
	if (symbol) {
		frame->symbol = name_as_in_source(arena, symbol);
		frame->offset = linked - symbol->address;
	} else if (routine && routine->self.has_die && linked >= routine->entry) {
		frame->symbol = instance_name(arena, &routine->self);
		frame->offset = linked - routine->entry;
	}
	return frames;
}

static frame_list describe(struct arena *arena, struct image *image, uint64_t linked)
{
	struct routine *routine = image->elf ? routine_containing(image, linked) : NULL;
	struct go_function function;
	frame_list frames = !(routine && routine->self.has_die) && image_go_function(image, linked, &function)
	                            ? describe_go(arena, image, &function, linked)
	                            : describe_routine(arena, image, routine, linked);
	/* They outlive a change to the file. */
	FOR_EACH(each, &frames) {
		each->symbol = arena_strdup(arena, each->symbol);
		each->file = arena_strdup(arena, each->file);
	}
	return frames;
}

static void add_frames(struct namer *namer, struct image *image, uint64_t linked, struct stack_frame common,
                       bool is_return_address, struct arena *arena, frame_list *frames)
{
	struct image_address key;
	set_key(&key, image, linked);
	struct named_address *named;
	HASH_FIND(hh, namer->cache, &key, sizeof(key), named);
	if (!named) {
		/* Before, as libdw trusts what it has parsed of a file; and after, as it may change meanwhile. */
		frame_list described =
			image_changed_file(image) ? (frame_list){ 0 } : describe(&image->arena, image, linked);
		if (image_changed_file(image)) {
			PUSH(arena, frames, common);
			return;
		}
		named = ARENA_NEW(&image->arena, struct named_address);
		*named = (struct named_address){ .key = key, .frames = described };
		HASH_ADD(hh, namer->cache, key, sizeof(key), named);
	}
	FOR_EACH(known, &named->frames) {
		struct stack_frame frame = *known;
		frame.address = common.address;
		frame.dso = common.dso;
		frame.offset += is_return_address;
		PUSH(arena, frames, frame);
	}
}

static struct generated_symbol find_generated(struct namer *namer, const struct process *process, uint64_t address)
{
	struct processes *processes = namer->processes;
	return perf_map_find(&namer->perf_maps, process->pid, address, processes->is_live ? 0 : namer->record_time,
	                     processes->images->notes);
}

bool namer_has_perf_map(struct namer *namer, const struct process *process)
{
	if (!perf_map_is_in_use(&namer->perf_maps, process->pid))
		find_generated(namer, process, 0);
	return perf_map_is_in_use(&namer->perf_maps, process->pid);
}

void name_user_address(struct namer *namer, struct process *process, uint64_t address, bool is_return_address,
                       struct arena *arena, frame_list *frames)
{
	uint64_t inside = address - is_return_address, linked;
	const struct mapping *mapping = process_code_mapping(namer->processes, process, inside);
	struct stack_frame frame = { .address = address };
	if (mapping && mapping->executable)
		frame.dso = mapping->file ? mapping->file->path : "[anon]";
	if (mapping && mapping->file && mapping_link_address(mapping, inside, &linked)) {
		add_frames(namer, mapping->file->image, linked, frame, is_return_address, arena, frames);
		return;
	}
	/* Generated code may have a file too, such as a memfd that is mapped once to write and once to run. */
	if (mapping && mapping->executable) {
		struct generated_symbol symbol = find_generated(namer, process, inside);
		frame.symbol = symbol.name;
		frame.offset = symbol.name ? address - symbol.start : 0;
	}
	PUSH(arena, frames, frame);
}

void namer_preload(const struct image_set *images)
{
	for (size_t i = 0; i < images->images.count; i++) {
		struct image *image = images->images.items[i];
		if (image->kind == IMAGE_PROGRAM && c_library_is_at(image->path)) {
			unit_at_address(debug_info_of(image), 0);
			symbol_containing(image, 0);
		}
	}
}

/* Records are at least this old when they are named, so the table is never older than the record. */
static struct kallsyms *current_kallsyms(struct namer *namer)
{
	enum { INTERVAL_NS = 10 * 1000 * 1000 };
	uint64_t now = monotonic_ns();
	if (now - namer->modules_checked_at >= INTERVAL_NS) {
		kallsyms_refresh(namer->processes->images);
		namer->modules_checked_at = monotonic_ns();
	}
	return kallsyms_of(namer->processes->images);
}

/* The memory of init code is used again, so what was there says nothing. */
static bool is_in_vmlinux_section(const struct namer *namer, const char *name, uint64_t linked)
{
	GElf_Shdr section;
	return namer->vmlinux && gelf_getshdr(elf_section_named(namer->vmlinux->elf, name), &section) &&
	       linked - section.sh_addr < section.sh_size;
}

void name_kernel_address(struct namer *namer, uint64_t address, bool is_return_address, struct arena *arena,
                         frame_list *frames)
{
	uint64_t inside = address - is_return_address, linked = inside - namer->kernel_bias;
	struct stack_frame frame = { .address = address, .dso = "[kernel]" };
	if (is_in_vmlinux_section(namer, ".text", linked)) {
		add_frames(namer, namer->vmlinux, linked, frame, is_return_address, arena, frames);
		return;
	}
	struct kallsyms_owner *owner = kallsyms_owner_at(namer->processes->images, current_kallsyms(namer), inside);
	if (!owner) {
		PUSH(arena, frames, { .address = address });
		return;
	}
	frame.dso = owner->image->path;
	struct image *file = kernel_module_file_at(owner, inside, &linked);
	add_frames(namer, file ? file : owner->image, file ? linked : inside, frame, is_return_address, arena, frames);
}

static const char *describe_symbol(struct image *image, uint64_t linked)
{
	const struct symbol *symbol = symbol_containing(image, linked);
	symbol = symbol ? symbol : symbol_data_containing(image, linked);
	if (!symbol)
		return NULL;
	const char *name = name_as_in_source(&image->arena, symbol);
	if (linked == symbol->address)
		return arena_strdup(&image->arena, name);
	return arena_printf(&image->arena, "%s+0x%" PRIx64, name, linked - symbol->address);
}

static const char *symbol_name_in(struct namer *namer, struct image *image, uint64_t linked)
{
	struct image_address key;
	set_key(&key, image, linked);
	struct symbol_name *known;
	HASH_FIND(hh, namer->symbol_names, &key, sizeof(key), known);
	if (known)
		return known->name;
	const char *name = image_changed_file(image) ? NULL : describe_symbol(image, linked);
	if (image_changed_file(image))
		return NULL;
	known = ARENA_NEW(&image->arena, struct symbol_name);
	*known = (struct symbol_name){ .key = key, .name = name };
	HASH_ADD(hh, namer->symbol_names, key, sizeof(key), known);
	return name;
}

static const char *name_kernel_symbol(struct namer *namer, uint64_t address)
{
	static const char *const lasting[] = { ".text", ".rodata", ".data", ".bss" };
	for (size_t i = 0; i < COUNT_OF(lasting); i++)
		if (is_in_vmlinux_section(namer, lasting[i], address - namer->kernel_bias))
			return symbol_name_in(namer, namer->vmlinux, address - namer->kernel_bias);
	struct kallsyms_owner *owner = kallsyms_owner_at(namer->processes->images, current_kallsyms(namer), address);
	return owner ? symbol_name_in(namer, owner->image, address) : NULL;
}

/* The address as linked, if the loaded file that has this code reaches that far. */
static bool link_address_by_code(const struct mapping *code, uint64_t address, uint64_t *linked)
{
	const struct image *image = code->file->image;
	if (!image || image->changed_file)
		return false;
	FOR_EACH(segment, &image->segments) {
		if (!segment->executable || segment->file_offset >= code->file_offset + (code->end - code->start) ||
		    code->file_offset >= segment->file_offset + segment->file_size)
			continue;
		*linked = address - code->start + code->file_offset - segment->file_offset + segment->address;
		return image_segment_at(image, *linked) != NULL;
	}
	return false;
}

/* The start of the nearest code of a file, from the mapping at `index` in that direction; or 0. */
static uint64_t nearest_code(const struct address_map *map, size_t index, int direction)
{
	enum { FARTHEST = 8 }; /* a loaded file has fewer mappings */
	for (int steps = 0; steps < FARTHEST && index < map->count; steps++, index += (size_t)direction)
		if (map->items[index].executable && map->items[index].file)
			return map->items[index].start;
	return 0;
}

/* A data mapping's offset does not say where it was linked, and .bss has none. The code beside it does. */
static const char *name_user_symbol(struct namer *namer, struct process *process, uint64_t address)
{
	enum { FIRST_PAGE = 4096 }; /* such as SIG_IGN, for which the map need not be read again */
	const struct mapping *mapping =
		address < FIRST_PAGE ? NULL : process_mapping(namer->processes, process, address);
	if (!mapping)
		return NULL;
	const struct mapped_file *file = mapping->file;
	size_t index = (size_t)(mapping - process->map.items);
	uint64_t starts[] = { nearest_code(&process->map, index, -1), nearest_code(&process->map, index, 1) }, linked;
	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		const struct mapping *code = starts[i] ? address_map_find(&process->map, starts[i]) : NULL;
		if (!code || (file && code->file != file))
			continue;
		code = process_code_mapping(namer->processes, process, starts[i]);
		if (code && code->file && link_address_by_code(code, address, &linked))
			return symbol_name_in(namer, code->file->image, linked);
	}
	return NULL;
}

const char *name_symbol(struct namer *namer, struct process *process, uint64_t address)
{
	if (address >> 63)
		return namer->knows_kernel ? name_kernel_symbol(namer, address) : NULL;
	return name_user_symbol(namer, process, address);
}

void namer_free(struct namer *namer)
{
	perf_maps_free(&namer->perf_maps);
	HASH_CLEAR(hh, namer->symbol_names);
	HASH_CLEAR(hh, namer->cache);
}
