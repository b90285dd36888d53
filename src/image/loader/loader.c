#include "image/loader/loader.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "image/loader/libraries.h"

const char *loader_find_command(struct arena *arena, const char *command)
{
	if (strchr(command, '/'))
		return command;
	const char *search = getenv("PATH"), *unusable = NULL;
	string_list directories = text_split(arena, search ? search : "/bin:/usr/bin", ":");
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

static struct image *search_bare_library(struct image_set *set, const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };
	string_list directories = text_split(&arena, getenv("LD_LIBRARY_PATH"), ":;");
	struct image *image = NULL;
	FOR_EACH(directory, &directories) {
		glob_t found;
		if (image ||
		    glob(arena_printf(&arena, "%s/%s*", **directory ? *directory : ".", name), 0, NULL, &found) != 0)
			continue;
		for (size_t i = 0; i < found.gl_pathc && !image; i++)
			if (loader_name_matches(name, base_name(found.gl_pathv[i])))
				image = library_try_open(set, arch_of_host(), found.gl_pathv[i]);
		globfree(&found);
	}
	return image ? image : library_in_cache(set, arch_of_host(), name, false);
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
