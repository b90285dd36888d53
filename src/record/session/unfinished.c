#include "record/session/unfinished.h"

#include <utlist.h>

#include "record/session/scopes.h"
#include "value/capture/values.h"

struct unfinished {
	const struct site_info *site;
	struct beginning beginning; /* its values are the record's */
	struct ending ending;
	uint64_t goroutine; /* of a call; or 0 */
	struct unfinished *previous, *next;
};

static const struct reason never_read = { REASON_UNREACHABLE, NOTE_UNFINISHED };

const char *unfinished_why(struct session *session, const char *format, ...)
{
	AUTO_BUF struct buf text = { 0 };
	BUF_FORMAT_ARGUMENTS(&text, format);
	const char **kept = MAP_ENTER(&session->arena, &session->whys, TEXT_KEY(buf_string(&text)), const char *);
	if (!*kept)
		*kept = arena_strdup(&session->arena, text.data);
	return *kept;
}

static uint64_t time_so_far(const struct beginning *beginning, struct ending ending)
{
	return ending.time - MIN(beginning->time, ending.time);
}

static struct unfinished *queue(struct session *session, const struct site_info *site,
                                const struct beginning *beginning, const struct value *values, size_t count,
                                struct ending ending)
{
	struct unfinished *record = xalloc(sizeof(*record));
	*record = (struct unfinished){ .site = site, .beginning = *beginning, .ending = ending };
	record->beginning.strand = NULL;
	beginning_keep_values(&record->beginning, values, count);
	beginning_keep_stack(&record->beginning, beginning->stack);
	DL_APPEND2(session->unfinished, record, previous, next);
	return record;
}

static void read_nothing(const struct reader *reader, const struct capture_run *run, step_id id, struct logged *result)
{
	(void)reader, (void)run, (void)id;
	result->reason = &never_read;
}

/* The return's own program is run, with the entry's values and nothing else to read. */
static void add_call(struct session *session, const struct open_call *call, struct ending ending)
{
	static const struct reader reader = { read_nothing };
	const struct beginning *entry = &call->entry;
	const struct site_info *site = call->saver->info;
	AUTO_ARENA struct arena scratch = { 0 };
	struct capture_run run = { call->saver->if_unfinished,
		                   &reader,
		                   &scratch,
		                   .pid = entry->pid,
		                   .tid = entry->tid,
		                   .cpu = -1,
		                   .comm = entry->comm,
		                   .saved_values = entry->values,
		                   .has_duration = !ending.is_noticed_late,
		                   .duration_ns = time_so_far(entry, ending) };
	scopes_answer_for_call(session, call, &run);
	capture_run_keys(&run);
	enum run_verdict verdict = capture_run_rest(&run);
	session->unjudged_unfinished += verdict == RUN_UNJUDGED;
	if (verdict != RUN_GOES_ON)
		return;
	struct value *values = capture_values(&run);
	for (size_t i = 0; i < run.capture->value_count; i++)
		if (i >= site->arg_count || (values[i].missing && run.capture->emits[i].kind != EMIT_SAVED))
			values[i] =
				(struct value){ .shape = values[i].shape, .missing = true, .note = NOTE_UNFINISHED };
	struct unfinished *record = queue(session, site, entry, values, run.capture->value_count, ending);
	record->goroutine = call->is_future ? 0 : call->key.stack;
}

void unfinished_add(struct session *session, struct beginning *beginning, struct ending ending)
{
	bool counts = !session_is_full(session);
	if (beginning->is_span) {
		struct open_span *span = CONTAINER_OF(beginning, struct open_span, beginning);
		session->spans.unfinished += counts;
		if (counts)
			queue(session, open_spans_site(&session->spans, span->edge, NULL), beginning, beginning->values,
			      beginning->value_count, ending);
		open_spans_drop(&session->spans, span);
		return;
	}
	struct open_call *call = CONTAINER_OF(beginning, struct open_call, entry);
	if (counts) {
		add_call(session, call, ending);
		calls_give_up(&session->calls, call);
	}
	beginning_leave_strand(beginning);
}

static struct error *write_record(struct session *session, const struct unfinished *record)
{
	const struct beginning *beginning = &record->beginning;
	struct hit hit = { .site = record->site,
		           .pid = beginning->pid,
		           .tid = beginning->tid,
		           .goroutine = record->goroutine,
		           .comm = beginning->comm,
		           .args = beginning->values,
		           .retval = record->site->retval ? &beginning->values[record->site->arg_count] : NULL,
		           .has_duration = !record->ending.is_noticed_late,
		           .why_unfinished = record->ending.why };
	hit.duration_ns = hit.has_duration ? time_so_far(beginning, record->ending) : 0;
	hit.began_ns = hit.has_duration ? 0 : session_since_start(session, beginning->time);
	return session_write(session, &hit, &beginning->stack, record->ending.time);
}

static void drop_first(struct session *session)
{
	struct unfinished *record = session->unfinished;
	DL_DELETE2(session->unfinished, record, previous, next);
	beginning_free(&record->beginning);
	free(record);
}

struct error *unfinished_write(struct session *session)
{
	struct error *error = NULL;
	for (; session->unfinished && !error; drop_first(session))
		error = write_record(session, session->unfinished);
	return error;
}

void unfinished_discard(struct session *session)
{
	while (session->unfinished)
		drop_first(session);
}
