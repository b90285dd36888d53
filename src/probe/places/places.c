#include "probe/places/places.h"

#include "base/notebook.h"
#include "dwarf/die.h"
#include "dwarf/language_rules.h"
#include "dwarf/names/folding.h"
#include "dwarf/names/go_wrappers.h"
#include "dwarf/optimised.h"
#include "dwarf/points/lost_calls.h"
#include "dwarf/points/recursion.h"
#include "image/debug_file.h"
#include "image/kernel/kallsyms.h"
#include "image/symbols.h"
#include "probe/places/advice.h"
#include "probe/places/futures.h"
#include "probe/places/place_lines.h"
#include "probe/places/sdt_index.h"
#include "probe/places/target.h"

const char *place_module_with(struct image_set *set, const char *function)
{
	FOR_EACH(owner, &kallsyms_of(set)->owners)
		FOR_EACH(symbol, &owner->table.all)
			if (owner->module && text_matches(function, symbol->name))
				return owner->module;
	return NULL;
}

/* A bare name does not mean these: every Go tool that a script starts has a runtime.lock and a runtime.main. */
static string_list go_functions_ending_in(struct arena *arena, struct image *image, const char *name)
{
	string_list names = { 0 };
	const char *tail = arena_printf(arena, ".%s", name);
	FOR_EACH(symbol, &image_symbols(image)->all)
		if (symbol->is_go && ends_with(symbol->name, tail))
			PUSH(arena, &names, symbol->name);
	return names;
}

static struct error *function_not_found(struct arena *arena, const struct function_query *query,
                                        const image_list *images)
{
	struct image *first = images->items[0];
	bool has_dwarf = debug_info_of(first)->dwarf && !debug_info_of(first)->problem;
	if (query->file && !has_dwarf)
		return debug_info_missing(first, "FUNC@FILE");
	struct nearest nearest = { .wanted = query->name };
	FOR_EACH(image, images)
		functions_offer_names(arena, *image, &nearest);
	struct error *error =
		error_new("no function '%s'%s%s in %s%s", query->name, query->file ? " from " : "",
	                  query->file ? query->file : "", first->name, images->count > 1 ? " or its libraries" : "");
	if (first->elf && !elf_nextscn(first->elf, NULL))
		return error_hint(error,
		                  "%s has no section headers, which lead to its symbols; build it without sstrip",
		                  first->name);
	const char *module = first->kind == IMAGE_KERNEL ? place_module_with(first->set, query->name) : NULL;
	if (module)
		return error_hint(error, "the module %s has it: give -m %s", module, module);
	string_list in_go = go_functions_ending_in(arena, first, query->name);
	if (in_go.count)
		return error_hint(error, "in Go, give the package or the type too: %s", names_joined(arena, &in_go, 3));
	error = error_hint(error, "%s'probectl funcs %s' lists them all", nearest_question(arena, &nearest),
	                   target_option(arena, first));
	if (!has_dwarf && !nearest.count)
		error = error_hint(error, "%s. Static and inlined functions need debug info: %s", error->hint,
		                   debug_file_advice(first));
	return error;
}

static enum name_match best_match(const copy_list *copies)
{
	enum name_match best = NAME_DIFFERS;
	FOR_EACH(copy, copies)
		best = MAX(best, copy->match);
	return best;
}

/*
 * The first search that finds the name as it is spelled wins, even over an earlier one that finds another spelling of
 * it: scripts rely on what a literal name means. Of the others, the first of the best does.
 */
static copy_list search_images(struct arena *arena, struct function_query query, const image_list *images)
{
	copy_list best = { 0 };
	for (int pass = 0; pass < 2; pass++) {
		query.in_any_namespace = pass;
		FOR_EACH(image, images) {
			copy_list copies = functions_find(arena, *image, &query);
			if (best_match(&copies) > best_match(&best))
				best = copies;
			if (best_match(&best) == NAME_LITERAL)
				return best;
		}
	}
	return best;
}

static struct error *find_always_inlined(struct arena *arena, struct function_query query, const image_list *images)
{
	query.in_any_namespace = true;
	FOR_EACH(image, images) {
		string_list names = functions_inlined_unseen(arena, *image, &query, NAME_LOOSE);
		if (names.count && !query.file)
			return error_hint(
				error_new("%s is always inlined, and %s has no debug info to find its copies by",
			                  names.items[0], (*image)->name),
				"probe a caller, or build without -w and do not strip");
	}
	return NULL;
}

struct error *place_find_function(struct arena *arena, struct function_query query, const image_list *images,
                                  copy_list *copies)
{
	*copies = search_images(arena, query, images);
	if (copies->count)
		return NULL;
	TRY(find_always_inlined(arena, query, images));
	return function_not_found(arena, &query, images);
}

/* Each is a way for calls of a Go function to pass unseen. */
static void note_go_doubts(struct arena *arena, struct function_query query, const copy_list *copies)
{
	enum { NAMED = 3 };
	struct image *image = copies->items[0].instance->routine->image;
	query.in_any_namespace = best_match(copies) == NAME_LOOSE;
	string_list inlined = functions_inlined_unseen(arena, image, &query, MIN(best_match(copies), NAME_EQUIVALENT));
	if (inlined.count)
		note_about(image->set->notes, NOTE_FOR_RECORDING, names_joined(arena, &inlined, NAMED),
		           ": some calls are inlined, and without debug info those are not counted; probe a caller, or "
		           "build without -w and do not strip");
	const char *wrapped = copies->count == 1 ? go_wrapped_name(arena, copies->items[0].instance) : NULL;
	if (wrapped)
		note_about(image->set->notes, NOTE_FOR_RECORDING, copies->items[0].name,
		           ": the compiler made this wrapper, which only some calls pass through; probe %s for all",
		           wrapped);
}

static struct error *add_address(struct arena *arena, struct routine *routine, uint64_t address, const char *func,
                                 match_list *matches)
{
	const struct code *code = routine_code(routine);
	const struct instruction *instruction = code_containing(code, address);
	const char *name = instance_name(arena, &routine->self);
	uint64_t offset = address - routine->entry;
	if (!ranges_contain(&routine->self.ranges, address))
		return error_hint(error_new("%s+%" PRIu64 " is past the end of the function", name, offset),
		                  "it is %" PRIu64 " bytes long", routine->self.ranges.items[0].end - routine->entry);
	/* Where there is no file to decode, the kernel checks for itself. */
	if (!instruction && routine->image->elf)
		return error_new("the code of %s cannot be decoded as far as 0x%" PRIx64, name, address);
	if (instruction && instruction->address != address)
		return error_hint(error_new("%s+%" PRIu64 " is in the middle of an instruction", name, offset),
		                  "instructions start at +%" PRIu64 " and +%" PRIu64,
		                  instruction->address - routine->entry, instruction_end(instruction) - routine->entry);
	struct point point = point_at_address(routine, address);
	PUSH(arena, matches, { point, .func = func ? func : instance_name(arena, point.instance) });
	return NULL;
}

static struct error *add_offsets(struct arena *arena, const struct place *place, const copy_list *copies,
                                 match_list *matches)
{
	const struct function_copy *only = NULL;
	size_t routines = 0;
	FOR_EACH(copy, copies) {
		if (copy->instance->parent)
			continue;
		routines++;
		only = copy;
	}
	if (!only || routines != 1)
		return error_hint(
			error_new("an offset needs one function, and '%s' has %zu copies that are not inlined",
		                  place->function, routines),
			"name one by its file or its symbol, or give a line");
	struct routine *routine = only->instance->routine;
	if (copies->count > 1)
		note_about(routine->image->set->notes, NOTE_FOR_RECORDING, place->text,
		           ": the inlined copies have no such offset, and are left out");
	return add_address(arena, routine, routine->entry + place->number, only->name, matches);
}

/* One implementation of an IFUNC may jump to another, and that is no second call. */
static void bypass_siblings(struct arena *arena, const struct function_copy *copy, const copy_list *copies,
                            struct point *point)
{
	FOR_EACH(sibling, copies) {
		struct routine *routine = sibling->instance->routine;
		if (!sibling->by_ifunc || sibling == copy || !same_text(sibling->name, copy->name))
			continue;
		FOR_EACH(instruction, &routine_code(routine)->instructions)
			if (instruction_jumps(instruction) && instruction->target == point->address)
				PUSH(arena, &point->bypasses, { routine, instruction, true });
	}
}

static const char *describe_inlining(struct arena *arena, const struct place *place, size_t copies, size_t without_code)
{
	return arena_printf(arena, "%s (%zu cop%s%s)", place->text, copies, copies == 1 ? "y" : "ies",
	                    without_code ? arena_printf(arena, ", %zu with no code and so no hits", without_code) : "");
}

/* Looking for a folded twin is too slow for each function of a large glob. */
static void note_doubts_of_copy(struct arena *arena, const struct place *place, const struct function_copy *copy,
                                bool looks_for_twin)
{
	const struct notes *notes = copy->instance->routine->image->set->notes;
	if (!copy->instance->parent && calls_may_be_dropped(copy->instance->routine))
		note_about(notes, NOTE_FOR_RECORDING, copy->name,
		           ": the count may be off, as it has no side effect, so the optimiser may have dropped calls; "
		           "probe a caller%s",
		           advice_to_rebuild(arena, copy->instance->routine, REBUILD_LESS_OPTIMISED));
	unsigned loop = copy->instance->parent ? 0 : recursion_made_a_loop(copy->instance->routine);
	if (loop)
		note_about(notes, NOTE_FOR_RECORDING, arena_printf(arena, "%s (line %u)", copy->name, loop),
		           ": the count may be off, as a recursive call seems to have become a loop, which is "
		           "no call; probe a line of it%s",
		           advice_to_rebuild(arena, copy->instance->routine, REBUILD_NO_TAIL_CALLS));
	const char *twin = copy->folded_with;
	if (!twin && looks_for_twin)
		twin = routine_folded_with(copy->instance->routine);
	if (twin && same_text(twin, copy->name) && !same_text(twin, instance_name(arena, copy->instance)))
		twin = instance_name(arena, copy->instance);
	if (twin)
		note_folded(arena, place, copy->instance->routine, twin);
}

static void add_entries(struct arena *arena, const struct place *place, const copy_list *copies, match_list *matches)
{
	enum { FEW = 16 };
	size_t without_code = 0, optimised = 0;
	const struct routine *host = NULL; /* of a copy that is either */
	struct routine *first = copies->items[0].instance->routine;
	const struct notes *notes = first->image->set->notes;
	FOR_EACH(copy, copies) {
		point_list points = { 0 };
		points_at_entry(arena, copy->instance, &points);
		without_code += !points.count;
		bool is_optimised = copy->instance->parent && routine_is_optimised(copy->instance->routine);
		optimised += is_optimised;
		if (is_optimised || !points.count)
			host = copy->instance->routine;
		FOR_EACH(point, &points) {
			if (copy->by_ifunc)
				bypass_siblings(arena, copy, copies, point);
			PUSH(arena, matches, { *point, .func = copy->name, .symbol = copy->symbol });
		}
		note_doubts_of_copy(arena, place, copy, copies->count <= FEW);
	}
	if (!host && copies->count == 1 && is_inlined_without_trace(first))
		note_about(
			notes, NOTE_FOR_RECORDING, place->text,
			": the count may be off, as calls from its own file seem to have been inlined without a trace; "
			"probe a caller%s",
			advice_to_rebuild(arena, first, REBUILD_NO_INLINING));
	Dwarf_Die die = first->self.die;
	if (!host && routine_rules(first)->drops_empty_copies && first->self.has_die &&
	    dwarf_hasattr(&die, DW_AT_abstract_origin))
		note_about(
			notes, NOTE_FOR_RECORDING, place->text,
			": the count may be off, as it is also inlined, and a copy that left no code of its own is not "
			"seen; probe a caller%s",
			advice_to_rebuild(arena, first, REBUILD_NO_INLINING));
	if (host)
		note_about(notes, NOTE_FOR_RECORDING,
		           describe_inlining(arena, place, MAX(optimised, without_code), without_code),
		           ": inlined and optimised, so calls that the optimiser removed, merged or copied are not "
		           "counted exactly; probe a caller%s",
		           advice_to_rebuild(arena, host, REBUILD_NO_INLINING));
}

/* The start-up code that the compiler links into every program. One of the program's own has debug info. */
static bool is_c_runtimes(const struct function_copy *copy)
{
	static const char *const names[] = { "_start",
		                             "_init",
		                             "_fini",
		                             "frame_dummy",
		                             "call_weak_fn",
		                             "register_tm_clones",
		                             "deregister_tm_clones",
		                             "__do_global_ctors_aux",
		                             "__do_global_dtors_aux",
		                             "__libc_csu_init",
		                             "__libc_csu_fini",
		                             "_dl_relocate_static_pie" };
	for (size_t i = 0; i < COUNT_OF(names) && !instance_has_signature(copy->instance); i++)
		if (same_text(copy->name, names[i]))
			return true;
	return false;
}

/* A glob means them only if it matches nothing else. */
static void leave_out_c_runtime(copy_list *copies)
{
	bool has_others = false;
	FOR_EACH(copy, copies)
		has_others |= !is_c_runtimes(copy);
	if (has_others)
		KEEP_IF(copy, copies, !is_c_runtimes(copy));
}

static void note_modules_left_out(struct image *image, const struct place *place)
{
	bool is_kernel_glob = image->kind == IMAGE_KERNEL && !place->file && text_is_glob(place->function);
	const char *module = is_kernel_glob ? place_module_with(image->set, place->function) : NULL;
	if (module)
		note_about(image->set->notes, NOTE_FOR_RECORDING, place->function,
		           ": modules are left out, and %s has such a function too; repeat the spec after -m %s",
		           module, module);
}

static struct error *find_in_function(struct arena *arena, const struct place *place, const image_list *images,
                                      bool skips_inlined, match_list *matches)
{
	bool by_line = place->kind == PLACE_PATTERN || place->kind == PLACE_LINES ||
	               (place->kind == PLACE_LINE && place->number);
	struct function_query query = { place->function, place->file, false,
		                        skips_inlined,   by_line,     place->kind == PLACE_CALL };
	copy_list copies = { 0 };
	struct error *error = place_find_function(arena, query, images, &copies);
	if (!copies.count)
		return error;
	leave_out_c_runtime(&copies);
	note_modules_left_out(images->items[0], place);
	if (place->kind == PLACE_OFFSET)
		return add_offsets(arena, place, &copies, matches);
	if (!by_line) {
		note_go_doubts(arena, query, &copies);
		if (place->kind == PLACE_CALL || place->kind == PLACE_RETURN)
			TRY(futures_take(arena, place, &copies, matches));
		if (copies.count)
			add_entries(arena, place, &copies, matches);
		return matches->count
		               ? NULL
		               : error_new("'%s' was optimised away: no copy of it has any code", place->function);
	}
	line_sets sets = line_sets_of_copies(arena, &copies);
	if (!sets.count)
		return debug_info_missing(copies.items[0].instance->routine->image, "a source line");
	return line_sets_find(arena, &sets, place, matches);
}

static struct error *find_in_file(struct arena *arena, const struct place *place, const image_list *images,
                                  match_list *matches)
{
	FOR_EACH(image, images) {
		line_sets sets = line_sets_of_file(*image, place->file);
		if (sets.count)
			return line_sets_find(arena, &sets, place, matches);
	}
	return file_not_found(images, place->file);
}

static struct error *find_address(struct arena *arena, struct image *image, uint64_t address, match_list *matches)
{
	if (!image_is_code(image, address))
		return error_hint(error_new("0x%" PRIx64 " is not in the code of %s", address, image->name),
		                  "give the address as nm or objdump shows it");
	struct routine *routine = routine_containing(image, address);
	if (!routine)
		return error_hint(error_new("no known function of %s contains 0x%" PRIx64, image->name, address),
		                  "an address is checked by decoding from its function's start; %s",
		                  debug_file_advice(image));
	return add_address(arena, routine, address, NULL, matches);
}

static const char *sdt_full_name(struct arena *arena, const struct sdt_note *sdt)
{
	return arena_printf(arena, "sdt_%s:%s", sdt->provider, sdt->name);
}

static struct error *sdt_not_found(struct arena *arena, const struct place *place, const image_list *images)
{
	struct nearest nearest = { .wanted = place->text };
	FOR_EACH(image, images) {
		sdt_list notes = sdt_index_find(arena, *image, "*", "*");
		FOR_EACH(sdt, &notes)
			nearest_offer(&nearest, sdt_full_name(arena, sdt));
	}
	return error_hint(error_new("no SDT probe '%s' in %s", place->text, images->items[0]->name),
	                  "%s'probectl funcs %s sdt_*' lists them all", nearest_question(arena, &nearest),
	                  target_option(arena, images->items[0]));
}

static struct error *find_sdt(struct arena *arena, const struct place *place, const image_list *images,
                              match_list *matches)
{
	FOR_EACH(image, images) {
		sdt_list notes = sdt_index_find(arena, *image, place->provider, place->function);
		FOR_EACH(sdt, &notes) {
			const char *name = sdt_full_name(arena, sdt);
			struct routine *routine = routine_containing(*image, sdt->address);
			if (!routine)
				return error_new("%s is in no known function, so its address cannot be checked", name);
			TRY(add_address(arena, routine, sdt->address, text_is_glob(place->text) ? name : NULL,
			                matches));
			matches->items[matches->count - 1].sdt = sdt;
		}
		if (matches->count)
			return NULL;
	}
	return sdt_not_found(arena, place, images);
}

struct error *place_find(struct arena *arena, const struct place *place, const image_list *images, bool skips_inlined,
                         struct image **image, match_list *matches)
{
	*matches = (match_list){ 0 };
	if (place->kind == PLACE_SDT)
		TRY(find_sdt(arena, place, images, matches));
	else if (place->kind == PLACE_ADDRESS)
		TRY(find_address(arena, images->items[0], place->number, matches));
	else if (place->function)
		TRY(find_in_function(arena, place, images, skips_inlined, matches));
	else
		TRY(find_in_file(arena, place, images, matches));
	*image = matches->items[0].point.instance->routine->image;
	return NULL;
}

/* Empty if there are none; place_find then says why. */
static line_sets line_sets_of_place(struct arena *arena, const struct place *place, const image_list *images,
                                    bool skips_inlined)
{
	line_sets sets = { 0 };
	if (place->function) {
		struct function_query query = { place->function, place->file, false, skips_inlined, true, false };
		copy_list copies = { 0 };
		error_free(place_find_function(arena, query, images, &copies));
		return line_sets_of_copies(arena, &copies);
	}
	for (size_t i = 0; i < images->count && !sets.count; i++)
		sets = line_sets_of_file(images->items[i], place->file);
	return sets;
}

const struct spec *place_take_next_line(struct arena *arena, const struct spec *spec, const image_list *images,
                                        bool skips_inlined)
{
	const struct place *place = &spec->place;
	if (place->kind != PLACE_LINE || !place->number)
		return spec;
	line_sets sets = line_sets_of_place(arena, place, images, skips_inlined);
	uint64_t number = line_sets_next_number(&sets, place->number);
	if (number == place->number)
		return spec;
	note_about(images->items[0]->set->notes, NOTE_FOR_RECORDING,
	           arena_printf(arena, "%s (now %s:%" PRIu64 ")", place->text,
	                        place->function ? place->function : place->file, number),
	           ": the line has no code of its own, so the next that has is taken");
	struct spec *moved = arena_copy(arena, spec, sizeof(*spec));
	moved->place.number = number;
	return moved;
}
