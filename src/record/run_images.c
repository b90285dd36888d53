#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "record/run.h"

static void add_image(struct image_set *set, image_list *images, struct image *image)
{
	FOR_EACH(known, images)
		if (*known == image)
			return;
	PUSH(&set->arena, images, image);
}

static struct error *error_without_program(int pid)
{
	struct error *error = error_new("process %d has no program: it has exited, or is a kernel thread", pid);
	error->code = ENOEXEC;
	return error;
}

static struct error *add_process(struct image_set *set, int pid, image_list *images)
{
	AUTO_ARENA struct arena arena = { 0 };
	maps_lines lines;
	struct error *error = maps_read(&arena, pid, &lines);
	if (error)
		return error->code == ESRCH ? error : error_hint(error, "attach as root, or as the process's own user");
	if (!lines.count)
		return error_without_program(pid);
	AUTO_BUF struct buf status = { 0 };
	error_free(file_read(arena_printf(&arena, "/proc/%d/status", pid), 1 << 16, &status));
	const char *group = strstr(buf_string(&status), "\nTgid:");
	long leader = group ? strtol(group + strlen("\nTgid:"), NULL, 10) : pid;
	if (leader != pid)
		return error_hint(error_new("%d is a thread of process %ld", pid, leader),
		                  "use -p %ld, and add 'if $tid == %d'", leader, pid);
	struct stat program = { 0 };
	stat(arena_printf(&arena, "/proc/%d/exe", pid), &program);
	for (int is_library = 0; is_library <= 1; is_library++) {
		FOR_EACH(line, &lines) {
			struct image *image;
			if (!line->mapping.executable || line->path[0] != '/' ||
			    (line->inode != program.st_ino) != is_library)
				continue;
			if (!(error = maps_open_image(set, pid, line, &image)))
				add_image(set, images, image);
			else if (!is_library)
				return error;
			else
				note_error(set->notes, error_hint(error, "it is not searched"));
		}
	}
	return NULL;
}

struct error *run_images(const struct run_options *options, struct image_set *set, image_list *images)
{
	*images = (image_list){ 0 };
	FOR_EACH(pid, &options->pids)
		TRY(add_process(set, (int)*pid, images));
	if (!options->command.argv)
		return NULL;
	struct image *program;
	TRY(image_open(set, loader_interpreter(&set->arena, options->command.path), &program));
	*images = loader_images(program);
	return NULL;
}

static bool has_probes(const struct plan *plan, const maps_lines *lines)
{
	FOR_EACH(probe, &plan->probes) {
		if ((*probe)->image->kind != IMAGE_PROGRAM)
			return true;
		FOR_EACH(line, lines)
			if (line->inode == (*probe)->image->status.st_ino)
				return true;
	}
	return false;
}

void run_note_unprobed(const struct run_options *options, const struct plan *plan)
{
	for (size_t i = 0; options->pids.count > 1 && plan->probes.count && i < options->pids.count; i++) {
		AUTO_ARENA struct arena arena = { 0 };
		maps_lines lines;
		int pid = (int)options->pids.items[i];
		error_free(maps_read(&arena, pid, &lines));
		if (!has_probes(plan, &lines))
			note(plan->images->notes,
			     "process %d has none of the probed files mapped; if it runs another copy, "
			     "repeat the probes after -x /proc/%d/exe",
			     pid, pid);
	}
}
