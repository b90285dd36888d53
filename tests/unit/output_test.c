#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <math.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/json_writer.h"
#include "capture.h"
#include "output/encoding/format.h"

static const struct shape int_shape = { .kind = SHAPE_SIGNED, .name = "a", .size = 4 };
static const struct shape *const one_int[] = { &int_shape };
static const struct site_info site = { .probe = "isprime", .args = one_int, .arg_count = 1 };
static const struct site_info *const sites[] = { &site };
static const struct run_info run = { .command = "lua", .sites = sites, .site_count = 1 };
static const struct value two = { .shape = &int_shape, .low = 2 };
static const struct hit hit = { .site = &site, .ns = 264000, .pid = 7, .tid = 8, .comm = "p", .args = &two };
static const char hit_line[] = "0.000264 p/8 isprime a=2\n";

#define ASSERT_FORMATS(expected, function, ...) \
	do { \
		AUTO_BUF struct buf formatted = { 0 }; \
		function(&formatted, __VA_ARGS__); \
		ck_assert_str_eq(buf_string(&formatted), expected); \
	} while (0)

UNIT_TEST(integers_of_128_bits_are_exact)
{
	ASSERT_FORMATS("340282366920938463463374607431768211455", format_integer, ~(uint128)0, false);
	ASSERT_FORMATS("-1", format_integer, ~(uint128)0, true);
	ASSERT_FORMATS("20000000000000000007", format_integer, (uint128)4 * 5000000000000000000 + 7, true);
	struct shape wide = { .kind = SHAPE_UNSIGNED, .size = 16, .hex = true };
	ASSERT_FORMATS("0x10000000000000002", format_value, &wide, &(struct value){ .low = 2, .high = 1 });
}

UNIT_TEST(floats_take_the_fewest_digits_that_read_back)
{
	ASSERT_FORMATS("0.1", format_real, 0.1, false);
	ASSERT_FORMATS("0.1", format_real, 0.1F, true);
	ASSERT_FORMATS("0.30000000000000004", format_real, 0.1 + 0.2, false);
	ASSERT_FORMATS("16777216", format_real, 16777216, true);
	ASSERT_FORMATS("5e-324", format_real, DBL_TRUE_MIN, false);
	ASSERT_FORMATS("1.7976931348623157e+308", format_real, DBL_MAX, false);
	ASSERT_FORMATS("-0", format_real, -0.0, false);
	ASSERT_FORMATS("nan", format_real, -NAN, false);
	ASSERT_FORMATS("-inf", format_real, -INFINITY, true);
}

UNIT_TEST(a_duration_that_rounds_up_takes_the_next_unit)
{
	ASSERT_FORMATS("999ns", format_duration, 999);
	ASSERT_FORMATS("2.2us", format_duration, 2150);
	ASSERT_FORMATS("999.9us", format_duration, 999949);
	ASSERT_FORMATS("1.0ms", format_duration, 999950);
	ASSERT_FORMATS("18446744073.7s", format_duration, UINT64_MAX);
}

UNIT_TEST(a_glob_is_shown_as_the_function_that_it_matched)
{
	ASSERT_FORMATS("lua_call", format_label, &(struct site_info){ .probe = "lua_*", .func = "lua_call" });
	ASSERT_FORMATS("named", format_label, &(struct site_info){ .probe = "named", .func = "lua_call" });
	ASSERT_FORMATS("f", format_label, &(struct site_info){ .kind = HIT_CALL, .probe = "f()", .func = "f" });
}

static void assert_closing_line(struct run_totals totals, const char *expected)
{
	AUTO_BUF struct buf line = { 0 };
	output_closing_line(&run, &totals, &line);
	ck_assert_str_eq(buf_string(&line), expected);
}

UNIT_TEST(the_closing_line_has_only_the_counts_that_matter)
{
	assert_closing_line((struct run_totals){ .hits = 3, .has_exit = true }, "3 hits, 0 lost; lua exited with 0");
	assert_closing_line((struct run_totals){ .hits = 1, .filtered = 2, .unjudged = 3, .unpaired = 4, .samples = 5 },
	                    "1 hit, 0 lost, 2 filtered, 3 unjudged, 4 unpaired, 5 samples");
	assert_closing_line((struct run_totals){ .has_exit = true, .exit = 137, .signal = SIGKILL },
	                    "0 hits, 0 lost; lua was killed by signal 9 (Killed)");
}

UNIT_TEST(bad_formats_are_usage_errors)
{
	enum output_format format;
	struct error *error = output_format_parse("jsonl", &format);
	ck_assert_int_eq(error->kind, ERROR_USAGE);
	ASSERT_HAS(error->hint, "did you mean 'json'?");
	error_free(error);
	struct sink *sink;
	error = output_open(&(struct output_options){ .format = OUTPUT_FOLDED, .summary = true }, &sink);
	ck_assert_int_eq(error->kind, ERROR_USAGE);
	error_free(error);
}

UNIT_TEST(a_full_buffer_is_written_in_whole_lines)
{
	AUTO_CAPTURE capture = { 0 };
	struct sink *sink = capture_open(&capture, (struct output_options){ 0 });
	ASSERT_OK(sink->start(sink, &run));
	ASSERT_OK(sink->hit(sink, &hit));
	ck_assert_str_eq(capture_text(&capture), "");
	ASSERT_OK(sink->flush(sink));
	ck_assert_str_eq(capture_text(&capture), hit_line);
	for (int i = 0; i < 4000; i++)
		ASSERT_OK(sink->hit(sink, &hit));
	size_t size = strlen(capture_text(&capture));
	ck_assert_uint_gt(size, 64 << 10);
	ck_assert_uint_eq(size % strlen(hit_line), 0);
}

/* Returns the errno of the first failure, or 0. */
static int write_hits(struct output_options options, int count)
{
	struct sink *sink;
	ASSERT_OK(output_open(&options, &sink));
	struct error *error = sink->start(sink, &run);
	for (int i = 0; i < count && !error; i++)
		error = sink->hit(sink, &hit);
	if (!error)
		error = sink->end(sink, &(struct run_totals){ 0 });
	sink->destroy(sink);
	int code = error ? error->code : 0;
	error_free(error);
	return code;
}

UNIT_TEST(a_failed_write_keeps_its_errno)
{
	AUTO_CLOSE int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
	for (enum output_format format = OUTPUT_TEXT; format <= OUTPUT_HTML; format++)
		ck_assert_int_eq(write_hits((struct output_options){ .format = format, .fd = full }, 1), ENOSPC);
	int ends[2];
	ck_assert_int_eq(pipe(ends), 0);
	close(ends[0]);
	signal(SIGPIPE, SIG_IGN);
	ck_assert_int_eq(write_hits((struct output_options){ .fd = ends[1] }, 1), EPIPE);
	close(ends[1]);
}

static bool give_up(void *context, uint64_t stalled_ns)
{
	(void)context, (void)stalled_ns;
	return true;
}

UNIT_TEST(a_blocked_write_can_be_given_up)
{
	int ends[2];
	ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
	ck_assert_int_eq(write_hits((struct output_options){ .fd = ends[1], .interrupted = give_up }, 100000), EINTR);
	close(ends[0]);
	close(ends[1]);
}

UNIT_TEST(a_pipe_that_does_not_block_still_gets_everything)
{
	enum { COUNT = 20000 };
	int ends[2], status;
	ck_assert_int_eq(pipe(ends), 0);
	ck_assert_int_eq(fcntl(ends[1], F_SETFL, O_NONBLOCK), 0);
	pid_t writer = fork();
	if (writer == 0)
		_exit(write_hits((struct output_options){ .fd = ends[1] }, COUNT));
	close(ends[1]);
	AUTO_BUF struct buf got = { 0 };
	ASSERT_OK(file_read_descriptor(ends[0], "the pipe", 1 << 30, &got));
	close(ends[0]);
	ck_assert_int_eq(waitpid(writer, &status, 0), writer);
	ck_assert_int_eq(status, 0);
	ck_assert_uint_eq(got.length, COUNT * strlen(hit_line));
}

UNIT_TEST(colour_comes_only_when_asked_for)
{
	AUTO_CAPTURE capture = { 0 };
	ASSERT_HAS(capture_sample(&capture, (struct output_options){ .colour = true }), "\033[1mparse\033[0m(");
	ck_assert_ptr_null(strchr(capture_sample(&capture, (struct output_options){ 0 }), '\033'));
}

UNIT_TEST(perfetto_has_calls_as_slices_and_hits_as_instants)
{
	AUTO_CAPTURE capture = { 0 };
	const char *trace = capture_sample(&capture, (struct output_options){ .format = OUTPUT_PERFETTO });
	assert_json(trace, strlen(trace));
	ASSERT_HAS(trace,
	           "{\"name\":\"parse\",\"ph\":\"X\",\"ts\":409.900,\"pid\":7,\"tid\":7,\"dur\":2.100,"
	           "\"cat\":\"call\",\"args\":{\"s\":\"7.5\",\"flags\":\"0xfffe\",\"strict\":true,\"retval\":7.5,");
	ASSERT_HAS(trace, "{\"name\":\"luaK_infix\",\"ph\":\"i\",\"s\":\"t\",\"ts\":264.000,");
	ASSERT_HAS(trace, "\"n\":\"18446744073709551615\"");
	ASSERT_HAS(trace, "\"n\":\"<optimized out>\"");
	ASSERT_HAS(trace, "\"thread_name\",\"ph\":\"M\",\"ts\":0.000,\"pid\":7,\"tid\":7,\"args\":{\"name\":\"lua\"}");
	ASSERT_HAS(trace, "\"args\":{\"count\":12}");
}

UNIT_TEST(folded_stacks_run_from_the_outermost_frame)
{
	AUTO_CAPTURE capture = { 0 };
	ck_assert_str_eq(capture_sample(&capture, (struct output_options){ .format = OUTPUT_FOLDED }),
	                 "lua;[hits];[incomplete];[anon];main;tonum 1\n"
	                 "lua;[hits];lmath.c:40 1\n"
	                 "lua;[hits];luaK_infix 1\n"
	                 "lua;[hits];parse 1\n"
	                 "lua;[samples];qsort 1\n"
	                 "w\\xc3;[hits];luaK_infix 1\n"
	                 "[lost] 12\n");
}

UNIT_TEST(the_json_writer_puts_commas_only_between_neighbours)
{
	AUTO_BUF struct buf out = { 0 };
	for (int line = 0; line < 2; line++) {
		json_open_object(&out, NULL);
		json_open_array(&out, "list");
		json_put_string(&out, NULL, "{");
		json_put_string(&out, NULL, NULL);
		json_open_array(&out, NULL);
		json_close_array(&out);
		json_put_signed(&out, NULL, -1);
		json_close_array(&out);
		json_put_key(&out, "a\":");
		json_put_address(&out, NULL, 31);
		json_put_unsigned_if(&out, "line", false, 7);
		json_close_object(&out);
		buf_char(&out, '\n');
	}
#define LINE "{\"list\":[\"{\",null,[],-1],\"a\\\":\":\"0x1f\",\"line\":null}\n"
	ck_assert_str_eq(buf_string(&out), LINE LINE);
}

UNIT_TEST(the_json_writer_replaces_or_keeps_bytes_that_are_not_utf8)
{
	ASSERT_FORMATS("\"\\u001b\\ufffd\xc3\xa9\"", json_put_string, NULL, "\033\xff\xc3\xa9");
	ASSERT_FORMATS("\"\\u001b\xff\xc3\xa9\"", json_put_lossless_string, NULL, "\033\xff\xc3\xa9");
	ASSERT_FORMATS("\"00ff\"", json_put_hex_bytes, NULL, "\0\xff", 2);
}
