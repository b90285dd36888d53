#include "output/filter_sink.h"

struct filter_sink {
	struct sink sink;
	struct sink *next;
	struct filter *filter;
	const struct run_info *run;
	uint64_t failed_hits, unjudged_hits, samples, unfinished; /* that were held back */
};

static struct filter_sink *filter_sink_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct filter_sink, sink);
}

static struct error *filter_start(struct sink *sink, const struct run_info *run)
{
	struct filter_sink *self = filter_sink_of(sink);
	self->run = run;
	if (self->filter->add_sites)
		TRY(self->filter->add_sites(self->filter, run, run->sites, run->site_count));
	return self->next->start(self->next, run);
}

static struct error *filter_add_sites(struct sink *sink, const struct site_info *const *sites, size_t count)
{
	struct filter_sink *self = filter_sink_of(sink);
	if (self->filter->add_sites)
		TRY(self->filter->add_sites(self->filter, self->run, sites, count));
	return self->next->add_sites(self->next, sites, count);
}

static struct error *filter_hit(struct sink *sink, const struct hit *hit)
{
	struct filter_sink *self = filter_sink_of(sink);
	enum verdict verdict = self->filter->judge(self->filter, hit);
	if (verdict == VERDICT_PASSES)
		return self->next->hit(self->next, hit);
	if (hit->why_unfinished)
		self->unfinished++;
	else if (hit->site->kind == HIT_SAMPLE)
		self->samples++;
	else if (verdict == VERDICT_FAILS)
		self->failed_hits++;
	else
		self->unjudged_hits++;
	return NULL;
}

static struct error *filter_lost(struct sink *sink, uint64_t ns, uint64_t count)
{
	struct sink *next = filter_sink_of(sink)->next;
	return next->lost(next, ns, count);
}

static struct error *filter_note(struct sink *sink, uint64_t ns, const char *text)
{
	struct sink *next = filter_sink_of(sink)->next;
	return next->note(next, ns, text);
}

static struct error *filter_advance(struct sink *sink, uint64_t ns)
{
	struct sink *next = filter_sink_of(sink)->next;
	return next->advance ? next->advance(next, ns) : NULL;
}

static struct error *filter_flush(struct sink *sink)
{
	struct sink *next = filter_sink_of(sink)->next;
	return next->flush(next);
}

/* An edited recording may hold more than its totals say. */
static void take_away(uint64_t *total, uint64_t count)
{
	*total -= MIN(*total, count);
}

static struct error *filter_end(struct sink *sink, const struct run_totals *totals)
{
	struct filter_sink *self = filter_sink_of(sink);
	struct run_totals passed;
	if (totals) {
		passed = *totals;
		take_away(&passed.hits, self->failed_hits + self->unjudged_hits);
		take_away(&passed.samples, self->samples);
		take_away(&passed.unpaired, self->unfinished);
		passed.filtered += self->failed_hits;
		passed.unjudged += self->unjudged_hits;
		totals = &passed;
	}
	TRY(self->next->end(self->next, totals));
	return self->filter->end ? self->filter->end(self->filter, self->run, totals) : NULL;
}

static void filter_destroy(struct sink *sink)
{
	struct filter_sink *self = filter_sink_of(sink);
	self->next->destroy(self->next);
	free(self);
}

struct sink *filter_sink_new(struct filter *filter, struct sink *next)
{
	static const struct sink methods = { .start = filter_start,
		                             .add_sites = filter_add_sites,
		                             .hit = filter_hit,
		                             .lost = filter_lost,
		                             .note = filter_note,
		                             .advance = filter_advance,
		                             .flush = filter_flush,
		                             .end = filter_end,
		                             .destroy = filter_destroy };
	struct filter_sink *self = xalloc(sizeof(*self));
	*self = (struct filter_sink){ .sink = methods, .next = next, .filter = filter };
	return &self->sink;
}

static enum verdict is_unfinished(struct filter *filter, const struct hit *hit)
{
	(void)filter;
	return hit->why_unfinished ? VERDICT_PASSES : VERDICT_FAILS;
}

struct sink *unfinished_sink_new(struct sink *next)
{
	static struct filter filter = { .judge = is_unfinished };
	return filter_sink_new(&filter, next);
}
