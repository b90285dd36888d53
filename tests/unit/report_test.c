#include "capture.h"

static const struct shape integer = { .kind = SHAPE_SIGNED, .name = "pid", .size = 8 };
static const struct shape real = { .kind = SHAPE_FLOAT, .name = "x", .size = 8 };
static const struct shape *const shapes[] = { &integer, &real };
static const struct site_info site = { .probe = "f", .args = shapes, .arg_count = 2 };
static const struct site_info *const sites[] = { &site };
static const struct run_info run = { .sites = sites, .site_count = 1 };

/* One hit for each number from `first` to `last`. */
static const char *report_range(struct capture *capture, struct output_options options, int64_t first, int64_t last)
{
	struct sink *sink = capture_open(capture, options);
	struct error *error = sink->start(sink, &run);
	for (int64_t n = first; n <= last && !error; n++) {
		struct value args[] = { { .low = (uint64_t)n, .high = n < 0 ? UINT64_MAX : 0 },
			                { .real = (double)n / 4 } };
		error = sink->hit(sink, &(struct hit){ .site = &site, .pid = 7, .args = args });
	}
	ASSERT_OK(error);
	ASSERT_OK(sink->end(sink, &(struct run_totals){ .hits = (uint64_t)(last - first + 1) }));
	return capture_text(capture);
}

UNIT_TEST(the_summary_keeps_hits_and_samples_apart_and_shows_losses)
{
	AUTO_CAPTURE capture = { 0 };
	ck_assert_str_eq(capture_sample(&capture, (struct output_options){ .summary = true }),
	                 "      hits  percent  probe       func\n"
	                 "         2   40.00%  luaK_*      luaK_infix\n"
	                 "         2   40.00%  parse       parse\n"
	                 "         1   20.00%  lmath.c:40  mul\n"
	                 "\n"
	                 "   samples  percent  symbol  dso\n"
	                 "         1  100.00%  qsort   /lib/libc.so.6\n"
	                 "\n"
	                 "not counted: 12 lost\n"
	                 "not counted: 1 without both a call and a return\n");
}

UNIT_TEST(a_path_reaches_into_a_value_and_says_why_it_cannot)
{
	AUTO_CAPTURE capture = { 0 };
	ASSERT_HAS(capture_sample(&capture, (struct output_options){ .sort = "*v.a[0], *v.a[3]" }),
	           "         3   60.00%  -               -\n"
	           "         1   20.00%  'h'             <unreachable: past the end of what was recorded>\n"
	           "         1   20.00%  <null pointer>  <null pointer>\n");
	ASSERT_HAS(capture_sample(&capture, (struct output_options){ .sort = "duration,retval" }),
	           "20.00%  [2.0us, 5.0us) ");
}

UNIT_TEST(built_in_keys_come_before_arguments)
{
	AUTO_CAPTURE capture = { 0 };
	ck_assert_str_eq(report_range(&capture, (struct output_options){ .sort = "pid,args.pid" }, 9, 10),
	                 "      hits  percent  pid  args.pid\n"
	                 "         1   50.00%  7    9\n"
	                 "         1   50.00%  7    10\n");
}

UNIT_TEST(a_bad_key_is_refused_at_the_start)
{
	static const struct {
		struct output_options options;
		const char *said;
	} cases[] = {
		{ { .sort = "probe,flgas" }, "did you mean 'flags'?" },
		{ { .sort = "*v.nxet" }, "did you mean '*v.next'?" },
		{ { .hist = "durration" }, "did you mean 'duration'?" },
		{ { .sort = "args.pid" }, "no probe records 'args.pid'" },
		{ { .sort = "pid," }, "an empty key" },
		{ { .sort = "pid,pid" }, "twice" },
		{ { .hist = "s" }, "'--sort s' counts" },
	};
	AUTO_CAPTURE capture = { 0 };
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		ck_assert_str_eq(capture_sample(&capture, cases[i].options), "");
		ASSERT_HAS(buf_string(&capture.said), cases[i].said);
		ck_assert(capture.failed);
	}
}

UNIT_TEST(percentiles_are_exact_while_memory_allows)
{
	AUTO_CAPTURE capture = { 0 };
	const char *text = report_range(&capture, (struct output_options){ .hist = "args.pid" }, 1, 100000);
	ASSERT_HAS(text, "args.pid of f: 100000 values, min 1, p50 50000, p99 99000, max 100000\n");
	ASSERT_HAS(text, "     32768   32.77%   [32768, 65536) |###");
}

UNIT_TEST(past_that_only_the_percentiles_are_approximate)
{
	AUTO_CAPTURE capture = { 0 };
	const char *text = report_range(&capture, (struct output_options){ .hist = "args.pid" }, 1, 300001);
	ASSERT_HAS(text, "min 1, p50 ~149888, p99 ~296960, max 300001 (~ is approximate, within 0.098%)\n");
	ASSERT_HAS(text, "    131072   43.69%  [131072, 262144) |");
}

UNIT_TEST(a_narrow_range_gets_a_bar_for_each_value)
{
	AUTO_CAPTURE capture = { 0 };
	const char *text = report_range(&capture, (struct output_options){ .hist = "args.pid" }, -1, 0);
	ASSERT_HAS(text, "\n         1   50.00%  -1 |###");
	ASSERT_HAS(text, "\n         1   50.00%   0 |###");
}

UNIT_TEST(bars_mirror_around_zero)
{
	AUTO_CAPTURE capture = { 0 };
	ASSERT_HAS(report_range(&capture, (struct output_options){ .format = OUTPUT_JSON, .hist = "x" }, -3, 1),
	           "\"min\":-0.75,\"p50\":-0.25,\"p99\":0.25,\"max\":0.25,\"approximate\":false,\"bars\":["
	           "{\"low\":-1,\"high\":-0.5,\"count\":2},{\"low\":-0.5,\"high\":-0.25,\"count\":1},"
	           "{\"low\":0,\"high\":0,\"count\":1},{\"low\":0.25,\"high\":0.5,\"count\":1}]");
}

UNIT_TEST(a_histogram_accounts_for_every_hit)
{
	AUTO_CAPTURE capture = { 0 };
	const char *text = capture_sample(&capture, (struct output_options){ .hist = "n" });
	ASSERT_HAS(text, "p99 18446744073709551615, max 18446744073709551615\n");
	ASSERT_HAS(text, "         1   50.00%  <optimized out>\n");
	ASSERT_HAS(text, "not counted: 3 from probes without such a number");
	ASSERT_HAS(capture_sample(&capture, (struct output_options){ .hist = "wide" }),
	           "max -170141183460469231731687303715884105728");
}

UNIT_TEST(a_table_that_fills_up_counts_the_rest_as_other)
{
	enum { COUNT = 450000 };
	AUTO_CAPTURE capture = { 0 };
	const char *text = report_range(&capture, (struct output_options){ .sort = "args.pid" }, 1, COUNT);
	ck_assert(ends_with(text, " rows>\n"));
	uint64_t sum = 0;
	for (size_t i = 0; i < capture.written.length; i++)
		if (text[i] == '\n')
			sum += strtoull(text + i + 1, NULL, 10);
	ck_assert_uint_eq(sum, COUNT);
}

UNIT_TEST(tables_in_json_keep_types_and_notes)
{
	AUTO_CAPTURE capture = { 0 };
	struct output_options options = { .format = OUTPUT_JSON, .sort = "tid,n", .hist = "duration" };
	const char *text = capture_sample(&capture, options);
	assert_json_lines(text);
	ASSERT_HAS(text,
	           "{\"count\":1,\"percent\":20,\"keys\":{\"tid\":8,\"n\":null},\"notes\":{\"n\":\"optimized out\"}}");
	ASSERT_HAS(text, "\"p50\":2100,");
	ASSERT_HAS(text, "{\"type\":\"end\",\"complete\":true,\"hits\":5,\"lost\":12,");
}

UNIT_TEST(the_running_count_shows_and_is_cleared)
{
	AUTO_CAPTURE capture = { 0 };
	struct sink *sink = capture_open(&capture, (struct output_options){ .summary = true });
	capture.notes.progress = capture_say;
	ASSERT_OK(sink->start(sink, &run));
	ASSERT_OK(sink->lost(sink, 0, 4));
	ASSERT_OK(sink->flush(sink));
	ASSERT_OK(sink->end(sink, NULL));
	ck_assert_str_eq(buf_string(&capture.said), "0 hits, 4 lost so far\n(done)\n");
	ASSERT_HAS(capture_text(&capture), "not counted: 4 lost\nnot counted: whatever came after");
}

static const char *capture_spans(struct capture *capture, struct output_options options)
{
	AUTO_BUF struct buf recording = { 0 };
	read_sample("recording-1-spans.jsonl", &recording);
	return capture_replay(capture, options, recording.data, recording.length);
}

UNIT_TEST(spans_and_unfinished_records_have_a_text)
{
	AUTO_CAPTURE capture = { 0 };
	ck_assert_str_eq(capture_spans(&capture, (struct output_options){ .time_style = TIME_DELTA }),
	                 "0.002000 app/9 handle(req=\"good\") = 0 <15.0us>\n"
	                 "0.001000 worker/10 job size=64 status=-5 <1.0ms>\n"
	                 "0.000500 app/9 handle(req=\"odd\") <unfinished: left by longjmp or an exception>\n"
	                 "0.000600 app/9 handle(req=\"evil\") <unfinished after 12.0us: killed by SIGSEGV>\n"
	                 "0.000000 app/9 job size=128 <unfinished after 8.0us: killed by SIGSEGV>\n");
}

UNIT_TEST(a_table_counts_either_the_finished_or_the_unfinished)
{
	AUTO_CAPTURE capture = { 0 };
	ck_assert_str_eq(capture_spans(&capture, (struct output_options){ .sort = "probe,duration" }),
	                 "      hits  percent  probe   duration\n"
	                 "         1   50.00%  handle  [10.0us, 20.0us)\n"
	                 "         1   50.00%  job     [1.0ms, 2.0ms)\n"
	                 "\n"
	                 "not counted: 3 without both a beginning and an end\n");
	ck_assert_str_eq(capture_spans(&capture, (struct output_options){ .sort = "why", .counts_unfinished = true }),
	                 "unfinished  percent  why\n"
	                 "         2   66.67%  killed by SIGSEGV\n"
	                 "         1   33.33%  left by longjmp or an exception\n");
}

UNIT_TEST(the_percentiles_of_a_row_are_exact_while_memory_allows)
{
	AUTO_CAPTURE capture = { 0 };
	struct output_options options = { .summary = true, .stats = "args.pid" };
	ASSERT_HAS(report_range(&capture, options, 1, 500000), "  125000250000  250000.5  250000  495000  500000  f\n");
	ASSERT_HAS(report_range(&capture, options, 1, 600001), "  180000900001  300001.0  ~299776  ~593920  600001  f\n"
	                                                       "~ is approximate, within 0.098%\n");
}

UNIT_TEST(a_sum_is_exact_beyond_64_bits)
{
	AUTO_CAPTURE capture = { 0 };
	struct output_options options = { .format = OUTPUT_JSON, .summary = true, .stats = "args.pid" };
	ASSERT_HAS(report_range(&capture, options, INT64_MIN, INT64_MIN + 4), "\"sum\":-46116860184273879030,");
	options.stats = "x";
	ASSERT_HAS(report_range(&capture, options, -1, 3),
	           "\"sum\":1.25,\"mean\":0.25,\"p50\":0.25,\"p99\":0.75,\"max\":0.75");
}

UNIT_TEST(keys_that_got_no_row_still_have_statistics)
{
	AUTO_CAPTURE capture = { 0 };
	struct output_options options = { .sort = "x", .stats = "pid", .top = 1 };
	const char *text = report_range(&capture, options, 1, 200000);
	const char *other = strrchr(text, '%') - strlen("     12345   12.34");
	char *rest;
	uint64_t count = strtoull(other, &rest, 10);
	ck_assert_uint_gt(count, 0);
	ck_assert_uint_eq(strtoull(strchr(rest, '%') + 1, &rest, 10), 7 * count);
	ASSERT_HAS(rest, "7.0       7       7       7  <other: ");
}
