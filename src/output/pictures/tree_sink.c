/*
 *	lua/8360
 *	0.000264    1.2ms  main(argc=1) = 0
 *	0.000270   12.0us    parse(s="x") = 4
 *	0.000275               lex.c:12 n=3
 *
 * A record's text is made as it comes, and waits in the call order for its place.
 */
#include "output/pictures/tree_sink.h"

#include "base/text.h"
#include "output/encoding/format.h"
#include "output/encoding/record_text.h"
#include "output/encoding/running_count.h"
#include "output/encoding/stream.h"
#include "output/encoding/timestamp.h"
#include "output/pictures/call_order.h"
#include "output/pictures/losses.h"

/* Deeper lines give their depth as a number, or the size of a recursion's tree would be its depth squared. */
enum { DEEPEST_INDENT = 40, DURATION_WIDTH = 8 };

struct payload {
	uint32_t frame_count;
	uint8_t kind;
	bool stack_is_whole;
	char texts[]; /* each with a NUL: the thread's name, the record, and a line for each frame but the first */
};

struct omitted {
	uint64_t calls, others;
};

struct tree_sink {
	struct stream stream;
	struct call_order order;
	loss_list losses;
	struct running_count progress;
	struct buf scratch;
	/* While it is written: */
	struct timestamps timestamps;
	size_t time_width;
	struct buf comm;           /* in the thread's heading */
	bool has_heading;          /* for this thread */
	bool has_lines;            /* at all */
	size_t losses_shown;       /* in this thread */
	number_list caller_frames; /* by depth: the frames of that call's stack, or 0 if it is not whole */
	size_t short_call_depth;   /* of the call that is being left out with all that is in it; or SIZE_MAX */
	struct omitted too_deep, too_short;
	uint64_t overlapping;
};

static struct tree_sink *tree_sink_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct tree_sink, stream.sink);
}

static const char *paint(const struct tree_sink *tree, const char *colour)
{
	return tree->stream.options.colour ? colour : "";
}

static void add_painted(const struct tree_sink *tree, struct buf *out, const char *colour, const char *text)
{
	buf_text(out, paint(tree, colour));
	buf_text(out, text);
	buf_text(out, paint(tree, PAINT_PLAIN));
}

static void add_remark(const struct tree_sink *tree, struct buf *out, const char *colour, const char *opening,
                       const char *text)
{
	buf_text(out, paint(tree, colour));
	buf_text(out, opening);
	format_name(out, text);
	buf_char(out, '>');
	buf_text(out, paint(tree, PAINT_PLAIN));
}

static void add_record_text(const struct tree_sink *tree, struct buf *out, const struct hit *hit)
{
	buf_text(out, paint(tree, PAINT_BOLD));
	format_label(out, hit->site);
	buf_text(out, paint(tree, PAINT_PLAIN));
	format_record_values(out, hit, tree->stream.options.colour);
	if (hit->why_unfinished)
		add_remark(tree, out, PAINT_RED, " <unfinished: ", hit->why_unfinished);
	else if (site_lasts(hit->site) && !hit->has_duration)
		add_painted(tree, out, PAINT_YELLOW, " <duration unknown>");
	else if (hit->site->kind == HIT_SPAN)
		add_painted(tree, out, PAINT_DIM, " <span>");
}

static void add_stack_texts(const struct tree_sink *tree, struct buf *out, const struct hit *hit)
{
	for (size_t i = 1; i < hit->stack_depth; i++) {
		buf_text(out, paint(tree, PAINT_DIM));
		buf_text(out, "from ");
		format_frame(out, &hit->stack[i]);
		buf_text(out, paint(tree, PAINT_PLAIN));
		buf_char(out, '\0');
	}
	if (hit->stack_note) {
		add_remark(tree, out, PAINT_YELLOW, "<stack ends early: ", hit->stack_note);
		buf_char(out, '\0');
	}
}

static struct error *tree_hit(struct sink *sink, const struct hit *hit)
{
	struct tree_sink *tree = tree_sink_of(sink);
	running_count_add(&tree->progress, hit);
	struct payload payload = { .frame_count = (uint32_t)hit->stack_depth,
		                   .kind = (uint8_t)hit->site->kind,
		                   .stack_is_whole = hit->stack_depth && !hit->stack_note };
	struct buf *out = &tree->scratch;
	out->length = 0;
	buf_add(out, &payload, offsetof(struct payload, texts));
	format_comm(out, hit->comm);
	buf_char(out, '\0');
	add_record_text(tree, out, hit);
	buf_char(out, '\0');
	add_stack_texts(tree, out, hit);
	buf_char(out, '\0');
	return call_order_add(&tree->order, hit, out);
}

static struct error *tree_lost(struct sink *sink, uint64_t ns, uint64_t count)
{
	struct tree_sink *tree = tree_sink_of(sink);
	tree->progress.so_far.lost += count;
	losses_add(&tree->stream.arena, &tree->losses, ns, count);
	return NULL;
}

static void add_blanks(struct buf *out, size_t count)
{
	memset(buf_reserve(out, count), ' ', count);
	out->length += count;
}

/* Moves the scratch text to the output, at the right of a column. */
static void add_cell(struct tree_sink *tree, size_t width, const char *colour)
{
	add_blanks(&tree->stream.out, width - MIN(tree->scratch.length, width));
	if (tree->scratch.length)
		add_painted(tree, &tree->stream.out, colour, buf_string(&tree->scratch));
	tree->scratch.length = 0;
}

static void add_time(struct tree_sink *tree, uint64_t ns)
{
	format_timestamp(&tree->scratch, &tree->timestamps, ns);
	add_cell(tree, tree->time_width, PAINT_DIM);
}

/* The slow calls are to catch the eye. */
static const char *duration_colour(uint64_t ns)
{
	enum { MILLISECOND = 1000 * 1000 };
	return ns >= 100 * MILLISECOND ? PAINT_RED : ns >= MILLISECOND ? PAINT_YELLOW : "";
}

/* `record` is NULL for a line without a duration. */
static void add_duration_and_indent(struct tree_sink *tree, const struct ordered_record *record, size_t depth)
{
	struct buf *out = &tree->stream.out;
	if (record && record->has_duration)
		format_duration(&tree->scratch, record->duration_ns);
	buf_char(out, ' ');
	add_cell(tree, DURATION_WIDTH, duration_colour(record ? record->duration_ns : 0));
	buf_text(out, "  ");
	buf_text(out, paint(tree, PAINT_DIM));
	for (size_t i = 0; i < MIN(depth, DEEPEST_INDENT); i++)
		buf_text(out, tree->stream.options.colour ? "│ " : "  ");
	if (depth > DEEPEST_INDENT)
		buf_printf(out, "[%zu] ", depth + 1);
	buf_text(out, paint(tree, PAINT_PLAIN));
}

/* The kernel does not say whose records it has dropped, so each thread shows each loss. */
static struct error *show_losses_until(struct tree_sink *tree, uint64_t ns, size_t depth)
{
	size_t first = tree->losses_shown, count = COUNT_UP_TO(&tree->losses, ns);
	if (count <= first)
		return NULL;
	tree->losses_shown = count;
	tree->has_lines = true;
	add_time(tree, tree->losses.items[first].ns);
	add_duration_and_indent(tree, NULL, depth);
	buf_printf(&tree->stream.out, "%s<%" PRIu64 " lost%s>%s", paint(tree, PAINT_RED),
	           losses_sum(&tree->losses, count) - losses_sum(&tree->losses, first),
	           tree->order.has_many_threads ? ", of all threads" : "", paint(tree, PAINT_PLAIN));
	return stream_end_line(&tree->stream);
}

static struct error *end_thread(struct tree_sink *tree)
{
	if (tree->has_heading)
		TRY(show_losses_until(tree, UINT64_MAX, 0));
	tree->has_heading = false;
	tree->losses_shown = 0;
	tree->timestamps.last_us = 0;
	return NULL;
}

/* A thread gets another heading when it has taken another name, as by exec. */
static struct error *show_heading(struct tree_sink *tree, const struct thread_key *thread, size_t depth,
                                  const char *comm)
{
	if (tree->has_heading && (depth || same_text(comm, buf_string(&tree->comm))))
		return NULL;
	struct buf *out = &tree->stream.out;
	buf_printf(out, "%s%s%s/%d%s", tree->has_lines ? "\n" : "", paint(tree, PAINT_BOLD), comm, thread->tid,
	           paint(tree, PAINT_PLAIN));
	if (thread->goroutine)
		buf_printf(out, " goroutine 0x%" PRIx64, thread->goroutine);
	else if (thread->pid != thread->tid)
		buf_printf(out, " in process %d", thread->pid);
	tree->comm.length = 0;
	buf_text(&tree->comm, comm);
	tree->has_heading = tree->has_lines = true;
	return stream_end_line(&tree->stream);
}

static const char *next_text(const char *text)
{
	return text + strlen(text) + 1;
}

/* Leaves out the frames that the enclosing call has shown. */
static struct error *show_stack(struct tree_sink *tree, const struct payload *payload, const char *frames, size_t depth)
{
	number_list *callers = &tree->caller_frames;
	callers->count = MIN(callers->count, depth);
	uint64_t known = callers->count ? callers->items[callers->count - 1] : 0;
	PUSH(&tree->stream.arena, callers, payload->stack_is_whole ? payload->frame_count : 0);
	bool extends = payload->stack_is_whole && known <= payload->frame_count && payload->kind != HIT_SPAN;
	for (size_t left = extends ? payload->frame_count - known : SIZE_MAX; left && *frames; left--) {
		add_cell(tree, tree->time_width, "");
		add_duration_and_indent(tree, NULL, depth);
		buf_printf(&tree->stream.out, "    %s", frames);
		TRY(stream_end_line(&tree->stream));
		frames = next_text(frames);
	}
	return NULL;
}

/* Where the record is counted if it is left out; else NULL. */
static struct omitted *omission_of(struct tree_sink *tree, const struct ordered_record *record, size_t depth,
                                   enum hit_kind kind)
{
	const struct output_options *options = &tree->stream.options;
	if (depth > tree->short_call_depth)
		return &tree->too_short;
	bool is_short =
		record->has_duration && !record->is_unfinished && record->duration_ns < options->least_duration_ns;
	tree->short_call_depth = is_short ? depth : SIZE_MAX;
	if (is_short)
		return &tree->too_short;
	return options->depth && depth + (kind == HIT_CALL) > options->depth ? &tree->too_deep : NULL;
}

static struct error *show_record(void *context, const struct ordered_record *record, struct position position)
{
	struct tree_sink *tree = context;
	const struct payload *payload = (const struct payload *)record->payload;
	const char *comm = payload->texts, *text = next_text(comm);
	if (position.begins_thread)
		TRY(end_thread(tree));
	struct omitted *omitted = omission_of(tree, record, position.depth, payload->kind);
	if (omitted) {
		++*(payload->kind == HIT_CALL ? &omitted->calls : &omitted->others);
		return NULL;
	}
	TRY(show_heading(tree, &record->thread, position.depth, comm));
	TRY(show_losses_until(tree, record->start, position.depth));
	add_time(tree, record->start);
	add_duration_and_indent(tree, record, position.depth);
	buf_text(&tree->stream.out, text);
	if (position.overlaps || position.is_doubtful)
		add_painted(tree, &tree->stream.out, PAINT_YELLOW,
		            position.overlaps ? " <overlaps>" : " <caller unsure>");
	tree->overlapping += position.overlaps;
	TRY(stream_end_line(&tree->stream));
	return show_stack(tree, payload, next_text(text), position.depth);
}

static void add_omitted(struct buf *out, const struct omitted *omitted, const char *option, const char *value)
{
	if (!omitted->calls && !omitted->others)
		return;
	buf_printf(out, "left out by %s %s: %" PRIu64 " call%s", option, value, omitted->calls, plural(omitted->calls));
	if (omitted->others)
		buf_printf(out, " and %" PRIu64 " other record%s", omitted->others, plural(omitted->others));
	buf_char(out, '\n');
}

/* The tree may be kept apart from standard error, so it says itself what it lacks. */
static void add_footnotes(struct tree_sink *tree, bool is_complete)
{
	const struct output_options *options = &tree->stream.options;
	AUTO_BUF struct buf lines = { 0 };
	add_omitted(&lines, &tree->too_deep, "--depth", arena_printf(&tree->stream.arena, "%" PRIu64, options->depth));
	format_duration(&tree->scratch, options->least_duration_ns);
	add_omitted(&lines, &tree->too_short, "--min-duration", buf_string(&tree->scratch));
	if (!is_complete)
		buf_text(&lines, "left out: whatever returned after the recording was cut short\n");
	if (tree->overlapping)
		buf_printf(&lines,
		           "%" PRIu64
		           " call%s began during another and outlasted it, as those of coroutines do: there, "
		           "a line may only have run during the call that it is under\n",
		           tree->overlapping, plural(tree->overlapping));
	if (lines.length)
		buf_printf(&tree->stream.out, "%s%s", tree->has_lines ? "\n" : "", buf_string(&lines));
}

static struct error *tree_end(struct sink *sink, const struct run_totals *totals)
{
	struct tree_sink *tree = tree_sink_of(sink);
	running_count_hide(&tree->progress, tree->stream.options.notes);
	uint64_t last_loss = tree->losses.count ? tree->losses.items[tree->losses.count - 1].ns : 0;
	tree->scratch.length = 0;
	struct timestamps trial = tree->timestamps;
	format_timestamp(&tree->scratch, &trial, MAX(tree->order.last_ns, last_loss));
	tree->time_width = tree->scratch.length;
	tree->scratch.length = 0;
	TRY(call_order_walk(&tree->order, show_record, tree));
	TRY(tree->has_lines ? end_thread(tree) : show_losses_until(tree, UINT64_MAX, 0));
	add_footnotes(tree, totals != NULL);
	return stream_flush(&tree->stream);
}

static struct error *tree_start(struct sink *sink, const struct run_info *run)
{
	struct tree_sink *tree = tree_sink_of(sink);
	return timestamps_start(&tree->timestamps, tree->stream.options.time_style, run);
}

static struct error *tree_add_sites(struct sink *sink, const struct site_info *const *sites, size_t count)
{
	(void)sink, (void)sites, (void)count;
	return NULL;
}

static struct error *tree_flush(struct sink *sink)
{
	struct tree_sink *tree = tree_sink_of(sink);
	running_count_show(&tree->progress, tree->stream.options.notes);
	return NULL;
}

static void tree_destroy(struct sink *sink)
{
	struct tree_sink *tree = tree_sink_of(sink);
	running_count_hide(&tree->progress, tree->stream.options.notes);
	call_order_free(&tree->order);
	buf_free(&tree->scratch);
	buf_free(&tree->comm);
	stream_free(&tree->stream);
	free(tree);
}

struct sink *tree_sink_new(const struct output_options *options)
{
	static const struct sink methods = { .start = tree_start,
		                             .add_sites = tree_add_sites,
		                             .hit = tree_hit,
		                             .lost = tree_lost,
		                             .flush = tree_flush,
		                             .end = tree_end,
		                             .destroy = tree_destroy };
	struct tree_sink *tree = xalloc(sizeof(*tree));
	tree->short_call_depth = SIZE_MAX;
	return stream_init(&tree->stream, &methods, options);
}
