/*
 * Each argument, the result and each operand of the condition becomes one reading. Those that belong to the call's
 * entry are only noted here, and read by the entry's own site. For `f() p->len if $retval < 0`:
 *
 *     readings   len: saved value 0     retval: %ax     $retval: %ax
 *     at_entry   p->len
 *     condition  operand 2 < 0
 *
 * An argument that computes has operands too, if only a part of it belongs to the entry, as in `n - n@entry`.
 */
#include "probe/values/arguments.h"

#include "base/notebook.h"

#include "probe/plan/plan.h"
#include "probe/values/arithmetic.h"
#include "probe/values/containers.h"
#include "probe/values/entry_note.h"
#include "probe/values/linked.h"
#include "probe/values/moment.h"
#include "probe/values/recorded_names.h"
#include "probe/values/terms.h"

struct builder {
	struct operands operands;
	struct lookup_context *context;
	struct lookup lookup, entry_lookup;
	struct arguments *arguments;
	struct number typed_result;
	bool is_lenient;
};

struct named_argument {
	struct argument argument;
	const char *name;
};

typedef VEC(struct named_argument) argument_list;

static const struct term retval = { .kind = TERM_BUILTIN, .builtin = BUILTIN_RETVAL };

static struct reading lacking(struct arena *arena, const char *name)
{
	return reading_missing(arena, name, OPTIMIZED_OUT("this copy of the function lacks it"));
}

static struct error *read_plainly(struct lookup *lookup, const struct wanted_value *wanted, struct reading *reading)
{
	if (term_is_list(wanted->argument.term))
		return list_reading(lookup, &wanted->argument, wanted->name, &wanted->options, reading);
	return argument_reading(lookup, &wanted->argument, wanted->name, &wanted->options, reading);
}

static struct error *read_with_operands(struct builder *builder, const struct wanted_value *wanted,
                                        struct reading *reading)
{
	struct lookup *lookup = &builder->lookup;
	struct number number;
	bool took_all = builder->operands.takes_all;
	builder->operands.takes_all = false;
	struct error *error = term_number(lookup, &builder->operands, wanted->argument.term, &number);
	builder->operands.takes_all = took_all;
	if (error)
		return error;
	lookup->ready.term = wanted->argument.term;
	lookup->ready.object = number_object(lookup->arena, number);
	error = read_plainly(lookup, wanted, reading);
	lookup->ready.term = NULL;
	return error;
}

/*
 * Operands are the surer way to what was at the entry: their site can move past the prologue, and an inlined copy has
 * one. But they cannot be arrays, nor make an address, so a result that is followed is computed from saved words.
 */
static struct error *read_arithmetic(struct builder *builder, const struct wanted_value *wanted,
                                     struct reading *reading)
{
	struct arguments *arguments = builder->arguments, before = *arguments;
	struct error *first = read_with_operands(builder, wanted, reading);
	if (!first && reading->kind == READING_NUMBER && !format_asks_for_view(wanted->argument.format.kind))
		return NULL;
	arguments->readings.count = before.readings.count;
	arguments->at_entry.count = before.at_entry.count;
	struct error *second = read_plainly(&builder->lookup, wanted, reading);
	if (first && second) {
		error_free(second);
		return first;
	}
	error_free(first);
	return second;
}

static struct error *read_at_hit(struct builder *builder, const struct wanted_value *wanted, bool is_late,
                                 struct reading *reading)
{
	struct lookup *lookup = &builder->lookup;
	bool was_late = lookup->is_late;
	lookup->is_late |= is_late;
	struct error *error = term_is_arithmetic(wanted->argument.term) ? read_arithmetic(builder, wanted, reading)
	                                                                : read_plainly(lookup, wanted, reading);
	lookup->is_late = was_late;
	return error;
}

/* Fills in the reading at `index`. `reading` says how it is read, even if that is done at the entry. It may be NULL. */
static struct error *set_value(struct builder *builder, size_t index, struct wanted_value wanted,
                               struct reading *reading)
{
	struct arena *arena = builder->context->arena;
	struct arguments *arguments = builder->arguments;
	struct lookup *entry = builder->lookup.entry;
	enum moment moment = entry ? term_moment(&builder->lookup, wanted.argument.term) : MOMENT_HIT;
	bool is_saved = moment == MOMENT_ENTRY;
	struct reading read;
	struct error *error = is_saved ? read_plainly(entry, &wanted, &read)
	                               : read_at_hit(builder, &wanted, moment == MOMENT_RETURN, &read);
	if (error && !builder->is_lenient)
		return error;
	if (error) {
		error_free(error);
		read = lacking(arena, wanted.name);
		is_saved = false;
	} else if (is_saved && entry->point.instance->is_piece) {
		read = reading_missing(arena, wanted.name,
		                       UNREACHABLE("the compiler split the function, and its entry is elsewhere"));
		is_saved = false;
	}
	if (wanted.needs_only_shape) {
		read = (struct reading){ READING_MISSING, read.shape, read.type, .reason = &reason_unwanted };
		is_saved = false;
	}
	if (reading)
		*reading = read;
	if (is_saved && builder->lookup.at_return && builder->context->abilities->has_recorder)
		note_if_read_too_early(entry, wanted.argument.term, &read);
	if (is_saved) {
		read = (struct reading){ READING_SAVED, read.shape, read.type,
			                 .saved_index = arguments->at_entry.count };
		PUSH(arena, &arguments->at_entry, wanted);
	}
	arguments->readings.items[index] = read;
	return NULL;
}

/* A value has its place before it is compiled, since its own operands come after it. */
static size_t reserve_value(struct builder *builder)
{
	PUSH(builder->context->arena, &builder->arguments->readings, { .kind = READING_MISSING });
	return builder->arguments->readings.count - 1;
}

static struct reading_options usual_options(struct lookup_context *context)
{
	return (struct reading_options){ context->string_size, .has_raw_pointers = !context->abilities->has_recorder,
		                         .subcaptures = &context->subcaptures };
}

/* A result that has no type of its own has, in the whole spec, the first that an argument gives it. */
static struct format format_of_result(struct builder *builder)
{
	FOR_EACH(argument, &builder->lookup.spec->args) {
		enum format_kind kind = argument->format.kind;
		bool is_number = kind != FORMAT_NATURAL && kind != FORMAT_STRING && kind != FORMAT_RAW &&
		                 !argument->format.count &&
		                 (!format_asks_for_view(kind) || kind == FORMAT_ERRNO || kind == FORMAT_SIGNAL);
		if (is_number && term_is_builtin(argument->term, BUILTIN_RETVAL) &&
		    lookup_result(&builder->lookup).type == &raw_word)
			return argument->format;
	}
	return (struct format){ .kind = FORMAT_NATURAL };
}

static struct error *add_operand(struct operands *operands, const struct term *term, bool as_text, size_t *index,
                                 struct reading *reading)
{
	struct builder *builder = CONTAINER_OF(operands, struct builder, operands);
	struct wanted_value operand = { .argument = { .term = term, .span = term->span },
		                        .options = usual_options(builder->context) };
	operand.name = arena_strndup(builder->context->arena, builder->lookup.spec->text + term->span.start,
	                             term->span.length);
	operand.options.has_raw_pointers = !as_text;
	if (term->kind == TERM_RECORDED) {
		operand.argument = builder->lookup.spec->args.items[term->number];
		if (as_text)
			operand.argument.text = NULL; /* it is an operand, which goes by its view */
	}
	if (!as_text && term_is_builtin(operand.argument.term, BUILTIN_RETVAL) && !operand.argument.format.kind)
		operand.argument.format = format_of_result(builder);
	*index = reserve_value(builder);
	return set_value(builder, *index, operand, reading);
}

static const char *short_name(struct arena *arena, const struct argument *argument)
{
	const struct term *term = argument->term;
	if (argument->name)
		return argument->name;
	if (term_is_builtin(term, BUILTIN_RETVAL))
		return term->number ? arena_printf(arena, "retval%" PRIu64, term->number) : "retval";
	if ((term->kind == TERM_AT_RETURN || term->kind == TERM_AT_ENTRY) && term->left->kind == TERM_SLICE)
		term = term->left;
	if (term->kind == TERM_SLICE)
		term = term->left;
	return term->kind == TERM_MEMBER || term->kind == TERM_NAME ? term->name : argument->text;
}

static struct error *expand(struct builder *builder, const struct argument *all, argument_list *list)
{
	struct arena *arena = builder->context->arena;
	string_list names = { 0 };
	struct error *error = lookup_list(&builder->lookup, term_is_builtin(all->term, BUILTIN_VARS), &names);
	if (error && !builder->is_lenient)
		return error_at(error, builder->lookup.spec->text, all->span);
	error_free(error);
	FOR_EACH(name, &names) {
		struct argument argument = *all;
		struct term term = { .kind = TERM_NAME, .name = *name, .span = all->span };
		argument.term = arena_copy(arena, &term, sizeof(term));
		argument.text = *name;
		PUSH(arena, list, { argument, *name });
	}
	return NULL;
}

/* An argument is dropped if an earlier one has the same name, text and type. */
static void drop_repeats(struct arena *scratch, argument_list *list)
{
	struct map seen = { 0 };
	size_t kept = 0;
	FOR_EACH(each, list) {
		AUTO_BUF struct buf key = { 0 };
		buf_add(&key, &each->argument.format, sizeof(struct format));
		buf_add(&key, each->name, strlen(each->name) + 1);
		buf_add(&key, each->argument.text, strlen(each->argument.text));
		if (map_add(scratch, &seen, key.data, key.length))
			list->items[kept++] = *each;
	}
	list->count = kept;
}

/* Where short names clash, each takes its whole text; where that clashes too, its type as well. */
static void settle_names(struct arena *arena, const struct spec *spec, argument_list *list)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct map uses = { 0 }, settled = { 0 };
	drop_repeats(&scratch, list);
	FOR_EACH(each, list)
		++*MAP_ENTER(&scratch, &uses, TEXT_KEY(each->name), size_t);
	FOR_EACH(each, list) {
		const struct argument *argument = &each->argument;
		if (!argument->name && *(size_t *)map_find(&uses, TEXT_KEY(each->name)) > 1)
			each->name = argument->text;
		if (!argument->name && map_find(&settled, TEXT_KEY(each->name)))
			each->name = arena_strndup(arena, spec->text + argument->span.start, argument->span.length);
		map_add(&scratch, &settled, TEXT_KEY(each->name));
	}
}

/* A table's key is a value's name, perhaps with a path after it, and "args." or the $ of $retval before. */
static bool is_shown(const struct lookup_context *context, const char *name)
{
	if (!context->shown_keys)
		return true;
	FOR_EACH(key, context->shown_keys)
		if (starts_with(*key, name) || starts_with(*key + (**key == '$'), name) ||
		    (starts_with(*key, "args.") && starts_with(*key + strlen("args."), name)))
			return true;
	return false;
}

/* Their values have been reserved, from `index` on. A key may be an ARG's NAME, as in a condition. */
static struct error *add_keys(struct builder *builder, size_t index)
{
	struct lookup_context *context = builder->context;
	const struct spec *spec = builder->lookup.spec;
	FOR_EACH(mark, &spec->marks) {
		FOR_EACH(key, &mark->keys) {
			struct wanted_value wanted = { *key, key->text, usual_options(context), false };
			const struct term *term = with_recorded_names(&builder->lookup, key->term);
			wanted.argument.term = term;
			if (term->kind == TERM_RECORDED && key->format.kind == FORMAT_NATURAL)
				wanted.argument = spec->args.items[term->number];
			wanted.options.has_raw_pointers |=
				map_find(&context->address_keys, POINTER_KEY(key->term)) != NULL;
			TRY(set_value(builder, index++, wanted, NULL));
		}
	}
	return NULL;
}

/* With a call's result, or the keys of spans. */
static struct error *add_arguments(struct builder *builder)
{
	static const struct term params = { .kind = TERM_BUILTIN, .builtin = BUILTIN_PARAMS };
	struct arena *arena = builder->context->arena;
	const struct spec *spec = builder->lookup.spec;
	argument_list all = { 0 };
	if (spec_records_parameters(spec) && builder->lookup.has_signature)
		TRY(expand(builder, &(struct argument){ .term = &params, .span = spec->place.span }, &all));
	FOR_EACH(argument, &spec->args) {
		if (term_is_builtin(argument->term, BUILTIN_PARAMS) || term_is_builtin(argument->term, BUILTIN_VARS))
			TRY(expand(builder, argument, &all));
		else
			PUSH(arena, &all, { *argument, short_name(arena, argument) });
	}
	settle_names(arena, spec, &all);
	struct arguments *arguments = builder->arguments;
	arguments->count = all.count;
	bool sees_return =
		spec->place.kind == PLACE_CALL && !spec->marks.count && !builder->lookup.point.instance->parent;
	object_list results = sees_return ? lookup_results(&builder->lookup) : (object_list){ 0 };
	arguments->has_result = results.count && results.items[0].type->kind != TYPE_VOID;
	if (arguments->has_result)
		PUSH(arena, &all, { { .term = &retval, .format = format_of_result(builder) }, "retval" });
	FOR_EACH(mark, &spec->marks)
		arguments->key_count += mark->keys.count;
	while (arguments->readings.count < arguments_value_count(arguments))
		reserve_value(builder);
	for (size_t i = 0; i < all.count; i++) {
		struct wanted_value wanted = { all.items[i].argument, all.items[i].name,
			                       usual_options(builder->context),
			                       !is_shown(builder->context, all.items[i].name) };
		TRY(set_value(builder, i, wanted, NULL));
	}
	TRY(add_keys(builder, all.count));
	if (!arguments->has_result || results.count == 1)
		return NULL;
	if (!builder->lookup.abilities->has_recorder)
		note_about(builder->lookup.image->set->notes, NOTE_FOR_USER, spec_name(builder->lookup.spec),
		           ": only its first result is recorded unasked; name the others, as in $retval2");
	struct reading_options options = usual_options(builder->context);
	reading_set_results(arena, &arguments->readings.items[arguments->count], &results, &options);
	return NULL;
}

static void give_result_its_type(struct builder *builder)
{
	struct argument result = { .term = &retval, .format = format_of_result(builder) };
	struct reading reading;
	if (result.format.kind == FORMAT_NATURAL)
		return;
	struct reading_options options = usual_options(builder->context);
	struct error *error = argument_reading(&builder->lookup, &result, "retval", &options, &reading);
	if (!error && reading.kind == READING_NUMBER) {
		builder->typed_result = number_of_reading(reading.number.low, &reading);
		builder->lookup.typed_result = &builder->typed_result;
	}
	error_free(error); /* the argument that has the type reports it */
}

/*
 * A parameter may be out of reach at the entry, as a float in a vector register is for tracefs, and be stored on the
 * stack a few instructions later. Then the point moves past the last such store. There, each parameter is either in its
 * slot or still in its register, so none is lost by the move.
 */
static bool move_past_stores(const struct lookup *lookup, struct point *point)
{
	struct routine *routine = point->instance->routine;
	uint64_t stored_at = lookup->wants.stored_at;
	if (!stored_at || lookup->wants.is_pinned || stored_at == point->address ||
	    !code_at(routine_code(routine), stored_at))
		return false;
	uint64_t last_store = lookup_last_store(lookup), address = MAX(stored_at, last_store);
	*point = (struct point){ .instance = point->instance, .address = address, .view = VIEW_LAST, .is_entry = true };
	/* What comes before runs once in each call, but a loop in the body may start right here. */
	jump_span jumps = code_jumps_to(routine_code(routine), address);
	FOR_EACH(jump, &jumps)
		if (jump->from->address >= address)
			PUSH(lookup->arena, &point->bypasses, { routine, jump->from, true });
	return true;
}

static struct point first_entry(struct arena *arena, const struct match *match)
{
	point_list entries = { 0 };
	if (!match->point.is_entry && match->point.instance->has_die)
		points_at_entry(arena, match->point.instance, &entries);
	return entries.count ? entries.items[0] : match->point;
}

static struct error *add_condition(struct builder *builder, const struct term *term)
{
	struct number condition;
	struct lookup *lookup = &builder->lookup;
	struct error *error = term_number(lookup, &builder->operands,
	                                  term_as_truth(lookup, with_recorded_names(lookup, term)), &condition);
	TRY(explain_name_clashes(lookup, term, error));
	builder->arguments->condition = number_truth(builder->context->arena, condition);
	return NULL;
}

static struct error *build_at(struct builder *builder, const struct spec *spec, const struct match *match)
{
	struct arguments *arguments = builder->arguments;
	*arguments = (struct arguments){ .point = arguments->point };
	builder->lookup = lookup_at(builder->context, spec, match, &arguments->point, spec_fires_at_return(spec));
	builder->entry_lookup = builder->lookup;
	builder->entry_lookup.at_return = false;
	if (!arguments->point.is_entry && spec_has_term(spec, TERM_AT_ENTRY)) {
		struct point entry = first_entry(builder->context->arena, match);
		builder->entry_lookup = lookup_at(builder->context, spec, match, &entry, false);
	}
	if (builder->lookup.at_return || !arguments->point.is_entry)
		builder->lookup.entry = &builder->entry_lookup;
	give_result_its_type(builder);
	TRY(add_arguments(builder));
	return spec->condition ? add_condition(builder, spec->condition) : NULL;
}

struct error *arguments_compile(struct lookup_context *context, const struct spec *spec, const struct match *match,
                                bool is_lenient, struct arguments *arguments)
{
	struct builder builder = { .operands = { .takes_all = true, .add = add_operand },
		                   .context = context,
		                   .arguments = arguments,
		                   .is_lenient = is_lenient };
	arguments->point = match->point;
	TRY(build_at(&builder, spec, match));
	bool may_move =
		!builder.lookup.at_return && spec->place.kind != PLACE_OFFSET && spec->place.kind != PLACE_ADDRESS;
	if (may_move && move_past_stores(&builder.lookup, &arguments->point))
		return build_at(&builder, spec, match);
	return NULL;
}

static reading_list read_at(struct lookup *lookup, const struct arguments *arguments)
{
	reading_list readings = { 0 };
	FOR_EACH(wanted, &arguments->at_entry) {
		struct reading reading;
		struct error *error = read_plainly(lookup, wanted, &reading);
		PUSH(lookup->arena, &readings, error ? lacking(lookup->arena, wanted->name) : reading);
		error_free(error);
	}
	return readings;
}

reading_list arguments_read_at_entry(struct lookup_context *context, const struct spec *spec, const struct match *match,
                                     const struct arguments *arguments, struct point *entry)
{
	struct lookup lookup = lookup_at(context, spec, match, entry, false);
	reading_list readings = read_at(&lookup, arguments);
	if (entry->address != entry->instance->entry || !move_past_stores(&lookup, entry))
		return readings;
	lookup = lookup_at(context, spec, match, entry, false);
	return read_at(&lookup, arguments);
}
