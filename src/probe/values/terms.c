#include "probe/values/terms.h"

#include "base/notebook.h"

#include "image/loader/thread_local.h"
#include "image/relocations.h"
#include "image/symbols.h"
#include "probe/returns/return_lines.h"
#include "probe/values/arithmetic.h"
#include "probe/values/constants.h"
#include "probe/values/containers.h"
#include "probe/values/elements.h"
#include "probe/values/linked.h"
#include "probe/values/moment.h"
#include "probe/values/recorded_names.h"
#include "value/classes.h"

struct error *term_error(const struct lookup *lookup, const struct term *term, struct error *error)
{
	return error ? error_at(error, lookup->spec->text, term->span) : NULL;
}

static struct object computed(struct lookup *lookup, const struct type *type, const struct expr *value)
{
	return (struct object){ type, location_value(lookup->arena, value), 0 };
}

static struct object raw_memory(struct lookup *lookup, const struct expr *address, int64_t offset, bool user)
{
	address = expr_with(lookup->arena, OP_ADD, address, (uint64_t)offset);
	return (struct object){ &raw_word, location_memory(lookup->arena, address, user ? SPACE_USER : SPACE_OWN), 0 };
}

struct error *term_referent(struct lookup *lookup, const struct term *term, struct object *object)
{
	TRY(term_object(lookup, term, object));
	if (object->type->kind == TYPE_REFERENCE)
		*object = object_target(lookup->arena, *object);
	return NULL;
}

struct error *term_integer(struct lookup *lookup, const struct term *term, struct number *number)
{
	TRY(term_number(lookup, NULL, term, number));
	if (number->is_real)
		return term_error(lookup, term,
		                  error_new("this is %s, not an integer or a pointer",
		                            number->source ? number->source->name : "a float"));
	return NULL;
}

static struct error *register_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	unsigned number, size;
	const struct arch *arch = lookup->image->arch;
	if (!arch_find_register(arch, term->name, &number, &size))
		return error_hint(error_usage("%s has no register %%%s", arch->name, term->name),
		                  "registers are written like %%%s and %%%s", arch->registers[0].name,
		                  arch->registers[arch->sp].name);
	lookup->wants.is_pinned = true;
	const struct type *type = size == 8 ? &raw_word : type_integer(lookup->arena, size, false);
	*object = (struct object){ type, location_register(lookup->arena, number), 0 };
	return NULL;
}

static struct error *symbol_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	struct arena *arena = lookup->arena;
	const struct expr *address = expr_constant(arena, 0);
	if (term->name) {
		size_t count;
		const struct symbol *symbol = symbol_named(lookup->image, term->name, &count);
		uint64_t slot = image_variable_slot(lookup->image, 0, term->name);
		if (!slot && (!symbol || (count > 1 && !symbol->is_global)))
			return error_new("%s has %s called '%s'", lookup->image->name,
			                 symbol ? "several symbols" : "no symbol", term->name);
		address = slot ? expr_load(arena, expr_address(arena, slot), 8, SPACE_OWN)
		               : expr_address(arena, symbol->address);
	}
	*object = raw_memory(lookup, address, term->offset, false);
	return NULL;
}

static const struct expr *line_of_hit(const struct lookup *lookup)
{
	struct arena *arena = lookup->arena;
	if (!lookup->at_return) {
		unsigned line = point_position(&lookup->point).line;
		return line ? expr_constant(arena, line) : expr_missing(arena, UNREACHABLE("no line is known there"));
	}
	struct return_lines lines = return_lines_of(arena, lookup->point.instance->routine);
	return lines.points.count ? expr_new(arena, (struct expr){ .kind = EXPR_SAVED, .index = RETURN_LINE_WORD })
	                          : lines.otherwise;
}

static struct error *result_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	if (!lookup->at_return)
		return error_new("$retval cannot be part of what is read at entry");
	object_list results = lookup_results(lookup);
	uint64_t index = term->number ? term->number - 1 : 0;
	if (!results.count)
		return error_new("%s returns nothing", lookup->match->func);
	if (index >= results.count && !lookup->has_signature)
		return debug_info_missing_for(lookup->image, "a further result", lookup->match->func);
	if (index >= results.count)
		return error_new("%s has only %zu result%s", lookup->match->func, results.count, plural(results.count));
	*object = results.items[index];
	return NULL;
}

/* The C code of a cgo program has one. */
static const struct location *errno_location(struct lookup *lookup)
{
	if (routine_has_go_code(lookup->point.instance->routine))
		return location_missing(lookup->arena, UNREACHABLE("Go has no errno; its functions return the error"));
	return location_memory(lookup->arena, thread_local_errno_address(lookup->arena, lookup->image), SPACE_OWN);
}

static struct error *builtin_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	struct arena *arena = lookup->arena;
	const struct expr *sp = expr_register(arena, lookup->image->arch->sp);
	const struct type *integer = type_integer(arena, 4, true);
	switch (term->builtin) {
	case BUILTIN_RETVAL:
		return result_object(lookup, term, object);
	case BUILTIN_GOROUTINE:
		return lookup_goroutine(lookup, object);
	case BUILTIN_ARGUMENT:
		return lookup_argument(lookup, term->number - 1, object);
	case BUILTIN_STACK:
	case BUILTIN_STACK_SLOT:
		lookup->wants.is_pinned = true;
		*object = term->builtin == BUILTIN_STACK ? computed(lookup, &raw_word, sp)
		                                         : raw_memory(lookup, sp, (int64_t)(term->number * 8), false);
		return NULL;
	case BUILTIN_PID:
		*object = computed(lookup, integer, expr_context(arena, CONTEXT_PID));
		return NULL;
	case BUILTIN_TID:
		*object = computed(lookup, integer, expr_context(arena, CONTEXT_TID));
		return NULL;
	case BUILTIN_CPU:
		*object = computed(lookup, integer, expr_context(arena, CONTEXT_CPU));
		return NULL;
	case BUILTIN_LINE:
		*object = computed(lookup, integer, line_of_hit(lookup));
		return NULL;
	case BUILTIN_ERRNO:
		*object = (struct object){ type_renamed(arena, integer, "int"), errno_location(lookup), 0 };
		return NULL;
	case BUILTIN_DURATION:
		*object = computed(lookup, type_integer(arena, 8, true), expr_context(arena, CONTEXT_DURATION));
		return lookup->at_return ? NULL : error_new("$duration cannot be part of what is read at entry");
	default:
		return error_usage("this cannot be part of an expression");
	}
}

static void offer_members(const struct type *type, struct nearest *nearest, struct buf *all, unsigned depth)
{
	enum { LISTED_LENGTH = 200 };
	FOR_EACH(variant, &type_body(type)->variants) {
		nearest_offer(nearest, variant->member.name);
		if (all->length < LISTED_LENGTH)
			buf_printf(all, "%s%s", all->length ? ", " : "", variant->member.name);
	}
	FOR_EACH(member, &type_body(type)->members) {
		if ((!member->name || member->is_base) && depth < 4) {
			offer_members(member->type, nearest, all, depth + 1);
		} else if (member->name) {
			nearest_offer(nearest, member->name);
			if (all->length < LISTED_LENGTH)
				buf_printf(all, "%s%s", all->length ? ", " : "", member->name);
			else if (!ends_with(buf_string(all), "..."))
				buf_text(all, ", ...");
		}
	}
}

struct error *no_such_member(struct lookup *lookup, const struct type *type, const char *name)
{
	if (!type_is_record(type))
		return error_hint(error_new("%s has no members", type->name),
		                  "cast it, as in ((struct conn *)data)->fd");
	if (!type_body(type)->is_defined)
		return error_hint(error_new("%s is only declared in %s, so its members are not known", type->name,
		                            lookup->image->name),
		                  "read it by offset, as in +8(pointer):s32");
	struct nearest nearest = { .wanted = name };
	AUTO_BUF struct buf all = { 0 };
	offer_members(type, &nearest, &all, 0);
	return error_hint(error_new("%s has no member '%s'", type->name, name), "%sit has %s",
	                  nearest_question(lookup->arena, &nearest), all.length ? buf_string(&all) : "none");
}

/* The member of that name in what the holder holds, however deep. `derefs` counts the holders that it goes through. */
static bool find_held_member(struct arena *arena, struct object holder, const char *name, struct object *member,
                             unsigned *derefs)
{
	struct contents contents;
	if (*derefs == MOST_HOLDERS || !contents_of_holder(arena, holder, &contents))
		return false;
	struct object held = contents_held(arena, &contents);
	++*derefs;
	if (held.type->kind == TYPE_POINTER) {
		held = object_target(arena, held);
		++*derefs;
	}
	if (*derefs < MOST_HOLDERS && contents_of_holder(arena, held, &contents))
		return find_held_member(arena, held, name, member, derefs);
	return object_find_member(arena, held, name, member);
}

/* The fields of Rust's holders have common names, such as `data`. */
static void note_if_member_hides(const struct lookup *lookup, const struct term *term, struct object record,
                                 bool is_behind_pointer)
{
	struct object hidden;
	unsigned derefs = is_behind_pointer;
	if (!find_held_member(lookup->arena, record, term->name, &hidden, &derefs))
		return;
	const char *stars = arena_strndup(lookup->arena, "********************", derefs);
	note_about(lookup->image->set->notes, NOTE_FOR_RECORDING, spec_name(lookup->spec),
	           ": '%s' is a field of %s itself; for that of what it holds, write (%s%.*s).%s", term->name,
	           record.type->name, stars, (int)term->left->span.length, lookup->spec->text + term->left->span.start,
	           term->name);
}

/* "." follows a pointer too, as in Rust, Go and gdb; and then whatever holds something, unless it has the member. */
static struct error *member_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	struct arena *arena = lookup->arena;
	if (!term->arrow && lookup_is_package(lookup, term->left))
		return lookup_in_package(lookup, term->left->name, term->name, object);
	struct object record;
	struct contents holder;
	TRY(term_referent(lookup, term->left, &record));
	for (unsigned depth = 0;; depth++) {
		bool is_pointer = record.type->kind == TYPE_POINTER || (record.type->kind == TYPE_ARRAY && term->arrow);
		if (is_pointer)
			record = object_target(arena, record);
		const char *global = type_static_member(record.type, term->name);
		if (global)
			return lookup_name(lookup, global, NULL, object);
		if (depth && find_held_member(arena, record, term->name, object, &(unsigned){ 0 }))
			return NULL;
		if (object_find_member(arena, record, term->name, object)) {
			note_if_member_hides(lookup, term, record, is_pointer);
			return NULL;
		}
		if (container_member(arena, record, term->name, object) ||
		    object_find_promoted(arena, record, term->name, object))
			return NULL;
		if (depth == MOST_HOLDERS || !contents_of_holder(arena, record, &holder))
			return no_such_member(lookup, record.type, term->name);
		record = contents_held(arena, &holder);
	}
}

struct error *term_cast_type(struct lookup *lookup, const struct term *cast, const struct type **type)
{
	*type = lookup_type(lookup, cast->name);
	if (!*type && cast->kind == TERM_CAST && lookup_has_name(lookup, cast->name))
		return term_error(
			lookup, cast,
			error_hint(error_new("'%s' is a variable, but (%s) is read as a cast", cast->name, cast->name),
		                   "leave the parentheses out"));
	if (!*type)
		return term_error(lookup, cast,
		                  error_hint(error_new("%s has no type '%s'", lookup->image->name, cast->name),
		                             "compilers leave out the types that a program does not use"));
	for (uint64_t stars = 0; stars < cast->number; stars++)
		*type = type_pointer(lookup->arena, *type);
	return NULL;
}

static bool can_be_cast(const struct type *from, const struct type *to)
{
	if (to->kind == TYPE_FLOAT)
		return (to->size == 4 || to->size == 8) && (type_is_integral(from) || from->kind == TYPE_FLOAT);
	return type_is_integral(to) || (to->kind == TYPE_POINTER && from->kind != TYPE_FLOAT);
}

/* A register or a raw fetch has no type to convert from, so a cast says what its bits are. */
static struct error *cast_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	const struct type *type;
	TRY(term_cast_type(lookup, term, &type));
	TRY(term_referent(lookup, term->left, object));
	*object = contents_as_number(lookup->arena, *object);
	if (type->kind == TYPE_POINTER && object->type->kind == TYPE_POINTER)
		return pointer_convert(lookup->arena, object, type);
	if (object->type == &raw_word && (!type_is_record(type) || object->location->kind == LOCATION_MEMORY)) {
		object->type = type;
		return NULL;
	}
	if (!can_be_cast(object->type, type))
		return error_hint(error_new("%s cannot be cast to %s", object->type->name, type->name),
		                  "cast its address, as in *(%s *)&x", type->name);
	if (object->type->kind == TYPE_FLOAT && object->type->size > 8 && (type->kind != TYPE_FLOAT || type->size != 8))
		return error_hint(error_new("%s is read as a double, so as %s it could be wrong in its last digits",
		                            object->type->name, type->name),
		                  "cast it to double first");
	struct number number;
	TRY(term_number(lookup, NULL, term->left, &number));
	*object = number_as_object(lookup->arena, number, type);
	return NULL;
}

/* A literal, or the result of an operator. */
static struct error *computed_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	struct number number;
	TRY(term_number(lookup, NULL, term, &number));
	*object = number_object(lookup->arena, number);
	return NULL;
}

/* The room that a string literal takes, or the longest of a choice of them; 0 for any other term. */
static uint64_t literal_size(const struct term *term)
{
	if (term->kind != TERM_CHOICE)
		return term->kind == TERM_STRING ? term->number + 1 : 0;
	uint64_t then = literal_size(term->right), otherwise = literal_size(term->otherwise);
	return then && otherwise ? MAX(then, otherwise) : 0;
}

static struct error *literal_word(struct lookup *lookup, const struct term *term, uint64_t at, const struct expr **word)
{
	if (term->kind == TERM_STRING) {
		size_t size = at < term->number ? MIN(term->number - at, 8) : 0;
		*word = expr_constant(lookup->arena, size ? read_number(term->name + at, size) : 0);
		return NULL;
	}
	struct number condition;
	const struct expr *then = NULL, *otherwise = NULL;
	TRY(term_number(lookup, NULL, term->left, &condition));
	TRY(literal_word(lookup, term->right, at, &then));
	TRY(literal_word(lookup, term->otherwise, at, &otherwise));
	*word = expr_choice(lookup->arena, number_truth(lookup->arena, condition), then, otherwise);
	return NULL;
}

/* n ? "some" : "none". A literal has no address, so each word of the characters is chosen. */
static struct error *chosen_literal(struct lookup *lookup, const struct term *term, struct object *object)
{
	struct arena *arena = lookup->arena;
	uint64_t size = literal_size(term);
	piece_list words = { 0 };
	for (uint64_t at = 0; at < size; at += 8) {
		const struct expr *word = NULL;
		TRY(literal_word(lookup, term, at, &word));
		PUSH(arena, &words, { 64, location_value(arena, word) });
	}
	*object = (struct object){ type_array(arena, type_character(arena), true, size), location_pieces(arena, words),
		                   0 };
	return NULL;
}

static struct error *named_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	struct number constant;
	if (!constant_of_term(lookup, term, &constant))
		return lookup_name(lookup, term->name, term->file, object);
	*object = number_object(lookup->arena, constant);
	return NULL;
}

struct error *check_moment_mark(const struct lookup *lookup, const struct term *term)
{
	if (term->kind == TERM_AT_RETURN && !lookup->at_return)
		return error_new("@return cannot be part of what is read at entry");
	if (term->kind == TERM_AT_ENTRY && lookup->is_late)
		return error_hint(error_new("only a number or a pointer can be kept from the entry for the return"),
		                  "record it as an argument of its own");
	return NULL;
}

/* The mark has set the moment of the whole path, unless that is the return's: (p->buf@entry)[:$retval]. */
static struct error *marked_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	if (term->kind == TERM_AT_ENTRY && lookup->is_late) {
		TRY(term_referent(lookup->entry, term->left, object));
		if (type_is_scalar(object->type)) {
			*object = lookup_from_entry(lookup, *object);
			return NULL;
		}
	}
	TRY(check_moment_mark(lookup, term));
	return term_object(lookup, term->left, object);
}

/* The stack pointer shows whether a call that seems open has been left by longjmp. */
static struct object within_object(struct lookup *lookup, const struct term *term)
{
	struct arena *arena = lookup->arena;
	const size_t *scope = map_find(lookup->scope_of_term, POINTER_KEY(term));
	struct expr within = { .kind = EXPR_CONTEXT, .item = CONTEXT_WITHIN, .index = scope ? *scope : 0 };
	if (!lookup->match->event)
		within.left = expr_register(arena, lookup->image->arch->sp);
	return computed(lookup, type_integer(arena, 4, true),
	                scope ? expr_new(arena, within) : expr_missing(arena, &reason_unreachable));
}

static struct error *resolve(struct lookup *lookup, const struct term *term, struct object *object)
{
	struct arena *arena = lookup->arena;
	struct number base;
	switch (term->kind) {
	case TERM_NAME:
		return named_object(lookup, term, object);
	case TERM_STRING:
		*object = (struct object){ type_array(arena, type_character(arena), true, term->number + 1),
			                   location_bytes(arena, term->name, term->number + 1), 0 };
		return NULL;
	case TERM_REGISTER:
		return register_object(lookup, term, object);
	case TERM_SYMBOL:
		return symbol_object(lookup, term, object);
	case TERM_FETCH:
		TRY(term_integer(lookup, term->left, &base));
		*object = raw_memory(lookup, base.expr, term->offset, term->user);
		return NULL;
	case TERM_BUILTIN:
		return builtin_object(lookup, term, object);
	case TERM_MEMBER:
		return member_object(lookup, term, object);
	case TERM_INDEX:
		return indexed_object(lookup, term, object);
	case TERM_SLICE:
		return slice_object(lookup, term, object);
	case TERM_DEREFERENCE:
		return dereferenced_object(lookup, term, object);
	case TERM_SIZEOF:
		return size_object(lookup, term, object);
	case TERM_LENGTH:
		return length_object(lookup, term, object);
	case TERM_CONTAINER:
		return container_object(lookup, term, object);
	case TERM_LIST:
		return error_hint(error_new("a list can only be recorded whole, or counted with len()"),
		                  "for one node, write head->next->next");
	case TERM_WITHIN:
		*object = within_object(lookup, term);
		return NULL;
	case TERM_IS:
		return variant_test(lookup, term, object);
	case TERM_RECORDED:
		return recorded_object(lookup, term, object);
	case TERM_ADDRESS:
		TRY(term_referent(lookup, term->left, object));
		if (object->bit_size)
			return error_new("a bitfield has no address");
		*object =
			computed(lookup, type_pointer(arena, object->type), location_address(arena, object->location));
		return NULL;
	case TERM_CAST:
		return cast_object(lookup, term, object);
	case TERM_AT_ENTRY:
	case TERM_AT_RETURN:
		return marked_object(lookup, term, object);
	default:
		return literal_size(term) ? chosen_literal(lookup, term, object)
		                          : computed_object(lookup, term, object);
	}
}

struct error *term_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	if (term == lookup->ready.term) {
		*object = lookup->ready.object;
		return NULL;
	}
	if (lookup->match->event && term_is_machine_state(term))
		return term_error(lookup, term,
		                  error_hint(error_new("an event has fields, but no registers"),
		                             "'probectl vars %s' lists them", lookup->match->func));
	TRY(term_error(lookup, term, resolve(lookup, term, object)));
	if (lookup->is_late && lookup->spec->place.kind == PLACE_CALL && term_is_machine_state(term))
		*object = lookup_from_entry(lookup, *object);
	return NULL;
}
