#include "tracefs/persistent/events.h"

#include "base/file.h"
#include "base/map.h"
#include "base/notebook.h"
#include "image/kernel/kernel.h"
#include "tracefs/lower/fetch.h"
#include "tracefs/persistent/fields.h"
#include "tracefs/persistent/names.h"

enum { NOTES_FOR_EACH_PROBE = 8, MAX_FIELDS_TEXT = 3500 };

/* How the calls of one entry state end. */
struct call_ends {
	const struct site *a_return;
	bool has_tail_calls;
};

struct builder {
	struct arena *arena;
	const struct plan *plan;
	bool allows_program_strings, allows_kernel_strings; /* else a :string becomes a bounded array of bytes */
	struct call_ends *ends;                             /* by the id of the entry state */
	persistent_event_list events;
	struct map names; /* that are taken; each has the last number that was put after it */
	const struct probe *probe;
	size_t omissions;
};

static PRINTF(2, 3) void note_omission(struct builder *builder, const char *format, ...)
{
	AUTO_BUF struct buf text = { 0 };
	BUF_FORMAT_ARGUMENTS(&text, format);
	if (builder->omissions++ < NOTES_FOR_EACH_PROBE)
		note(builder->plan->images->notes, "%s: %s", builder->probe->name, buf_string(&text));
}

static const char *numbered_name(struct builder *builder, const char *group, const char *stem)
{
	struct arena *arena = builder->arena;
	const char *key = arena_printf(arena, "%s/%s", group, stem), *name = stem;
	bool is_free;
	unsigned *last_number = map_enter(arena, &builder->names, TEXT_KEY(key), sizeof(*last_number), &is_free);
	while (!is_free) {
		name = arena_printf(arena, "%s_%u", stem, ++*last_number);
		key = arena_printf(arena, "%s/%s", group, name);
		map_enter(arena, &builder->names, TEXT_KEY(key), sizeof(*last_number), &is_free);
	}
	return name;
}

struct field_list {
	const char *text;
	string_list taken;
	size_t bytes;
};

/* An upper bound: arrays are what could fill a record. */
static size_t bytes_of(const char *fields)
{
	size_t bytes = 0;
	for (const char *at = fields; (at = strpbrk(at, "=[")); at++)
		bytes += *at == '=' ? 8 : 8 * strtoul(at + 1, NULL, 10);
	return bytes;
}

static void add_field(struct builder *builder, const struct site *site, const struct emit *emit,
                      struct field_list *list)
{
	struct arena *arena = builder->arena;
	bool allows_strings = site_image(site)->kind == IMAGE_PROGRAM ? builder->allows_program_strings
	                                                              : builder->allows_kernel_strings;
	const char *why_not, *text = persistent_fields(arena, site, emit, allows_strings, &list->taken, &why_not);
	if (strlen(list->text) + strlen(text) > MAX_FIELDS_TEXT ||
	    list->bytes + bytes_of(text) > fetch_max_bytes() - 32) {
		text = "";
		why_not = "a tracefs event has room for only so many fields";
	}
	if (why_not)
		note_omission(builder, "%s'%s' is left out of the event at %s (%s)", *text ? "part of " : "",
		              emit->shape->name, site_describe(arena, site), why_not);
	if (!allows_strings && emit->kind == EMIT_STRING && emit->string.is_asked_for && *text)
		note_omission(builder,
		              "'%s' is an array of 64 bytes, since a long :string could overrun this kernel's buffer",
		              emit->shape->name);
	list->bytes += bytes_of(text);
	list->text = arena_printf(arena, "%s%s", list->text, text);
}

/* At a call's entry, `a_return` says which of the saved values are shown, and in what order. */
static const char *fields_of(struct builder *builder, const struct site *site, const struct site *a_return)
{
	struct field_list list = { .text = "" };
	const struct site *reporter = site_reports(site) ? site : a_return;
	for (size_t i = 0; reporter && i < reporter->capture->value_count; i++) {
		const struct emit *emit = &reporter->capture->emits[i];
		if (emit->kind == EMIT_SAVED && site->role == SITE_ENTRY)
			add_field(builder, site, &site->capture->emits[emit->saved_index], &list);
		else if (emit->kind != EMIT_SAVED && site->role != SITE_ENTRY)
			add_field(builder, site, emit, &list);
		else if (reporter->info->kind != HIT_CALL)
			note_omission(builder,
			              "'%s' is left out of the event (it is known only from the function's entry)",
			              emit->shape->name);
	}
	return list.text;
}

static void add_event(struct builder *builder, const struct site *site, const struct site *a_return)
{
	struct arena *arena = builder->arena;
	struct image *image = site_image(site);
	struct persistent_event event = { .stem = persistent_stem(arena, site), .probe = site->probe };
	event.definition = (struct definition){
		.group = persistent_group(arena, site->probe),
		.image = image,
		.path = definition_path_is_plain(image->path) ? image->path
		                                              : definition_path_by_descriptor(arena, image),
		.address = site->address,
		.semaphore = site->semaphore,
		.after_return = site->after_return,
		.fields = fields_of(builder, site, a_return),
	};
	event.definition.name = numbered_name(builder, event.definition.group, event.stem);
	PUSH(arena, &builder->events, event);
}

static void consider(struct builder *builder, const struct site *site)
{
	bool is_call_entry = site->role == SITE_ENTRY && site->state->awaits_return &&
	                     site->probe->request->spec->place.kind == PLACE_CALL;
	if ((site->role != SITE_HIT && site->role != SITE_RETURN && !is_call_entry) || site->is_foreign)
		return;
	const char *where = site_describe(builder->arena, site);
	struct call_ends ends = site->state ? builder->ends[site->state->id] : (struct call_ends){ 0 };
	bool makes_tail_calls = site->role != SITE_HIT && ends.has_tail_calls;
	if (site->bypassing != BYPASSED_NEVER)
		note_omission(builder, "no event at %s, where a loop or another path would count as a hit", where);
	else if (site->role != SITE_RETURN || !makes_tail_calls)
		add_event(builder, site, is_call_entry ? ends.a_return : NULL);
	if (makes_tail_calls)
		note_omission(builder,
		              "no event for the returns of %s: it makes tail calls, which only a return probe that "
		              "could harm it would see",
		              site->func);
}

static void finish_probe(struct builder *builder, size_t first_event)
{
	const struct notes *notes = builder->plan->images->notes;
	const struct probe *probe = builder->probe;
	if (builder->omissions > NOTES_FOR_EACH_PROBE)
		note(notes, "%s: and %zu more such omissions", probe->name, builder->omissions - NOTES_FOR_EACH_PROBE);
	if (first_event == builder->events.count)
		note_about(
			notes, NOTE_FOR_USER, probe->name,
			": tracefs alone cannot count it, so it has no event; 'probectl record' has it all the same");
	else if (builder->omissions)
		note_about(notes, NOTE_FOR_USER, probe->name,
		           ": 'probectl record' reads whatever can be read, left out here or not");
	if (probe->request->spec->condition)
		note_about(notes, NOTE_FOR_USER, probe->name,
		           ": the condition applies to 'probectl record' only; other tools see every hit");
	if (probe->request->spec->place.kind == PLACE_CALL)
		note_about(notes, NOTE_FOR_USER, probe->name,
		           ": other tools see the entry and the return as separate events");
}

static int compare_by_probe(const void *left, const void *right)
{
	const struct site *a = *(const struct site *const *)left, *b = *(const struct site *const *)right;
	return a->probe == b->probe ? compare_u64(a->id, b->id) : compare_u64(a->probe->index, b->probe->index);
}

static struct call_ends *find_call_ends(struct arena *arena, const struct plan *plan, const site_list *sites)
{
	struct call_ends *ends = ARENA_ARRAY(arena, struct call_ends, plan->last_id + 1);
	FOR_EACH(each, sites) {
		const struct site *site = *each;
		if (!site->state)
			continue;
		struct call_ends *end = &ends[site->state->id];
		end->has_tail_calls |= site->role == SITE_TAIL_CALL || site->role == SITE_TAIL_CALL_OUT;
		if (site->role == SITE_RETURN && !end->a_return)
			end->a_return = site;
	}
	return ends;
}

persistent_event_list plan_persistent_events(struct arena *arena, const struct plan *plan)
{
	site_list sites = plan->sites;
	sites.items = arena_copy(arena, sites.items, sites.count * sizeof(*sites.items));
	SORT(&sites, compare_by_probe);
	struct builder builder = { .arena = arena, .plan = plan, .ends = find_call_ends(arena, plan, &sites) };
	/* Before Linux 6.12, a program's long string could overrun a uprobe's buffer; otherwise the kernel only warns.
	 */
	builder.allows_kernel_strings = file_read_number("/proc/sys/kernel/panic_on_warn", 0) == 0;
	builder.allows_program_strings = builder.allows_kernel_strings && kernel_is_at_least(6, 12);
	size_t index = 0;
	FOR_EACH(probe, &plan->probes) {
		size_t first_event = builder.events.count;
		builder.probe = *probe;
		builder.omissions = 0;
		for (; index < sites.count && sites.items[index]->probe == *probe; index++)
			consider(&builder, sites.items[index]);
		finish_probe(&builder, first_event);
	}
	notes_say_waiting(plan->images->notes);
	return builder.events;
}
