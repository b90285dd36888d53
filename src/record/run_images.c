#include "record/run_images.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/notebook.h"
#include "base/proc.h"
#include "image/dynamic.h"
#include "image/loader/libraries.h"
#include "image/loader/loaded.h"
#include "record/engine/targets.h"

static void add_image(struct image_set *set, image_list *images, struct image *image)
{
	FOR_EACH(known, images)
		if (*known == image)
			return;
	PUSH(&set->arena, images, image);
}

static struct error *error_without_program(int pid)
{
	return error_because(error_new("process %d has no program: it has exited, or is a kernel thread", pid),
	                     CAUSE_NO_PROGRAM);
}

struct program {
	struct stat status;
	const char *path;
};

static struct program program_of(struct arena *arena, int pid)
{
	const char *link = proc_path(arena, proc_living_thread(pid), "exe");
	struct program program = { .path = file_real_path(arena, link) };
	stat(link, &program.status);
	return program;
}

static bool is_of(const struct program *program, const struct maps_line *line)
{
	return line->inode && (line->inode == program->status.st_ino || same_text(line->path, program->path));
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
	long leader = (long)proc_status_field(pid, "Tgid", 10);
	if (leader && leader != pid)
		return error_hint(error_new("%d is a thread of process %ld", pid, leader),
		                  "use -p %ld, and add 'if $tid == %d'", leader, pid);
	struct program program = program_of(&arena, pid);
	for (int is_library = 0; is_library <= 1; is_library++) {
		FOR_EACH(line, &lines) {
			struct image *image;
			/* A program that has moved its code elsewhere still has its data from the file. */
			bool is_wanted =
				is_library ? line->mapping.executable && line->path[0] == '/' && !is_of(&program, line)
					   : is_of(&program, line);
			if (!is_wanted)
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

/* A child may run another program, which wins over the libraries that are known by then. */
static void put_programs_first(struct image_set *set, image_list *images)
{
	image_list sorted = { 0 };
	for (int libraries = 0; libraries <= 1; libraries++)
		for (size_t i = 0; i < images->count; i++)
			if ((i && !image_is_program(images->items[i])) == libraries)
				PUSH(&set->arena, &sorted, images->items[i]);
	*images = sorted;
}

static struct error *add_processes(const struct run_options *options, struct image_set *set, image_list *images)
{
	TRY(proc_check());
	number_list pids = run_targets(&set->arena, options);
	struct error *of_first = NULL;
	FOR_EACH(pid, &pids) {
		struct error *error = add_process(set, (int)*pid, images);
		bool has_no_program = error && (error->code == ESRCH || error->cause == CAUSE_NO_PROGRAM ||
		                                !proc_is_alive((pid_t)*pid));
		if (error && (!has_no_program || number_list_has(&options->pids_by_id, *pid))) {
			error_free(of_first);
			return error;
		}
		if (of_first)
			error_free(error);
		else
			of_first = error;
	}
	if (!images->count)
		return of_first;
	error_free(of_first);
	if (options->takes_children)
		put_programs_first(set, images);
	return NULL;
}

struct error *run_images(const struct run_options *options, struct image_set *set, image_list *images)
{
	*images = (image_list){ 0 };
	if (options->pids.count)
		return add_processes(options, set, images);
	if (!options->command.argv)
		return NULL;
	struct image *program;
	TRY(image_open(set, loader_interpreter(&set->arena, options->command.path), &program));
	*images = libraries_of_program(program);
	return NULL;
}

static bool has_probes(const struct plan *plan, const maps_lines *lines)
{
	FOR_EACH(probe, &plan->probes) {
		if ((*probe)->image->kind != IMAGE_PROGRAM)
			return true;
		FOR_EACH(line, lines)
			if (image_has_inode((*probe)->image, line->inode))
				return true;
	}
	return false;
}

static void note_unprobed(const struct run_options *options, const struct plan *plan)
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

static bool is_the_program(struct arena *arena, const struct run_options *options, const struct image *image)
{
	FOR_EACH(pid, &options->pids)
		if (path_leads_to(proc_path(arena, proc_living_thread((pid_t)*pid), "exe"), image))
			return true;
	return options->command.argv && path_leads_to(options->command.path, image);
}

static void note_source(const struct run_options *options, const struct probe *probe, const struct notes *notes)
{
	AUTO_ARENA struct arena arena = { 0 };
	if (probe->request->target.kind != TARGET_DEFAULT || probe->image->kind != IMAGE_PROGRAM ||
	    is_the_program(&arena, options, probe->image))
		return;
	note_about(notes, NOTE_FOR_USER, probe->name, ": found in %s; to probe another file, name it with -x",
	           probe->image->path);
}

void run_note_sources(const struct run_options *options, const struct plan *plan)
{
	FOR_EACH(probe, &plan->probes)
		note_source(options, *probe, plan->images->notes);
	note_unprobed(options, plan);
}
