#include "image/debuginfod_client.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

/* The library brings in curl and TLS, which would triple the start-up time of every command. */
struct library {
	__typeof__(debuginfod_begin) *begin;
	__typeof__(debuginfod_end) *end;
	__typeof__(debuginfod_find_debuginfo) *find_debuginfo;
	__typeof__(debuginfod_find_source) *find_source;
	__typeof__(debuginfod_set_progressfn) *set_progressfn;
	__typeof__(debuginfod_get_url) *get_url;
};

struct download {
	const struct library *library;
	struct image *image;
	bool announced;
};

/* The progress callback has no other way to it before the library is known. */
static _Thread_local struct download *current;

#define FIND(library, handle, name) ((library)->name = (__typeof__((library)->name))dlsym(handle, "debuginfod_" #name))

static bool load_library(struct library *library)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	return handle && FIND(library, handle, begin) && FIND(library, handle, end) &&
	       FIND(library, handle, find_debuginfo) && FIND(library, handle, find_source) &&
	       FIND(library, handle, set_progressfn) && FIND(library, handle, get_url);
}

static int show_progress(debuginfod_client *client, long done, long total)
{
	const struct notes *notes = current->image->set->notes;
	if (!current->library->get_url(client))
		return 0; /* still waiting for a server, or cleaning the cache */
	if (!current->announced)
		note(notes, "downloading debug info for %s from a debuginfod server", current->image->name);
	current->announced = true;
	AUTO_FREE char *text =
		total > 0 ? xprintf("%ld of %ld KiB", done / 1024, total / 1024) : xprintf("%ld KiB", done / 1024);
	note_progress(notes, text);
	return 0;
}

const char *debuginfod_fetch(struct image *image, const char *build_id, const char *source, const char **problem)
{
	const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
	struct library library;
	if (image->set->avoids_debuginfod || !servers || !servers[strspn(servers, " ")])
		return NULL;
	debuginfod_client *client = load_library(&library) ? library.begin() : NULL;
	if (!client) {
		const char *cause = dlerror();
		*problem =
			arena_printf(&image->arena, "DEBUGINFOD_URLS is set, but libdebuginfod cannot be loaded (%s)",
		                     cause ? cause : "it did not start");
		return NULL;
	}
	struct download download = { .library = &library, .image = image };
	current = &download;
	library.set_progressfn(client, show_progress);
	AUTO_FREE char *path = NULL;
	const unsigned char *id = (const unsigned char *)build_id;
	AUTO_CLOSE int fd = source ? library.find_source(client, id, 0, source, &path)
	                           : library.find_debuginfo(client, id, 0, &path);
	library.end(client);
	current = NULL;
	note_progress(image->set->notes, NULL);
	if (fd < 0 && fd != -ENOENT)
		*problem = arena_printf(&image->arena, "debuginfod failed: %s", strerror(-fd));
	return fd < 0 ? NULL : arena_strdup(&image->arena, path);
}
