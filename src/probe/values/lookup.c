#include "probe/values/lookup.h"

#include "dwarf/die.h"
#include "dwarf/futures/future.h"
#include "dwarf/go/convention.h"
#include "dwarf/go/packages.h"
#include "dwarf/go/stripped.h"
#include "dwarf/names/folding.h"
#include "dwarf/optimised.h"
#include "dwarf/rows.h"
#include "dwarf/types/types.h"
#include "dwarf/variables/global_variable.h"
#include "dwarf/variables/name_lookup.h"
#include "dwarf/variables/parameter.h"
#include "dwarf/variables/result.h"
#include "dwarf/variables/variable.h"
#include "image/debug_file.h"
#include "image/kernel/btf.h"
#include "image/symbols.h"
#include "probe/places/target.h"
#include "probe/values/event_fields.h"

const struct type raw_word = { .kind = TYPE_INTEGER, .name = "x64", .size = 8 };

static void add_sdt_arguments(struct lookup *lookup)
{
	object_list arguments = sdt_arguments(lookup->arena, lookup->image, lookup->match->sdt);
	for (size_t i = 0; i < arguments.count; i++)
		PUSH(lookup->arena, &lookup->extra_parameters,
		     { arena_printf(lookup->arena, "arg%zu", i + 1), arguments.items[i] });
	lookup->has_signature = true;
}

static void add_event_fields(struct lookup *lookup, const struct traced_event *event)
{
	FOR_EACH(field, &event->fields)
		if (event_field_is_variable(event, field))
			PUSH(lookup->arena, &lookup->extra_parameters,
			     { field->name, event_field_object(lookup->arena, lookup->image, field) });
	lookup->has_signature = true;
}

static void add_written_values(struct lookup *lookup, const struct watched *watched)
{
	PUSH(lookup->arena, &lookup->extra_parameters, { "old", watched->before });
	PUSH(lookup->arena, &lookup->extra_parameters, { "new", watched->after });
	lookup->has_signature = true;
}

/* The poll function's own variables are those of one poll. */
static void add_future_parameters(struct lookup *lookup, const struct future *future)
{
	lookup->variables = (struct scope){ 0 };
	FOR_EACH(parameter, &future->parameters)
		PUSH(lookup->arena, &lookup->extra_parameters, { parameter->name, parameter->object });
}

static const struct btf_function *described_by_btf(const struct lookup *lookup)
{
	const struct instance *instance = lookup->point.instance;
	const struct symbol *symbol = instance->routine->symbol;
	return instance->has_die || !symbol ? NULL : btf_function(lookup->image, symbol);
}

static void add_btf_parameters(struct lookup *lookup, const struct btf_function *function)
{
	size_t count = function->signature.parameters.count;
	const struct location **places = ARENA_ARRAY(lookup->arena, const struct location *, count);
	lookup->image->arch->place_parameters(lookup->arena, &function->signature, places);
	for (size_t i = 0; i < count; i++) {
		if (!lookup->point.is_entry)
			places[i] = location_missing(lookup->arena,
			                             UNREACHABLE("BTF places it only at the function's entry"));
		PUSH(lookup->arena, &lookup->extra_parameters,
		     { function->names.items[i], { function->signature.parameters.items[i], places[i], 0 } });
	}
	lookup->has_signature = true;
}

/* Functions that were folded into one have their values in the same places, under names and types of their own. */
static struct object as_declared(const struct lookup *lookup, struct object kept, Dwarf_Die *declaration)
{
	const struct type *type = die_type(debug_info_of(lookup->image), declaration);
	if (kept.location && type_size(kept.type) == type_size(type))
		return (struct object){ type, kept.location, 0 };
	return object_unknown(lookup->arena, type, OPTIMIZED_OUT("its function was merged with another"));
}

static void add_folded_parameters(struct lookup *lookup, const struct instance *folded)
{
	variable_list parameters = instance_parameters(lookup->arena, folded);
	bool are_paired = parameters.count == instance_parameters(lookup->arena, lookup->point.instance).count;
	for (size_t i = 0; i < parameters.count; i++) {
		struct variable *parameter = &parameters.items[i];
		struct object kept = { 0 };
		uint64_t stored_at;
		if (are_paired)
			kept = variable_object(lookup->arena, &lookup->point, &lookup->variables.items[i], &stored_at);
		PUSH(lookup->arena, &lookup->extra_parameters,
		     { parameter->name ? parameter->name : arena_printf(lookup->arena, "arg%zu", i + 1),
		       as_declared(lookup, kept, &parameter->die) });
	}
	lookup->variables = (struct scope){ 0 };
}

/* False unless the match's function was folded into another, whose debug info the point has. */
static bool find_folded(const struct lookup *lookup, struct instance *folded)
{
	*folded = (struct instance){ .routine = lookup->point.instance->routine, .has_die = true };
	return lookup->match->symbol && lookup->point.instance == &folded->routine->self &&
	       routine_stands_in_for(folded->routine, lookup->match->symbol, &folded->die);
}

static struct scope variables_at(struct lookup_context *context, const struct point *point)
{
	uint64_t key[] = { (uintptr_t)point->instance, point->address,        point->view, point->line, point->is_entry,
		           point->line_has_run,        point->instance_unsure };
	bool is_new;
	struct scope *variables = map_enter(context->arena, &context->scopes, KEY(key), sizeof(*variables), &is_new);
	if (!is_new)
		return *variables;
	*variables = scope_variables(context->arena, point);
	for (size_t i = 0; i < variables->count; i++)
		if (!variables->items[i].name)
			variables->items[i].name = arena_printf(context->arena, "arg%zu", i + 1);
	return *variables;
}

struct lookup lookup_at(struct lookup_context *context, const struct spec *spec, const struct match *match,
                        const struct point *point, bool at_return)
{
	struct lookup lookup = { .arena = context->arena,
		                 .abilities = context->abilities,
		                 .scope_of_term = context->scope_of_term,
		                 .spec = spec,
		                 .match = match,
		                 .point = *point,
		                 .at_return = at_return };
	lookup.image = point->instance->routine->image;
	if (!spec || spec->args.count || spec->marks.count || spec->condition || spec->place.kind == PLACE_CALL)
		lookup.variables = variables_at(context, point);
	lookup.has_signature = instance_has_signature(point->instance);
	const struct btf_function *function = described_by_btf(&lookup);
	struct instance folded;
	if (match->sdt)
		add_sdt_arguments(&lookup);
	else if (match->event)
		add_event_fields(&lookup, match->event);
	else if (match->watched)
		add_written_values(&lookup, match->watched);
	else if (match->future)
		add_future_parameters(&lookup, match->future);
	else if (function)
		add_btf_parameters(&lookup, function);
	else if (lookup.variables.count && find_folded(&lookup, &folded))
		add_folded_parameters(&lookup, &folded);
	return lookup;
}

static bool is_out_of_reach(const struct lookup *lookup, const struct location *location)
{
	FOR_EACH(piece, &location->pieces)
		if (is_out_of_reach(lookup, piece->location))
			return true;
	if (location->kind == LOCATION_REGISTER)
		return !lookup->abilities->reads_register(lookup->image->arch, location->number);
	return location->kind == LOCATION_MISSING;
}

struct object lookup_from_entry(const struct lookup *lookup, struct object parameter)
{
	if (lookup->at_return && parameter.type->length)
		return object_unknown(lookup->arena, parameter.type,
		                      UNREACHABLE("its bounds are gone at the return; probe a line"));
	if (lookup->match->future && (lookup->is_late || lookup->at_return))
		parameter.location = location_missing(
			lookup->arena, UNREACHABLE("an async fn's parameters can be read only at its first poll"));
	else if (lookup->is_late)
		parameter.location =
			location_entry_words(lookup->arena, parameter.location, type_size(parameter.type) * 8);
	else if (lookup->at_return)
		parameter.location = location_at_entry(lookup->arena, parameter.location);
	return parameter;
}

static struct object object_of(struct lookup *lookup, const struct variable *variable)
{
	uint64_t stored_at;
	struct object object = variable_object(lookup->arena, &lookup->point, variable, &stored_at);
	if (is_out_of_reach(lookup, object.location))
		lookup->wants.stored_at = MAX(lookup->wants.stored_at, stored_at);
	if (variable->is_captured && variable->is_on_heap && lookup->is_late) {
		const struct expr *address =
			expr_entry(lookup->arena, location_address(lookup->arena, object.location));
		return (struct object){ object.type, location_memory(lookup->arena, address, SPACE_OWN), 0 };
	}
	if (variable->is_parameter || variable->is_captured)
		return lookup_from_entry(lookup, object);
	if (lookup->at_return && object.location->kind == LOCATION_MISSING)
		object.location =
			location_missing(lookup->arena, OPTIMIZED_OUT("a local is gone at the return; probe a line"));
	return object;
}

static bool find_in_this(struct lookup *lookup, const char *name, struct object *object)
{
	const struct variable *self = scope_find(&lookup->variables, "this");
	Dwarf_Die hiding;
	if (!self || !self->is_artificial || name_look_up(&lookup->point, name, &hiding) == NAME_IN_NEAR_SCOPE)
		return false;
	struct object pointer = object_of(lookup, self);
	return pointer.type->kind == TYPE_POINTER &&
	       object_find_member(lookup->arena, object_target(lookup->arena, pointer), name, object);
}

static struct error *not_found(struct lookup *lookup, const char *name)
{
	struct error *error;
	if (lookup->has_signature) {
		struct nearest nearest = { .wanted = name };
		string_list globals = global_names(lookup->arena, &lookup->point);
		FOR_EACH(variable, &lookup->variables)
			if (variable->is_parameter)
				nearest_offer(&nearest, variable->name);
		FOR_EACH(local, &instance_locals(lookup->point.instance)->all)
			nearest_offer(&nearest, local->variable.name);
		FOR_EACH(extra, &lookup->extra_parameters)
			nearest_offer(&nearest, extra->name);
		FOR_EACH(global, &globals)
			nearest_offer(&nearest, *global);
		globals = go_global_names(lookup->arena, &lookup->point, NULL);
		FOR_EACH(global, &globals)
			nearest_offer(&nearest, *global);
		const char *place = lookup->spec->place.text;
		error = error_hint(error_new("no variable '%s' at %s", name, place),
		                   "%s'probectl vars %s %s' lists them all", nearest_question(lookup->arena, &nearest),
		                   target_option(lookup->arena, lookup->image), text_shell_word(lookup->arena, place));
		if (described_by_btf(lookup))
			error = error_hint(error, "%sBTF has only parameters; for locals and globals, %s",
			                   nearest_question(lookup->arena, &nearest), debug_file_advice(lookup->image));
	} else {
		error = debug_info_missing_for(lookup->image, arena_printf(lookup->arena, "'%s'", name),
		                               lookup->match->func);
	}
	return error_because(error, CAUSE_NO_SUCH_NAME);
}

/* At a return, the name of a Go result means what is returned. */
static bool find_result(const struct lookup *lookup, const char *name, struct object *object)
{
	struct routine *routine = lookup->point.instance->routine;
	if (!lookup->at_return || lookup->point.instance->parent || !routine_is_go(routine))
		return false;
	variable_list results = instance_results(lookup->arena, &routine->self);
	for (size_t i = 0; i < results.count; i++) {
		if (same_text(results.items[i].name, name)) {
			*object = routine_results(lookup->arena, routine).items[i];
			return true;
		}
	}
	return false;
}

static bool find_local(struct lookup *lookup, const char *name, struct object *object)
{
	if (find_result(lookup, name, object))
		return true;
	FOR_EACH(extra, &lookup->extra_parameters) {
		if (same_text(extra->name, name)) {
			*object = lookup_from_entry(lookup, extra->object);
			return true;
		}
	}
	const struct variable *variable = scope_find(&lookup->variables, name);
	if (!variable || !variable->is_visible)
		return find_in_this(lookup, name, object) ||
		       enclosing_variable_object(lookup->arena, &lookup->point, name, object);
	*object = object_of(lookup, variable);
	return true;
}

/* The kernel's `current` is a macro. */
static bool find_current(struct lookup *lookup, const char *name, struct object *object)
{
	if (lookup->image->kind == IMAGE_PROGRAM || !same_text(name, "current"))
		return false;
	const struct type *task = btf_type_named(lookup->image, "struct task_struct");
	task = task ? task : lookup_type(lookup, "struct task_struct");
	*object = (struct object){ type_pointer(lookup->arena, task ? task : &type_void),
		                   location_value(lookup->arena, expr_register(lookup->arena, REGISTER_CURRENT_TASK)),
		                   0 };
	return true;
}

static struct error *find_name(struct lookup *lookup, const char *name, const char *file, struct object *object,
                               bool *found)
{
	*found = !file && find_local(lookup, name, object);
	if (*found)
		return NULL;
	const struct variable *out_of_scope = file ? NULL : scope_find(&lookup->variables, name);
	TRY(go_global_object(lookup->arena, &lookup->point, file, name, object, found));
	if (!*found)
		TRY(global_object(lookup->arena, &lookup->point, name, file, object, found));
	if (!*found && out_of_scope)
		*object = object_of(lookup, out_of_scope);
	*found = *found || out_of_scope || btf_enumerator(lookup->image, name, object) ||
	         (!file && find_current(lookup, name, object));
	return NULL;
}

struct error *lookup_name(struct lookup *lookup, const char *name, const char *file, struct object *object)
{
	bool found;
	TRY(find_name(lookup, name, file, object, &found));
	return found ? NULL : not_found(lookup, name);
}

bool lookup_has_name(const struct lookup *lookup, const char *name)
{
	struct lookup scratch = *lookup;
	struct object object;
	bool found;
	error_free(find_name(&scratch, name, NULL, &object, &found)); /* it is there several times */
	return found;
}

bool lookup_is_package(const struct lookup *lookup, const struct term *term)
{
	return term->kind == TERM_NAME && !term->file && go_has_package(lookup->image, term->name) &&
	       !lookup_has_name(lookup, term->name);
}

struct error *lookup_in_package(const struct lookup *lookup, const char *package, const char *name,
                                struct object *object)
{
	bool found;
	TRY(go_global_object(lookup->arena, &lookup->point, package, name, object, &found));
	if (found)
		return NULL;
	struct nearest nearest = { .wanted = name };
	string_list names = go_global_names(lookup->arena, &lookup->point, package);
	FOR_EACH(each, &names)
		nearest_offer(&nearest, *each);
	struct error *error = error_hint(error_new("package %s has no variable or constant '%s'", package, name),
	                                 "%sGo leaves out unused variables, and constants that are not integers",
	                                 nearest_question(lookup->arena, &nearest));
	return error_because(error, CAUSE_NO_SUCH_NAME);
}

struct error *lookup_argument(struct lookup *lookup, uint64_t index, struct object *object)
{
	enum { MAX_RAW_ARGUMENTS = 32 };
	if (index < lookup->extra_parameters.count)
		return lookup_name(lookup, lookup->extra_parameters.items[index].name, NULL, object);
	if (index < lookup->variables.count && lookup->variables.items[index].is_parameter && !lookup->match->sdt) {
		*object = object_of(lookup, &lookup->variables.items[index]);
		return NULL;
	}
	if (lookup->match->sdt || lookup->match->event || lookup->match->watched || lookup->match->future ||
	    !lookup->point.is_entry || lookup->point.instance->parent || index >= MAX_RAW_ARGUMENTS)
		return error_new("there is no argument %" PRIu64 " at %s", index + 1, lookup->spec->place.text);
	struct signature signature = { .result = &type_void };
	const struct location *places[MAX_RAW_ARGUMENTS];
	while (signature.parameters.count <= index)
		PUSH(lookup->arena, &signature.parameters, &raw_word);
	lookup->image->arch->place_parameters(lookup->arena, &signature, places);
	if (routine_is_go(lookup->point.instance->routine))
		places[index] = go_place_word(lookup->arena, lookup->point.instance->routine, index);
	else if (routine_has_go_code(lookup->point.instance->routine))
		places[index] = go_undescribed_word(lookup->arena, lookup->point.instance->routine, index);
	lookup->wants.is_pinned = true;
	*object = lookup_from_entry(lookup, (struct object){ &raw_word, places[index], 0 });
	return NULL;
}

static object_list described_results(const struct lookup *lookup, struct routine *routine)
{
	object_list results = routine_results(lookup->arena, routine);
	struct instance folded;
	if (results.count == 1 && find_folded(lookup, &folded))
		results.items[0] = as_declared(lookup, results.items[0], &folded.die);
	return results;
}

object_list lookup_results(const struct lookup *lookup)
{
	struct routine *routine = lookup->point.instance->routine;
	if (lookup->match->future)
		return lookup->match->future->results;
	if (instance_has_signature(&routine->self))
		return described_results(lookup, routine);
	const struct btf_function *function = described_by_btf(lookup);
	const struct type *type = function ? function->signature.result : &raw_word;
	object_list results = { 0 };
	if (routine_has_go_code(routine))
		PUSH(lookup->arena, &results, { type, go_undescribed_word(lookup->arena, routine, 0), 0 });
	else if (type->kind != TYPE_VOID)
		PUSH(lookup->arena, &results, { type, lookup->image->arch->place_result(lookup->arena, type), 0 });
	return results;
}

struct object lookup_result(const struct lookup *lookup)
{
	object_list results = lookup_results(lookup);
	return results.count ? results.items[0]
	                     : (struct object){ &type_void, location_missing(lookup->arena, &reason_optimized_out), 0 };
}

struct error *lookup_goroutine(const struct lookup *lookup, struct object *id)
{
	struct routine *routine = lookup->point.instance->routine;
	if (!routine_is_go(routine) && !go_has_package(lookup->image, "runtime"))
		return error_hint(error_new("$goid needs Go's debug info, and %s has none", lookup->image->name),
		                  "the thread is $tid");
	*id = go_goroutine_id(lookup->arena, routine);
	return NULL;
}

bool lookup_is_parameter(const struct lookup *lookup, const char *name)
{
	FOR_EACH(extra, &lookup->extra_parameters)
		if (same_text(extra->name, name))
			return true;
	const struct variable *variable = scope_find(&lookup->variables, name);
	struct lookup scratch = *lookup;
	struct object member;
	return variable ? variable->is_parameter || variable->is_captured : find_in_this(&scratch, name, &member);
}

struct error *lookup_list(const struct lookup *lookup, bool with_locals, string_list *list)
{
	if (!lookup->has_signature)
		return error_because(
			debug_info_missing_for(lookup->image, with_locals ? "$vars" : "$params", lookup->match->func),
			CAUSE_NO_SUCH_NAME);
	AUTO_ARENA struct arena scratch = { 0 };
	struct map listed = { 0 };
	FOR_EACH(extra, &lookup->extra_parameters) {
		map_add(&scratch, &listed, TEXT_KEY(extra->name));
		PUSH(lookup->arena, list, extra->name);
	}
	bool has_locals = with_locals && !lookup->at_return && !lookup->point.is_entry;
	FOR_EACH(variable, &lookup->variables) {
		bool is_wanted = variable->is_parameter ? !lookup->match->sdt || with_locals
		                                        : (has_locals || (with_locals && variable->is_captured)) &&
		                                                  variable->is_visible && !variable->is_artificial;
		if (is_wanted && !variable->is_hidden && map_add(&scratch, &listed, TEXT_KEY(variable->name)))
			PUSH(lookup->arena, list, variable->name);
	}
	return NULL;
}

struct source_position point_position(const struct point *point)
{
	struct source_position position = instance_declared(point->instance);
	if (point->line) {
		/* One Go function may have lines of several files: a package's initialiser, or what was inlined. */
		if (point->file && routine_is_go(point->instance->routine))
			position.file = point->file;
		position.line = point->line;
	} else if (!point->is_entry) {
		const struct row *row = routine_row_at(point->instance->routine, point->address);
		position = row ? row->position : position;
	}
	return position;
}

const struct type *lookup_plain_char(const struct lookup *lookup)
{
	struct type *type = type_character(lookup->arena);
	type->is_signed = lookup->image->arch->char_is_signed;
	return type;
}

const struct type *lookup_type(const struct lookup *lookup, const char *name)
{
	const struct type *type =
		same_text(name, "char") ? lookup_plain_char(lookup) : type_builtin(lookup->arena, name);
	type = type ? type : type_named(debug_info_of(lookup->image), lookup->point.instance->routine->unit, name);
	type = type ? type : go_type_named(&lookup->point, name);
	return type ? type : btf_type_named(lookup->image, name);
}

uint64_t lookup_last_store(const struct lookup *lookup)
{
	uint64_t last = 0;
	for (size_t i = 0; i < lookup->variables.count && lookup->variables.items[i].is_parameter; i++) {
		uint64_t stored_at;
		variable_object(lookup->arena, &lookup->point, &lookup->variables.items[i], &stored_at);
		last = MAX(last, stored_at);
	}
	return last;
}
