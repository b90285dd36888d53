#include "record/ptrace/files.h"

#include <elf.h>

#include "base/file.h"
#include "base/proc.h"
#include "image/changes.h"
#include "image/own_symbols.h"

static bool read_instruction(const struct tracer *tracer, const struct image *image, struct breakpoint *breakpoint)
{
	struct instruction instruction;
	size_t size = sizeof(breakpoint->bytes);
	while (size && !image_read(image, breakpoint->address, breakpoint->bytes, size))
		size--;
	if (!tracer->arch->decode(breakpoint->bytes, size, breakpoint->address, &instruction))
		return false;
	breakpoint->length = instruction.length;
	return true;
}

struct breakpoint *file_enter_breakpoint(struct tracer *tracer, struct traced_file *file, uint64_t address)
{
	struct breakpoint added = { .address = address };
	size_t before = COUNT_UP_TO(&file->breakpoints, address);
	if (file->breakpoints.count && before && file->breakpoints.items[before - 1].address == address)
		return &file->breakpoints.items[before - 1];
	if (!address || !read_instruction(tracer, file->image, &added))
		return NULL;
	PUSH(&tracer->arena, &file->breakpoints, added);
	struct breakpoint *place = &file->breakpoints.items[before];
	memmove(place + 1, place, (file->breakpoints.count - 1 - before) * sizeof(*place));
	*place = added;
	return place;
}

static void add_hooks(struct tracer *tracer, struct traced_file *file)
{
	struct breakpoint *hook = file_enter_breakpoint(tracer, file, image_own_symbol(file->image, "_dl_debug_state"));
	if (hook) {
		hook->is_loader_hook = true;
		file->loader_state = image_own_symbol(file->image, "_r_debug");
	}
	if (jumps_of(tracer))
		jumps_of(tracer)->on_new_file(tracer, file);
}

/* Each plan has images of its own. */
bool traced_file_is_of(const struct traced_file *file, const struct image *image)
{
	return file->image == image ||
	       (file_is_same(&file->image->status, &image->status) && !image_is_overwritten(file->image));
}

static bool has_file(struct tracer *tracer, const struct image *image)
{
	FOR_EACH(file, &ptrace_engine_of(tracer)->files)
		if (traced_file_is_of(*file, image))
			return true;
	return false;
}

static struct traced_file *add_file(struct tracer *tracer, struct image *image)
{
	struct traced_file *file = ARENA_NEW(&tracer->arena, struct traced_file);
	*file = (struct traced_file){ .image = image, .is_twin = has_file(tracer, image) };
	PUSH(&tracer->arena, &ptrace_engine_of(tracer)->files, file);
	return file;
}

static bool join_earlier_breakpoint(struct tracer *tracer, size_t earlier_files, const struct breakpoint *added)
{
	for (size_t i = 0; i < earlier_files; i++) {
		struct traced_file *file = ptrace_engine_of(tracer)->files.items[i];
		size_t count = COUNT_UP_TO(&file->breakpoints, added->address);
		struct breakpoint *known = count ? &file->breakpoints.items[count - 1] : NULL;
		if (!known || known->address != added->address ||
		    !traced_file_is_of(file, site_image(added->sites.items[0])))
			continue;
		site_list all = { 0 };
		FOR_EACH(site, &known->sites)
			PUSH(&tracer->arena, &all, *site);
		FOR_EACH(site, &added->sites)
			PUSH(&tracer->arena, &all, *site);
		known->sites = all;
		return true;
	}
	return false;
}

struct error *files_from_plan(struct tracer *tracer, const struct plan *plan)
{
	AUTO_ARENA struct arena arena = { 0 };
	VEC(struct breakpoint) breakpoints = { 0 };
	site_list sites;
	for (size_t done = 0; done < plan->sites.count; done += sites.count) {
		sites = plan_sites_at(plan, done);
		struct breakpoint breakpoint = { .address = sites.items[0]->address, .sites = sites };
		if (!read_instruction(tracer, site_image(sites.items[0]), &breakpoint))
			return error_new("cannot decode the code at %s", site_describe(&arena, sites.items[0]));
		PUSH(&arena, &breakpoints, breakpoint);
	}
	struct ptrace_engine *engine = ptrace_engine_of(tracer);
	size_t earlier_files = engine->files.count;
	struct traced_file *file = NULL;
	FOR_EACH(breakpoint, &breakpoints) {
		struct image *image = site_image(breakpoint->sites.items[0]);
		if (join_earlier_breakpoint(tracer, earlier_files, breakpoint))
			continue;
		file = file && file->image == image ? file : add_file(tracer, image);
		PUSH(&tracer->arena, &file->breakpoints, *breakpoint);
	}
	for (size_t i = earlier_files; i < engine->files.count; i++)
		if (!engine->files.items[i]->is_twin)
			add_hooks(tracer, engine->files.items[i]);
	return NULL;
}

struct traced_file *files_add_mapped(struct tracer *tracer, pid_t pid, const struct maps_line *line)
{
	struct image *image = NULL;
	if (line)
		error_free(maps_open_image(tracer->engine.plan->images, pid, line, &image));
	if (!image || image->arch != tracer->arch || has_file(tracer, image))
		return NULL;
	struct traced_file *file = add_file(tracer, image);
	add_hooks(tracer, file);
	return file;
}

static bool has_loader_hook(const struct traced_file *file)
{
	FOR_EACH(breakpoint, &file->breakpoints)
		if (breakpoint->is_loader_hook)
			return true;
	return false;
}

/* A static program is its own loader. */
void files_add_loader(struct tracer *tracer, pid_t pid, const maps_lines *lines)
{
	uint64_t base = proc_auxiliary_value(pid, AT_BASE);
	const struct traced_file *file =
		files_add_mapped(tracer, pid, maps_line_at(lines, base ? base : proc_auxiliary_value(pid, AT_ENTRY)));
	if (file && base && !has_loader_hook(file) && tracer->engine.session)
		session_note(tracer->engine.session,
		             "%s does not announce the libraries that it loads, so their hits will be missing; "
		             "use --engine kernel",
		             file->image->path);
}
