/*
 * A watchpoint covers 1, 2, 4 or 8 bytes, aligned to their size. An engine reports them whole, before and after each
 * write, and `old` and `new` are the variable's part of them:
 *
 *     struct { long id; unsigned kind:3, state:4; } task;     task.state%write
 *
 *     watched     1 byte at &task + 8
 *     new         4 bits of REGISTER_NEW_BYTES, from bit 3
 */
#include "probe/watched.h"

#include "base/notebook.h"
#include "dwarf/debug_info.h"
#include "dwarf/names/globals.h"
#include "image/debug_file.h"
#include "image/relocations.h"
#include "image/symbol_names.h"
#include "image/symbols.h"
#include "probe/values/terms.h"

enum { LARGEST_WATCHED = 8 };

static const struct abilities any_engine = { .name = "any", .has_recorder = true };

static struct point point_in(struct arena *arena, struct image *image, uint64_t address)
{
	struct routine *routine = ARENA_NEW(arena, struct routine);
	*routine = (struct routine){ .image = image, .entry = address, .self.routine = routine };
	return (struct point){ .instance = &routine->self, .address = address, .is_entry = true };
}

static const struct term *root_of(const struct term *term)
{
	while (term->left)
		term = term->left;
	return term;
}

/* By its own name, or by what that stands for in C++ or Rust. */
static const struct symbol *variable_symbol(struct image *image, const char *name, size_t *count)
{
	const struct symbol *found = symbol_named(image, name, count);
	if (found || path_last(name) == name)
		return found;
	FOR_EACH(symbol, &image_symbols(image)->all) {
		bool may_match = symbol->kind == SYMBOL_DATA && strstr(symbol->name, path_last(name));
		AUTO_FREE char *demangled = may_match ? symbol_demangle(symbol->name, false) : NULL;
		if (demangled && path_ends_with(demangled, name) && (!found || found->address != symbol->address)) {
			found = symbol;
			++*count;
		}
	}
	return found;
}

/* Without debug info there is only its size to go by. A program's copy is left to the library, which may have more. */
static bool find_symbol(struct arena *arena, struct image *image, const struct term *term, struct object *object)
{
	size_t count = 0;
	const struct symbol *symbol =
		term->kind == TERM_NAME && !term->file ? variable_symbol(image, term->name, &count) : NULL;
	if (count != 1 || symbol->kind != SYMBOL_DATA || !symbol->size || image_copy_of(image, term->name))
		return false;
	uint64_t slot = image_variable_slot(image, symbol->address, NULL);
	const struct expr *address =
		slot ? expr_load(arena, expr_address(arena, slot), 8, SPACE_OWN) : expr_address(arena, symbol->address);
	bool is_number = symbol->size <= LARGEST_WATCHED && !(symbol->size & (symbol->size - 1));
	const struct type *type = is_number ? type_integer(arena, (unsigned)symbol->size, false)
	                                    : type_array(arena, type_integer(arena, 1, false), true, symbol->size);
	*object = (struct object){ type, location_memory(arena, address, SPACE_OWN), 0 };
	return true;
}

static struct lookup lookup_in(struct lookup_context *context, const struct spec *spec, struct image *image)
{
	struct match *match = ARENA_NEW(context->arena, struct match);
	match->point = point_in(context->arena, image, 0);
	return lookup_at(context, spec, match, &match->point, false);
}

static bool is_described(const struct lookup *lookup, const struct term *root)
{
	return root->kind == TERM_NAME && (lookup_has_name(lookup, root->name) || lookup_is_package(lookup, root));
}

bool watched_is_in(const struct place *place, struct image *image)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct lookup_context context = { .arena = &arena, .abilities = &any_engine };
	struct spec spec = { .place = *place };
	struct lookup lookup = lookup_in(&context, &spec, image);
	struct object object;
	return is_described(&lookup, root_of(place->written)) || find_symbol(&arena, image, place->written, &object);
}

static struct error *not_found(struct arena *arena, const struct term *root, const image_list *images)
{
	struct image *first = images->items[0];
	if (image_copy_of(first, root->name))
		return error_because(error_hint(error_new("'%s' is a library's variable, of which %s has a copy",
		                                          root->name, first->name),
		                                "name that library with -x, or no file; the copy is then watched"),
		                     CAUSE_NO_SUCH_NAME);
	struct nearest nearest = { .wanted = root->name };
	FOR_EACH(symbol, &image_symbols(first)->all)
		if (symbol->kind == SYMBOL_DATA)
			nearest_offer(&nearest, symbol->name);
	struct error *error = error_new("no global variable '%s' in %s%s", root->name, first->name,
	                                images->count > 1 ? " or its libraries" : "");
	error = debug_info_of(first)->dwarf
	                ? error_hint(error, "%sonly what is declared outside any function can be watched",
	                             nearest_question(arena, &nearest))
	                : error_hint(error, "%smembers and static variables need debug info: %s",
	                             nearest_question(arena, &nearest), debug_file_advice(first));
	return error_because(error, CAUSE_NO_SUCH_NAME);
}

static struct image *first_that_has(const struct place *place, const image_list *images)
{
	FOR_EACH(image, images)
		if (watched_is_in(place, *image))
			return *image;
	return NULL;
}

static struct error *find_variable(struct planner *planner, const struct place *place, struct image *image,
                                   struct object *object)
{
	struct drafts drafts = planner_drafts(planner, &any_engine);
	struct spec spec = { .text = place->written_source, .place = *place };
	struct lookup lookup = lookup_in(&drafts.context, &spec, image);
	if (!is_described(&lookup, root_of(place->written)) &&
	    find_symbol(&planner->arena, image, place->written, object))
		return NULL;
	return term_object(&lookup, place->written, object);
}

/* The library's own address of a variable that the program has a copy of. */
static bool find_original(struct image *library, struct image *program, uint64_t *address)
{
	const struct symbol *copy = symbol_data_containing(program, *address);
	const struct symbol *original = copy ? symbol_named(library, copy->name, NULL) : NULL;
	if (original)
		*address += original->address - copy->address;
	return original != NULL;
}

/*
 * A library reaches its exported variable through a slot, since the program may have a copy. The offset may lead from
 * one such copy to another. The result is the library's own: which is the live one is asked in each process.
 */
static bool follow_slot(struct image *image, uint64_t slot, int64_t offset, uint64_t *address)
{
	const char *name = image_slot_name(image, slot);
	const struct symbol *symbol = name ? symbol_named(image, name, NULL) : NULL;
	if (!symbol || image_variable_slot(image, 0, name) != slot)
		return false;
	*address = symbol->address + (uint64_t)offset;
	if ((uint64_t)offset < symbol->size)
		return true;
	FOR_EACH(program, &image->set->images) {
		uint64_t copy = image_copy_of(*program, name);
		*address = copy + (uint64_t)offset;
		if (copy && find_original(image, *program, address))
			return true;
	}
	return false;
}

static struct error *find_address(const struct location *location, struct image *image, uint64_t *address)
{
	if (location->kind == LOCATION_MISSING)
		return error_new("it cannot be watched (%s)", location->reason->text);
	if (location->kind != LOCATION_MEMORY)
		return error_hint(error_new("it is not in memory, so nothing writes it"),
		                  "it is a constant, or the optimiser has made it one");
	int64_t offset, slot_offset = 0;
	const struct expr *base = expr_base(location->expr, &offset);
	const struct expr *slot = base->kind == EXPR_LOAD ? expr_base(base->left, &slot_offset) : NULL;
	if (expr_contains(base, EXPR_TLS))
		return error_hint(error_new("each thread has its own, so it cannot be watched"),
		                  "probe the lines that write it");
	*address = base->number + (uint64_t)offset;
	if (base->kind != EXPR_ADDRESS &&
	    !(slot && slot->kind == EXPR_ADDRESS &&
	      follow_slot(image, slot->number + (uint64_t)slot_offset + base->number, offset, address)))
		return error_hint(error_new("it has no fixed address, so it cannot be watched"),
		                  "name a global, or a member or an element of one, with no pointer on the way");
	*address += location->skipped_bits / 8;
	const struct segment *segment = image_segment_at(image, *address);
	return segment && segment->writable ? NULL : error_new("it is in no writable part of %s", image->name);
}

/* A string would be read after the write, when the old one may have gone. */
static struct object part_of_bytes(struct arena *arena, struct object variable, unsigned bytes, uint64_t first_bit,
                                   uint64_t bits)
{
	if (variable.type->kind == TYPE_POINTER && variable.type->target->is_character)
		variable.type = type_renamed(arena, type_pointer(arena, &type_void), variable.type->name);
	variable.location = location_part(arena, location_value(arena, expr_register(arena, bytes)), first_bit, bits);
	return variable;
}

static struct error *cover(struct arena *arena, struct object variable, uint64_t *address, struct watched *watched,
                           bool *has_neighbours)
{
	uint64_t bits = variable.bit_size ? variable.bit_size : type_size(variable.type) * 8;
	if (!bits || bits > LARGEST_WATCHED * 8)
		return error_hint(error_new("it has %" PRIu64 " bytes, and a watchpoint covers 1 to %d", bits / 8,
		                            LARGEST_WATCHED),
		                  "name one of its members or elements");
	for (watched->size = 1; watched->size <= LARGEST_WATCHED; watched->size *= 2) {
		uint64_t first_bit = *address % watched->size * 8 + variable.location->skipped_bits % 8;
		if (first_bit + bits > watched->size * 8)
			continue;
		*address -= *address % watched->size;
		*has_neighbours = bits < watched->size * 8;
		watched->before = part_of_bytes(arena, variable, REGISTER_OLD_BYTES, first_bit, bits);
		watched->after = part_of_bytes(arena, variable, REGISTER_NEW_BYTES, first_bit, bits);
		return NULL;
	}
	return error_new("it lies across a multiple of %d bytes, which one watchpoint cannot cover", LARGEST_WATCHED);
}

static struct error *check_request(const struct planner *planner, const struct place *place, const image_list *images)
{
	size_t count = 0;
	FOR_EACH(located, &planner->located)
		count += (*located)->probe.request->spec->place.kind == PLACE_WRITE;
	if (!planner->is_for_recording)
		return error_hint(error_usage("only a recording can watch a variable"),
		                  "use 'probectl record'; its hits have 'old' and 'new'");
	if (root_of(place->written)->kind != TERM_NAME)
		return error_usage("%%write needs a global variable, or a member or an element of one");
	if (images->items[0]->kind != IMAGE_PROGRAM)
		return error_new("only a program's variables can be watched, and not the kernel's");
	if (count > MOST_WATCHPOINTS)
		return error_hint(error_new("the processor has only %d watchpoints", MOST_WATCHPOINTS),
		                  "watch the others in another run");
	return NULL;
}

struct error *watched_find(struct planner *planner, const struct place *place, const image_list *images,
                           struct image **image, match_list *matches)
{
	struct arena *arena = &planner->arena;
	struct watched *watched = ARENA_NEW(arena, struct watched);
	struct object variable;
	uint64_t address = 0;
	bool has_neighbours = false;
	TRY(check_request(planner, place, images));
	struct image *owner = first_that_has(place, images);
	if (!owner)
		return not_found(arena, root_of(place->written), images);
	*image = owner;
	TRY(find_variable(planner, place, owner, &variable));
	if (variable.type->kind == TYPE_REFERENCE)
		return error_hint(error_new("it is a reference, so it cannot be watched"),
		                  "name the variable that it refers to");
	TRY(find_address(variable.location, *image, &address));
	TRY(cover(arena, variable, &address, watched, &has_neighbours));
	if (has_neighbours)
		note_about(planner->images->notes, NOTE_FOR_RECORDING, place->text,
		           ": a watchpoint covers its neighbours too, whose writes are hits; add 'if old != new'");
	*matches = (match_list){ 0 };
	PUSH(arena, matches, { .point = point_in(arena, *image, address), .watched = watched });
	return NULL;
}
