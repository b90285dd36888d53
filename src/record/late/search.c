#include "record/late/search.h"

#include "base/file.h"
#include "image/dynamic.h"
#include "record/late/tools.h"

struct look {
	struct search *search;
	const struct loaded_process *process;
	struct seen_file **seen; /* for each of the process's files */
	size_t program;          /* its index among them; their count if it is not known */
	struct image_set images; /* those that have to be read, for this look alone */
	struct arena *arena;
	find_list finds;
};

static struct sought *add_sought(struct search *search, struct sought sought)
{
	sought.index = search->sought.count;
	PUSH(&search->arena, &search->sought, arena_copy(&search->arena, &sought, sizeof(sought)));
	return search->sought.items[sought.index];
}

static void add_scopes(struct search *search, struct sought *spec, const struct term *term)
{
	if (!term)
		return;
	if (term->kind == TERM_WITHIN) {
		struct place place = {
			.kind = PLACE_ENTRY, .span = term->span, .function = term->name, .file = term->file
		};
		place.text =
			arena_strndup(&search->arena, spec->request->spec->text + term->span.start, term->span.length);
		struct sought scope = { .request = spec->request,
			                .within = term,
			                .place = arena_copy(&search->arena, &place, sizeof(place)) };
		PUSH(&search->arena, &spec->scopes, add_sought(search, scope));
	}
	add_scopes(search, spec, term->left);
	add_scopes(search, spec, term->right);
	add_scopes(search, spec, term->otherwise);
}

void search_add(struct search *search, const struct request *request)
{
	struct sought spec = { .request = arena_copy(&search->arena, request, sizeof(*request)),
		               .place = &request->spec->place };
	add_scopes(search, &spec, request->spec->condition);
	add_sought(search, spec);
}

const char *sought_name(const struct sought *sought)
{
	return sought->within ? sought->place->text : spec_name(sought->request->spec);
}

bool sought_is_in_named_file(const struct sought *sought)
{
	return !sought->within && sought->request->target.kind == TARGET_FILE;
}

struct image_set search_new_images(const struct search *search)
{
	return (struct image_set){ .debug_dirs = search->images->debug_dirs,
		                   .source_dirs = search->images->source_dirs };
}

static struct seen_file *see(struct look *look, const struct code_file *file)
{
	struct search *search = look->search;
	struct seen_file **latest =
		MAP_ENTER(&search->arena, &search->by_id, KEY(file->version.id), struct seen_file *);
	if (*latest && !(*latest)->is_overwritten &&
	    ((*latest)->is_probed || file_versions_are_equal((*latest)->version, file->version)))
		return *latest;
	struct image *image = code_file_open(file, look->process->pid, &look->images);
	struct seen_file *seen = *latest = ARENA_NEW(&search->arena, struct seen_file);
	*seen = (struct seen_file){ .version = file->version,
		                    .path = arena_strdup(&search->arena, file->line.path),
		                    .is_readable = image != NULL,
		                    .is_program = image && image_is_program(image),
		                    .is_installed = file_is_installed(file->line.path),
		                    .answers = ARENA_ARRAY(&search->arena, struct answer, search->sought.count) };
	seen->is_tool = seen->is_program && file_is_tool(seen->path);
	struct error *error = image ? NULL : code_file_check_program(file, look->process->pid, &look->images);
	if (error)
		seen->why_not_searched = arena_printf(&search->arena, "%s%s%s", error->message, error->hint ? "; " : "",
		                                      error->hint ? error->hint : "");
	error_free(error);
	PUSH(&search->arena, &search->files, seen);
	return seen;
}

/* The loader has private copies of malloc and the like. musl's is the C library too, and is called otherwise. */
static bool is_dynamic_loader(const struct seen_file *file)
{
	return starts_with(base_name(file->path), "ld-linux");
}

static enum fit read_fit(struct look *look, size_t at, const struct sought *sought)
{
	const struct seen_file *file = look->seen[at];
	bool is_the_users = file->is_subject || (!file->is_tool && !file->is_installed);
	if (!file->is_readable || (place_means_every_function(sought->place) && !is_the_users))
		return FIT_NONE;
	struct image *image = code_file_open(&look->process->files.items[at], look->process->pid, &look->images);
	enum fit fit = image ? place_fit(sought->place, image, look->search->skips_inlined) : FIT_NONE;
	/* A compiler has a method for every everyday name. */
	return fit == FIT_LOOSE && file->is_tool ? FIT_NONE : fit;
}

static enum fit fit_in(struct look *look, size_t at, const struct sought *sought)
{
	struct answer *answer = &look->seen[at]->answers[sought->index];
	if (answer->fit == FIT_UNKNOWN)
		answer->fit = read_fit(look, at, sought);
	return answer->fit;
}

static bool has_scopes(const struct sought *sought)
{
	FOR_EACH(scope, &sought->scopes)
		if (!(*scope)->is_probed && !(*scope)->is_found)
			return false;
	return true;
}

/* One whose within() names a function in a library waits until that is loaded. */
static void add_find(struct look *look, struct find find)
{
	if (!find.file->answers[find.sought->index].is_tried && has_scopes(find.sought))
		PUSH(look->arena, &look->finds, find);
}

/* The name is resolved only now, as the run itself may have made the file. */
static bool is_meant_by(struct arena *arena, const char *name, const struct seen_file *file)
{
	const char *command = loader_find_command(arena, name);
	return loader_name_matches(name, base_name(file->path)) || same_text(file_real_path(arena, name), file->path) ||
	       (command && same_text(file_real_path(arena, command), file->path));
}

static void look_in_named_file(struct look *look, struct sought *sought)
{
	for (size_t at = 0; at < look->process->files.count; at++) {
		struct seen_file *file = look->seen[at];
		struct answer *answer = &file->answers[sought->index];
		if (answer->fit == FIT_UNKNOWN)
			answer->fit = file->is_readable && is_meant_by(look->arena, sought->request->target.name, file)
			                      ? FIT_EXPORTED
			                      : FIT_NONE;
		if (answer->fit != FIT_NONE)
			add_find(look, (struct find){ sought, file, answer->fit, false });
	}
}

static void look_in_libraries(struct look *look, struct sought *sought, enum fit in_program)
{
	for (size_t at = 0; at < look->process->files.count; at++) {
		struct seen_file *file = look->seen[at];
		enum fit fit = at == look->program || is_dynamic_loader(file) ? FIT_NONE : fit_in(look, at, sought);
		bool is_in_reserve = fit < FIT_EXPORTED && file->is_installed;
		if (fit == FIT_NONE || (fit < FIT_EXPORTED && in_program != FIT_NONE) ||
		    (fit == FIT_LOOSE && sought->is_exported) || (is_in_reserve && sought->is_found))
			continue;
		sought->is_exported |= fit == FIT_EXPORTED;
		sought->is_found |= !is_in_reserve;
		add_find(look, (struct find){ sought, file, fit, is_in_reserve });
	}
}

static void look_for(struct look *look, struct sought *sought)
{
	struct seen_file *program = look->program < look->process->files.count ? look->seen[look->program] : NULL;
	enum fit fit = program ? fit_in(look, look->program, sought) : FIT_NONE;
	bool has_libraries = !program || !program->is_tool || (look->process->is_foreseen && !sought->is_found);
	if (fit <= FIT_LOOSE && has_libraries)
		look_in_libraries(look, sought, fit);
	if (!program || fit == FIT_NONE || (fit == FIT_LOOSE && sought->is_exported))
		return;
	sought->is_found = true;
	*MAP_ENTER(&look->search->arena, &sought->programs, KEY(program->version.id.inode), struct seen_file *) =
		program;
	add_find(look, (struct find){ sought, program, fit, false });
}

find_list search_look(struct search *search, struct arena *arena, const struct loaded_process *process)
{
	size_t count = process->files.count;
	struct look look = { .search = search,
		             .process = process,
		             .seen = ARENA_ARRAY(arena, struct seen_file *, count),
		             .program = count,
		             .images = search_new_images(search),
		             .arena = arena };
	look.images.avoids_debuginfod = !process->is_foreseen;
	for (size_t at = count; at-- > 0;) {
		look.seen[at] = see(&look, &process->files.items[at]);
		look.program = look.seen[at]->is_program ? at : look.program;
	}
	if (process->is_subject && look.program < count)
		look.seen[look.program]->is_subject = true;
	FOR_EACH(sought, &search->sought) {
		if (sought_is_in_named_file(*sought))
			look_in_named_file(&look, *sought);
		else
			look_for(&look, *sought);
	}
	image_set_free(&look.images);
	return look.finds;
}

void find_mark_tried(const struct find *find)
{
	find->file->answers[find->sought->index].is_tried = true;
}

bool find_is_hidden(const struct find *find, const struct process *process)
{
	const struct sought *sought = find->sought;
	if (find->file->is_program || !sought->programs.entries)
		return false;
	FOR_EACH(mapping, &process->map) {
		struct seen_file **program =
			mapping->file ? map_find(&sought->programs, KEY(mapping->file->inode)) : NULL;
		if (program && !(*program)->is_overwritten && same_text((*program)->path, mapping->file->path))
			return (*program)->answers[sought->index].fit > FIT_LOOSE || find->fit < FIT_EXPORTED;
	}
	return false;
}

void search_free(struct search *search)
{
	FOR_EACH(sought, &search->sought)
		error_free((*sought)->failure);
	arena_free(&search->arena);
}
