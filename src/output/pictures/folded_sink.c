#include "output/pictures/folded_sink.h"

#include "output/encoding/format.h"
#include "output/encoding/stream.h"
#include "output/tables/tally.h"

struct folded_sink {
	struct stream stream;
	/* Each has [hits] or [samples] for its second frame, since a later site may be of the other kind. */
	struct tally stacks;
	struct buf key; /* scratch */
	bool has_probes, has_samplers;
	uint64_t lost;
};

static struct folded_sink *folded_sink_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct folded_sink, stream.sink);
}

static struct error *folded_add_sites(struct sink *sink, const struct site_info *const *sites, size_t count)
{
	struct folded_sink *folded = folded_sink_of(sink);
	for (size_t i = 0; i < count; i++) {
		folded->has_samplers |= sites[i]->kind == HIT_SAMPLE;
		folded->has_probes |= sites[i]->kind != HIT_SAMPLE;
	}
	return NULL;
}

/* Ends the frame that began at `first`. The format has no escape for its separator. */
static void end_frame(struct buf *key, size_t first)
{
	for (size_t i = first; i < key->length; i++)
		if (key->data[i] == ';')
			key->data[i] = ':';
	buf_char(key, ';');
}

static void add_frame(struct buf *key, const struct stack_frame *frame)
{
	size_t first = key->length;
	const char *dso = frame->dso ? base_name(frame->dso) : "unknown";
	bool bracketed = !frame->symbol && dso[0] != '[';
	if (bracketed)
		buf_char(key, '[');
	format_name(key, frame->symbol ? frame->symbol : dso);
	if (bracketed)
		buf_char(key, ']');
	end_frame(key, first);
}

static struct error *folded_hit(struct sink *sink, const struct hit *hit)
{
	struct folded_sink *folded = folded_sink_of(sink);
	struct buf *key = &folded->key;
	key->length = 0;
	format_comm(key, hit->comm);
	end_frame(key, 0);
	buf_text(key, hit->site->kind == HIT_SAMPLE ? "[samples];" : "[hits];");
	if (hit->stack_note)
		buf_text(key, "[incomplete];");
	for (size_t i = hit->stack_depth; i-- > 0;)
		add_frame(key, &hit->stack[i]);
	if (!hit->stack_depth && hit->where) {
		add_frame(key, hit->where);
	} else if (!hit->stack_depth) {
		size_t first = key->length;
		format_label(key, hit->site);
		end_frame(key, first);
	}
	tally_add(&folded->stacks, key->data, key->length - strlen(";"), 1);
	return NULL;
}

static struct error *folded_lost(struct sink *sink, uint64_t ns, uint64_t count)
{
	(void)ns;
	folded_sink_of(sink)->lost += count;
	return NULL;
}

static struct error *add_line(struct stream *stream, const char *stack, uint64_t count)
{
	if (!count)
		return NULL;
	buf_printf(&stream->out, "%s %" PRIu64, stack, count);
	return stream_end_line(stream);
}

/* Samples and hits must not add up in one frame. In a run with only one kind, the frame that parts them is left out. */
static struct error *add_stack(struct folded_sink *folded, const struct tally_row *row)
{
	if (folded->has_probes && folded->has_samplers)
		return add_line(&folded->stream, row->key, row->count);
	const char *after_comm = strchr(row->key, ';'), *after_kind = strchr(after_comm + 1, ';');
	buf_add(&folded->stream.out, row->key, (size_t)(after_comm - row->key));
	return add_line(&folded->stream, after_kind, row->count);
}

static struct error *folded_end(struct sink *sink, const struct run_totals *totals)
{
	struct folded_sink *folded = folded_sink_of(sink);
	const struct tally *stacks = &folded->stacks;
	AUTO_FREE const struct tally_row **rows = tally_sorted(stacks, tally_by_key);
	for (size_t i = 0; i < stacks->row_count; i++)
		TRY(add_stack(folded, rows[i]));
	if (stacks->other)
		note(folded->stream.options.notes,
		     "there are too many different stacks to keep: those after the first %zu are counted as [other]",
		     stacks->row_count);
	TRY(add_line(&folded->stream, "[other]", stacks->other));
	TRY(add_line(&folded->stream, "[lost]", totals ? totals->lost + totals->lost_samples : folded->lost));
	return stream_flush(stream_of(sink));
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
	static const struct sink methods = { .add_sites = folded_add_sites,
		                             .hit = folded_hit,
		                             .lost = folded_lost,
		                             .end = folded_end,
		                             .destroy = folded_destroy };
	struct folded_sink *folded = xalloc(sizeof(*folded));
	folded->stacks.byte_limit = TALLY_BYTE_LIMIT;
	return stream_init(&folded->stream, &methods, options);
}
