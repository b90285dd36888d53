/* Fields are given out on demand, from each value down to the steps that it needs, until the hit is full. */
#include "tracefs/lower/fields.h"

#include "image/symbols.h"

enum {
	MAX_TEXT = 2300, /* leaves room in a 4 KiB line for the padding */
	SMALLEST_STRING = 31,
	MANY_PARTS = 16, /* a struct with more is fetched as a whole */
	CANARY_SPAN = 1024,
};

#define NO_ROOM UNREACHABLE("the kernel fetches only so much in one hit; ask for less")

/* Memory that chunks hold, or that a canary vouches for. */
struct region {
	const struct capture *capture;
	struct access access;
	struct field field;
	const struct canary *canary;
};

typedef VEC(struct region) region_list;

struct assigner {
	struct arena *arena;
	struct fields fields;
	region_list chunked, vouched_for;
	size_t text_length;
	bool is_full;
	const struct site *site; /* whose turn it is */
	struct site_fetches *steps;
};

static void need(struct assigner *assigner, step_id id);

static bool is_in_kernel(const struct assigner *assigner)
{
	return site_image(assigner->site)->kind != IMAGE_PROGRAM;
}

static const struct step *step_of(const struct assigner *assigner, step_id id)
{
	return &assigner->site->capture->steps[id];
}

/* For `count` more fields in the section, none longer than `text`. */
static bool take_room(struct assigner *assigner, unsigned section, unsigned count, const char *text)
{
	struct layout grown = assigner->fields.needed;
	grown.counts[section] += count;
	size_t text_length = assigner->text_length + (strlen(text) + 4) * count;
	if (!layout_fits(&grown) || text_length > MAX_TEXT) {
		assigner->is_full = true;
		return false;
	}
	assigner->fields.needed = grown;
	assigner->text_length = text_length;
	return true;
}

static bool add_word(struct assigner *assigner, const char *text, uint64_t size, struct field *field)
{
	unsigned section = 3 - (unsigned)__builtin_ctzll(size), index = 0;
	string_list *texts = &assigner->fields.texts[section];
	while (index < texts->count && !same_text(texts->items[index], text))
		index++;
	if (index == texts->count) {
		if (!take_room(assigner, section, 1, text))
			return false;
		PUSH(assigner->arena, texts, text);
	}
	*field = (struct field){ section, index * (unsigned)size };
	return true;
}

/* The word that is `distance` into the access. */
static const char *text_at(struct assigner *assigner, struct access access, uint64_t distance,
                           const struct reason **why_not)
{
	access.offset = (int64_t)((uint64_t)access.offset + distance);
	return fetch_of_access(assigner->arena, assigner->site, &access, why_not);
}

/* For steps that tracefs can fetch, which may be of two sites. */
static bool is_same_pointer(const struct capture *left, step_id left_id, const struct capture *right, step_id right_id)
{
	const struct step *a = &left->steps[left_id], *b = &right->steps[right_id];
	if (a->kind != b->kind)
		return false;
	if (a->kind == STEP_REGISTER)
		return a->reg.number == b->reg.number && a->reg.word == b->reg.word;
	if (a->kind == STEP_LOAD)
		return a->load.offset == b->load.offset && a->load.size == b->load.size &&
		       a->load.space == b->load.space && is_same_pointer(left, a->load.base, right, b->load.base);
	return (a->kind == STEP_CONSTANT || a->kind == STEP_ADDRESS) && a->constant == b->constant;
}

static const struct region *find_region(const struct assigner *assigner, const region_list *regions,
                                        const struct access *access)
{
	FOR_EACH(region, regions) {
		uint64_t distance = (uint64_t)access->offset - (uint64_t)region->access.offset;
		if (distance <= region->access.size && access->size <= region->access.size - distance &&
		    is_same_pointer(region->capture, region->access.base, assigner->site->capture, access->base))
			return region;
	}
	return NULL;
}

static struct field field_in(const struct region *chunked, const struct access *access)
{
	return (struct field){ CHUNK_SECTION,
		               chunked->field.offset + (unsigned)(access->offset - chunked->access.offset) };
}

/* NULL if there is no room. */
static const struct canary *canary_for(struct assigner *assigner, struct access access)
{
	const struct region *known = find_region(assigner, &assigner->vouched_for, &access);
	if (known)
		return known->canary;
	access.size = MAX(access.size, 8);
	struct canary *canary = ARENA_NEW(assigner->arena, struct canary);
	const uint64_t distances[] = { 0, access.size - 8 };
	for (size_t i = 0; i < COUNT_OF(distances); i++) {
		const struct reason *why_not;
		const char *text = text_at(assigner, access, distances[i], &why_not);
		if (!text || !add_word(assigner, text, 8, &canary->fields[i]))
			return NULL;
		canary->offsets[i] = access.offset + (int64_t)distances[i];
	}
	assigner->fields.has_canaries = true;
	PUSH(assigner->arena, &assigner->vouched_for, { assigner->site->capture, access, .canary = canary });
	return canary;
}

/* NULL, with *why_not set, if it cannot be done. */
static const struct region *add_chunks(struct assigner *assigner, struct access access, const struct reason **why_not)
{
	struct layout *needed = &assigner->fields.needed;
	*why_not = NO_ROOM;
	if (access.size == 0 || access.size > fetch_max_bytes())
		return NULL;
	unsigned chunk_size = layout_item_size(needed, CHUNK_SECTION);
	unsigned count = ((unsigned)access.size + chunk_size - 1) / chunk_size;
	const char *last = text_at(assigner, access, (count - 1) * chunk_size, why_not);
	if (!last || !text_at(assigner, access, 0, why_not))
		return NULL;
	access.size = (access.size + 7) / 8 * 8;
	const struct region *known = find_region(assigner, &assigner->chunked, &access);
	if (known)
		return known;
	struct region region = {
		assigner->site->capture, access, { CHUNK_SECTION, needed->counts[CHUNK_SECTION] * chunk_size }, NULL
	};
	if (is_in_kernel(assigner)) {
		region.canary = canary_for(assigner, access);
		if (!region.canary)
			return NULL;
	}
	if (!take_room(assigner, CHUNK_SECTION, count, last))
		return NULL;
	/* The kernel refuses +u for an array. It tells a user address by its value anyway; the canary keeps the +u. */
	access.space = SPACE_OWN;
	for (unsigned i = 0; i < count; i++)
		PUSH(assigner->arena, &assigner->fields.texts[CHUNK_SECTION],
		     text_at(assigner, access, i * chunk_size, why_not));
	PUSH(assigner->arena, &assigner->chunked, region);
	return &assigner->chunked.items[assigner->chunked.count - 1];
}

/* The STEP_ADDRESS that is one of a sum's terms, or NO_STEP. */
static step_id find_global(const struct assigner *assigner, step_id id)
{
	const struct step *step = step_of(assigner, id);
	if (step->kind != STEP_OPERATION || step->binary.operation != OP_ADD)
		return step->kind == STEP_ADDRESS ? id : NO_STEP;
	step_id global = find_global(assigner, step->binary.left);
	return global ? global : find_global(assigner, step->binary.right);
}

/* Each of these returns why the step cannot be fetched, or NULL. */

static const struct reason *fetch_table(struct assigner *assigner, const struct access *load,
                                        const struct reason *why_not, struct fetch *fetch)
{
	step_id global =
		step_of(assigner, load->base)->kind == STEP_OPERATION ? find_global(assigner, load->base) : NO_STEP;
	uint64_t address = global ? step_of(assigner, global)->constant : 0;
	const struct symbol *array = global ? symbol_data_containing(site_image(assigner->site), address) : NULL;
	if (!array || array->size < load->size || array->size > TABLE_MAX_ELEMENTS * load->size ||
	    !image_segment_at(site_image(assigner->site), address))
		return why_not;
	struct fetched_table table = { .address = array->address,
		                       .count = array->size / load->size,
		                       .outside = why_not };
	struct access first = { .base = global, .space = load->space, .offset = (int64_t)(array->address - address) };
	for (size_t i = 0; i < table.count; i++) {
		const char *text = text_at(assigner, first, i * load->size, &why_not);
		if (!text || !add_word(assigner, text, load->size, &table.elements[i]))
			return text ? NO_ROOM : why_not;
	}
	*fetch = (struct fetch){ FETCH_TABLE, .table = arena_copy(assigner->arena, &table, sizeof(table)) };
	need(assigner, load->base);
	return NULL;
}

static const struct reason *fetch_load(struct assigner *assigner, const struct access *load, struct fetch *fetch)
{
	const struct reason *why_not;
	const char *text = text_at(assigner, *load, 0, &why_not);
	if (!text)
		return fetch_table(assigner, load, why_not, fetch);
	const struct region *chunked = find_region(assigner, &assigner->chunked, load);
	if (chunked)
		fetch->field = field_in(chunked, load);
	else if (!add_word(assigner, text, load->size, &fetch->field))
		return NO_ROOM;
	fetch->kind = FETCH_FIELD;
	if (load->cannot_fault)
		return NULL;
	if (is_in_kernel(assigner)) {
		fetch->canary = canary_for(assigner, *load);
		if (!fetch->canary)
			return NO_ROOM;
	}
	need(assigner, load->base);
	return NULL;
}

static const struct reason *fetch_string(struct assigner *assigner, const struct step *step, struct fetch *fetch)
{
	struct access access = step->copy.access;
	if (step_of(assigner, access.base)->kind == STEP_MISSING)
		return step_of(assigner, access.base)->reason;
	struct string_bounds bounds = fields_bounds(&assigner->fields, step->copy.bounds);
	access.size = string_extent(&bounds);
	const struct reason *why_not;
	const struct region *chunked = add_chunks(assigner, access, &why_not);
	assigner->is_full |= access.size > fetch_max_bytes();
	if (!chunked)
		return why_not;
	*fetch = (struct fetch){ FETCH_FIELD, field_in(chunked, &access), .canary = chunked->canary };
	if (!access.cannot_fault)
		need(assigner, access.base);
	need(assigner, bounds.length);
	return NULL;
}

static const struct reason *fetch_word(struct assigner *assigner, step_id id, struct fetch *fetch)
{
	const struct reason *why_not = NO_ROOM;
	const char *text = fetch_of_step(assigner->arena, assigner->site, id, &why_not);
	if (!text || !add_word(assigner, text, 8, &fetch->field))
		return why_not;
	fetch->kind = FETCH_FIELD;
	return NULL;
}

static const struct reason *fetch_step(struct assigner *assigner, step_id id, struct fetch *fetch)
{
	const struct step *step = step_of(assigner, id);
	switch (step->kind) {
	case STEP_REGISTER:
	case STEP_TLS:
		return fetch_word(assigner, id, fetch);
	case STEP_ADDRESS:
		return site_image(assigner->site)->kind == IMAGE_MODULE
		               ? UNREACHABLE("the addresses of a module's data are not known")
		               : NULL;
	case STEP_LOAD:
		return fetch_load(assigner, &step->load, fetch);
	case STEP_COPY:
		return fetch_string(assigner, step, fetch);
	case STEP_CALL:
		return UNREACHABLE("tracefs cannot go through a container; BPF and --engine ptrace can");
	default:
		for (size_t i = 0; step_operand(step, i); i++)
			need(assigner, step_operand(step, i));
		return NULL;
	}
}

static void need(struct assigner *assigner, step_id id)
{
	struct fetch *fetch = &assigner->steps->fetches[id];
	if (id == NO_STEP || fetch->kind != FETCH_UNUSED)
		return;
	fetch->kind = FETCH_USED;
	assigner->steps->unreadable[id] = fetch_step(assigner, id, fetch);
}

static size_t count_parts(const struct emit *emit)
{
	size_t count = 0;
	for (size_t i = 0; emit->kind == EMIT_GROUP && i < emit->group.count; i++)
		count += count_parts(&emit->group.parts[i]);
	return MAX(count, 1);
}

/* A struct's members then share its chunks, or its canary. Where that fails, each gets its own. */
static void prepare_group(struct assigner *assigner, const struct emit *group)
{
	const struct access *extent = &group->group.extent;
	const struct reason *why_not;
	bool was_full = assigner->is_full;
	if (count_parts(group) > MANY_PARTS)
		add_chunks(assigner, *extent, &why_not);
	else if (is_in_kernel(assigner) && extent->size >= 8 && extent->size <= CANARY_SPAN && !extent->cannot_fault)
		canary_for(assigner, *extent);
	assigner->is_full = was_full;
}

static void need_value(struct assigner *assigner, const struct emit *emit)
{
	if (emit->kind == EMIT_NUMBER) {
		need(assigner, emit->number.low);
		need(assigner, emit->number.high);
	} else if (emit->kind == EMIT_STRING) {
		need(assigner, emit->string.step);
		need(assigner, emit->string.room);
	} else if (emit->kind == EMIT_GROUP) {
		if (emit->group.extent.base)
			prepare_group(assigner, emit);
		need(assigner, emit->group.length);
		for (size_t i = 0; emit->group.conditions && i < emit->group.count; i++)
			need(assigner, emit->group.conditions[i]);
		for (size_t i = 0; i < emit->group.count; i++)
			need_value(assigner, &emit->group.parts[i]);
	} else if (emit->kind == EMIT_CALL) {
		need(assigner, emit->call.step);
	}
}

static void need_views(struct assigner *assigner, const struct emit *emit)
{
	if (emit->view) {
		need_value(assigner, emit->view);
		need_views(assigner, emit->view);
	}
	for (size_t i = 0; emit->kind == EMIT_GROUP && i < emit->group.count; i++)
		need_views(assigner, &emit->group.parts[i]);
}

static const struct capture *turn_to(struct assigner *assigner, const site_list *sites, size_t index)
{
	assigner->site = sites->items[index];
	assigner->steps = &assigner->fields.by_site[index];
	return assigner->site->capture;
}

static void need_all(struct assigner *assigner, const site_list *sites)
{
	/* What pairs the hits comes first, so that it always has room. */
	for (size_t i = 0; i < sites->count; i++) {
		const struct capture *capture = turn_to(assigner, sites, i);
		need(assigner, capture->guard);
		need(assigner, capture->frame);
		need(assigner, capture->stack);
	}
	for (size_t i = 0; i < sites->count; i++) {
		const struct capture *capture = turn_to(assigner, sites, i);
		need(assigner, capture->return_address);
		for (size_t word = 0; word < capture->saved_word_count; word++)
			need(assigner, capture->saved_words[word]);
		for (size_t value = 0; value < capture->emit_count; value++)
			need_value(assigner, &capture->emits[value]);
		for (step_id id = 1; id <= capture->last; id++)
			if (capture->steps[id].kind == STEP_STOP_UNLESS)
				need(assigner, id);
	}
	/* Views get the room that is left, and the values' own strings are not cut to make more. */
	bool was_full = assigner->is_full, has_strings = assigner->fields.texts[CHUNK_SECTION].count;
	for (size_t i = 0; i < sites->count; i++) {
		const struct capture *capture = turn_to(assigner, sites, i);
		for (size_t value = 0; value < capture->value_count; value++)
			need_views(assigner, &capture->emits[value]);
	}
	if (has_strings)
		assigner->is_full = was_full;
}

static struct assigner try_string_size(struct arena *arena, const site_list *sites, size_t string_size)
{
	struct assigner assigner = { .arena = arena, .fields.string_size = string_size };
	struct fields *fields = &assigner.fields;
	fields->needed.chunk_words = (unsigned)MIN((MAX(string_size, SMALLEST_STRING) + 8) / 8, FETCH_MAX_ELEMENTS);
	/* perf zeroes a record's last 8 bytes before each hit, so a spare word keeps the canaries away from them. */
	fields->needed.counts[0] = site_image(sites->items[0])->kind != IMAGE_PROGRAM;
	fields->by_site = ARENA_ARRAY(arena, struct site_fetches, sites->count);
	for (size_t i = 0; i < sites->count; i++) {
		size_t steps = sites->items[i]->capture->last + 1;
		fields->by_site[i] = (struct site_fetches){ ARENA_ARRAY(arena, struct fetch, steps),
			                                    ARENA_ARRAY(arena, const struct reason *, steps) };
	}
	need_all(&assigner, sites);
	return assigner;
}

/* A quarter less, and such that with its NUL a string fills whole words. */
static size_t shorter(size_t string_size)
{
	size_t three_quarters = MIN(string_size, fetch_max_bytes()) * 3 / 4;
	size_t words = three_quarters / 8 + 1;
	return MAX(words * 8 - 1, SMALLEST_STRING);
}

struct fields fields_assign(struct arena *arena, const site_list *sites, size_t string_size)
{
	for (;; string_size = shorter(string_size)) {
		struct assigner assigner = try_string_size(arena, sites, string_size);
		bool has_strings = assigner.fields.texts[CHUNK_SECTION].count || string_size > DEFAULT_STRING_SIZE;
		if (!assigner.is_full || !has_strings || string_size <= SMALLEST_STRING)
			return assigner.fields;
	}
}
