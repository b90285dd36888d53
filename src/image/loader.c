#include "image/loader.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "base/file.h"

static const char default_directories[] = "/lib64:/usr/lib64:/lib:/usr/lib";

static string_list split(struct arena *arena, const char *text, const char *separators)
{
	string_list parts = { 0 };
	for (const char *at = text; at && *text; at = *at ? at + 1 : NULL) {
		size_t length = strcspn(at, separators);
		PUSH(arena, &parts, arena_strndup(arena, at, length));
		at += length;
	}
	return parts;
}

const char *loader_find_command(struct arena *arena, const char *command)
{
	if (strchr(command, '/'))
		return command;
	const char *search = getenv("PATH"), *unusable = NULL;
	string_list directories = split(arena, search ? search : "/bin:/usr/bin", ":");
	FOR_EACH(directory, &directories) {
		const char *path = arena_printf(arena, "%s/%s", **directory ? *directory : ".", command);
		if (file_is_regular(path) && access(path, X_OK) == 0)
			return path;
		if (file_is_regular(path) && !unusable)
			unusable = path;
	}
	return unusable;
}

const char *loader_interpreter(struct arena *arena, const char *path)
{
	enum { MAX_SCRIPTS = 4 };
	for (int depth = 0; depth < MAX_SCRIPTS && file_is_regular(path); depth++) {
		char line[256] = "", *rest;
		AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
		if (read(fd, line, sizeof(line) - 1) < 2 || !starts_with(line, "#!"))
			break;
		line[strcspn(line, "\n")] = '\0';
		const char *word = strtok_r(line + 2, " \t", &rest);
		if (word && same_text(base_name(word), "env"))
			while ((word = strtok_r(NULL, " \t", &rest)) && (word[0] == '-' || strchr(word, '=')))
				;
		word = word ? loader_find_command(arena, word) : NULL;
		if (!word)
			break;
		path = arena_strdup(arena, word);
	}
	return path;
}

bool loader_name_matches(const char *name, const char *file)
{
	if (!starts_with(file, name))
		return false;
	const char *rest = file + strlen(name);
	return !*rest || starts_with(rest, ".so") || (*rest == '.' && strstr(name, ".so")) ||
	       (*rest == '-' && rest[1] >= '0' && rest[1] <= '9' && strstr(rest, ".so"));
}

/* The loader passes over files that are not for this machine. */
static struct image *try_open(struct image_set *set, const char *path)
{
	struct image *image = NULL;
	error_free(image_open(set, path, &image));
	return image;
}

static struct image *search_cache(struct image_set *set, const char *name, bool exact)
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
		struct image *image = try_open(set, start + path);
		if (image)
			return image;
	}
	return NULL;
}

static const char *expand_origin(struct arena *arena, const char *directory, const struct image *owner)
{
	static const char *const spellings[] = { "$ORIGIN", "${ORIGIN}" };
	for (size_t i = 0; owner && i < COUNT_OF(spellings); i++)
		if (starts_with(directory, spellings[i]))
			return arena_printf(arena, "%s%s", file_directory(arena, owner->path),
			                    directory + strlen(spellings[i]));
	return *directory ? directory : ".";
}

static struct image *search_directories(struct image_set *set, const char *list, const struct image *owner,
                                        const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };
	string_list directories = split(&arena, list, ":;");
	struct image *image = NULL;
	FOR_EACH(directory, &directories)
		if (!image)
			image = try_open(set,
			                 arena_printf(&arena, "%s/%s", expand_origin(&arena, *directory, owner), name));
	return image;
}

/* The strings that the dynamic section has under `tag`. */
static string_list dynamic_strings(struct image *image, int64_t tag)
{
	string_list strings = { 0 };
	address_list offsets = { 0 };
	uint64_t table = 0;
	GElf_Phdr part;
	Elf64_Dyn entry;
	for (int i = 0; gelf_getphdr(image->elf, i, &part); i++) {
		for (uint64_t at = 0; part.p_type == PT_DYNAMIC && at < part.p_filesz; at += sizeof(entry)) {
			if (!image_read(image, part.p_vaddr + at, &entry, sizeof(entry)) || entry.d_tag == DT_NULL)
				break;
			if (entry.d_tag == DT_STRTAB)
				table = entry.d_un.d_ptr;
			if (entry.d_tag == tag)
				PUSH(&image->arena, &offsets, entry.d_un.d_val);
		}
	}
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

static struct image *find_library(struct image *program, struct image *user, const char *name)
{
	struct image_set *set = program->set;
	if (strchr(name, '/'))
		return try_open(set, name);
	const char *runpath = dynamic_string(user, DT_RUNPATH);
	const struct {
		const char *list;
		const struct image *owner;
	} steps[] = { { runpath ? NULL : dynamic_string(user, DT_RPATH), user },
		      { runpath ? NULL : dynamic_string(program, DT_RPATH), program },
		      { getenv("LD_LIBRARY_PATH"), program },
		      { runpath, user } };
	struct image *image = NULL;
	for (size_t i = 0; i < COUNT_OF(steps) && !image; i++)
		image = search_directories(set, steps[i].list, steps[i].owner, name);
	image = image ? image : search_cache(set, name, true);
	return image ? image : search_directories(set, default_directories, NULL, name);
}

static void add_libraries(image_list *images, string_list *seen, struct image *user, const string_list *names)
{
	struct image *program = images->items[0];
	FOR_EACH(name, names) {
		if (!**name || string_list_has(seen, *name))
			continue;
		PUSH(&program->arena, seen, *name);
		struct image *library = find_library(program, user, *name);
		if (!library)
			note(program->set->notes, "%s needs %s, which was not found and so is not searched", user->name,
			     *name);
		FOR_EACH(known, images)
			library = *known == library ? NULL : library;
		if (library)
			PUSH(&program->arena, images, library);
	}
}

image_list loader_images(struct image *program)
{
	image_list images = { 0 };
	string_list seen = { 0 }, preloaded = split(&program->arena, getenv("LD_PRELOAD"), ": ");
	PUSH(&program->arena, &images, program);
	add_libraries(&images, &seen, program, &preloaded);
	for (size_t i = 0; i < images.count; i++) {
		string_list needed = dynamic_strings(images.items[i], DT_NEEDED);
		add_libraries(&images, &seen, images.items[i], &needed);
	}
	return images;
}

static struct image *search_bare_library(struct image_set *set, const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };
	string_list directories = split(&arena, getenv("LD_LIBRARY_PATH"), ":;");
	struct image *image = NULL;
	FOR_EACH(directory, &directories) {
		glob_t found;
		if (image ||
		    glob(arena_printf(&arena, "%s/%s*", **directory ? *directory : ".", name), 0, NULL, &found) != 0)
			continue;
		for (size_t i = 0; i < found.gl_pathc && !image; i++)
			if (loader_name_matches(name, base_name(found.gl_pathv[i])))
				image = try_open(set, found.gl_pathv[i]);
		globfree(&found);
	}
	return image ? image : search_cache(set, name, false);
}

/* A running process may have another file by this path: one that was replaced since, or its container's. */
static struct error *open_as_process_would(struct image_set *set, const char *path, const image_list *loaded,
                                           struct image **image)
{
	const char *real = file_real_path(&set->arena, path), *root = "";
	for (size_t i = 0; loaded && i < loaded->count; i++) {
		*image = loaded->items[i];
		if (same_text((*image)->path, path) || same_text((*image)->path, real))
			return NULL;
		root = *root ? root : (*image)->root;
	}
	const char *inside = arena_printf(&set->arena, "%s%s", root, path);
	struct stat status;
	if (*root && *path == '/' && lstat(inside, &status) == 0 && S_ISREG(status.st_mode))
		return image_open_as(set, inside, root, path, image);
	return image_open(set, path, image);
}

struct error *loader_open(struct image_set *set, const char *name, const image_list *loaded, struct image **image)
{
	if (strchr(name, '/'))
		return open_as_process_would(set, name, loaded, image);
	for (size_t i = 0; loaded && i < loaded->count; i++) {
		*image = loaded->items[i];
		if (loader_name_matches(name, (*image)->name))
			return NULL;
	}
	if (file_is_regular(name))
		return image_open(set, name, image);
	const char *command = loader_find_command(&set->arena, name);
	if (command)
		return image_open(set, command, image);
	if ((*image = search_bare_library(set, name)))
		return NULL;
	return error_hint(error_errno(ENOENT, "cannot find %s", name),
	                  "it is not in this folder, on PATH, or among the loader's libraries; give its path");
}
