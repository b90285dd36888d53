#include "record/session/nonlocal_exits.h"

#include "image/symbol_names.h"
#include "image/symbols.h"
#include "record/session/endings.h"
#include "record/session/unfinished.h"

#define LEFT_BY_PANIC "left by a panic"

/* Stack pointers that are further apart are taken to be on two stacks. */
enum { LARGEST_STACK = 256 << 20, USUAL_STACK = 8 << 20 };

/* "MOZ\0RUST", which Rust has written in both orders. */
static bool is_rusts(uint64_t class)
{
	const uint64_t rust = UINT64_C(0x4d4f5a0052555354);
	return class == rust || class == __builtin_bswap64(rust);
}

/* NULL unless it is the whole of a mangled type. */
static const char *why_for_type(struct session *session, const struct value *name)
{
	static const char prefix[] = "typeinfo name for ";
	if (name->missing || name->note || !name->length)
		return NULL;
	const char **why = map_find(&session->whys_by_type, name->text, name->length);
	if (why)
		return *why;
	size_t mark = name->text[0] == '*'; /* gcc's, for a type that is local to its file */
	AUTO_FREE char *symbol = xprintf("_ZTS%.*s", (int)(name->length - mark), name->text + mark);
	AUTO_FREE char *type = symbol_demangle(symbol, true);
	if (!type || !starts_with(type, prefix))
		return NULL;
	why = map_enter(&session->arena, &session->whys_by_type, name->text, name->length, sizeof(*why), NULL);
	return *why = unfinished_why(session, "left by exception %s", type + strlen(prefix));
}

static const char *why_for_exception(struct session *session, const struct value *values)
{
	uint64_t class = values[THROWN_CLASS].missing ? 0 : values[THROWN_CLASS].low;
	const char *why = NULL;
	if (is_rusts(class))
		why = LEFT_BY_PANIC;
	else if (class == EXCEPTION_CLASS_GNU || (class | 1) == (EXCEPTION_CLASS_LLVM | 1))
		why = why_for_type(session, &values[THROWN_TYPE]);
	else if (class == (EXCEPTION_CLASS_GNU | 1))
		why = why_for_type(session, &values[THROWN_ORIGINAL_TYPE]);
	return why ? why : "left by an exception";
}

/* The one that was removed, or one with no `why`. */
static struct departure take_departure(struct strand *strand, uint64_t exception)
{
	for (struct departure *each = strand->departures; each < strand->departures + strand->departure_count; each++) {
		if (each->exception != exception)
			continue;
		struct departure taken = *each;
		memmove(each, each + 1,
		        (size_t)(strand->departures + --strand->departure_count - each) * sizeof(*each));
		return taken;
	}
	return (struct departure){ 0 };
}

static void depart(struct strand *strand, struct departure departure)
{
	take_departure(strand, departure.exception);
	if (strand->departure_count == MOST_DEPARTURES)
		take_departure(strand, strand->departures[0].exception);
	strand->departures[strand->departure_count++] = departure;
}

/*
 * The calls of suspended coroutines are in the strand too, so only frames between the two ends count. From another
 * stack, as a signal handler's, it is not known how deep the stack that it lands on was.
 */
static void land(struct session *session, struct strand *strand, uint64_t exception, uint64_t stack_pointer)
{
	struct departure departure = take_departure(strand, exception);
	if (!departure.why)
		return;
	bool is_one_stack = stack_pointer - departure.stack_pointer < LARGEST_STACK;
	uint64_t deepest = is_one_stack ? departure.stack_pointer : stack_pointer - USUAL_STACK;
	for (struct beginning *each = strand_latest(strand), *before; each; each = before) {
		before = beginning_before(each);
		if (each->frame > stack_pointer && each->frame - stack_pointer < USUAL_STACK && is_one_stack)
			return;
		if (each->frame > deepest && each->frame <= stack_pointer)
			unfinished_add(session, each, (struct ending){ departure.why, session->now, false });
	}
}

static void end_goroutine(struct session *session, struct strand *strand)
{
	while (strand->beginnings) {
		struct beginning *latest = strand_latest(strand);
		bool may_have_panicked = strand_departure_since(strand, latest) != NULL;
		unfinished_add(session, latest,
		               (struct ending){ may_have_panicked ? "goroutine ended, or " LEFT_BY_PANIC " before"
		                                                  : "goroutine ended",
		                                session->now, may_have_panicked });
	}
}

void nonlocal_exit_act(struct session *session, const struct firing *firing, enum nonlocal_step step,
                       const struct call_key *where, const struct value *values)
{
	struct process *process = firing->thread->process;
	struct strand_key goroutine = { .pid = process->pid, .stack = where->stack };
	struct strand *strand =
		strands_find(&session->strands, where->stack ? goroutine : strand_of_thread(firing->thread));
	process->cancels_threads |= step == NONLOCAL_CANCEL;
	bool departs = step == NONLOCAL_THROW || step == NONLOCAL_JUMP;
	session->nonlocal_exits += departs;
	if (!strand && departs) /* its first probed call may be longjmp itself */
		strand = session_strand(session, firing, 0);
	if (!strand)
		return;
	struct departure departure = { .time = firing->time, .stack_pointer = where->frame };
	switch (step) {
	case NONLOCAL_THROW:
		departure.exception = values[THROWN_ADDRESS].low;
		departure.why = why_for_exception(session, values);
		depart(strand, departure);
		break;
	case NONLOCAL_CATCH:
		land(session, strand, values[THROWN_ADDRESS].low, where->frame);
		break;
	case NONLOCAL_JUMP:
		departure.why = "left by longjmp";
		if (!process->resumes_calls && !strand->ends_alone)
			depart(strand, departure);
		break;
	case NONLOCAL_LANDING:
		land(session, strand, 0, where->frame);
		break;
	case NONLOCAL_GO_RECOVERY:
		depart(strand, (struct departure){ .time = firing->time, .why = LEFT_BY_PANIC });
		break;
	case NONLOCAL_GO_EXIT:
		end_goroutine(session, strand);
		break;
	case NONLOCAL_THREAD_EXIT:
		strand->ends_alone = true;
		break;
	case NONLOCAL_CANCEL:
		break;
	}
}

void nonlocal_exits_explain(struct session *session)
{
	enum { NOTICEABLY_MANY = 10000 };
	if (session->nonlocal_exits >= NOTICEABLY_MANY)
		session_note(session,
		             "%" PRIu64
		             " exceptions or longjmps were followed to find unfinished calls, at two hits each, "
		             "which adds to the durations; --no-throws follows none",
		             session->nonlocal_exits);
}

void nonlocal_exit_found(struct session *session, struct open_call *call)
{
	for (; call; call = call->outer) {
		if (!call->entry.strand)
			continue;
		const struct departure *departure = strand_departure_since(call->entry.strand, &call->entry);
		const char *why = call_unseen_end(call);
		why = why ? why : departure ? departure->why : "left unseen, as by longjmp or an exception";
		unfinished_add(session, &call->entry, (struct ending){ why, session->now, .is_noticed_late = true });
	}
}

/* A goroutine has one stack, so what is deeper than `depth` is over. */
static void check_goroutine(struct session *session, struct strand *strand, uint64_t depth)
{
	for (struct beginning *latest;
	     (latest = strand_latest(strand)) && latest->frame > depth && strand_departure_since(strand, latest);)
		unfinished_add(session, latest,
		               (struct ending){ LEFT_BY_PANIC, session->now, .is_noticed_late = true });
}

/* A frame is shared by a tail call's two sides, and by the specs of one function. */
static bool has_taken_frame(const struct open_call *call, const struct beginning *earlier)
{
	const struct open_call *other = earlier->is_span ? NULL : CONTAINER_OF(earlier, const struct open_call, entry);
	return other && other->key.frame == call->key.frame && other->state == CALL_INSIDE &&
	       other->saver->info->address != call->saver->info->address;
}

void nonlocal_exits_check(struct session *session, struct strand *strand, const struct open_call *call, bool is_entry)
{
	uint64_t frame = call->key.frame;
	if (call->key.stack) {
		check_goroutine(session, strand, frame - is_entry);
		return;
	}
	for (struct beginning *each = strand_latest(strand); each && !each->was_passed; each = beginning_before(each)) {
		bool is_deeper = each->frame < frame && frame - each->frame < USUAL_STACK;
		if (!is_deeper && !(is_entry && has_taken_frame(call, each)))
			return;
		each->was_passed = true;
	}
}
