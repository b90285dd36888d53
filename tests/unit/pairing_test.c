/* Pairing, with a list of firings in place of a program. The argument of each call is saved at its entry. */
#include "base/buf.h"
#include "record/session/closing.h"
#include "record/session/endings.h"
#include "record/session/pairing.h"
#include "record/session/unfinished.h"
#include "unit.h"
#include "value/capture/compile.h"
#include "value/capture/interpreter.h"

enum { FRAME, ARGUMENT, RETURN_ADDRESS, GUARD, REGISTERS, AFTER_CALL = 0x500, UNREADABLE = 99 };

struct rig {
	struct sink sink;
	struct image_set images;
	struct plan plan;
	struct probe probe;
	struct entry_state state;
	struct arena arena;
	struct site_info info;
	struct session session;
	struct process process;
	struct thread thread;
	struct site *entry, *exit, *tail_call, *tail_target, *foreign_exit, *tail_call_out, *after_call, *hit, *bypass;
	uint64_t time;
	struct buf reported;
};

static struct error *take_hit(struct sink *sink, const struct hit *hit)
{
	struct buf *reported = &CONTAINER_OF(sink, struct rig, sink)->reported;
	buf_printf(reported, "%s%" PRIu64, reported->length ? " " : "", hit->args[0].low);
	if (hit->has_duration)
		buf_printf(reported, "/%" PRIu64, hit->duration_ns);
	if (hit->why_unfinished)
		buf_printf(reported, "<%s>", hit->why_unfinished);
	return NULL;
}

static struct error *ignore_loss(struct sink *sink, uint64_t ns, uint64_t count)
{
	(void)sink, (void)ns, (void)count;
	return NULL;
}

static const struct reason *read_register(const struct machine *machine, unsigned number, unsigned word,
                                          uint64_t *value)
{
	(void)word;
	*value = ((const uint64_t *)machine->context)[number];
	return *value == UNREADABLE ? &reason_unreachable : NULL;
}

static struct reading read_argument(struct arena *arena)
{
	struct object argument = { type_integer(arena, 8, false), location_register(arena, ARGUMENT), 0 };
	return reading_of(arena, "n", argument, &(struct reading_options){ 0 });
}

static struct site *add_site(struct rig *rig, enum site_role role)
{
	struct arena *arena = &rig->arena;
	struct site *site = ARENA_NEW(arena, struct site);
	*site = (struct site){ .role = role,
		               .id = ++rig->plan.last_id,
		               .probe = &rig->probe,
		               .state = &rig->state,
		               .address = AFTER_CALL };
	struct site_trees trees = { .frame = expr_register(arena, FRAME),
		                    .return_address = expr_register(arena, RETURN_ADDRESS) };
	if (role == SITE_BYPASS || role == SITE_TAIL_CALL_OUT)
		trees.guard = expr_register(arena, GUARD);
	struct reading argument = read_argument(arena);
	if (role == SITE_ENTRY || role == SITE_HIT)
		PUSH(arena, &trees.readings, argument);
	else if (site_reports(site))
		PUSH(arena, &trees.readings, { READING_SAVED, argument.shape, argument.type, .saved_index = 0 });
	trees.value_count = trees.readings.count;
	site->info = site_reports(site) ? &rig->info : NULL;
	site->capture = capture_compile(arena, &trees, NULL);
	return site;
}

static void add_sites(struct rig *rig)
{
	rig->entry = add_site(rig, SITE_ENTRY);
	rig->exit = add_site(rig, SITE_RETURN);
	rig->tail_call = add_site(rig, SITE_TAIL_CALL);
	rig->tail_target = add_site(rig, SITE_TAIL_TARGET);
	rig->foreign_exit = add_site(rig, SITE_RETURN);
	rig->foreign_exit->is_foreign = true;
	rig->tail_call_out = add_site(rig, SITE_TAIL_CALL_OUT);
	rig->after_call = add_site(rig, SITE_AFTER_CALL);
	rig->state.info = &rig->info;
	rig->state.if_unfinished = rig->exit->capture;
	rig->hit = add_site(rig, SITE_HIT);
	rig->hit->state = NULL;
	rig->hit->bypassing = BYPASSED_BY_FRAME;
	rig->bypass = add_site(rig, SITE_BYPASS);
	rig->bypass->cancels = rig->hit;
}

static void rig_init(struct rig *rig)
{
	*rig = (struct rig){ .sink = { .hit = take_hit, .lost = ignore_loss },
		             .plan = { .images = &rig->images, .last_id = 1 },
		             .state = { .id = 1, .awaits_return = true },
		             .info = { .kind = HIT_CALL, .arg_count = 1 },
		             .process.pid = 1,
		             .thread = { .tid = 1, .process = &rig->process } };
	PUSH(&rig->arena, &rig->plan.probes, &rig->probe);
	PUSH(&rig->arena, &rig->state.after_calls, AFTER_CALL);
	add_sites(rig);
	session_init(&rig->session, &rig->plan);
	rig->session.sink = &rig->sink;
	rig->session.processes.is_live = true;
}

static void rig_free(struct rig *rig)
{
	session_free(&rig->session);
	arena_free(&rig->arena);
	buf_free(&rig->reported);
}

#define RIG(rig) \
	CLEANUP(rig_free) struct rig rig; \
	rig_init(&(rig))
/* The frame, then perhaps the argument, the return address and the guard. Each firing takes a nanosecond. */
#define FIRE(rig, site, ...) fire(&(rig), (rig).site, (uint64_t[REGISTERS]){ __VA_ARGS__ })
#define ASSERT_REPORTED(rig, text) ck_assert_str_eq(buf_string(&(rig).reported), text)
#define LEFT_UNSEEN "left unseen, as by longjmp or an exception"

static void fire(struct rig *rig, struct site *site, void *registers)
{
	struct machine machine = { .read_register = read_register, .context = registers };
	struct firing firing = { .time = ++rig->time, .thread = &rig->thread };
	struct interpreter interpreter = interpreter_of(&machine);
	ASSERT_OK(site_fire(&rig->session, site, &firing, &interpreter.reader, 0));
}

UNIT_TEST(recursive_calls_pair_by_frame)
{
	RIG(rig);
	FIRE(rig, entry, 800, 1);
	FIRE(rig, entry, 700, 2);
	FIRE(rig, exit, 700);
	FIRE(rig, exit, 800);
	ASSERT_REPORTED(rig, "2/1 1/3");
}

UNIT_TEST(a_call_that_longjmp_left_gives_way_to_the_next_in_its_frame)
{
	RIG(rig);
	FIRE(rig, entry, 800, 1);
	FIRE(rig, entry, 800, 2);
	FIRE(rig, exit, 800);
	ASSERT_REPORTED(rig, "1<" LEFT_UNSEEN "> 2/1");
	ck_assert_uint_eq(rig.session.calls.unfinished, 1);
}

UNIT_TEST(a_return_without_its_entry_is_counted_and_not_reported)
{
	RIG(rig);
	FIRE(rig, exit, 800);
	ASSERT_REPORTED(rig, "");
	ck_assert_uint_eq(rig.session.unseen_entries, 1);
}

UNIT_TEST(another_functions_return_ends_a_call_only_after_its_tail_call)
{
	RIG(rig);
	FIRE(rig, entry, 800, 1, 0x40);
	FIRE(rig, foreign_exit, 800, 0, 0x40);
	ASSERT_REPORTED(rig, "");
	FIRE(rig, tail_call, 800);
	FIRE(rig, tail_target, 800);
	FIRE(rig, foreign_exit, 800, 0, 0x44);
	ASSERT_REPORTED(rig, "");
	FIRE(rig, foreign_exit, 800, 0, 0x40);
	ASSERT_REPORTED(rig, "1/5");
}

UNIT_TEST(a_plain_call_of_a_tail_calls_target_shows_that_the_frames_old_call_is_over)
{
	RIG(rig);
	FIRE(rig, entry, 800, 1, 0x40);
	FIRE(rig, tail_target, 800);
	FIRE(rig, foreign_exit, 800, 0, 0x40);
	ASSERT_REPORTED(rig, "1<" LEFT_UNSEEN ">");
	ck_assert_uint_eq(rig.session.calls.unfinished, 1);
}

UNIT_TEST(a_tail_call_ends_at_its_after_call_site_or_else_at_once_without_a_duration)
{
	RIG(rig);
	FIRE(rig, entry, 800, 1, AFTER_CALL);
	FIRE(rig, tail_call_out, 800, 0, AFTER_CALL, true);
	ASSERT_REPORTED(rig, "");
	FIRE(rig, after_call, 800);
	FIRE(rig, entry, 800, 2, 0x40);
	FIRE(rig, tail_call_out, 800, 0, 0x40, true);
	ASSERT_REPORTED(rig, "1/2 2");
}

UNIT_TEST(a_jump_through_a_pointer_is_followed_or_reported_but_not_both)
{
	RIG(rig);
	FIRE(rig, entry, 800, 1, 0x40);
	FIRE(rig, tail_call, 800);
	FIRE(rig, tail_call_out, 800, 0, 0x40, true);
	FIRE(rig, tail_target, 800);
	ASSERT_REPORTED(rig, "");
	FIRE(rig, foreign_exit, 800, 0, 0x40);
	FIRE(rig, entry, 800, 2, 0x40);
	FIRE(rig, tail_call, 800);
	rig.tail_call_out->address++; /* the target's own jump */
	FIRE(rig, tail_call_out, 800, 0, 0x40, true);
	ASSERT_REPORTED(rig, "1/4 2");
}

UNIT_TEST(a_bypass_that_is_taken_cancels_one_hit_in_its_own_frame)
{
	RIG(rig);
	rig.info.kind = HIT_PROBE;
	FIRE(rig, bypass, 800, 0, 0, false);
	FIRE(rig, hit, 800, 1);
	FIRE(rig, bypass, 800, 0, 0, true);
	FIRE(rig, hit, 700, 2);
	FIRE(rig, hit, 800, 3);
	FIRE(rig, hit, 800, 4);
	ASSERT_REPORTED(rig, "1 2 4");
}

UNIT_TEST(a_guard_that_cannot_be_read_is_counted_and_cancels_nothing)
{
	RIG(rig);
	rig.info.kind = HIT_PROBE;
	FIRE(rig, bypass, 800, 0, 0, UNREADABLE);
	FIRE(rig, hit, 800, 1);
	ASSERT_REPORTED(rig, "1");
	ck_assert_uint_eq(rig.session.unjudged_jumps, 1);
}

UNIT_TEST(nothing_is_paired_across_a_loss)
{
	RIG(rig);
	FIRE(rig, entry, 800, 1);
	session_distrust(&rig.session, (struct loss_window){ .from = 2, .until = 3 });
	rig.time = 10;
	FIRE(rig, exit, 800);
	FIRE(rig, entry, 800, 2);
	FIRE(rig, exit, 800);
	ASSERT_REPORTED(rig, "2/1");
}

UNIT_TEST(a_call_that_overlaps_a_loss_is_lost_and_not_unfinished)
{
	RIG(rig);
	FIRE(rig, entry, 800, 1);
	session_distrust(&rig.session, (struct loss_window){ .from = 2, .until = 3 });
	rig.time = 10;
	FIRE(rig, entry, 700, 2);
	session_advance(&rig.session, 20);
	session_finish(&rig.session);
	ASSERT_OK(unfinished_write(&rig.session));
	ASSERT_REPORTED(rig, "2/9<still running at the end>");
	ck_assert_uint_eq(rig.session.totals.lost, 1);
	ck_assert_uint_eq(rig.session.totals.unpaired, 1);
	ck_assert_uint_eq(rig.session.totals.hits, 0);
}

UNIT_TEST(after_a_loss_at_an_unknown_time_an_open_call_may_have_ended)
{
	RIG(rig);
	FIRE(rig, entry, 800, 1);
	session_count_lost(&rig.session, 1);
	session_finish(&rig.session);
	ASSERT_OK(unfinished_write(&rig.session));
	ASSERT_REPORTED(rig, "1<still running at the end, or its end was lost before>");
}

UNIT_TEST(a_coroutines_call_that_outlives_its_thread_still_returns)
{
	RIG(rig);
	FIRE(rig, entry, 800, 1);
	session_advance(&rig.session, 5);
	endings_on_thread_end(&rig.session, &rig.thread);
	rig.thread.tid++;
	rig.time = 1000000000;
	FIRE(rig, exit, 800);
	ASSERT_REPORTED(rig, "1/4<thread ended> 1/1000000000");
	ck_assert_uint_eq(rig.session.calls.unfinished, 0);
	ck_assert_uint_eq(rig.session.calls.resumed, 1);
}

/* Its key is the argument. */
static struct site *add_span_site(struct rig *rig, bool is_end)
{
	struct arena *arena = &rig->arena;
	struct site *site = add_site(rig, SITE_HIT);
	struct span_place *place = ARENA_NEW(arena, struct span_place);
	struct span_edge edge = { "job",
		                  is_end,
		                  &rig->probe,
		                  &place->info,
		                  .arg_count = !is_end,
		                  .key_count = 1,
		                  .keys = &site->capture->emits->shape };
	PUSH(arena, &place->edges, arena_copy(arena, &edge, sizeof(edge)));
	site->info = &place->info;
	site->state = NULL;
	rig->probe.begins_spans = true;
	struct span_site record = { place->edges.items[0], NULL, &rig->info };
	open_spans_add_sites(&rig->session.spans, arena, &(span_site_list){ &record, 1, 1 });
	return site;
}

UNIT_TEST(no_span_is_paired_across_a_loss_or_begun_within_one)
{
	RIG(rig);
	rig.entry = add_span_site(&rig, false);
	rig.exit = add_span_site(&rig, true);
	FIRE(rig, entry, 0, 1);
	session_distrust(&rig.session, (struct loss_window){ .from = 1, .until = 2 });
	FIRE(rig, entry, 0, 2);
	FIRE(rig, entry, 0, 3);
	for (uint64_t key = 1; key <= 3; key++)
		FIRE(rig, exit, 0, key);
	session_finish(&rig.session);
	ASSERT_OK(unfinished_write(&rig.session));
	ASSERT_REPORTED(rig, "3/3");
	ck_assert_uint_eq(rig.session.totals.lost, 2);
	ck_assert_uint_eq(rig.session.totals.unpaired, 0);
}
