#include "probe/places/advice.h"

#include "image/debug_file.h"

enum { GOALS = REBUILD_NO_TAIL_CALLS + 1 };

static const char *const for_gcc[GOALS] = { "-fno-inline", "__attribute__((noinline))", "-Og", "-fno-ipa-icf",
	                                    "-fno-optimize-sibling-calls" };
static const char *const for_clang[GOALS] = { "-fno-inline", "__attribute__((noinline))", "-O0", NULL,
	                                      "-fno-optimize-sibling-calls" };
static const char *const for_rust[GOALS] = { "#[inline(never)] on it", "#[inline(never)] on it", "-C opt-level=0" };
static const char *const for_go[GOALS] = { "-gcflags=all=-l", "//go:noinline", "-gcflags='all=-N -l'" };

static bool is_the_systems(struct image *image)
{
	static const char *const folders[] = { "/usr/bin/", "/usr/sbin/", "/usr/lib", "/lib/",
		                               "/lib64/",   "/bin/",      "/sbin/" };
	const char *debug_path = image_debug_file(image)->path;
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (starts_with(image->path, folders[i]) || (debug_path && starts_with(debug_path, folders[i])))
			return true;
	return image->kind != IMAGE_PROGRAM;
}

static const char *way_to(const struct unit *unit, enum rebuild goal)
{
	switch (unit->language) {
	case LANGUAGE_C:
	case LANGUAGE_CXX:
		return unit->by_gcc ? for_gcc[goal] : for_clang[goal];
	case LANGUAGE_RUST:
		return for_rust[goal];
	case LANGUAGE_GO:
		return for_go[goal];
	default:
		return unit->by_gcc && goal != REBUILD_NOT_THIS_INLINED ? for_gcc[goal] : NULL;
	}
}

const char *advice_to_rebuild(struct arena *arena, const struct routine *routine, enum rebuild goal)
{
	const char *way = routine->unit && !is_the_systems(routine->image) ? way_to(routine->unit, goal) : NULL;
	return way ? arena_printf(arena, ", or build with %s", way) : "";
}
