#include "image/loader/libraries.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "image/dynamic.h"

/* The loader passes over files that are for another processor. */
struct image *library_try_open(struct image_set *set, const struct arch *arch, const char *path)
{
	struct image *image = NULL;
	error_free(image_open(set, path, &image));
	return image && image->arch == arch ? image : NULL;
}

/* glibc prefers a copy that was built for the processor's level. *found gets the path. */
static struct image *open_in(struct image_set *set, const struct arch *arch, const char *directory, const char *name,
                             bool by_glibc, const char **found)
{
	struct image *image = NULL;
	string_list levels = by_glibc ? arch->hardware_levels(&set->arena) : (string_list){ 0 };
	for (size_t i = 0; i < levels.count && !image; i++)
		image = library_try_open(
			set, arch,
			*found = arena_printf(&set->arena, "%s/glibc-hwcaps/%s/%s", directory, levels.items[i], name));
	return image ? image
	             : library_try_open(set, arch, *found = arena_printf(&set->arena, "%s/%s", directory, name));
}

static struct image *search_cache(struct image_set *set, const struct arch *arch, const char *name, bool exact,
                                  const char **found)
{
	static const char magic[] = "glibc-ld.so.cache1.1";
	enum { COUNT_AT = 20, HEADER_SIZE = 48, ENTRY_SIZE = 24 };
	AUTO_BUF struct buf cache = { 0 };
	error_free(file_read("/etc/ld.so.cache", 64 << 20, &cache));
	const char *start = memmem(buf_string(&cache), cache.length, magic, sizeof(magic) - 1);
	size_t size = start ? cache.length - (size_t)(start - cache.data) : 0;
	size_t count =
		size < HEADER_SIZE ? 0 : MIN(read_number(start + COUNT_AT, 4), (size - HEADER_SIZE) / ENTRY_SIZE);
	for (size_t i = 0; i < count; i++) {
		const char *entry = start + HEADER_SIZE + i * ENTRY_SIZE;
		uint64_t key = read_number(entry + 4, 4), path = read_number(entry + 8, 4);
		bool needs_capabilities = read_number(entry + 16, 8) != 0;
		if (key >= size || path >= size || needs_capabilities ||
		    !(exact ? same_text(name, start + key) : loader_name_matches(name, start + key)))
			continue;
		struct image *image = open_in(set, arch, file_directory(&set->arena, start + path),
		                              base_name(start + path), true, found);
		if (image)
			return image;
	}
	return NULL;
}

struct image *library_in_cache(struct image_set *set, const struct arch *arch, const char *name, bool exact)
{
	const char *found;
	return search_cache(set, arch, name, exact, &found);
}

/* The strings that the dynamic section has under `tag`. */
static string_list dynamic_strings(struct image *image, int64_t tag)
{
	string_list strings = { 0 };
	number_list offsets = image_dynamic_values(&image->arena, image, tag);
	uint64_t table = offsets.count ? image_dynamic_value(image, DT_STRTAB) : 0;
	FOR_EACH(offset, &offsets) {
		char text[4096] = "";
		uint64_t file_offset = 0;
		error_free(image_file_offset(image, table + *offset, &file_offset));
		if (file_offset && pread(image->fd, text, sizeof(text) - 1, (off_t)file_offset) > 0)
			PUSH(&image->arena, &strings, arena_strdup(&image->arena, text));
	}
	return strings;
}

static const char *dynamic_string(struct image *image, int64_t tag)
{
	string_list strings = dynamic_strings(image, tag);
	return strings.count ? strings.items[0] : NULL;
}

struct loaded {
	struct image *image;
	const char *origin; /* the folder in which it was found, even if that holds only a link to it */
	const struct loaded *needed_by;
};

struct link_map {
	struct image *program;
	struct arena *arena;
	const char *interpreter; /* or NULL */
	bool is_musl;
	VEC(const struct loaded *) loaded;
	string_list seen;
};

static const char *interpreter_of(struct image *program)
{
	GElf_Phdr part;
	char path[4096] = "";
	for (int i = 0; gelf_getphdr(program->elf, i, &part); i++)
		if (part.p_type == PT_INTERP &&
		    image_read(program, part.p_vaddr, path, MIN(part.p_filesz, sizeof(path) - 1)))
			return arena_strdup(&program->arena, path);
	return NULL;
}

/* $LIB is the loader's own folder: lib/x86_64-linux-gnu in Debian, lib64 in Fedora. */
static const char *library_folder(const struct link_map *map)
{
	const char *home =
		map->interpreter ? file_directory(map->arena, file_real_path(map->arena, map->interpreter)) : "/lib";
	return home + (starts_with(home, "/usr/") ? strlen("/usr/") : strspn(home, "/"));
}

static const char *expand_tokens(const struct link_map *map, const char *text, const struct loaded *owner)
{
	const char *tokens[][2] = { { "ORIGIN", owner->origin },
		                    { "LIB", library_folder(map) },
		                    { "PLATFORM", map->program->arch->platform } };
	AUTO_BUF struct buf out = { 0 };
	while (*text) {
		bool is_braced = starts_with(text, "${");
		const char *word = text + 1 + is_braced;
		size_t i = *text == '$' ? 0 : COUNT_OF(tokens);
		while (i < COUNT_OF(tokens) &&
		       !(starts_with(word, tokens[i][0]) && (!is_braced || word[strlen(tokens[i][0])] == '}')))
			i++;
		if (i == COUNT_OF(tokens)) {
			buf_char(&out, *text++);
		} else {
			buf_text(&out, tokens[i][1]);
			text = word + strlen(tokens[i][0]) + is_braced;
		}
	}
	return arena_strdup(map->arena, out.length ? buf_string(&out) : ".");
}

struct search {
	const struct link_map *map;
	const char *name;
	struct image *image;
	const char *path;
};

/* Does nothing once the library is found. */
static void search_folders(struct search *search, const char *list, const struct loaded *owner)
{
	const struct link_map *map = search->map;
	string_list folders = text_split(map->arena, list, ":;\n");
	FOR_EACH(folder, &folders)
		if (!search->image)
			search->image =
				open_in(map->program->set, map->program->arch, expand_tokens(map, *folder, owner),
			                search->name, !map->is_musl, &search->path);
}

static void search_as_glibc(struct search *search, const struct loaded *user)
{
	const struct loaded *program = search->map->loaded.items[0];
	const char *runpath = dynamic_string(user->image, DT_RUNPATH);
	for (const struct loaded *each = runpath ? NULL : user; each; each = each->needed_by)
		if (!dynamic_string(each->image, DT_RUNPATH))
			search_folders(search, dynamic_string(each->image, DT_RPATH), each);
	search_folders(search, getenv("LD_LIBRARY_PATH"), program);
	search_folders(search, runpath, user);
	if (!search->image)
		search->image =
			search_cache(program->image->set, program->image->arch, search->name, true, &search->path);
	search_folders(search, "/$LIB:/usr/$LIB:/lib64:/usr/lib64:/lib:/usr/lib", program);
}

/* musl's loader is its whole C library too. */
static void search_as_musl(struct search *search, const struct loaded *user)
{
	static const char *const parts[] = {
		"libc.", "libpthread.", "librt.", "libm.", "libdl.", "libutil.", "libxnet."
	};
	const struct link_map *map = search->map;
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (starts_with(search->name, parts[i]))
			search->image = library_try_open(map->program->set, map->program->arch,
			                                 search->path = map->interpreter);
	search_folders(search, getenv("LD_LIBRARY_PATH"), map->loaded.items[0]);
	for (const struct loaded *each = user; each; each = each->needed_by) {
		search_folders(search, dynamic_string(each->image, DT_RUNPATH), each);
		search_folders(search, dynamic_string(each->image, DT_RPATH), each);
	}
	AUTO_BUF struct buf folders = { 0 };
	error_free(file_read(arena_printf(map->arena, "/etc/ld-musl-%s.path", map->program->arch->platform), 1 << 20,
	                     &folders));
	search_folders(search, folders.length ? buf_string(&folders) : "/lib:/usr/local/lib:/usr/lib", user);
}

static void add_loaded(struct link_map *map, struct image *image, const char *path, const struct loaded *user)
{
	FOR_EACH(known, &map->loaded)
		if ((*known)->image == image)
			return;
	struct loaded loaded = { image, file_directory(map->arena, path), user };
	PUSH(map->arena, &map->loaded, arena_copy(map->arena, &loaded, sizeof(loaded)));
}

static void add_libraries(struct link_map *map, const struct loaded *user, const string_list *names)
{
	FOR_EACH(name, names) {
		if (!**name || string_list_has(&map->seen, *name))
			continue;
		PUSH(map->arena, &map->seen, *name);
		struct search search = { .map = map, .name = *name };
		if (strchr(*name, '/'))
			search.image = library_try_open(map->program->set, map->program->arch,
			                                search.path = expand_tokens(map, *name, user));
		else
			(map->is_musl ? search_as_musl : search_as_glibc)(&search, user);
		if (search.image)
			add_loaded(map, search.image, search.path, user);
		else
			note(map->program->set->notes, "%s needs %s, which was not found and so is not searched",
			     user->image->name, *name);
	}
}

image_list libraries_of_program(struct image *program)
{
	struct link_map map = { .program = program, .arena = &program->arena, .interpreter = interpreter_of(program) };
	map.is_musl = map.interpreter && starts_with(base_name(map.interpreter), "ld-musl-");
	add_loaded(&map, program, program->path, NULL);
	string_list preloaded = text_split(map.arena, getenv("LD_PRELOAD"), ": ");
	add_libraries(&map, map.loaded.items[0], &preloaded);
	image_list images = { 0 };
	for (size_t i = 0; i < map.loaded.count; i++) {
		string_list needed = dynamic_strings(map.loaded.items[i]->image, DT_NEEDED);
		add_libraries(&map, map.loaded.items[i], &needed);
		PUSH(map.arena, &images, map.loaded.items[i]->image);
	}
	return images;
}
