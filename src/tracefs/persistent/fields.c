/*
 * A number is taken apart from the outside in, into what a fetch's type can say:
 *
 *     sign-extend from 32 (%di)              %di:s32
 *     (load 4 bytes at %di + 8) >> 3 & 0x1f  +8(%di):b5@3/32
 */
#include "tracefs/persistent/fields.h"

#include "tracefs/lower/fetch.h"
#include "tracefs/persistent/names.h"

enum { MAX_FIELD_NAME = 32 };

#define NEEDS_ARITHMETIC "tracefs has no arithmetic"
#define NEEDS_FIXED_LENGTH "tracefs reads only a fixed number of elements, from 1 to 64"
#define OF_ANOTHER_KIND "tracefs cannot read a string or an array of this kind"

struct writer {
	struct arena *arena;
	const struct site *site;
	bool allows_strings;
	string_list *taken;
	struct buf text;
	const char *why_not;
};

static const struct step *step_of(const struct writer *writer, step_id id)
{
	return &writer->site->capture->steps[id];
}

/* If the step is that operation with a constant, gives the constant and goes on to its other operand. */
static void peel(const struct writer *writer, step_id *id, enum operation operation, uint64_t *constant)
{
	const struct step *step = step_of(writer, *id);
	if (step->kind != STEP_OPERATION || step->binary.operation != operation || step->binary.right)
		return;
	*constant = step->binary.constant;
	*id = step->binary.left;
}

static const char *leave_out(struct writer *writer, const char *why)
{
	writer->why_not = writer->why_not ? writer->why_not : why;
	return NULL;
}

static bool is_known_here(struct writer *writer, step_id id)
{
	const struct capture *capture = writer->site->capture;
	if (step_of(writer, id)->kind == STEP_MISSING)
		leave_out(writer, step_of(writer, id)->reason->text);
	else if (capture_step_uses(capture, id, STEP_SAVED_WORD) || capture_step_uses(capture, id, STEP_SAVED_VALUE))
		leave_out(writer, "it is known only from the function's entry");
	else if (capture_step_uses(capture, id, STEP_CONTEXT))
		leave_out(writer, "tracefs has no fetch for it");
	else
		return true;
	return false;
}

static const char *fetched(struct writer *writer, step_id id, const char *type)
{
	enum step_kind kind = step_of(writer, id)->kind;
	if (!is_known_here(writer, id))
		return NULL;
	if (kind != STEP_LOAD && kind != STEP_REGISTER && kind != STEP_TLS)
		return leave_out(writer, NEEDS_ARITHMETIC);
	const struct reason *why_not;
	const char *text = fetch_of_step(writer->arena, writer->site, id, &why_not);
	return text ? arena_printf(writer->arena, "%s:%s", text, type) : leave_out(writer, why_not->text);
}

static char type_letter(const struct shape *shape)
{
	return shape->hex || shape->kind == SHAPE_POINTER ? 'x' : shape->is_signed ? 's' : 'u';
}

static bool has_tracefs_type(const struct emit *emit)
{
	return emit->kind == EMIT_NUMBER && !emit->number.high && emit->shape->kind != SHAPE_FLOAT;
}

static const char *number_fetch(struct writer *writer, const struct emit *emit)
{
	step_id id = emit->number.low;
	char letter = type_letter(emit->shape);
	if (!has_tracefs_type(emit))
		return leave_out(writer, "tracefs has no type for it");
	if (step_of(writer, id)->kind == STEP_CONSTANT)
		return arena_printf(writer->arena, letter == 's' ? "\\%" PRId64 ":%c%u" : "\\%" PRIu64 ":%c%u",
		                    step_of(writer, id)->constant, letter, emit->shape->size * 8);
	uint64_t sign_bits = 0, mask = UINT64_MAX, shift = 0;
	peel(writer, &id, OP_SIGN_EXTEND, &sign_bits);
	peel(writer, &id, OP_AND, &mask);
	peel(writer, &id, OP_SHIFT_RIGHT, &shift);
	unsigned container = step_of(writer, id)->kind == STEP_LOAD ? (unsigned)step_of(writer, id)->load.size * 8 : 64;
	if (mask & (mask + 1) || !mask || shift >= container)
		return leave_out(writer, NEEDS_ARITHMETIC);
	unsigned bits = (unsigned)MIN((uint64_t)__builtin_popcountll(mask), container - shift);
	bool is_signed = sign_bits && sign_bits <= bits;
	bits = is_signed ? (unsigned)sign_bits : bits;
	if (is_signed && letter == 'u' && bits < emit->shape->size * 8)
		return leave_out(writer, "tracefs cannot widen a signed number to one without a sign");
	if (!shift && (bits == 8 || bits == 16 || bits == 32 || bits == 64)) {
		if (letter != 'x')
			letter = is_signed || (letter == 's' && bits == 64) ? 's' : 'u';
		return fetched(writer, id, arena_printf(writer->arena, "%c%u", letter, bits));
	}
	if (is_signed)
		return leave_out(writer, "tracefs cannot extend the sign of a bitfield");
	return fetched(writer, id, arena_printf(writer->arena, "b%u@%" PRIu64 "/%u", bits, shift, container));
}

static const char *memory_fetch(struct writer *writer, struct access access, const char *type)
{
	if (!is_known_here(writer, access.base))
		return NULL;
	/* The kernel refuses +u for an array, but tells a user address by its value. */
	if (strchr(type, '['))
		access.space = SPACE_OWN;
	const struct reason *why_not;
	const char *text = fetch_of_access(writer->arena, writer->site, &access, &why_not);
	return text ? arena_printf(writer->arena, "%s:%s", text, type) : leave_out(writer, why_not->text);
}

/* Of a slice, if it is the same at every hit and fits an array of tracefs's; else 0. */
static uint64_t fixed_length(const struct writer *writer, step_id length)
{
	const struct step *step = step_of(writer, length);
	return step->kind == STEP_CONSTANT && step->constant <= FETCH_MAX_ELEMENTS ? step->constant : 0;
}

static const char *string_fetch(struct writer *writer, const struct emit *emit)
{
	const struct step *step = step_of(writer, emit->string.step);
	if (step->kind == STEP_CONTEXT)
		return "$comm:string";
	if (step->kind != STEP_COPY)
		return leave_out(writer, OF_ANOTHER_KIND);
	struct access access = step->copy.access;
	if (step->copy.bounds.length) {
		uint64_t length = fixed_length(writer, step->copy.bounds.length);
		return length ? memory_fetch(writer, access, arena_printf(writer->arena, "u8[%" PRIu64 "]", length))
		              : leave_out(writer, NEEDS_FIXED_LENGTH);
	}
	/* A full char array has no NUL, and a :string would run on past it. */
	if (step->copy.bounds.ends_at_size && access.size <= FETCH_MAX_ELEMENTS && !emit->string.is_asked_for)
		return memory_fetch(writer, access, arena_printf(writer->arena, "u8[%" PRIu64 "]", access.size));
	if (!writer->allows_strings)
		return memory_fetch(writer, access, "u8[64]");
	return memory_fetch(writer, access, access.space == SPACE_USER ? "ustring" : "string");
}

static const char *array_fetch(struct writer *writer, const struct emit *array)
{
	const struct emit *first = array->group.count ? &array->group.parts[0] : NULL;
	if (!first || !has_tracefs_type(first))
		return leave_out(writer, "tracefs has no type for it");
	if (!array->group.extent.base)
		return leave_out(writer, OF_ANOTHER_KIND);
	if (array->group.length && fixed_length(writer, array->group.length) != array->group.count)
		return leave_out(writer, NEEDS_FIXED_LENGTH);
	return memory_fetch(writer, array->group.extent,
	                    arena_printf(writer->arena, "%c%u[%zu]", type_letter(first->shape), first->shape->size * 8,
	                                 array->group.count));
}

static const char *free_name(struct writer *writer, const char *wanted)
{
	bool is_reserved = starts_with(wanted, "common_") || starts_with(wanted, "__probe_");
	const char *stem = is_reserved ? arena_printf(writer->arena, "v_%s", wanted) : wanted;
	const char *name = persistent_name(writer->arena, stem, MAX_FIELD_NAME);
	for (unsigned number = 2; string_list_has(writer->taken, name); number++)
		name = persistent_name(writer->arena, arena_printf(writer->arena, "%s_%u", stem, number),
		                       MAX_FIELD_NAME);
	PUSH(writer->arena, writer->taken, name);
	return name;
}

static void write_value(struct writer *writer, const char *name, const struct emit *emit)
{
	const char *fetch = NULL;
	if (emit->kind == EMIT_MISSING) {
		leave_out(writer, emit->reason->text);
	} else if (emit->kind == EMIT_STRING) {
		fetch = string_fetch(writer, emit);
	} else if (emit->kind == EMIT_NUMBER) {
		fetch = number_fetch(writer, emit);
	} else if (emit->kind == EMIT_CALL || emit->group.conditions) {
		leave_out(writer, "tracefs has no type for it");
	} else if (emit->shape->kind == SHAPE_ARRAY) {
		fetch = array_fetch(writer, emit);
	} else {
		for (const struct emit *member = emit->group.parts; member < emit->group.parts + emit->group.count;
		     member++)
			write_value(writer, arena_printf(writer->arena, "%s_%s", name, member->shape->name), member);
	}
	if (fetch && (writer->taken->count >= FETCH_MAX_FIELDS / 2 || strlen(fetch) > FETCH_MAX_LENGTH))
		leave_out(writer, "a tracefs event has room for only so many fields");
	else if (fetch)
		buf_printf(&writer->text, " %s=%s", free_name(writer, name), fetch);
}

const char *persistent_fields(struct arena *arena, const struct site *site, const struct emit *emit,
                              bool allows_strings, string_list *taken, const char **why_not)
{
	struct writer writer = { .arena = arena, .site = site, .allows_strings = allows_strings, .taken = taken };
	write_value(&writer, emit->shape->name, emit);
	*why_not = writer.why_not;
	const char *text = arena_strdup(arena, buf_string(&writer.text));
	buf_free(&writer.text);
	return text;
}
