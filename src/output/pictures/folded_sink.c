#include "output/pictures/folded_sink.h"

#include "base/map.h"
#include "base/text.h"
#include "output/encoding/stream.h"
#include "output/pictures/flame_frames.h"
#include "output/pictures/weight.h"
#include "output/tables/tally.h"

struct folded_sink {
	struct stream stream;
	/* Each has [hits] or [samples] for its second frame, since a later site may be of the other kind. */
	struct tally stacks;
	struct weigher weigher;
	struct map weights; /* with --weight, the sum for each of those stacks */
	struct weight other_weight;
	struct buf key; /* scratch */
	bool has_probes, has_samplers;
	uint64_t lost;
};

static struct folded_sink *folded_sink_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct folded_sink, stream.sink);
}

static void notice_kinds(struct folded_sink *folded, const struct site_info *const *sites, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		folded->has_samplers |= sites[i]->kind == HIT_SAMPLE;
		folded->has_probes |= sites[i]->kind != HIT_SAMPLE;
	}
}

static struct error *folded_start(struct sink *sink, const struct run_info *run)
{
	struct folded_sink *folded = folded_sink_of(sink);
	notice_kinds(folded, run->sites, run->site_count);
	return weigher_start(&folded->weigher, &folded->stream.arena, folded->stream.options.weight, run);
}

static struct error *folded_add_sites(struct sink *sink, const struct site_info *const *sites, size_t count)
{
	struct folded_sink *folded = folded_sink_of(sink);
	notice_kinds(folded, sites, count);
	weigher_add_sites(&folded->weigher, sites, count);
	return NULL;
}

static void make_key(struct buf *key, const struct hit *hit)
{
	key->length = 0;
	format_comm(key, hit->comm);
	buf_text(key, hit->site->kind == HIT_SAMPLE ? "\n[samples]\n" : "\n[hits]\n");
	format_flame_frames(key, hit);
	key->length -= strlen("\n");
	/* The format has no escape for its separator. */
	for (char *at = key->data; at < key->data + key->length; at++)
		if (*at == ';' || *at == '\n')
			*at = *at == ';' ? ':' : ';';
}

static struct error *folded_hit(struct sink *sink, const struct hit *hit)
{
	struct folded_sink *folded = folded_sink_of(sink);
	struct buf *key = &folded->key;
	if (!is_counted(&folded->stream.options, hit))
		return NULL;
	make_key(key, hit);
	bool has_row = tally_add(&folded->stacks, key->data, key->length, 1);
	if (!folded->stream.options.weight)
		return NULL;
	struct weight *sum = &folded->other_weight;
	if (has_row)
		sum = map_enter(&folded->stream.arena, &folded->weights, key->data, key->length, sizeof(*sum), NULL);
	weight_add(sum, weigh(&folded->weigher, hit));
	return NULL;
}

static struct error *folded_lost(struct sink *sink, uint64_t ns, uint64_t count)
{
	(void)ns;
	folded_sink_of(sink)->lost += count;
	return NULL;
}

/* The stack is given in two parts. */
static struct error *add_line(struct stream *stream, const char *head, size_t head_length, const char *tail,
                              struct weight width)
{
	if (!width.whole && width.real == 0)
		return NULL;
	buf_add(&stream->out, head, head_length);
	buf_printf(&stream->out, "%s ", tail);
	format_weight(&stream->out, width);
	return stream_end_line(stream);
}

/* Samples and hits must not add up in one frame. In a run with only one kind, the frame that parts them is left out. */
static struct error *add_stack(struct folded_sink *folded, const struct tally_row *row)
{
	const struct weight *weight = map_find(&folded->weights, row->key, row->length);
	const char *after_comm = strchr(row->key, ';'), *after_kind = strchr(after_comm + 1, ';');
	return add_line(&folded->stream, row->key, (size_t)(after_comm - row->key),
	                folded->has_probes && folded->has_samplers ? after_comm : after_kind,
	                weight ? *weight : (struct weight){ .whole = row->count });
}

static struct error *add_what_is_missing(struct folded_sink *folded, uint64_t lost)
{
	const struct output_options *options = &folded->stream.options;
	if (folded->stacks.other)
		note(options->notes,
		     "there are too many different stacks to keep: those after the first %zu are counted as [other]",
		     folded->stacks.row_count);
	if (options->weight && lost)
		note(options->notes, "the widths leave out %" PRIu64 " lost record%s, whose '%s' is not known", lost,
		     plural(lost), options->weight);
	if (options->weight)
		return add_line(&folded->stream, "", 0, "[other]", folded->other_weight);
	TRY(add_line(&folded->stream, "", 0, "[other]", (struct weight){ .whole = folded->stacks.other }));
	return add_line(&folded->stream, "", 0, "[lost]", (struct weight){ .whole = lost });
}

static struct error *folded_end(struct sink *sink, const struct run_totals *totals)
{
	struct folded_sink *folded = folded_sink_of(sink);
	AUTO_FREE const struct tally_row **rows = tally_sorted(&folded->stacks, tally_by_key);
	for (size_t i = 0; i < folded->stacks.row_count; i++)
		TRY(add_stack(folded, rows[i]));
	TRY(add_what_is_missing(folded, totals ? totals->lost + totals->lost_samples : folded->lost));
	TRY(stream_flush(stream_of(sink)));
	return weigher_end(&folded->weigher, folded->stream.options.notes);
}

static void folded_destroy(struct sink *sink)
{
	struct folded_sink *folded = folded_sink_of(sink);
	tally_free(&folded->stacks);
	buf_free(&folded->key);
	stream_free(&folded->stream);
	free(folded);
}

struct sink *folded_sink_new(const struct output_options *options)
{
	static const struct sink methods = { .start = folded_start,
		                             .add_sites = folded_add_sites,
		                             .hit = folded_hit,
		                             .lost = folded_lost,
		                             .end = folded_end,
		                             .destroy = folded_destroy };
	struct folded_sink *folded = xalloc(sizeof(*folded));
	folded->stacks.byte_limit = TALLY_BYTE_LIMIT;
	return stream_init(&folded->stream, &methods, options);
}
