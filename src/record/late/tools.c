#include "record/late/tools.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "image/loader/loader.h"

enum tool_kind {
	TOOL_NONE,
	TOOL_COMPILER,
	TOOL_LAUNCHER,
	TOOL_PREFIX, /* a launcher whose words end in the command that it runs */
};

static const struct {
	enum tool_kind kind;
	const char *names; /* globs */
} tools[] = {
	{ TOOL_PREFIX,
	  "env timeout nice nohup setsid stdbuf time xargs flock taskset chrt ionice numactl prlimit setarch "
	  "unshare setpriv runuser sudo doas" },
	{ TOOL_LAUNCHER, "sh ash dash bash zsh ksh ksh93 mksh fish csh tcsh busybox su chroot nsenter" },
	{ TOOL_LAUNCHER, "make gmake bmake ninja just cmake ctest bazel cargo rustup go" },
	{ TOOL_COMPILER,
	  "cc c++ gcc gcc-* g++ g++-* *-linux-gnu-* cc1 cc1plus f951 lto1 lto-wrapper collect2 as ld ld.* "
	  "lld mold clang clang++ clang-* ccache rustc rustdoc rust-lld" },
};

bool file_is_installed(const char *path)
{
	static const char *const folders[] = {
		"/usr/", "/bin/", "/sbin/", "/lib/", "/lib64/", "/nix/store/", "/snap/"
	};
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (starts_with(path, folders[i]))
			return !starts_with(path, "/usr/local/") && !starts_with(path, "/usr/src/");
	return strstr(path, "/toolchains/") && strstr(path, "rustup/");
}

static enum tool_kind kind_of_name(struct arena *arena, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(tools); i++) {
		string_list globs = text_split(arena, tools[i].names, " ");
		FOR_EACH(glob, &globs)
			if (text_matches(*glob, name))
				return tools[i].kind;
	}
	return TOOL_NONE;
}

static bool is_on_search_path(struct arena *arena, const char *name, const char *real_path)
{
	const char *found = loader_find_command(arena, name);
	return found && *found == '/' && same_text(file_real_path(arena, found), real_path);
}

/* A link gives the name by which it is known, as with a file that is many tools in one. */
static enum tool_kind kind_of(const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *real = file_real_path(&arena, path), *name = base_name(path);
	if (!kind_of_name(&arena, name))
		name = base_name(real);
	enum tool_kind kind = kind_of_name(&arena, name);
	return kind && (file_is_installed(real) || is_on_search_path(&arena, name, real)) ? kind : TOOL_NONE;
}

bool file_is_tool(const char *path)
{
	return kind_of(path) != TOOL_NONE;
}

bool file_is_valgrind(const char *path)
{
	return strstr(path, "/valgrind/") && text_matches("*-*-linux", base_name(path));
}

bool command_is_wrapper(const struct command_options *command)
{
	AUTO_ARENA struct arena arena = { 0 };
	return !same_text(loader_interpreter(&arena, command->path), command->path) ||
	       kind_of(command->path) >= TOOL_LAUNCHER;
}

/* A launcher's own words, as in `sudo -u man ./app`, can pass for a program. Then the real one is found as it starts.
 */
const char *command_subject(struct arena *arena, const struct command_options *command)
{
	const char *path = command->path;
	for (char *const *word = command->argv + 1; *word && kind_of(path) == TOOL_PREFIX; word++) {
		const char *found = loader_find_command(arena, *word);
		if (found && file_is_regular(found) && access(found, X_OK) == 0)
			path = found;
	}
	path = loader_interpreter(arena, path);
	return file_is_tool(path) ? NULL : path;
}
