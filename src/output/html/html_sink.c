/*
 * As each record comes, it is counted in the tables and under its stack, and put in the call order. At the end, one
 * walk in that order writes the timeline, and builds the flame graph of nested calls. Everything that must be exact is
 * counted here, so the page's scripts need not have every record.
 */
#include "output/html/html_sink.h"

#include "base/text.h"
#include "output/encoding/json_value.h"
#include "output/encoding/running_count.h"
#include "output/html/flame_tree.h"
#include "output/html/page.h"
#include "output/html/page_tables.h"
#include "output/html/timeline.h"
#include "output/pictures/flame_frames.h"
#include "output/pictures/losses.h"

enum { MOST_NOTES = 200 };

/* A timeline entry follows it. A struct weight would need more alignment than a payload has. */
struct payload {
	uint64_t whole_weight;
	double real_weight;
};

struct html_sink {
	struct stream stream;
	const struct run_info *run;
	struct notes own_notes; /* go to the user, and onto the page */
	string_list notes, specs;
	uint64_t more_notes;
	struct map known_specs;
	number_list labels; /* by site, the number of its name */
	page_reports reports;
	struct weigher weigher;
	struct flame_tree flames;
	struct call_order order;
	struct timeline timeline;
	loss_list losses;
	struct running_count progress;
	bool has_stacks;
	number_list open_nodes; /* during the walk: by depth, the node that a record there is under */
	struct buf scratch;
};

static struct html_sink *html_sink_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct html_sink, stream.sink);
}

static struct error *html_note(struct sink *sink, uint64_t ns, const char *text)
{
	enum { LONGEST = 4000 };
	(void)ns;
	struct html_sink *html = html_sink_of(sink);
	struct arena *arena = &html->stream.arena;
	if (html->notes.count < MOST_NOTES)
		PUSH(arena, &html->notes,
		     arena_printf(arena, "%.*s%s", LONGEST, text, strlen(text) > LONGEST ? "..." : ""));
	else
		html->more_notes++;
	return NULL;
}

static void say_and_keep(void *context, const char *text)
{
	struct html_sink *html = context;
	note(html->stream.options.notes, "%s", text);
	error_free(html_note(&html->stream.sink, 0, text));
}

static uint32_t name_in_scratch(struct html_sink *html)
{
	uint32_t name = flame_name(&html->flames, buf_string(&html->scratch), html->scratch.length);
	html->scratch.length = 0;
	return name;
}

static void list_spec(struct html_sink *html, const char *spec)
{
	if (map_add(&html->stream.arena, &html->known_specs, TEXT_KEY(spec)))
		PUSH(&html->stream.arena, &html->specs, spec);
}

static void name_sites(struct html_sink *html, const struct site_info *const *sites, size_t count)
{
	struct arena *arena = &html->stream.arena;
	for (size_t i = 0; i < count; i++) {
		format_label(&html->scratch, sites[i]);
		PUSH(arena, &html->labels, name_in_scratch(html));
		list_spec(html, sites[i]->spec ? sites[i]->spec : sites[i]->probe);
	}
}

static struct error *html_start(struct sink *sink, const struct run_info *run)
{
	struct html_sink *html = html_sink_of(sink);
	struct output_options options = html->stream.options;
	options.notes = &html->own_notes;
	html->run = run;
	FOR_EACH(spec, &run->specs)
		list_spec(html, *spec);
	name_sites(html, run->sites, run->site_count);
	TRY(weigher_start(&html->weigher, &html->stream.arena, options.weight, run));
	return page_tables_start(&html->stream.arena, &html->reports, &options, run);
}

static struct error *html_add_sites(struct sink *sink, const struct site_info *const *sites, size_t count)
{
	struct html_sink *html = html_sink_of(sink);
	name_sites(html, sites, count);
	weigher_add_sites(&html->weigher, sites, count);
	FOR_EACH(report, &html->reports)
		TRY(report->sink->add_sites(report->sink, sites, count));
	return NULL;
}

static void count_at(struct html_sink *html, uint32_t node, struct weight weight)
{
	html->flames.nodes.items[node].count++;
	weight_add(&html->flames.nodes.items[node].weight, weight);
}

static uint32_t node_of_stack(struct html_sink *html, const struct hit *hit, uint32_t comm)
{
	struct flame_tree *flames = &html->flames;
	uint32_t node = flame_child(flames, hit->site->kind == HIT_SAMPLE ? ROOT_SAMPLES : ROOT_STACKS, comm);
	format_flame_frames(&html->scratch, hit);
	node = flame_descend(flames, node, buf_string(&html->scratch));
	html->scratch.length = 0;
	return node;
}

static struct error *html_hit(struct sink *sink, const struct hit *hit)
{
	struct html_sink *html = html_sink_of(sink);
	running_count_add(&html->progress, hit);
	FOR_EACH(report, &html->reports)
		TRY(report->sink->hit(report->sink, hit));
	format_comm(&html->scratch, hit->comm);
	uint32_t comm = name_in_scratch(html);
	bool is_wanted = is_counted(&html->stream.options, hit);
	uint32_t node = node_of_stack(html, hit, comm);
	struct weight weight = is_wanted ? weigh(&html->weigher, hit) : (struct weight){ 0 };
	if (is_wanted)
		count_at(html, node, weight);
	html->has_stacks |= hit->stack_depth && hit->site->kind != HIT_SAMPLE;

	struct payload payload = { (uint64_t)weight.whole, weight.real };
	struct timeline_entry entry = { .name = (uint32_t)html->labels.items[hit->site->index],
		                        .comm = comm,
		                        .stack = hit->stack_depth ? node : 0,
		                        .kind = hit->site->kind };
	buf_add(&html->scratch, &payload, sizeof(payload));
	timeline_make_entry(&html->timeline, &entry, hit, &html->scratch);
	struct error *error = call_order_add(&html->order, hit, &html->scratch);
	html->scratch.length = 0;
	return error;
}

static struct error *html_lost(struct sink *sink, uint64_t ns, uint64_t count)
{
	struct html_sink *html = html_sink_of(sink);
	html->progress.so_far.lost += count;
	losses_add(&html->stream.arena, &html->losses, ns, count);
	FOR_EACH(report, &html->reports)
		TRY(report->sink->lost(report->sink, ns, count));
	return NULL;
}

static struct error *html_flush(struct sink *sink)
{
	struct html_sink *html = html_sink_of(sink);
	running_count_show(&html->progress, html->stream.options.notes);
	return NULL;
}

/* A call that is not counted, as one that never returned, is still the frame of those that it made. */
static void count_nested(struct html_sink *html, const struct ordered_record *record, size_t depth,
                         const struct payload *payload, const struct timeline_entry *entry)
{
	struct flame_tree *flames = &html->flames;
	number_list *open = &html->open_nodes;
	open->count = depth;
	uint32_t parent =
		depth ? (uint32_t)open->items[depth - 1] : flame_child(flames, ROOT_NESTED_CALLS, entry->comm);
	uint32_t node = flame_child(flames, parent, entry->name);
	PUSH(&html->stream.arena, open, node);
	if (record->is_unfinished != html->stream.options.counts_unfinished)
		return;
	count_at(html, node, (struct weight){ payload->whole_weight, payload->real_weight });
	if (node != parent || !depth)
		flames->nodes.items[node].ns += record->duration_ns;
}

static struct error *take_in_order(void *context, const struct ordered_record *record, struct position position)
{
	struct html_sink *html = context;
	const struct payload *payload = (const struct payload *)record->payload;
	const struct timeline_entry *entry = (const struct timeline_entry *)(payload + 1);
	if (entry->kind == HIT_CALL || entry->kind == HIT_PROBE)
		count_nested(html, record, position.depth, payload, entry);
	return timeline_add(&html->timeline, record, position, entry);
}

static void put_losses(struct buf *json, const loss_list *losses)
{
	json_open_array(json, "losses");
	for (size_t i = 0; i < losses->count; i++) {
		json_open_array(json, NULL);
		json_put_unsigned(json, NULL, losses->items[i].ns);
		json_put_unsigned(json, NULL, losses_sum(losses, i + 1) - losses_sum(losses, i));
		json_close_array(json);
	}
	json_close_array(json);
}

static struct error *write_run(struct html_sink *html, const struct run_totals *totals)
{
	const struct run_info *run = html->run;
	const struct output_options *options = &html->stream.options;
	struct buf *json = &html->scratch;
	page_begin_line(json, "run");
	json_put_string(json, "command", run->command);
	json_put_string(json, "host", run->host);
	json_put_string(json, "kernel", run->kernel);
	json_put_string(json, "engine", run->engine);
	json_put_unsigned(json, "realtime_ns", run->realtime_ns);
	json_put_bool(json, "complete", totals && !totals->is_partial);
	json_put_totals(json, totals ? totals : &html->progress.so_far);
	json_put_bool(json, "has_stacks", html->has_stacks);
	json_put_bool(json, "counts_unfinished", options->counts_unfinished);
	json_put_string(json, "condition", options->condition);
	json_put_string(json, "weight", options->weight);
	json_put_strings(json, "specs", &html->specs);
	json_put_strings(json, "notes", &html->notes);
	json_put_unsigned(json, "more_notes", html->more_notes);
	put_losses(json, &html->losses);
	return page_end_line(&html->stream, json);
}

static struct error *write_page(struct html_sink *html, const struct run_totals *totals)
{
	struct stream *stream = &html->stream;
	buf_text(&stream->out, page_before_data);
	timeline_begin(&html->timeline, html->order.first_ns, html->order.last_ns);
	TRY(call_order_walk(&html->order, take_in_order, html));
	TRY(timeline_end(&html->timeline));
	TRY(flame_tree_write(&html->flames, stream));
	FOR_EACH(report, &html->reports)
		TRY(page_tables_write(report, stream));
	TRY(write_run(html, totals));
	buf_text(&stream->out, page_after_data);
	return stream_flush(stream);
}

/* A key that no site turned out to have is an error, but the rest of the page is worth having. */
static struct error *html_end(struct sink *sink, const struct run_totals *totals)
{
	struct html_sink *html = html_sink_of(sink);
	running_count_hide(&html->progress, html->stream.options.notes);
	struct error *errors = weigher_end(&html->weigher, &html->own_notes);
	FOR_EACH(report, &html->reports)
		errors = error_join(errors, page_tables_end(report, totals));
	for (const struct error *error = errors; error; error = error->next)
		error_free(html_note(sink, 0, error->message));
	return error_join(write_page(html, totals), errors);
}

static void html_destroy(struct sink *sink)
{
	struct html_sink *html = html_sink_of(sink);
	running_count_hide(&html->progress, html->stream.options.notes);
	FOR_EACH(report, &html->reports)
		page_tables_free(report);
	call_order_free(&html->order);
	timeline_free(&html->timeline);
	buf_free(&html->scratch);
	stream_free(&html->stream);
	free(html);
}

struct sink *html_sink_new(const struct output_options *options)
{
	static const struct sink methods = { .start = html_start,
		                             .add_sites = html_add_sites,
		                             .hit = html_hit,
		                             .lost = html_lost,
		                             .note = html_note,
		                             .flush = html_flush,
		                             .end = html_end,
		                             .destroy = html_destroy };
	struct html_sink *html = xalloc(sizeof(*html));
	html->own_notes = (struct notes){ .say = say_and_keep, .context = html };
	html->timeline.stream = &html->stream;
	html->timeline.thinning.arena = &html->stream.arena;
	flame_tree_init(&html->flames, &html->stream.arena);
	return stream_init(&html->stream, &methods, options);
}
