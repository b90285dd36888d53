#include "record/session/spans.h"

#include "base/text.h"
#include "record/session/closing.h"
#include "record/session/endings.h"
#include "record/session/unfinished.h"

static void add_word(struct buf *key, uint64_t word)
{
	buf_add(key, &word, sizeof(word));
}

/*
 * A number is its 64 bits, whatever its type, so that a pointer matches an integer. False if some of the value is not
 * known, as a string that was cut may stand for many.
 */
static bool add_value(struct buf *key, const struct shape *shape, const struct value *value)
{
	if (span_key_shape(shape) != shape)
		return value->view && add_value(key, shape->view, value->view);
	if (value->missing || value->note)
		return false;
	buf_char(key, value->is_null);
	if (shape->kind == SHAPE_STRING) {
		add_word(key, value->length);
		buf_add(key, value->text, value->length);
		return true;
	}
	add_word(key, shape->kind == SHAPE_FLOAT ? real_to_bits(value->real + 0.0) : value->low);
	if (shape->kind == SHAPE_ARRAY)
		add_word(key, value->count);
	if (shape->size > sizeof(uint64_t) && value->high && (value->high != UINT64_MAX || (int64_t)value->low >= 0))
		add_word(key, value->high);
	for (size_t i = 0; i < value->count; i++)
		if (!add_value(key, shape_of_child(shape, value, i), &value->children[i]))
			return false;
	return true;
}

/* It stays empty for a span without keys. */
static bool make_key(struct buf *key, const struct span_edge *edge, const struct span_hit *hit)
{
	key->length = 0;
	if (!edge->key_count)
		return true;
	buf_add(key, edge->name, strlen(edge->name) + 1);
	if (!edge->is_machine_wide)
		buf_add(key, &hit->firing->thread->process->pid, sizeof(int32_t));
	for (size_t i = 0; i < edge->key_count; i++)
		if (!add_value(key, edge->keys[i], &hit->values[edge->first_key + i]))
			return false;
	return true;
}

static bool has_null_key(const struct span_edge *edge, const struct span_hit *hit)
{
	const struct value *key = edge->key_count == 1 ? &hit->values[edge->first_key] : NULL;
	return key && edge->keys[0]->kind == SHAPE_POINTER && !key->missing && !key->low;
}

static struct open_span *innermost(const struct strand *strand, const char *name)
{
	for (struct beginning *each = strand_latest(strand); each; each = beginning_before(each)) {
		struct open_span *span = each->is_span ? CONTAINER_OF(each, struct open_span, beginning) : NULL;
		if (span && !span->edge->key_count && same_text(span->edge->name, name))
			return span;
	}
	return NULL;
}

static struct error *write_span(struct session *session, const struct open_span *span, const struct span_edge *end,
                                const struct span_hit *at)
{
	const struct beginning *beginning = &span->beginning;
	uint64_t now = at->firing->time;
	struct value *values = ARENA_ARRAY(&session->scratch, struct value, beginning->value_count + end->arg_count);
	for (size_t i = 0; i < beginning->value_count; i++)
		values[i] = beginning->values[i];
	memcpy(values + beginning->value_count, at->values, end->arg_count * sizeof(*values));
	struct hit hit = { .site = open_spans_site(&session->spans, span->edge, end),
		           .pid = beginning->pid,
		           .tid = beginning->tid,
		           .has_cpu = at->firing->cpu >= 0,
		           .cpu = at->firing->cpu,
		           .comm = beginning->comm,
		           .args = values,
		           .has_duration = true,
		           .duration_ns = now - MIN(beginning->time, now) };
	return session_write(session, &hit, &beginning->stack, now);
}

static bool is_our_own(const struct session *session, const struct span_hit *hit)
{
	return hit->firing->thread->process->pid == session->own_pid;
}

static struct error *end(struct session *session, const struct span_edge *edge, const struct span_hit *hit)
{
	struct open_spans *spans = &session->spans;
	struct open_span *span = edge->key_count
	                                 ? open_spans_find(spans, session->span_key.data, session->span_key.length)
	                                 : innermost(session_strand(session, hit->firing, 0), edge->name);
	if (!span) {
		/* After a loss, its beginning may be among the lost already. */
		bool counts = !session->windows_opened && !is_our_own(session, hit);
		spans->unbegun += counts;
		spans->null_ends += counts && has_null_key(edge, hit);
		return NULL;
	}
	struct error *error = write_span(session, span, edge, hit);
	open_spans_drop(spans, span);
	return error;
}

/* realloc(NULL, n) calls malloc, and both return the one block. */
static bool was_begun_inside(const struct open_span *span, const struct span_edge *edge, const struct span_hit *hit)
{
	return hit->entered_at && span->beginning.time > hit->entered_at && span->edge->probe != edge->probe &&
	       span->beginning.tid == hit->firing->thread->tid;
}

static struct strand *strand_for(struct session *session, const struct span_edge *edge, const struct firing *firing)
{
	if (!edge->key_count)
		return session_strand(session, firing, 0);
	return edge->is_machine_wide ? session_run_strand(session)
	                             : session_process_strand(session, firing->thread->process);
}

static void begin(struct session *session, const struct span_edge *edge, const struct span_hit *hit)
{
	struct open_spans *spans = &session->spans;
	const struct buf *key = &session->span_key;
	uint64_t now = hit->firing->time;
	if (now <= session->distrust_until) {
		session_count_distrusted(session);
		return;
	}
	struct open_span *earlier = key->length ? open_spans_find(spans, key->data, key->length) : NULL;
	if (earlier && was_begun_inside(earlier, edge, hit))
		open_spans_drop(spans, earlier);
	else if (earlier)
		unfinished_add(session, &earlier->beginning, (struct ending){ "its key began again", now, false });
	struct beginning beginning = { 0 };
	beginning_start(&beginning, hit->firing->thread, now);
	beginning.frame = edge->is_bound_to_frame ? hit->frame : 0;
	beginning_keep_values(&beginning, hit->values, edge->arg_count);
	beginning_keep_stack(&beginning, hit->stack);
	open_spans_put(spans, edge, beginning, strand_for(session, edge, hit->firing), key->data, key->length);
}

struct error *spans_act(struct session *session, const struct span_hit *hit)
{
	FOR_EACH(each, &hit->place->edges) {
		const struct span_edge *edge = *each;
		if (session_is_full(session) || (!edge->is_end && is_our_own(session, hit)))
			break;
		if (edge->is_result && !edge->is_end && has_null_key(edge, hit)) {
			session->spans.null_results++;
			continue;
		}
		if (!make_key(&session->span_key, edge, hit)) {
			session->spans.unkeyed++;
			continue;
		}
		session->spans.early_edges += hit->is_early;
		if (edge->is_end)
			TRY(end(session, edge, hit));
		else
			begin(session, edge, hit);
	}
	return NULL;
}

uint64_t spans_explain(struct session *session)
{
	const struct open_spans *spans = &session->spans;
	session_explain(session, spans->unfinished, "span",
	                session->ends_spans_in_kernel && !session->is_system_wide
	                        ? "never ended; an end in another task or in an interrupt is seen only with -a"
	                        : "never ended");
	session_explain(session, spans->unbegun - spans->null_ends, "end",
	                "of a span had no beginning, as when that came before the recording, was filtered out, or "
	                "is at a place that is not probed");
	session_explain(session, spans->null_ends, "end",
	                "of a span had a null pointer for a key, and no beginning; a condition can leave those out");
	session_explain(session, spans->null_results, "call", "returned a null pointer, and so began no span");
	session_explain(session, spans->unkeyed, "hit",
	                "could not begin or end a span, as a key was unavailable or cut short, so an unfinished span "
	                "may have ended; record the key as an ARG to see why");
	session_explain(session, spans->early_edges, "call",
	                "began or ended a span at a tail call, as the return could not be seen, so that time is early");
	session_explain(session, spans->forgotten, "span",
	                "got no record, as too many were open at once; take the key caller in place of -g, or fewer "
	                "values, or add a condition");
	return spans->unfinished + spans->unbegun + spans->unkeyed + spans->forgotten;
}
