#include "dwarf/debug_info.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>

#include "base/file.h"
#include "base/text.h"
#include "dwarf/die.h"
#include "dwarf/split_file.h"
#include "image/compressed.h"
#include "image/debug_file.h"

void **cache_slot(struct debug_info *info, struct map *table, const void *key, size_t size)
{
	return map_enter(info->arena, table, key, size, sizeof(void *), NULL);
}

static void release_dwarf(void *dwarf)
{
	dwarf_end(dwarf);
}

static Dwarf *begin_dwarf(struct image *image, Elf *elf)
{
	decompress_debug_sections(image, elf);
	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	image_on_free(image, release_dwarf, dwarf);
	return dwarf;
}

static bool is_still_compressed(Elf *elf)
{
	GElf_Shdr header;
	return gelf_getshdr(elf_section_named(elf, ".debug_info"), &header) && (header.sh_flags & SHF_COMPRESSED);
}

/* dwz moves what several files share into one more. Seen with dwz 0.15: debug_files.c, variant dwz. */
static const char *attach_shared_file(struct image *image, Dwarf *dwarf, const char *debug_path)
{
	const char *name;
	const void *id;
	ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id);
	if (id_size <= 1)
		return NULL;
	struct arena *arena = &image->arena;
	const char *home = file_directory(arena, file_real_path(arena, debug_path));
	string_list paths = { 0 };
	PUSH(arena, &paths, arena_printf(arena, "%s/%s", name[0] == '/' ? image->root : home, name));
	PUSH(arena, &paths, arena_printf(arena, "%s/%s", home, base_name(name)));
	FOR_EACH(dir, &image->set->debug_dirs) {
		const char *tail = strstr(name, "/.dwz/");
		PUSH(arena, &paths, arena_printf(arena, "%s/%s", *dir, tail ? tail : base_name(name)));
	}
	struct debug_file file = debug_file_search(image, hex_of_bytes(arena, id, (size_t)id_size), &paths);
	Dwarf *shared = file.elf ? begin_dwarf(image, file.elf) : NULL;
	if (!shared)
		return file.problem ? file.problem : arena_printf(arena, "its shared part (dwz), %s, is missing", name);
	dwarf_setalt(dwarf, shared);
	return NULL;
}

static const char *open_dwarf(struct image *image, Dwarf **dwarf)
{
	Dwarf_Addr bias;
	if (image->relocated) {
		*dwarf = dwfl_module_getdwarf(image->relocated, &bias);
		return image_debug_file(image)->problem;
	}
	const struct debug_file *file = image_debug_file(image);
	if (!file->elf)
		return file->problem;
	/* Seen with dwz 0.15 in test_a_shared_dwz_file_that_cannot_be_used_is_named. */
	if (elf_section_named(file->elf, ".debug_sup"))
		return "it uses a DWARF 5 supplementary file (dwz -5), which libdw misreads; run dwz without -5";
	Dwarf *opened = begin_dwarf(image, file->elf);
	if (is_still_compressed(file->elf))
		return "it is damaged, or compressed in an unknown way; try objcopy --decompress-debug-sections";
	if (!opened)
		return arena_printf(&image->arena, "%s cannot be read: %s", file->path, dwarf_errmsg(-1));
	const char *problem = attach_shared_file(image, opened, file->path);
	*dwarf = problem ? NULL : opened;
	return problem;
}

static void list_units(struct debug_info *info)
{
	Dwarf_Die die;
	uint8_t type;
	int state;
	for (Dwarf_CU *cu = NULL; (state = dwarf_get_units(info->dwarf, cu, &cu, NULL, &type, &die, NULL)) == 0;)
		if (type != DW_UT_type && die.addr)
			PUSH(info->arena, &info->units,
			     { .offset = dwarf_dieoffset(&die) - dwarf_cuoffset(&die), .info = info, .skeleton = die });
	if (state < 0)
		note(info->image->set->notes, "part of the debug info of %s is damaged, and is left out: %s",
		     info->image->name, dwarf_errmsg(-1));
}

struct debug_info *debug_info_of(struct image *image)
{
	if (image->debug_info)
		return image->debug_info;
	struct debug_info *info = image->debug_info = ARENA_NEW(&image->arena, struct debug_info);
	*info = (struct debug_info){ .image = image, .arena = &image->arena };
	info->problem = open_dwarf(image, &info->dwarf);
	if (info->problem)
		note(image->set->notes, "the debug info of %s cannot be used: %s", image->name, info->problem);
	if (info->dwarf)
		list_units(info);
	return info;
}

struct error *debug_info_missing(struct image *image, const char *needed_for)
{
	const char *problem = debug_info_of(image)->problem;
	struct error *error = error_new("%s needs debug info, and %s has none%s%s", needed_for, image->name,
	                                problem ? " that can be used: " : "", problem ? problem : "");
	return error_hint(error, "%s", debug_file_advice(image));
}

struct error *debug_info_missing_for(struct image *image, const char *needed_for, const char *function)
{
	const struct debug_info *info = debug_info_of(image);
	struct error *error = info->dwarf && !info->problem
	                              ? error_hint(error_new("%s needs debug info, and %s has none for %s", needed_for,
	                                                     image->name, function),
	                                           "build its file with -g, unless it is assembly")
	                              : debug_info_missing(image, needed_for);
	return error_hint(error, "%s. Without it, $arg1, registers and raw fetches still work", error->hint);
}

Elf_Data *debug_section(Dwarf *dwarf, const char *name)
{
	static const char *const affixes[][2] = { { ".", "" }, { ".z", "" }, { ".", ".dwo" }, { ".z", ".dwo" } };
	Elf_Data *data = NULL;
	for (size_t i = 0; i < COUNT_OF(affixes) && !data; i++) {
		AUTO_FREE char *spelling = xprintf("%s%s%s", affixes[i][0], name + 1, affixes[i][1]);
		data = elf_section_data(dwarf_getelf(dwarf), spelling);
	}
	return data;
}

struct unit *unit_load(struct unit *unit)
{
	if (unit->loaded)
		return unit;
	unit->loaded = true;
	unit->die = unit->skeleton;
	unit_open_split(unit);
	const char *producer = die_string(&unit->die, DW_AT_producer);
	unit->producer = producer ? producer : "";
	unit->by_gcc = starts_with(unit->producer, "GNU ");
	unit->language = die_language(&unit->die);
	return unit;
}

struct unit *unit_at_offset(struct debug_info *info, uint64_t offset)
{
	size_t count = COUNT_UP_TO(&info->units, offset);
	return count ? &info->units.items[count - 1] : NULL;
}

/* clang writes no .debug_aranges. Seen with clang 14: lines.c, and most other fixtures. */
static void index_unit_ranges(struct debug_info *info)
{
	info->has_unit_ranges = true;
	FOR_EACH(unit, &info->units) {
		range_list ranges = die_code_ranges(info->arena, info->image, &unit->skeleton);
		FOR_EACH(range, &ranges)
			PUSH(info->arena, &info->unit_ranges, { range->start, range->end, unit });
	}
	SORT(&info->unit_ranges, compare_leading_u64);
}

struct unit *unit_at_address(struct debug_info *info, uint64_t address)
{
	Dwarf_Die die;
	if (!info->dwarf)
		return NULL;
	/* Code that the linker dropped is at 0, and may reach as far as the address. */
	AUTO_ARENA struct arena arena = { 0 };
	bool is_indexed = !info->has_unit_ranges && dwarf_addrdie(info->dwarf, address, &die);
	range_list ranges = is_indexed ? die_code_ranges(&arena, info->image, &die) : (range_list){ 0 };
	if (ranges_contain(&ranges, address)) {
		struct unit *unit = unit_at_offset(info, dwarf_dieoffset(&die));
		return unit ? unit_load(unit) : NULL;
	}
	if (!info->has_unit_ranges)
		index_unit_ranges(info);
	size_t count = COUNT_UP_TO(&info->unit_ranges, address);
	const struct unit_range *range = count ? &info->unit_ranges.items[count - 1] : NULL;
	return range && address < range->end ? unit_load(range->unit) : NULL;
}

enum optimisation unit_optimisation(const struct unit *unit)
{
	const char *last = NULL;
	for (const char *flag = unit->producer; (flag = strstr(flag, " -O")); flag++)
		last = flag;
	if (!last)
		return strstr(unit->producer, " -g") ? OPTIMISATION_NONE : OPTIMISATION_UNKNOWN;
	return last[3] == '0' ? OPTIMISATION_NONE : last[3] == 'g' ? OPTIMISATION_FOR_DEBUGGING : OPTIMISATION_FULL;
}

/* Drops "." and folds "..", so that every spelling of a file is one. */
static void append_normalised(struct buf *path, const char *text)
{
	for (const char *at = text; *(at += strspn(at, "/"));) {
		size_t length = strcspn(at, "/");
		const char *so_far = buf_string(path), *last = base_name(so_far);
		if (length == 2 && starts_with(at, "..") && *last && !same_text(last, "..")) {
			path->length = (size_t)(last - so_far) - (last > so_far + 1);
		} else if (length != 1 || *at != '.') {
			buf_text(path, *last ? "/" : "");
			buf_add(path, at, length);
		}
		at += length;
	}
}

const char *source_path(struct debug_info *info, const char *directory, const char *name)
{
	if (!name)
		return NULL;
	AUTO_BUF struct buf path = { 0 };
	/* libdw has put a relative compilation folder in front of some names already. */
	bool joins = name[0] != '/' && directory && !(directory[0] != '/' && starts_with(name, directory));
	buf_text(&path, (joins ? directory : name)[0] == '/' ? "/" : "");
	append_normalised(&path, joins ? directory : "");
	append_normalised(&path, name);
	const char *text = buf_string(&path);
	void **slot = cache_slot(info, &info->paths, text, path.length);
	if (!*slot)
		*slot = arena_strdup(info->arena, text);
	return *slot;
}

bool source_path_matches(const char *wanted, const char *path)
{
	while (starts_with(wanted, "./") || starts_with(wanted, "../"))
		wanted = strchr(wanted, '/') + 1;
	bool is_glob = text_is_glob(wanted);
	for (const char *tail = path; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
		if (same_text(wanted, tail) || (is_glob && text_matches(wanted, tail)))
			return true;
	return false;
}
