/*
 * A plan has one subcapture for each type that it follows a pointer to, and one for each type of container. So the
 * work is bounded by the program's types, however they refer to each other.
 *
 * One that is near is built at once, and if its shape is small, the caller has that shape itself. Any other call has a
 * link for a shape, which needs only the callee's name. Such a callee is built afterwards, if a call can reach it.
 */
#include "value/capture/callees.h"

#include "value/capture/compile.h"
#include "value/capture/viewing.h"
#include "value/language/go.h"
#include "value/language/shorthand.h"

enum { DEEPEST_AT_ONCE = 4, LARGEST_SHAPE_IN_PLACE = 64 };

enum role {
	FOR_OBJECT,
	FOR_ARRAY,
	FOR_CONTAINER,
	FOR_CLASS,
	FOR_STATIC_CLASS,
	FOR_CLASSES,
	FOR_GO_TYPE,
	FOR_OTHER_GO_TYPE,
	FOR_GO_TYPES
};

/* The words of a dispatch. */
enum { TYPE_WORD, OBJECT_WORD };

struct callee {
	struct subcapture subcapture;
	enum role role;
	const struct type *type;
	struct traversal traversal;
	bool has_length;
	bool is_begun;
	unsigned least_depth; /* at which its callees have been seen to; 0 if they have not */
	callee_list callees;
};

/* A NULL `identity` is like no other. */
static struct callee *callee_for(const struct builder *builder, enum role role, const void *identity,
                                 const struct type *type, bool *is_new)
{
	uint64_t key[] = { role, (uintptr_t)identity };
	*is_new = true;
	struct callee *callee =
		identity ? map_enter(builder->arena, &builder->subcaptures->by_type, KEY(key), sizeof(*callee), is_new)
			 : ARENA_NEW(builder->arena, struct callee);
	if (*is_new)
		*callee = (struct callee){ .subcapture.name =
			                           arena_printf(builder->arena, "%u", ++builder->subcaptures->count),
			                   .role = role,
			                   .type = type };
	PUSH(builder->arena, builder->callees, callee);
	return callee;
}

static const void *identity_of(const struct type *type)
{
	return type_is_record(type) ? (const void *)type->body : type;
}

/* The guard and the saved words of a loop. */
static struct site_trees trees_of_loop(struct arena *arena, const struct traversal *traversal, bool has_length)
{
	const struct expr *position = expr_parameter(arena, POSITION_WORD),
			  *length = expr_parameter(arena, LENGTH_WORD);
	const struct expr *one = expr_constant(arena, 1), *passes = traversal->yields ? traversal->yields : one;
	struct site_trees trees = { .guard = one };
	if (traversal->is_broken)
		trees.guard = expr_unless(arena, one, traversal->is_broken, CORRUPT);
	if (traversal->goes_on)
		trees.guard = only_if(arena, traversal->goes_on, trees.guard);
	if (has_length)
		trees.guard = only_if(arena, is_below(arena, position, length), trees.guard);
	PUSH(arena, &trees.saved_words, traversal->is_wanted ? only_if(arena, passes, traversal->is_wanted) : passes);
	PUSH(arena, &trees.saved_words, plus(arena, position, passes));
	PUSH(arena, &trees.saved_words, length);
	FOR_EACH(next, &traversal->nexts)
		PUSH(arena, &trees.saved_words, *next);
	return trees;
}

/* An empty container need have nothing for the starts to be read from. */
static const struct expr *call_of_loop(struct arena *arena, const struct subcapture *loop,
                                       const struct traversal *traversal, const struct expr *length)
{
	expr_list arguments = { 0 };
	PUSH(arena, &arguments, expr_constant(arena, 0));
	PUSH(arena, &arguments, length ? length : expr_constant(arena, 0));
	FOR_EACH(start, &traversal->starts)
		PUSH(arena, &arguments,
		     length && expr_contains(*start, EXPR_LOAD) ? only_if(arena, length, *start) : *start);
	return expr_call(arena, loop, &arguments);
}

/* A turn that is broken yields too, so that the word says so. */
static const struct subcapture *search_for_element(struct arena *arena, struct traversal traversal, bool has_length)
{
	const struct expr *is_broken = traversal.is_broken ? traversal.is_broken : expr_constant(arena, 0);
	traversal.is_broken = NULL;
	struct site_trees trees = trees_of_loop(arena, &traversal, has_length);
	const struct expr *is_found = trees.saved_words.items[YIELDS_WORD];
	const struct expr *address = only_if(arena, is_found, location_address(arena, traversal.element.location));
	trees.saved_words.items[YIELDS_WORD] = expr_choice(arena, is_broken, expr_constant(arena, 1), is_found);
	PUSH(arena, &trees.saved_words, expr_choice(arena, is_broken, expr_constant(arena, FOUND_CORRUPT), address));
	struct subcapture search = { SUBCAPTURE_SEARCH, .capture = capture_compile(arena, &trees, NULL),
		                     .parameter_count = FIRST_OWN_WORD + traversal.starts.count };
	return arena_copy(arena, &search, sizeof(search));
}

struct object call_to_search(struct arena *arena, const struct traversal *traversal, const struct expr *length,
                             const struct reason *if_absent)
{
	const struct reason *reasons[] = { [FOUND_NOTHING] = if_absent,
		                           [FOUND_CORRUPT] = CORRUPT,
		                           [FOUND_NO_END] = UNREACHABLE("the container is too large to search") };
	const struct expr *found =
		call_of_loop(arena, search_for_element(arena, *traversal, length != NULL), traversal, length);
	const struct expr *address = found;
	for (size_t i = 0; i < COUNT_OF(reasons); i++)
		address = expr_unless(arena, address, expr_with(arena, OP_EQUAL, found, i), reasons[i]);
	return object_at(arena, traversal->element.type, address, 0);
}

static struct reading build_entry(struct builder *builder, const struct traversal *traversal)
{
	if (!traversal->key.type)
		return build_value(builder, NULL, traversal->element);
	reading_list pair = { 0 };
	PUSH(builder->arena, &pair, build_value(builder, NULL, traversal->key));
	PUSH(builder->arena, &pair, build_value(builder, NULL, traversal->element));
	return group_of_parts(builder->arena, SHAPE_TUPLE, NULL, NULL, pair);
}

static struct reading type_name(struct arena *arena, const char *key, const char *name)
{
	return (struct reading){ READING_TEXT, new_shape(arena, SHAPE_STRING, key, NULL), .text = name };
}

/* The vtable says how far into the whole object its user is. */
static struct reading build_class(struct builder *builder, const struct callee *callee)
{
	const uint64_t offset_to_top_at = (uint64_t)-16;
	struct arena *arena = builder->arena;
	const struct expr *address = expr_parameter(arena, OBJECT_WORD);
	struct reading name = type_name(arena, CLASS_KEY, callee->subcapture.name);
	if (callee->role == FOR_CLASS)
		address = plus(arena, address, word_at(arena, word_at(arena, address, 0), offset_to_top_at));
	else
		name = (struct reading){ READING_MISSING, name.shape, .reason = UNKNOWN_TYPE };
	struct object object = object_at(arena, callee->type, address, 0);
	reading_list parts = { 0 };
	PUSH(arena, &parts, name);
	add_members(builder, object, object, &parts);
	return group_of_parts(arena, SHAPE_STRUCT, NULL, callee->type, parts);
}

static reading_list name_alone(struct builder *builder, const struct callee *callee)
{
	struct arena *arena = builder->arena;
	const struct type_body *body = type_body(callee->type);
	struct sequence name = go_type_name(arena, body->find_dynamic_types(body), expr_parameter(arena, TYPE_WORD));
	reading_list parts = { 0 };
	PUSH(arena, &parts, build_string(builder, INTERFACE_KEY, NULL, name.first.location, name.length));
	PUSH(arena, &parts, reading_missing(arena, "value", UNKNOWN_TYPE));
	return parts;
}

static reading_list name_and_value(struct builder *builder, const struct callee *callee)
{
	struct arena *arena = builder->arena;
	const struct expr *descriptor = plus(arena, expr_parameter(arena, TYPE_WORD), expr_address(arena, 0));
	struct object value = go_interface_value(arena, callee->type, descriptor, expr_parameter(arena, OBJECT_WORD));
	reading_list parts = { 0 };
	PUSH(arena, &parts, type_name(arena, INTERFACE_KEY, callee->subcapture.name));
	if (callee->type->go_kind == GO_POINTER && callee->type->target->kind != TYPE_VOID) {
		struct reading target = build_value(builder, "value", object_target(arena, value));
		PUSH(arena, &parts, reading_if(arena, target, object_integer(arena, value), "nil"));
	} else {
		PUSH(arena, &parts, build_value(builder, "value", value));
	}
	return parts;
}

static struct reading build_go_value(struct builder *builder, const struct callee *callee)
{
	bool is_described = callee->role == FOR_GO_TYPE;
	struct reading reading = group_of_parts(builder->arena, SHAPE_STRUCT, NULL, is_described ? callee->type : NULL,
	                                        (is_described ? name_and_value : name_alone)(builder, callee));
	own_shape(builder->arena, &reading)->style = STYLE_INTERFACE;
	return reading;
}

static void add_cases(struct builder *builder, struct callee *table)
{
	bool is_new, is_go = table->role == FOR_GO_TYPES;
	const struct type_body *body = type_body(table->type);
	FOR_EACH(type, body->find_dynamic_types(body)) {
		struct callee *callee =
			callee_for(builder, is_go ? FOR_GO_TYPE : FOR_CLASS, type->name, type->type, &is_new);
		callee->subcapture.name = is_new ? arena_strdup(builder->arena, type->name) : callee->subcapture.name;
		PUSH(builder->arena, &table->subcapture.cases, { type->start, type->end, &callee->subcapture });
	}
}

static void build_callee(const struct builder *caller, struct callee *callee, unsigned nesting)
{
	struct arena *arena = caller->arena;
	struct reading_options options = { .string_size = MIN(caller->options->string_size, LONGEST_STRING_IN_CALL) };
	struct builder builder = { arena,      &options,           caller->subcaptures, .most_parts = MAX_PARTS,
		                   .depth = 1, .is_in_view = true, .nesting = nesting,  .callees = &callee->callees };
	struct site_trees trees = { 0 };
	struct reading reading;
	callee->is_begun = true;
	switch (callee->role) {
	case FOR_CLASSES:
	case FOR_GO_TYPES:
		add_cases(&builder, callee);
		return;
	case FOR_OBJECT:
		reading = build_value(&builder, NULL, object_at(arena, callee->type, expr_parameter(arena, 0), 0));
		break;
	case FOR_CLASS:
	case FOR_STATIC_CLASS:
		reading = build_class(&builder, callee);
		break;
	case FOR_GO_TYPE:
	case FOR_OTHER_GO_TYPE:
		reading = build_go_value(&builder, callee);
		break;
	default:
		trees = trees_of_loop(arena, &callee->traversal, callee->has_length);
		reading = reading_if(arena, build_entry(&builder, &callee->traversal),
		                     trees.saved_words.items[YIELDS_WORD], NULL);
	}
	PUSH(arena, &trees.readings, reading);
	trees.value_count = 1;
	callee->subcapture.capture = capture_compile(arena, &trees, NULL);
}

/* One call beyond the bound, a loop is still asked whether it is empty. A dispatch is no call of its own. */
static void reach(const struct builder *builder, struct callee *callee, unsigned depth)
{
	bool is_table = callee->subcapture.kind == SUBCAPTURE_DISPATCH;
	if (depth > MOST_NESTED_CALLS + 1 || (callee->least_depth && callee->least_depth <= depth))
		return;
	callee->least_depth = depth;
	if (!callee->is_begun)
		build_callee(builder, callee, DEEPEST_AT_ONCE / 2);
	FOR_EACH(inner, &callee->callees)
		reach(builder, *inner, depth + !is_table);
}

void callees_finish(const struct builder *builder)
{
	FOR_EACH(callee, builder->callees)
		reach(builder, *callee, 1);
}

/* It stops at `limit`. */
static size_t count_parts(const struct shape *shape, size_t limit)
{
	size_t count = 0;
	for (size_t i = 0; count < limit && i < shape->count; i++)
		count += 1 + count_parts(shape->children[i], limit - count - 1);
	return count;
}

/* The shape that a call has for the callee's value. */
static struct shape *shape_of_call(const struct builder *builder, struct callee *callee, const char *name,
                                   bool *is_linked)
{
	if (!callee->is_begun && builder->nesting < DEEPEST_AT_ONCE)
		build_callee(builder, callee, builder->nesting + 1);
	const struct capture *capture = callee->subcapture.capture;
	*is_linked = !capture || count_parts(capture->emits->shape, LARGEST_SHAPE_IN_PLACE) == LARGEST_SHAPE_IN_PLACE;
	struct shape *shape = new_shape(builder->arena, SHAPE_LINK, NULL, NULL);
	if (*is_linked)
		shape->link = callee->subcapture.name;
	else
		*shape = *capture->emits->shape;
	shape->name = arena_strdup(builder->arena, name);
	return shape;
}

struct reading call_for_object(struct builder *builder, const char *name, struct object object)
{
	struct arena *arena = builder->arena;
	struct reading reading = { .kind = READING_CALL, .type = object.type };
	expr_list arguments = { 0 };
	bool is_new;
	struct callee *callee = callee_for(builder, FOR_OBJECT, identity_of(object.type), object.type, &is_new);
	PUSH(arena, &arguments, location_address(arena, object.location));
	reading.shape = shape_of_call(builder, callee, name, &reading.call.is_linked);
	reading.call.expr = expr_call(arena, &callee->subcapture, &arguments);
	return reading;
}

struct reading call_for_elements(struct builder *builder, const char *name, const struct type *container,
                                 const struct contents *contents)
{
	struct arena *arena = builder->arena;
	struct traversal traversal = contents->traversal;
	bool is_new, is_array = contents->kind == CONTENTS_ARRAY;
	if (is_array)
		traverse_array(arena, &traversal, contents->first);
	const struct expr *length = traversal.whole_length ? traversal.whole_length : contents->length;
	const void *identity = is_array              ? identity_of(contents->first.type)
	                       : container->contents ? NULL
	                                             : identity_of(container);
	struct callee *callee = callee_for(builder, is_array ? FOR_ARRAY : FOR_CONTAINER, identity, container, &is_new);
	if (is_new) {
		callee->subcapture.kind = SUBCAPTURE_LOOP;
		callee->subcapture.parameter_count = FIRST_OWN_WORD + traversal.starts.count;
		callee->traversal = traversal;
		callee->has_length = length != NULL;
	}
	struct shape *shape = new_shape(arena, SHAPE_ARRAY, name, container);
	struct reading reading = { READING_CALL, shape, container,
		                   .call.expr = call_of_loop(arena, &callee->subcapture, &traversal, length) };
	const struct shape *element = shape_of_call(builder, callee, NULL, &reading.call.is_linked);
	shape->children = arena_copy(arena, &element, sizeof(element));
	shape->count = 1;
	shape->style = traversal.key.type ? STYLE_MAP : STYLE_PLAIN;
	return reading;
}

static struct callee *table_for(struct builder *builder, enum role role, const void *identity, const struct type *type)
{
	bool is_new;
	struct callee *table = callee_for(builder, role, identity, type, &is_new);
	if (!is_new)
		return table;
	struct builder inner = *builder;
	inner.callees = &table->callees;
	table->subcapture.kind = SUBCAPTURE_DISPATCH;
	table->subcapture.otherwise =
		&callee_for(&inner, role == FOR_CLASSES ? FOR_STATIC_CLASS : FOR_OTHER_GO_TYPE, NULL, type, &is_new)
			 ->subcapture;
	return table;
}

/* The cases have addresses as they were linked. */
static struct reading call_table(struct arena *arena, const char *name, struct callee *table, const struct expr *type,
                                 const struct expr *object)
{
	expr_list arguments = { 0 };
	PUSH(arena, &arguments, minus(arena, type, expr_address(arena, 0)));
	PUSH(arena, &arguments, object);
	struct shape *shape = new_shape(arena, SHAPE_LINK, name, NULL);
	shape->tag_key = table->role == FOR_CLASSES ? CLASS_KEY : INTERFACE_KEY;
	shape->link = table->subcapture.otherwise->name;
	return (struct reading){ READING_CALL, shape, table->type,
		                 .call = { expr_call(arena, &table->subcapture, &arguments), true } };
}

struct reading call_for_dynamic_class(struct builder *builder, const char *name, struct object object)
{
	struct arena *arena = builder->arena;
	return call_table(arena, name, table_for(builder, FOR_CLASSES, object.type->body, object.type),
	                  location_read(arena, object.location, 64), location_address(arena, object.location));
}

struct reading call_for_interface(struct builder *builder, const char *name, const struct type *interface,
                                  const struct contents *contents)
{
	const struct type_body *body = type_body(interface);
	if (!body->find_dynamic_types)
		return missing_of_type(builder->arena, name, interface, UNKNOWN_TYPE);
	return call_table(builder->arena, name,
	                  table_for(builder, FOR_GO_TYPES, body->find_dynamic_types(body), interface),
	                  contents->address, object_integer(builder->arena, contents->first));
}
