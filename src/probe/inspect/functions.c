#include "probe/inspect/functions.h"

#include "dwarf/die.h"
#include "dwarf/points/scope.h"
#include "dwarf/types/types.h"
#include "image/go/program.h"
#include "image/kernel/btf.h"
#include "probe/places/target.h"
#include "probe/values/event_fields.h"

static void add_sdt_probes(struct arena *arena, struct image *image, const char *glob, listed_functions *all)
{
	sdt_list notes = sdt_notes(arena, image);
	FOR_EACH(sdt, &notes) {
		const char *name = arena_printf(arena, "sdt_%s:%s", sdt->provider, sdt->name);
		if (text_matches(glob, name))
			PUSH(arena, all, { .name = name, .copies = 1, .sdt = sdt });
	}
}

/* Without debug info, a Go function still has the line of its first instruction. */
static struct source_position position_of_copy(const struct function_copy *copy)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct routine *routine = copy->instance->routine;
	struct go_function function;
	if (copy->instance->has_die || !image_go_function(routine->image, routine->entry, &function))
		return copy->by_ifunc ? (struct source_position){ 0 } : instance_declared(copy->instance);
	go_frame_list frames =
		go_frames_at(&arena, &image_go_program(routine->image)->table, &function, routine->entry);
	const struct go_frame *own = &frames.items[frames.count - 1];
	return (struct source_position){ own->file, own->line, 0 };
}

static struct listed_function of_copy(const struct function_copy *copy)
{
	bool is_inlined = copy->instance->parent != NULL;
	return (struct listed_function){
		.name = copy->name,
		.declared = position_of_copy(copy),
		.copies = !is_inlined,
		.inlined = is_inlined,
		.is_ifunc = copy->by_ifunc,
		.instance = copy->instance,
	};
}

/* A search gives each copy once, under one of its names; a list must have fopen64 beside fopen. */
static void add_aliases(struct arena *arena, const struct function_copy *copy, const char *glob, listed_functions *all)
{
	struct routine *routine = copy->instance->routine;
	size_t count = 0;
	const struct symbol *symbols =
		copy->instance->parent ? NULL : symbols_at(routine->image, routine->entry, &count);
	struct listed_function alias = of_copy(copy);
	for (size_t i = 0; i < count; i++) {
		const char *name = symbols[i].name;
		if (!symbols[i].is_global || symbols[i].kind != SYMBOL_FUNCTION || same_text(name, copy->name) ||
		    same_text(name, alias.name) || starts_with(name, "_Z") || starts_with(name, "_R") ||
		    !text_matches(glob, name))
			continue;
		alias.name = name;
		PUSH(arena, all, alias);
	}
}

/* An IFUNC's implementations have names of their own, under which a glob finds them first. */
static void add_ifuncs(struct arena *arena, struct image *image, const char *glob, listed_functions *all)
{
	string_list seen = { 0 };
	FOR_EACH(symbol, &image_symbols(image)->all) {
		if (symbol->kind != SYMBOL_IFUNC || !text_matches(glob, symbol->name) ||
		    string_list_has(&seen, symbol->name))
			continue;
		PUSH(arena, &seen, symbol->name);
		struct function_query query = { .name = symbol->name, .skips_inlined = true };
		copy_list copies = functions_find(arena, image, &query);
		FOR_EACH(copy, &copies)
			if (copy->by_ifunc)
				PUSH(arena, all, of_copy(copy));
	}
}

static void add_copies(struct arena *arena, struct image *image, const struct function_query *query,
                       const copy_list *copies, listed_functions *all)
{
	bool is_glob = text_is_glob(query->name), finds_ifuncs_apart = is_glob && !query->file;
	FOR_EACH(copy, copies) {
		if (copy->by_ifunc && finds_ifuncs_apart)
			continue;
		PUSH(arena, all, of_copy(copy));
		if (is_glob)
			add_aliases(arena, copy, query->name, all);
	}
	if (finds_ifuncs_apart)
		add_ifuncs(arena, image, query->name, all);
}

static int compare_sources(const struct listed_function *a, const struct listed_function *b)
{
	int order = strcmp(a->name, b->name);
	order = order ? order
	              : strcmp(a->declared.file ? a->declared.file : "", b->declared.file ? b->declared.file : "");
	return order ? order : compare_u64(a->declared.line, b->declared.line);
}

static uint64_t address_of(const struct listed_function *function)
{
	return function->sdt ? function->sdt->address : function->instance->routine->entry;
}

static int compare_functions(const void *left, const void *right)
{
	const struct listed_function *a = left, *b = right;
	int order = compare_sources(a, b);
	order = order ? order : compare_u64(a->inlined, b->inlined);
	return order ? order : compare_u64(address_of(a), address_of(b));
}

static listed_functions merge_copies(listed_functions all)
{
	SORT(&all, compare_functions);
	listed_functions merged = all;
	merged.count = 0;
	FOR_EACH(each, &all) {
		struct listed_function *last = merged.count ? &merged.items[merged.count - 1] : NULL;
		if (last && compare_sources(last, each) == 0) {
			last->copies += each->copies;
			last->inlined += each->inlined;
		} else {
			merged.items[merged.count++] = *each;
		}
	}
	return merged;
}

static struct error *search_functions(struct arena *arena, struct image *image, const char *pattern,
                                      listed_functions *all)
{
	const struct spec *spec;
	TRY(spec_parse(arena, pattern, &spec));
	if (spec->place.kind != PLACE_ENTRY || spec->args.count || spec->condition || spec->name)
		return error_hint(error_usage("'%s' is more than a function's name", pattern),
		                  "give FUNC or FUNC@FILE, perhaps with globs");
	struct function_query query = { .name = spec->place.function, .file = spec->place.file };
	copy_list copies;
	if (text_is_glob(query.name)) {
		query.in_any_namespace = true;
		copies = functions_find(arena, image, &query);
		if (query.file && !debug_info_of(image)->dwarf)
			return debug_info_missing(image, "FUNC@FILE");
	} else {
		TRY(place_find_function(arena, query, &(image_list){ &image, 1, 1 }, &copies));
	}
	add_copies(arena, image, &query, &copies, all);
	return NULL;
}

struct error *inspect_functions(struct arena *arena, struct image *image, const char *pattern,
                                listed_functions *functions)
{
	listed_functions all = { 0 };
	if (image->kind == IMAGE_PROGRAM)
		add_sdt_probes(arena, image, pattern, &all);
	if (!starts_with(pattern, "sdt_") || !strchr(pattern, ':'))
		TRY(search_functions(arena, image, pattern, &all));
	*functions = merge_copies(all);
	if (all.count)
		return NULL;
	if (!debug_info_of(image)->dwarf && same_text(pattern, "*"))
		return debug_info_missing(image, "listing a stripped file's functions");
	struct error *error = error_new("no function or SDT probe in %s matches '%s'", image->name, pattern);
	const char *module = image->kind == IMAGE_KERNEL ? place_module_with(image->set, pattern) : NULL;
	if (module)
		return error_hint(error, "the module %s has one: give -m %s", module, module);
	return error_hint(error, "'probectl funcs %s' lists them all", target_option(arena, image));
}

struct error *inspect_events(struct planner *planner, const char *pattern, listed_functions *functions)
{
	traced_event_list events;
	TRY(planner->find_events(&planner->arena, pattern, &events));
	*functions = (listed_functions){ 0 };
	FOR_EACH(event, &events)
		PUSH(&planner->arena, functions, { .name = event->name, .copies = 1, .event = event });
	return NULL;
}

/* A list needs only the types' names, and no BTF. */
static struct prototype from_event(struct arena *arena, const struct traced_event *event)
{
	struct prototype prototype = { .is_known = true };
	FOR_EACH(field, &event->fields) {
		const char *spelling = field->is_dynamic ? strchrnul(field->type, ' ') : field->type;
		if (event_field_is_variable(event, field))
			PUSH(arena, &prototype.parameters,
			     { field->name, type_renamed(arena, &type_void, spelling + strspn(spelling, " ")) });
	}
	return prototype;
}

static struct prototype from_dwarf(struct arena *arena, struct image *image, const struct instance *instance)
{
	struct debug_info *info = debug_info_of(image);
	Dwarf_Die die = instance->die, origin = die_origin(&die);
	struct prototype prototype = { .is_known = true, .result = die_type(info, &die) };
	variable_list parameters = instance_parameters(arena, instance), results = instance_results(arena, instance);
	FOR_EACH(parameter, &parameters)
		PUSH(arena, &prototype.parameters, { parameter->name, die_type(info, &parameter->die) });
	if (results.count)
		prototype.result = die_type(info, &results.items[0].die);
	for (size_t i = 1; i < results.count; i++)
		PUSH(arena, &prototype.further_results, die_type(info, &results.items[i].die)->name);
	FOR_EACH_CHILD(child, &origin)
		prototype.is_variadic |= dwarf_tag(&child) == DW_TAG_unspecified_parameters;
	return prototype;
}

static struct prototype from_btf(struct arena *arena, const struct btf_function *function)
{
	struct prototype prototype = { .is_known = true, .result = function->signature.result };
	for (size_t i = 0; i < function->names.count; i++)
		PUSH(arena, &prototype.parameters,
		     { function->names.items[i], function->signature.parameters.items[i] });
	return prototype;
}

static struct prototype from_sdt(struct arena *arena, struct image *image, const struct sdt_note *sdt)
{
	struct prototype prototype = { .is_known = true };
	object_list arguments = sdt_arguments(arena, image, sdt);
	for (size_t i = 0; i < arguments.count; i++)
		PUSH(arena, &prototype.parameters, { arena_printf(arena, "arg%zu", i + 1), arguments.items[i].type });
	return prototype;
}

struct prototype inspect_prototype(struct arena *arena, struct image *image, const struct listed_function *function)
{
	if (function->event)
		return from_event(arena, function->event);
	if (function->sdt)
		return from_sdt(arena, image, function->sdt);
	const struct routine *routine = function->instance->routine;
	/* The assembler describes its functions too, as if they took nothing. */
	if (function->instance->has_die && routine->unit->language != LANGUAGE_ASSEMBLY)
		return from_dwarf(arena, image, function->instance);
	const struct btf_function *described = routine->symbol ? btf_function(image, routine->symbol) : NULL;
	return described ? from_btf(arena, described) : (struct prototype){ 0 };
}
