#include <float.h>
#include <math.h>

#include "base/text.h"
#include "capture.h"

#define START \
	"{\"type\":\"start\",\"format\":1,\"precision_check\":9007199254740993,\"sites\":[{\"kind\":\"hit\"," \
	"\"probe\":\"f\",\"args\":[{\"kind\":\"unsigned\",\"name\":\"n\",\"size\":8}]}]}\n"
#define HIT(n) \
	"{\"type\":\"hit\",\"ns\":1000,\"pid\":1,\"tid\":2,\"comm\":\"p\",\"probe\":\"f\",\"func\":null,\"site\":0," \
	"\"args\":{\"n\":" n "}}\n"
#define END(hits) "{\"type\":\"end\",\"hits\":" #hits ",\"lost\":0}\n"
#define TEXT(n) "0.000001 p/2 f n=" n "\n"

static const struct output_options as_text = { .format = OUTPUT_TEXT }, as_json = { .format = OUTPUT_JSON };

static const char *script(struct capture *capture, const char *recording)
{
	return capture_replay(capture, as_text, recording, strlen(recording));
}

UNIT_TEST(the_sample_of_format_1_gives_its_text)
{
	AUTO_CAPTURE capture = { 0 };
	AUTO_BUF struct buf expected = { 0 };
	ck_assert_str_eq(capture_sample(&capture, as_text), read_sample("recording-1.txt", &expected));
	ck_assert_str_eq(buf_string(&capture.said), "n is optimized out at one site\n");
	ck_assert_str_eq(buf_string(&capture.closing_line),
	                 "5 hits, 12 lost, 3 filtered, 1 unpaired, 1 sample; lua exited with 0");
}

UNIT_TEST(the_sample_with_containers_and_interfaces_gives_its_text_and_itself)
{
	AUTO_CAPTURE capture = { 0 };
	AUTO_BUF struct buf recording = { 0 };
	AUTO_BUF struct buf expected = { 0 };
	const char *bytes = read_sample("recording-1-languages.jsonl", &recording);
	ck_assert_str_eq(script(&capture, bytes), read_sample("recording-1-languages.txt", &expected));
	ck_assert_str_eq(capture_replay(&capture, as_json, bytes, recording.length), bytes);
}

UNIT_TEST(the_sample_with_spans_and_unfinished_records_gives_itself)
{
	AUTO_CAPTURE capture = { 0 };
	AUTO_BUF struct buf recording = { 0 };
	const char *bytes = read_sample("recording-1-spans.jsonl", &recording);
	ck_assert_str_eq(capture_replay(&capture, as_json, bytes, recording.length), bytes);
	ck_assert_str_eq(buf_string(&capture.said), "");
}

UNIT_TEST(records_are_still_written_as_in_the_sample)
{
	AUTO_CAPTURE capture = { 0 };
	AUTO_BUF struct buf sample = { 0 };
	const char *first = "{\"type\":\"note\"";
	ck_assert_pstr_eq(strstr(capture_sample(&capture, as_json), first),
	                  strstr(read_sample("recording-1.jsonl", &sample), first));
}

UNIT_TEST(a_recording_cut_at_any_byte_reads_up_to_the_cut_and_says_so)
{
	AUTO_CAPTURE capture = { 0 };
	AUTO_BUF struct buf recording = { 0 };
	AUTO_BUF struct buf whole = { 0 };
	AUTO_BUF struct buf expected = { 0 };
	const char *bytes = read_sample("recording-1.jsonl", &recording);
	read_sample("recording-1.txt", &whole);
	size_t first_line = strcspn(bytes, "\n");
	for (size_t size = 1; size < recording.length - 1; size++) {
		const char *text = capture_replay(&capture, as_text, bytes, size);
		if (bytes[size] == '\n') {
			expected.length = 0;
			buf_text(&expected, text);
		}
		ck_assert_str_eq(text, buf_string(&expected));
		ck_assert(starts_with(whole.data, text));
		ASSERT_HAS(buf_string(&capture.said), "cut short");
		ck_assert_int_eq(capture.failed, size < first_line);
		ck_assert_uint_eq(capture.closing_line.length, 0);
	}
	ck_assert_str_eq(buf_string(&expected), whole.data);
}

static const char *write_run(struct capture *capture, struct output_options options, const struct run_info *run,
                             const struct hit *hit)
{
	struct sink *sink = capture_open(capture, options);
	ASSERT_OK(sink->start(sink, run));
	ASSERT_OK(sink->hit(sink, hit));
	ASSERT_OK(sink->end(sink, &(struct run_totals){ .hits = 1 }));
	return capture_text(capture);
}

/* Also checks that the text is harmless and that each line of the recording is JSON. */
static void assert_replay_equals_live(const struct run_info *run, const struct hit *hit)
{
	AUTO_CAPTURE live = { 0 };
	AUTO_CAPTURE recorded = { 0 };
	AUTO_CAPTURE replayed = { 0 };
	const char *text = write_run(&live, as_text, run, hit);
	const char *recording = write_run(&recorded, as_json, run, hit);
	assert_json_lines(recording);
	ck_assert_str_eq(script(&replayed, recording), text);
	ck_assert_str_eq(buf_string(&replayed.said), "");
	ck_assert(utf8_is_valid(text, strlen(text)));
	size_t controls = 0;
	for (; *text; text++)
		controls += (uint8_t)*text < ' ' || *text == 0x7f;
	ck_assert_uint_eq(controls, 1 + hit->stack_depth + (hit->stack_note != NULL));
}

static void assert_survives(struct shape shape, struct value value)
{
	const struct shape *shapes[] = { &shape };
	struct site_info site = { .probe = "f", .args = shapes, .arg_count = 1 };
	const struct site_info *sites[] = { &site };
	shape.name = "v";
	value.shape = &shape;
	assert_replay_equals_live(&(struct run_info){ .sites = sites, .site_count = 1 },
	                          &(struct hit){ .site = &site, .comm = "p", .args = &value });
}

UNIT_TEST(integers_of_every_width_survive)
{
	for (unsigned bit = 0; bit < 128; bit++) {
		unsigned __int128 power = (unsigned __int128)1 << bit;
		const unsigned __int128 edges[] = { power, power - 1, -power, -power - 1 };
		for (size_t i = 0; i < COUNT_OF(edges); i++) {
			struct value value = { .low = (uint64_t)edges[i], .high = (uint64_t)(edges[i] >> 64) };
			assert_survives((struct shape){ .kind = SHAPE_SIGNED, .size = 16 }, value);
			assert_survives((struct shape){ .kind = SHAPE_UNSIGNED, .size = 16 }, value);
		}
	}
}

UNIT_TEST(floats_survive)
{
	const double reals[] = { 0, -0.0, 1, 1.0 / 3, 1e15, 1e21, FLT_MAX, DBL_TRUE_MIN, NAN, INFINITY, -INFINITY };
	for (size_t i = 0; i < COUNT_OF(reals); i++) {
		assert_survives((struct shape){ .kind = SHAPE_FLOAT, .size = 8 }, (struct value){ .real = reals[i] });
		assert_survives((struct shape){ .kind = SHAPE_FLOAT, .size = 4 },
		                (struct value){ .real = (float)reals[i] });
	}
}

UNIT_TEST(every_byte_survives_in_a_string)
{
	for (int byte = 0; byte < 256; byte++) {
		const char text[] = { '1', (char)byte, '"', '-', '0' };
		assert_survives((struct shape){ .kind = SHAPE_STRING }, (struct value){ .text = text, .length = 5 });
	}
	assert_survives((struct shape){ .kind = SHAPE_STRING }, (struct value){ .note = NOTE_TRUNCATED });
}

UNIT_TEST(members_of_one_name_keep_their_own_values)
{
	const struct shape x = { .kind = SHAPE_SIGNED, .name = "x" }, taken = { .kind = SHAPE_SIGNED, .name = "x#2" };
	const struct shape unnamed = { .kind = SHAPE_SIGNED };
	const struct shape *members[] = { &x, &taken, &x, &unnamed, &unnamed };
	const struct value values[] = { { .low = 1 }, { .low = 2 }, { .low = 3 }, { .low = 4 }, { .low = 5 } };
	assert_survives((struct shape){ .kind = SHAPE_STRUCT, .children = members, .count = 5 },
	                (struct value){ .children = values, .count = 5 });
}

UNIT_TEST(whatever_the_program_names_is_escaped_alike)
{
	const char *odd = "a\033[2J\n\"\\\xff\xc2\x9b";
	const struct shape member = { .kind = SHAPE_ENUM, .name = odd, .type = odd }, *members[] = { &member, &member };
	const struct shape shape = { .kind = SHAPE_STRUCT, .name = odd, .children = members, .count = 2 };
	const struct shape *shapes[] = { &shape };
	const struct value parts[] = { { .text = odd, .length = strlen(odd) }, { .missing = true, .note = odd } };
	const struct site_info site = { .probe = odd, .func = odd, .args = shapes, .arg_count = 1 },
			       *sites[] = { &site };
	const struct stack_frame frame = { .symbol = odd, .dso = odd, .file = odd, .line = 1 };
	assert_replay_equals_live(&(struct run_info){ .host = odd, .command = odd, .sites = sites, .site_count = 1 },
	                          &(struct hit){ .site = &site,
	                                         .tid = -1,
	                                         .comm = odd,
	                                         .args = &(struct value){ .children = parts, .count = 2 },
	                                         .stack = &frame,
	                                         .stack_depth = 1,
	                                         .stack_note = odd });
}

UNIT_TEST(an_argument_does_not_take_the_note_of_its_namesake)
{
	const struct shape retval = { .name = "retval" }, stack = { .name = "stack" };
	const struct shape duration = { .name = "duration_ns" }, *shapes[] = { &retval, &stack, &duration };
	const struct value fault = { .missing = true, .note = NOTE_FAULT }, args[] = { fault, fault, fault };
	const struct site_info site = {
		.kind = HIT_CALL, .probe = "f", .args = shapes, .arg_count = 3, .retval = &retval
	};
	const struct site_info *sites[] = { &site };
	assert_replay_equals_live(&(struct run_info){ .sites = sites, .site_count = 1 },
	                          &(struct hit){ .site = &site,
	                                         .args = args,
	                                         .retval = &(struct value){ .missing = true, .note = NOTE_UNREACHABLE },
	                                         .stack_note = "too deep" });
}

UNIT_TEST(sites_continue_in_records_of_their_own)
{
	enum { COUNT = 200, SPEC_SIZE = 100000 };
	AUTO_ARENA struct arena arena = { 0 };
	const char *spec = memset(arena_alloc(&arena, SPEC_SIZE + 1), 'x', SPEC_SIZE);
	const struct site_info *sites[COUNT];
	for (size_t i = 0; i < COUNT; i++) {
		struct site_info site = { .index = i, .probe = arena_printf(&arena, "f%zu", i), .spec = spec };
		sites[i] = arena_copy(&arena, &site, sizeof(site));
	}
	assert_replay_equals_live(&(struct run_info){ .sites = sites, .site_count = COUNT },
	                          &(struct hit){ .site = sites[COUNT - 1] });
}

UNIT_TEST(other_spellings_of_the_same_json_read_alike)
{
	AUTO_CAPTURE capture = { 0 };
	const char *recording = "\xef\xbb\xbf" START "\r\n  \n{\"type\":\"new\",\"ns\":\"?\"}\r\n"
				"{ \"args\": {\"m\": 0, \"n\": 5}, \"new\": [{}], \"site\": 0, \"comm\": \"\\u0070\", "
				"\"tid\": 2, \"pid\": 1, \"ns\": 1000, \"type\": \"hit\" } \r\n" END(1) "\n";
	ck_assert_str_eq(script(&capture, recording), TEXT("5"));
	ck_assert_str_eq(buf_string(&capture.said), "");
}

UNIT_TEST(an_integer_that_a_tool_has_rounded_is_not_shown)
{
	AUTO_CAPTURE capture = { 0 };
	char recording[] = START HIT("18446744073709552000") HIT("9007199254740992") HIT("9007199254740991") END(3);
	strstr(recording, "0993")[3] = '2';
	ck_assert_str_eq(script(&capture, recording),
	                 TEXT("<unreachable: rounded by a JSON tool>") TEXT("<unreachable: rounded by a JSON tool>")
	                         TEXT("9007199254740991"));
	ASSERT_HAS(buf_string(&capture.said), "rounds large integers");
}

UNIT_TEST(a_damaged_line_is_named_and_skipped)
{
	const char *const damaged[] = {
		"{\"type\":\"hit\",\"ns\":\n",
		"the program's own output\n",
		"null\n",
		"{\"type\":\"lost\",\"ns\":1,\"count\":1} x\n",
		"{\"type\":\"hit\",\"ns\":1,\"pid\":1,\"tid\":1,\"site\":1}\n",
		"{\"type\":\"call\",\"ns\":1,\"pid\":1,\"tid\":1,\"site\":0}\n",
		HIT("-1"),
		HIT("1.5"),
		HIT("\"1\""),
		HIT("340282366920938463463374607431768211456"),
	};
	AUTO_CAPTURE capture = { 0 };
	for (size_t i = 0; i < COUNT_OF(damaged); i++) {
		AUTO_FREE char *recording = xprintf(START HIT("1") "%s" HIT("3") END(3), damaged[i]);
		ck_assert_str_eq(script(&capture, recording), TEXT("1") TEXT("3"));
		ASSERT_HAS(buf_string(&capture.said), "line 3, which is damaged");
		ck_assert(capture.failed);
	}
}

UNIT_TEST(hits_that_were_taken_out_are_noticed)
{
	AUTO_CAPTURE capture = { 0 };
	ck_assert_str_eq(script(&capture, START HIT("1") END(2)), TEXT("1"));
	ASSERT_HAS(buf_string(&capture.said), "holds 1 hit, but the run had 2");
	ck_assert(!capture.failed);
}

UNIT_TEST(what_is_not_a_recording_is_named)
{
#define CASE(bytes, cause) \
	{ \
		bytes, sizeof(bytes) - 1, cause \
	}
	static const struct {
		const char *bytes;
		size_t size;
		const char *cause;
	} cases[] = {
		CASE("", "it is empty"),
		CASE("\n\n", "it is empty"),
		CASE("\xff\xfe{\0\"\0", "iconv -f UTF-16 "),
		CASE("{\0\"\0", "UTF-16LE"),
		CASE("{\n  \"type\": \"start\",\n", "pretty-printed"),
		CASE("[\n  {\n", "one JSON list"),
		CASE("{\"type\":\"start\"}\r{\"type\":\"end\"}\r", "carriage returns"),
		CASE(TEXT("1"), "text format"),
		CASE("\x1f\x8b\x08", "zcat"),
		CASE("PERFILE2", "perf's"),
		CASE("hello\n", "not JSON"),
		CASE(HIT("1"), "does not begin with a start record"),
		CASE("{\"type\":\"start\",\"format\":2}\n", "has format 2"),
		CASE("{\"type\":\"start\",\"format\":1}\n", "\"sites\" is missing"),
		CASE(START END(0) START, "a second recording starts on line 3"),
	};
	AUTO_CAPTURE capture = { 0 };
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		ck_assert_str_eq(capture_replay(&capture, as_text, cases[i].bytes, cases[i].size), "");
		ASSERT_HAS(buf_string(&capture.said), cases[i].cause);
		ck_assert(capture.failed);
	}
}

UNIT_TEST(a_line_may_have_16_mib_and_no_more)
{
	AUTO_CAPTURE capture = { 0 };
	for (int excess = 0; excess <= 1; excess++) {
		AUTO_FREE char *recording = xprintf(START HIT("1") "%*s\n" END(1), (16 << 20) + excess, "");
		ck_assert_str_eq(script(&capture, recording), TEXT("1"));
		ck_assert_int_eq(capture.failed, excess);
	}
	ASSERT_HAS(buf_string(&capture.said), "line 3 is over 16 MiB");
}

#define LATE_SITES(first) \
	"{\"type\":\"sites\",\"first\":" #first ",\"sites\":[{\"kind\":\"hit\",\"probe\":\"g*\",\"func\":\"go\"," \
	"\"args\":[{\"kind\":\"signed\",\"name\":\"m\"}]},{\"kind\":\"sample\",\"probe\":\"clock\"}]}\n"
#define LATE_HITS \
	"{\"type\":\"hit\",\"ns\":2000,\"pid\":1,\"tid\":2,\"comm\":\"p\",\"site\":1,\"args\":{\"m\":-4}}\n" \
	"{\"type\":\"sample\",\"ns\":3000,\"pid\":1,\"tid\":2,\"comm\":\"p\",\"site\":2}\n"
#define OPEN_START \
	"{\"type\":\"start\",\"format\":1,\"more_sites\":true,\"sites\":[{\"kind\":\"hit\",\"probe\":\"f\"," \
	"\"args\":[{\"kind\":\"unsigned\",\"name\":\"n\"}]}]}\n"

static const char *replay_as(struct capture *capture, struct output_options options, const char *recording)
{
	return capture_replay(capture, options, recording, strlen(recording));
}

UNIT_TEST(every_output_is_the_same_whether_sites_come_early_or_late)
{
	static const struct output_options outputs[] = {
		{ .format = OUTPUT_TEXT },
		{ .format = OUTPUT_PERFETTO },
		{ .format = OUTPUT_FOLDED },
		{ .summary = true },
		{ .sort = "n,m" },
		{ .hist = "m" },
		{ .format = OUTPUT_JSON, .sort = "m", .hist = "n" },
	};
	const char *early_sites = OPEN_START LATE_SITES(1) HIT("1") LATE_HITS HIT("2") END(3);
	const char *late_sites = OPEN_START HIT("1") LATE_SITES(1) LATE_HITS HIT("2") END(3);
	AUTO_CAPTURE early = { 0 };
	AUTO_CAPTURE late = { 0 };
	for (size_t i = 0; i < COUNT_OF(outputs); i++) {
		ck_assert_str_eq(replay_as(&late, outputs[i], late_sites), replay_as(&early, outputs[i], early_sites));
		ck_assert_msg(!early.failed && !late.failed, "%s", buf_string(&late.said));
	}
	ck_assert_str_eq(script(&late, late_sites), TEXT("1") "0.000002 p/2 go m=-4\n0.000003 p/2 clock\n" TEXT("2"));
}

UNIT_TEST(late_sites_are_recorded_where_they_came)
{
	AUTO_CAPTURE recorded = { 0 };
	AUTO_CAPTURE replayed = { 0 };
	const char *recording = replay_as(&recorded, as_json, OPEN_START HIT("1") LATE_SITES(1) LATE_HITS END(2));
	ASSERT_HAS(recording, "\"more_sites\":true");
	ASSERT_HAS(recording, HIT("1") "{\"type\":\"sites\",\"first\":1,\"sites\":[{\"kind\":\"hit\",\"probe\":\"g*\"");
	ck_assert_str_eq(replay_as(&replayed, as_json, recording), recording);
	ck_assert_str_eq(buf_string(&replayed.said), "");
}

UNIT_TEST(late_sites_that_leave_a_gap_give_no_hit_a_wrong_site)
{
	AUTO_CAPTURE capture = { 0 };
	ck_assert_str_eq(script(&capture, START HIT("1") LATE_SITES(2) LATE_HITS END(2)), TEXT("1"));
	ASSERT_HAS(buf_string(&capture.said), "line 3, which is damaged: its sites do not follow on");
	ASSERT_HAS(buf_string(&capture.said), "skipped 3 damaged lines");
}

UNIT_TEST(a_key_that_no_site_brings_is_refused_as_soon_as_that_is_known)
{
	AUTO_CAPTURE capture = { 0 };
	const struct output_options by_k = { .sort = "k" };
	ck_assert_str_eq(replay_as(&capture, by_k, START HIT("1") END(1)), "");
	ASSERT_HAS(buf_string(&capture.said), "no probe records 'k'");
	const char *table = replay_as(&capture, by_k, OPEN_START HIT("1") LATE_SITES(1) END(1));
	ASSERT_HAS(table, "1  100.00%  -\n");
	ASSERT_HAS(buf_string(&capture.said), "the recorded values: n, m");
	ck_assert(capture.failed);
}

#define NEW_SHAPE "{\"kind\":\"variant\",\"name\":\"n\",\"size\":\"varies\",\"cases\":[{\"name\":\"Some\"}]}"
#define NEW_START(check) \
	"{\"type\":\"start\",\"format\":1,\"precision_check\":" #check \
	",\"sites\":[{\"kind\":\"hit\",\"probe\":\"f\"," \
	"\"args\":[" NEW_SHAPE "]}]}\n"
#define NEW_VALUE "{\"Some\":[340282366920938463463374607431768211455,1.50,null,\"a\\ufffd\\u0000\"]}"
#define NEW_REMARKS "\"notes\":{\"n\":\"truncated\",\"n.Some[2]\":\"fault\"},\"bytes\":{\"n.Some[3]\":\"61ff00\"}"
#define NEW_HIT \
	"{\"type\":\"hit\",\"ns\":1000,\"pid\":1,\"tid\":2,\"comm\":\"p\",\"site\":0,\"args\":{\"n\": " NEW_VALUE \
	"}," NEW_REMARKS "}\n"
#define NEW_JSON "{\"Some\":[340282366920938463463374607431768211455,1.50,null,\"a\ufffd\\u0000\"]}"
#define NEW_TEXT NEW_JSON " <truncated> <.Some[2]: fault>"

UNIT_TEST(a_value_of_an_unknown_shape_passes_through_every_output)
{
	static const struct {
		struct output_options options;
		const char *expected;
	} outputs[] = {
		{ { .format = OUTPUT_TEXT },
		  TEXT(NEW_TEXT) TEXT("<unreachable: not in the recording>") TEXT("\"\\u009b\"") },
		{ { .format = OUTPUT_JSON }, "\"args\":[" NEW_SHAPE "]" },
		{ { .format = OUTPUT_JSON }, "\"args\":{\"n\":" NEW_JSON "}," NEW_REMARKS "}\n" },
		{ { .format = OUTPUT_PERFETTO }, "\"n\":\"{\\\"Some\\\":[340282366920938463463374607431768211455," },
		{ { .format = OUTPUT_FOLDED }, "p;f 3\n" },
		{ { .sort = "n" }, "33.33%  " NEW_TEXT "\n" },
		{ { .format = OUTPUT_JSON, .sort = "n" }, "\"keys\":{\"n\":" NEW_JSON "}," NEW_REMARKS },
	};
	const char *recording = NEW_START(9007199254740993) NEW_HIT HIT("null") HIT("\"\xc2\x9b\"") END(3);
	AUTO_CAPTURE capture = { 0 };
	for (size_t i = 0; i < COUNT_OF(outputs); i++) {
		const char *written = replay_as(&capture, outputs[i].options, recording);
		ASSERT_HAS(written, outputs[i].expected);
		ck_assert_str_eq(buf_string(&capture.said), "");
	}
	replay_as(&capture, (struct output_options){ .hist = "n" }, recording);
	ASSERT_HAS(buf_string(&capture.said), "--hist needs a number");
}

#define VIEW_START(view) \
	"{\"type\":\"start\",\"format\":1,\"sites\":[{\"kind\":\"hit\",\"probe\":\"f\",\"args\":[" \
	"{\"kind\":\"struct\",\"name\":\"n\",\"members\":[],\"view\":" view "}]}]}\n"
#define VIEW_HIT(rest) HIT("{}},\"views\":{\"n\":" rest)

static void assert_views_give(const char *recording, const char *text, const char *views)
{
	AUTO_CAPTURE capture = { 0 };
	ck_assert_str_eq(script(&capture, recording), text);
	ASSERT_HAS(capture_replay(&capture, as_json, recording, strlen(recording)), views);
}

UNIT_TEST(a_view_that_is_null_differs_from_one_that_is_missing)
{
	assert_views_give(VIEW_START("{\"kind\":\"signed\",\"size\":4,\"in_place\":true}") VIEW_HIT("null")
	                          VIEW_HIT("null},\"notes\":{\"views.n\":\"fault\"") VIEW_HIT("-3") END(3),
	                  TEXT("null") TEXT("<fault>") TEXT("-3"), "\"views\":{\"n\":null}}");
}

UNIT_TEST(a_view_may_be_a_list_of_structs_with_views_of_their_own)
{
#define ELEMENTS "[{\"f\":\"main\"},{\"f\":\"0x0\"},{\"f\":null},null]"
	assert_views_give(
		VIEW_START("{\"kind\":\"array\",\"in_place\":true,\"element\":{\"kind\":\"struct\",\"members\":["
	                   "{\"kind\":\"pointer\",\"name\":\"f\",\"view\":"
	                   "{\"kind\":\"string\",\"in_place\":true,\"optional\":true,\"bare\":true}}]}}")
			VIEW_HIT(ELEMENTS "},\"notes\":{\"views.n\":\"truncated\"") END(1),
		TEXT("[{f=main}, {f=0x0}, {f=null}, null, ...]"),
		"\"views\":{\"n\":" ELEMENTS "},\"notes\":{\"views.n\":\"truncated\"}}");
}

UNIT_TEST(a_view_of_an_unknown_shape_passes_through)
{
	assert_views_give(VIEW_START("{\"kind\":\"map\",\"in_place\":true}") VIEW_HIT("[[1,2]]") END(1),
	                  TEXT("[[1,2]]"), "\"views\":{\"n\":[[1,2]]}}");
}

UNIT_TEST(a_view_that_is_not_of_its_shape_is_a_damaged_line)
{
	AUTO_CAPTURE capture = { 0 };
	ck_assert_str_eq(script(&capture, VIEW_START("{\"kind\":\"string\"}") VIEW_HIT("5") END(1)), "");
	ASSERT_HAS(buf_string(&capture.said), "'views.n' is not the string value");
}

UNIT_TEST(a_known_shape_may_hold_an_unknown_one)
{
	AUTO_CAPTURE capture = { 0 };
	const char *recording =
		"{\"type\":\"start\",\"format\":1,\"sites\":[{\"kind\":\"hit\",\"probe\":\"f\",\"args\":["
		"{\"kind\":\"array\",\"name\":\"n\",\"element\":{\"kind\":\"map\"}}]}]}\n" HIT("[ {\"a\" : true}, [] ]")
			END(1);
	ck_assert_str_eq(script(&capture, recording), TEXT("[{\"a\":true}, []]"));
}

UNIT_TEST(bytes_that_are_not_utf8_in_an_unknown_shape_read_as_they_would_be_recorded)
{
	AUTO_CAPTURE capture = { 0 };
	ck_assert_str_eq(script(&capture, NEW_START(9007199254740993) HIT("{\"\xff\":\"\xff\\ufffd\"}") END(1)),
	                 TEXT("{\"\ufffd\":\"\ufffd\ufffd\"}"));
}

UNIT_TEST(an_unknown_shape_does_not_let_a_rounded_integer_through)
{
	AUTO_CAPTURE capture = { 0 };
	ck_assert_str_eq(script(&capture, NEW_START(9007199254740992) HIT("[1,[1e+20]]") HIT("[1]") END(2)),
	                 TEXT("<unreachable: rounded by a JSON tool>") TEXT("[1]"));
}
