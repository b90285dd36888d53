/*
 * A recording's probes have different values, so a condition need not suit them all. Where a site lacks a value, that
 * is unavailable, and `probe == "read" && size > 9` is still false. It is an error only if no site has the value, or
 * none has it with a type that the condition can use.
 */
#include "cli/filter/record_filter.h"

#include "base/notebook.h"
#include "base/text.h"
#include "output/output.h"

static struct record_filter *record_filter_of(struct filter *filter)
{
	return CONTAINER_OF(filter, struct record_filter, filter);
}

static void compile_for(struct record_filter *self, const struct site_fields *site)
{
	struct condition condition;
	struct error *error = condition_compile(&self->names, self->term, site, self->notes, &condition);
	PUSH(&self->names.arena, &self->conditions, condition);
	self->fits_some_site |= !error && !condition.lacks_values;
	if (!error)
		return;
	if (map_add(&self->names.arena, &self->misfit_set, TEXT_KEY(site->site->probe)))
		PUSH(&self->names.arena, &self->misfit_probes, site->site->probe);
	if (self->misfit)
		error_free(error);
	else
		self->misfit = error;
}

static struct error *check(struct record_filter *self)
{
	enum { MOST_PROBES_NAMED = 5 };
	struct error *error = self->misfit;
	if (error && !self->fits_some_site) {
		self->misfit = NULL;
		error->kind = ERROR_USAGE;
		return error;
	}
	if (error)
		note(self->notes, "--if cannot judge the records of %s: %s",
		     names_joined(&self->names.arena, &self->misfit_probes, MOST_PROBES_NAMED), error->message);
	return names_check(&self->names);
}

/* A name's meaning depends on all the sites, so they are all listed before any is compiled for. */
static struct error *add_sites(struct filter *filter, const struct run_info *run, const struct site_info *const *sites,
                               size_t count)
{
	struct record_filter *self = record_filter_of(filter);
	struct names *names = &self->names;
	for (size_t i = 0; i < count; i++)
		site_fields_add(&names->arena, &names->sites, sites[i]);
	while (self->conditions.count < names->sites.count)
		compile_for(self, &names->sites.items[self->conditions.count]);
	struct error *error = run->more_sites ? NULL : check(self);
	notes_say_waiting(self->notes);
	return error;
}

static enum verdict judge(struct filter *filter, const struct hit *hit)
{
	struct record_filter *self = record_filter_of(filter);
	const struct condition *condition = &self->conditions.items[hit->site->index];
	uint64_t holds;
	if (condition->expr && !evaluate_on_record(condition->expr, &condition->operands, hit, &holds))
		return holds ? VERDICT_PASSES : VERDICT_FAILS;
	self->unjudged++;
	self->unjudged_unfinished += hit->why_unfinished != NULL;
	return VERDICT_UNJUDGED;
}

/* The totals count only hits as unjudged, so the unfinished are named to make the two figures agree. */
static void note_unjudged(struct record_filter *self)
{
	if (!self->unjudged)
		return;
	AUTO_FREE char *unfinished = xprintf(" (%" PRIu64 " unfinished)", self->unjudged_unfinished);
	note(self->notes,
	     "--if left out %" PRIu64 " record%s%s that it could not judge, "
	     "as a value was unavailable, cut, or not recorded by that probe",
	     self->unjudged, plural(self->unjudged), self->unjudged_unfinished ? unfinished : "");
}

static struct error *end(struct filter *filter, const struct run_info *run, const struct run_totals *totals)
{
	struct record_filter *self = record_filter_of(filter);
	if (totals)
		output_closing_line(run, totals, &self->closing_line);
	if (run->more_sites)
		TRY(check(self));
	TRY(names_conclude(&self->names, self->notes));
	note_unjudged(self);
	return NULL;
}

struct error *record_filter_init(struct record_filter *filter, const char *condition, const struct notes *notes)
{
	filter->filter = (struct filter){ .add_sites = add_sites, .judge = judge, .end = end };
	filter->notes = notes;
	return condition_parse(&filter->names.arena, condition, &filter->term, &filter->names.condition);
}

void record_filter_free(struct record_filter *filter)
{
	error_free(filter->misfit);
	buf_free(&filter->closing_line);
	arena_free(&filter->names.arena);
}
