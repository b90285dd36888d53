#include "record/session/closing.h"

#include "base/text.h"
#include "record/session/endings.h"
#include "record/session/nonlocal_exits.h"
#include "record/session/spans.h"

void session_explain(struct session *session, uint64_t count, const char *noun, const char *rest)
{
	if (count)
		session_note(session, "%" PRIu64 " %s%s %s", count, noun, plural(count), rest);
}

void session_finish(struct session *session)
{
	struct run_totals *totals = &session->totals;
	session_advance(session,
	                session->windows.count ? session->windows.items[session->windows.count - 1].from + 1 : 0);
	endings_on_run_end(session);
	calls_drop_all(&session->calls);
	uint64_t unfinished = session->calls.unfinished, unready = session->calls.unready;
	totals->unpaired = unfinished + session->unseen_calls + session->unseen_entries + spans_explain(session);
	totals->filtered += session->spans.null_results;
	const char *cure = session->takes_stacks ? "lower --stack-size, raise --buffer-size, or probe less; "
	                                           "--engine ptrace makes the program wait instead"
	                                         : "raise --buffer-size, write to a file, or probe less";
	AUTO_FREE char *lost = xprintf("could not be kept: %s", session->loss_cure ? session->loss_cure : cure);
	session_explain(session, totals->lost - session->presence.discarded_hits, "record", lost);
	session_explain(session, totals->lost_samples, "sample",
	                "could not be kept: lower --sample, or raise --buffer-size");
	session_explain(
		session, totals->unjudged, "hit",
		"could not be judged, as a value in the condition was unavailable; record that value to see why");
	session_explain(session, unready, "future",
	                "never became ready: dropped, left by a panic, or still pending at the end");
	session_explain(session, unfinished - unready, "call",
	                "never returned; the unfinished records, which --unfinished picks out, say why");
	session_explain(session, session->unjudged_unfinished, "unfinished call",
	                "got no record, as the condition needs the return, or a value that was unavailable");
	session_explain(session, session->calls.resumed, "call",
	                "returned after a record that says unfinished, as a coroutine's may; go by the later record");
	nonlocal_exits_explain(session);
	if (unfinished && !session->sees_nonlocal_exits)
		session_note(session,
		             "with -a or --no-throws, longjmp and exceptions are not followed, so an unfinished call "
		             "may have been left before its record says; record without that option");
	session_explain(session, session->unseen_calls, "call", "went to inlined copies, whose returns cannot be seen");
	session_explain(session, session->unseen_entries, "return",
	                "ended calls whose entry was not seen, as with those under way at the start");
	session_explain(session, session->unjudged_polls, "poll",
	                "may have been a future's last, which this engine could not read; use --engine ptrace");
	session_explain(
		session, session->unjudged_jumps, "jump",
		"went where this engine cannot see, so returns may be missing, or a loop's turns count as hits; use "
		"--engine ptrace");
	session_explain(session, session->unseen_scope_entries, "call",
	                "of a function in within() began before the recording did, so hits in there were filtered out");
	session_explain(
		session, session->unseen_scope_ends, "call",
		"of a function in within() left by a tail call whose return cannot be seen, so the hits after that "
		"were filtered out; name a caller");
	session_explain(
		session, session->calls.abandoned_scopes, "call",
		"of a function in within() had been left by longjmp or an exception, so hits deeper in the stack may "
		"have passed until that was noticed");
	session_explain(session, session->calls.doubtful_scopes, "call",
	                "of a function in within() had no end that was seen; if longjmp or an exception left it, the "
	                "thread's later hits in the kernel passed wrongly, which -g shows");
	if (session->calls.has_overflowed)
		session_note(session, "too many calls were open at once, and the oldest were dropped as unpaired");
}
