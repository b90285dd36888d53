#include "probe/spec/place.h"
#include "probe/spec/print.h"
#include "spec_equal.h"
#include "spec_random.h"
#include "unit.h"

static struct arena arena;

static const struct spec *parse(const char *text)
{
	const struct spec *spec;
	struct error *error = spec_parse(&arena, text, &spec);
	ck_assert_msg(!error, "%s: %s", text, error ? error->message : "");
	return spec;
}

static const struct term *condition(const char *text)
{
	return parse(arena_printf(&arena, "f() if %s", text))->condition;
}

static const char *printed(const struct spec *spec)
{
	AUTO_BUF struct buf text = { 0 };
	spec_print(spec, &text);
	return arena_strdup(&arena, buf_string(&text));
}

/* With `underlined` NULL, any span will do. */
static void assert_refused(const char *text, const char *underlined, const char *words)
{
	const struct spec *spec;
	struct error *error = spec_parse(&arena, text, &spec);
	ck_assert_msg(error, "%.200s was accepted", text);
	ck_assert_int_eq(error->kind, ERROR_USAGE);
	const char *said = arena_printf(&arena, "%s; %s", error->message, error->hint ? error->hint : "");
	ck_assert_msg(strstr(said, words), "%.200s: %s", text, said);
	const char *spot = arena_strndup(&arena, error->source + error->span.start, error->span.length);
	ck_assert_msg(!underlined || same_text(spot, underlined), "%.200s: underlined '%s'", text, spot);
	error_free(error);
}

static const char *repeated(const char *head, const char *before, const char *middle, const char *after, size_t count)
{
	AUTO_BUF struct buf text = { 0 };
	buf_text(&text, head);
	for (size_t i = 0; i < 2 * count + 1; i++)
		buf_text(&text, i < count ? before : i == count ? middle : after);
	return arena_strdup(&arena, buf_string(&text));
}

UNIT_TEST(spans_stand_between_the_arguments_and_the_condition_and_ends_act_first)
{
	const struct spec *spec = parse("f() n begins b( $retval , p->a + 1:x32 ) begins c() ends b(p,\"s\") if n");
	ck_assert_uint_eq(spec->args.count, 1);
	ck_assert_str_eq(printed(spec), "f() n ends b(p, \\\"s\") begins b($retval, (p->a + 1):x32) begins c() if n");
	ck_assert(specs_equal(spec, parse(printed(spec))));
	ck_assert(!spec_records_parameters(parse("f() begins b()")));
}

UNIT_TEST(begins_and_ends_are_names_unless_a_span_follows)
{
	static const char *const texts[] = { "f begins ends",   "f begins (a)",          "f ends len(v)",
		                             "f ends=begins n", "f begins->x sizeof(x)", "f n begins if(ends)" };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		ck_assert_msg(parse(texts[i])->args.count == 2 && !parse(texts[i])->marks.count, "%s", texts[i]);
}

UNIT_TEST(a_malformed_span_is_refused_at_its_spot)
{
	assert_refused("f begins b(x", "(", "never closed");
	assert_refused("f begins b(x y)", "y", "',' or ')'");
	assert_refused("f begins b(x,)", ")", "expected");
	assert_refused("f begins b(x)y", "y", "a blank");
	assert_refused("f begins 9b(x)", "9b", "a span's name");
	assert_refused("f begins b(x) n", "n", "the ARGs come first");
	assert_refused("f ends b(x) ends b(y)", "ends b(y)", "twice");
	assert_refused("f begins b($retval)", "$retval", "return");
}

UNIT_TEST(each_kind_of_place_is_told_apart)
{
	static const struct place places[] = {
		{ PLACE_ENTRY, "f@a.c", .function = "f", .file = "a.c" },
		{ PLACE_ENTRY, "fetch\\@V1", .function = "fetch@V1" },
		{ PLACE_RETURN, "f%return@a.c", .function = "f", .file = "a.c" },
		{ PLACE_RETURN, "operator%return", .function = "operator" },
		{ PLACE_ENTRY, "\"f%write x\"", .function = "f%write x" },
		{ PLACE_LINES, "f@a.c:*", .function = "f", .file = "a.c" },
		{ PLACE_LINES, "\"sdt_a.c\":*", .file = "sdt_a.c" },
		{ PLACE_WRITE, "a[1].b%write", .function = NULL },
		{ PLACE_CALL, "f@a.c()", .function = "f", .file = "a.c" },
		{ PLACE_OFFSET, "f+0x10", .function = "f", .number = 16 },
		{ PLACE_LINE, "f:010", .function = "f", .number = 10 },
		{ PLACE_LINE, "main.f:2", .function = "main.f", .number = 2 },
		{ PLACE_LINE, "A::operator/:2", .function = "A::operator/", .number = 2 },
		{ PLACE_LINE, "f@a.c:2", .function = "f", .file = "a.c", .number = 2 },
		{ PLACE_LINE, "bits/vector:12", .file = "bits/vector", .number = 12 },
		{ PLACE_LINE, "\"my file.c\":12", .file = "my file.c", .number = 12 },
		{ PLACE_LINE, "foo\\+bar.c:4", .file = "foo+bar.c", .number = 4 },
		{ PLACE_LINE, "sdt_test.c:4", .file = "sdt_test.c", .number = 4 },
		{ PLACE_PATTERN, "f;rq=cpu_rq*", .function = "f", .pattern = "rq=cpu_rq*" },
		{ PLACE_PATTERN, "f;free(*", .function = "f", .pattern = "free(*" },
		{ PLACE_PATTERN, "f;g(a, b)", .function = "f", .pattern = "g(a, b)" },
		{ PLACE_PATTERN, "a.rs;'x = \\*p'", .file = "a.rs", .pattern = "x = \\*p" },
		{ PLACE_EVENT, "sched:sched_switch", .function = "sched:sched_switch" },
		{ PLACE_EVENT, "syscalls:sys_e[nx]*", .function = "syscalls:sys_e[nx]*" },
		{ PLACE_SDT, "sdt_libc:setjmp", .function = "setjmp", .provider = "libc" },
		{ PLACE_SDT, "%sdt_libc:setjmp", .function = "setjmp", .provider = "libc" },
		{ PLACE_SDT, "%setjmp", .function = "setjmp", .provider = "*" },
		{ PLACE_ADDRESS, "0xffffffff81000000", .number = 0xffffffff81000000 },
	};
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		const struct spec *spec = parse(arena_printf(&arena, "g:n=%s x", places[i].text));
		ck_assert_msg(places_equal(&spec->place, &places[i]), "%s", places[i].text);
		ck_assert_str_eq(spec->place.text, places[i].text);
		ck_assert(same_text(spec->group, "g") && same_text(spec->name, "n") && spec->args.count == 1);
	}
}

UNIT_TEST(names_of_other_languages_need_no_quotes)
{
	static const char *const names[] = {
		"A::operator()",
		"A::operator<",
		"operator<<",
		"A::operator[]",
		"A::operator==",
		"A::operator=",
		"A::operator+",
		"A::operator%",
		"A::operator->",
		"operator new[]",
		"A::operator bool",
		"A::~A",
		"max<unsigned int>",
		"map<int, vector<int> >::at",
		"(anonymous namespace)::f",
		"app::{impl#0}::f",
		"<T as Trait>::f",
		"call<fn(u8) -> u8>",
		"f()::{lambda()#1}::operator()",
		"add(int)",
		"add(const char *)",
		"A::size() const",
		"name[abi:cxx11]",
		"main.f",
		"main.(*T).f",
		"net/http.Get",
		"foo.part.0",
		"[gs]et_*",
		"größe",
	};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const struct spec *entry = parse(arena_printf(&arena, "%s x", names[i]));
		const struct spec *call = parse(arena_printf(&arena, "%s() x", names[i]));
		ck_assert_str_eq(entry->place.function, names[i]);
		ck_assert_str_eq(call->place.function, names[i]);
		ck_assert(entry->place.kind == PLACE_ENTRY && call->place.kind == PLACE_CALL && !entry->name);
	}
}

UNIT_TEST(an_argument_keeps_its_name_text_and_type)
{
	const struct spec *spec = parse("f  id=p->a[i]:x16[4]@user  -4(+u8(%si)):b3@2/32");
	const struct argument *first = &spec->args.items[0], *second = &spec->args.items[1];
	ck_assert_str_eq(first->name, "id");
	ck_assert_str_eq(first->text, "p->a[i]");
	ck_assert(first->span.start == 3 && first->span.length == 22 && first->user);
	ck_assert(formats_equal(&first->format, &(struct format){ .kind = FORMAT_HEX, .bits = 16, .count = 4 }));
	ck_assert(first->term->kind == TERM_INDEX && first->term->left->arrow && first->term->right->span.start == 11);
	ck_assert(second->term->kind == TERM_FETCH && second->term->offset == -4 && !second->term->user);
	ck_assert(second->term->left->offset == 8 && second->term->left->user);
	ck_assert_str_eq(second->term->left->left->name, "si");
	ck_assert(formats_equal(&second->format, &(struct format){ FORMAT_BITFIELD, 32, 3, 2, 0 }));
}

UNIT_TEST(arguments_print_in_one_form)
{
	static const char *const cases[][2] = {
		{ "p@entry->x", "p->x@entry" },
		{ "(p@entry)->x", "(p@entry)->x" },
		{ "p→next→id", "p->next->id" },
		{ "a\u00a0b\tc", "a b c" },
		{ "( ( const struct  conn * const )data )->fd", "((struct conn *)data)->fd" },
		{ "(std::vector<int>*)v (T)*p", "(std::vector<int> *)v (T)(*p)" },
		{ "v@lib/a-b.c.m[ -1 ] v@user.c", "v@\"lib/a-b.c\".m[-1] v@\"user.c\"" },
		{ "pair.0", "pair.__0" },
		{ "@count.0+0x10 @4096 \\0x10 \\\"a\"", "@count.0+16 @0x1000 \\16 \\\"a\"" },
		{ "s:ustring s@user:string", "s:string@user s:string@user" },
		{ "$params $vars $pid $comm $stack $stack0 $arg1 %eax",
		  "$params $vars $pid $comm $stack $stack0 $arg1 %eax" },
		{ "a:u b:s64 c:char d:f32 iffy", "a:u b:s64 c:char d:f32 iffy" },
		{ "end-begin n=( a*1.5 ):x -a !b a==b", "(end - begin) n=(a * 1.5):x -a !b (a == b)" },
		{ "c?a:b c?a:u8:u8 p==NULL", "(c ? a : b) (c ? a : u8):u8 (p == NULL)" },
		{ "a -8(%sp) *p &x @s+8 (T)-8(p)", "a -8(%sp) *p &x @s+8 (T)(-8(p))" },
		{ "b[:n] b[ 2 : ] b[c?1:2] b[c?1:2:3] b[::g] b[: ::g]",
		  "b[:n] b[2:] b[c ? 1 : 2] b[c ? 1 : 2:3] b[::g] b[: ::g]" },
		{ "sizeof(T) sizeof(const struct s*) sizeof(*p)", "sizeof(T) sizeof(struct s *) sizeof(*p)" },
		{ "within if within( a::b@c.c ) && !within(f)", "within if within(a::b@c.c) && !within(f)" },
		{ "len (v) list len(v) list(p,a.b)", "len v list len(v) list(p, a.b)" },
		{ "((main.Rect*)p).W (box.width)*2 $goid", "((main.Rect *)p).W (box.width * 2) $goid" },
		{ "container_of(p,struct s,m)->x $errno $cpu", "container_of(p, struct s, m)->x $errno $cpu" },
		{ "is if is is Err&&r.Ok is None", "is if is is Err && r.Ok is None" },
		{ "v@return.c", "v@\"return.c\"" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		ck_assert_str_eq(printed(parse(arena_printf(&arena, "f %s", cases[i][0]))) + 2, cases[i][1]);
}

UNIT_TEST(conditions_group_as_in_c)
{
	static const char *const cases[][2] = {
		{ "a||b&&c|d^e&f==g<h<<i+j*k", "a||(b&&(c|(d^(e&(f==(g<(h<<(i+(j*k)))))))))" },
		{ "a-b-c", "(a-b)-c" },
		{ "a?b:c?d:e", "a?b:(c?d:e)" },
		{ "s ~ \"a*\" && ~m", "(s ~ \"a*\") && (~m)" },
		{ "-*p->x % %ax", "(-(*(p->x))) % (%ax)" },
		{ "(a) - 1", "a - 1" },
		{ "(delta_t) * n + (size_t)*p", "delta_t * n + (size_t)(*p)" },
		{ "(int)-a + 1", "((int)(-a)) + 1" },
		{ "(color)c == RED", "((color)(c)) == RED" },
		{ "p != NULL && true", "p != 0 && 1" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		ck_assert_msg(terms_equal(condition(cases[i][0]), condition(cases[i][1])), "%s", cases[i][0]);
	ck_assert(!terms_equal(condition("a-b-c"), condition("a-(b-c)")));
}

UNIT_TEST(literals_have_the_value_and_type_that_c_gives_them)
{
	static const struct {
		const char *text;
		int64_t number;
		bool is_unsigned, is_long;
	} cases[] = {
		{ "2147483647", INT32_MAX, false, false },
		{ "2147483648", 2147483648, false, true },
		{ "0x80000000", 2147483648, true, false },
		{ "0xffffffffffffffff", -1, true, true },
		{ "-1", -1, false, false },
		{ "-1u", UINT32_MAX, true, false },
		{ "017LL", 15, false, true },
		{ "0b101", 5, false, false },
		{ "'\\n'", 10, false, false },
		{ "'\\xff'", -1, false, false },
		{ "'é'", 0xe9, false, false },
		{ "0.3ms", 300000, false, true },
		{ "1.5s", 1500000000, false, true },
		{ "2µs", 2000, false, true },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct term expected = { .kind = TERM_INTEGER,
			                 .number = (uint64_t)cases[i].number,
			                 .is_unsigned = cases[i].is_unsigned,
			                 .is_long = cases[i].is_long };
		ck_assert_msg(terms_equal(condition(cases[i].text), &expected), "%s", cases[i].text);
	}
	ck_assert(condition("1e3")->real == 1000 && condition(".1f")->real == 0.1F);
	ck_assert_uint_eq(condition("\"a\\0\\x41\"")->number, 3);
	ck_assert_mem_eq(condition("\"a\\0\\x41\"")->name, "a\0A", 4);
}

UNIT_TEST(an_error_underlines_its_cause)
{
	static const char *const cases[][3] = {
		{ "", "", "expected a function" },
		{ "my-name=f", "my-name", "not a C identifier" },
		{ "1g:n=f", "1g", "not a C identifier" },
		{ "f<int x", "<", "never closed" },
		{ "f@a.c:x y", "x", "line number" },
		{ "a.c:0", "a.c:0", "count from 1" },
		{ "f:3%return", "%", "at most one" },
		{ "f%ret", "ret", "'return'" },
		{ "f@@V1", "@", "NAME\\@VERSION" },
		{ "401000", "401000", "0x" },
		{ "f a + b", "+", "a+b or (a + b)" },
		{ "f a +b", "+", "operator '+'" },
		{ "f a:u8+b", "+", "a :TYPE ends" },
		{ "f a+ b", " ", "a blank ends" },
		{ "f 1.5", "1.5", "not a constant" },
		{ "f a >= 1", ">=", "'if'" },
		{ "f a[1:", "[", "never closed" },
		{ "f a[1:2:3]", ":", "expected ']'" },
		{ "f list(p)", ")", "list(head, next)" },
		{ "f within(g)", "within(", "only for conditions" },
		{ "f len(a, b)", ",", "expected ')'" },
		{ "f container_of(p, struct s *, m)", "struct", "type of a struct" },
		{ "f if sizeof x", "x", "sizeof(x)" },
		{ "f a, b", ",", "blanks separate" },
		{ "f 12", "12", "FUNC:12" },
		{ "f x=a x=b", "x", "two arguments" },
		{ "f v@return", "@return", "FUNC%return" },
		{ "f() v@entry@return", "@return", "twice" },
		{ "f $retval", "$retval", "FUNC%return" },
		{ "f() $retval@entry", "$retval@entry", "at entry" },
		{ "f%return if $duration > 1", "$duration", "only in a call" },
		{ "f p=$params", "$params", "several" },
		{ "f $arg0", "$arg0", "from $arg1" },
		{ "f $core", "$core", "not a built-in" },
		{ "f a:int", "int", "the types are" },
		{ "f a:u8[65]", "[65]", "1 to 64" },
		{ "f a:b8@1/8", "b8@1/8", "does not fit" },
		{ "f if", "", "expected a value" },
		{ "f if a = 1", "=", "==" },
		{ "f if (a", "(", "never closed" },
		{ "f if strlen(s)", "(", "cannot call" },
		{ "f if s == 'ab'", "'ab'", "double quotes" },
		{ "f if a > 5min", "5min", "ns, us, ms or s" },
		{ "f if a > 0.5ns", "0.5ns", "whole number" },
		{ "f if a > 089", "089", "octal" },
		{ "f if a > 18446744073709551616", "18446744073709551616", "64 bits" },
		{ "f if s == “a”", "“", "curly quote" },
		{ "f if s == \"a”", "”", "curly quote" },
		{ "f p–>x", "–", "dash" },
		{ "f\u200b a", "\u200b", "invisible" },
		{ "f a\ng b", "\n", "line break" },
		{ "f if s == \"\033\"", "\033", "control character" },
		{ "f \xe9", "\xe9", "not UTF-8" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_refused(cases[i][0], cases[i][1], cases[i][2]);
}

UNIT_TEST(limits_are_exact_and_refused_by_name)
{
	static const char *const shapes[][4] = {
		{ "f ", "(", "a", ")" },      { "f ", "*", "a", "" },   { "f ", "", "a", "->b" },
		{ "f ", "+0(", "%ax", ")" },  { "f ", "a[", "0", "]" }, { "f if ", "", "a", "+a" },
		{ "f if ", "a?b:", "c", "" }, { "f", "<", "a", ">" },
	};
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		const char *const *shape = shapes[i];
		parse(printed(parse(repeated(shape[0], shape[1], shape[2], shape[3], SPEC_MAX_NESTING))));
		assert_refused(repeated(shape[0], shape[1], shape[2], shape[3], SPEC_MAX_NESTING + 1), NULL,
		               "limit of 32");
		assert_refused(repeated(shape[0], shape[1], shape[2], shape[3], 1000), NULL, "limit of 32");
	}
	parse(repeated("", "f", "", "", SPEC_MAX_LENGTH));
	assert_refused(repeated("", "f", "", "", SPEC_MAX_LENGTH + 1), "f", "limit of 4 KiB");
}

UNIT_TEST(an_existing_event_is_told_from_a_spec)
{
	static const char *const events[] = { "sched:sched_switch", "probe_a:*", "*:*", "9p:9p_client_req",
		                              "xhci-hcd:x" };
	static const char *const specs[] = {
		"f", "f:12", "a.c:12", "a::b", "sdt_a:b", "g:n=f", "f x:u8", "f[abi:cxx11]"
	};
	for (size_t i = 0; i < COUNT_OF(events); i++)
		ck_assert_msg(spec_names_event(events[i]), "%s", events[i]);
	for (size_t i = 0; i < COUNT_OF(specs); i++)
		ck_assert_msg(!spec_names_event(specs[i]), "%s", specs[i]);
}

UNIT_TEST(line_ranges_follow_perf)
{
	static const struct {
		const char *text;
		struct line_range range;
	} cases[] = {
		{ "f", { "f", NULL, 0, UINT64_MAX } },       { "a::f@a.cc:10+20", { "a::f", "a.cc", 10, 29 } },
		{ "a.c", { NULL, "a.c", 1, UINT64_MAX } },   { "a-b.c:100-120", { NULL, "a-b.c", 100, 120 } },
		{ "a.c:7", { NULL, "a.c", 7, UINT64_MAX } },
	};
	struct line_range range;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct line_range *expected = &cases[i].range;
		ASSERT_OK(line_range_parse(&arena, cases[i].text, &range));
		ck_assert(same_text(range.function, expected->function) && same_text(range.file, expected->file));
		ck_assert(range.first == expected->first && range.last == expected->last);
	}
	static const char *const wrong[] = { "", "f:", "f:5-4", "f:5+0", "a.c:0", "f%return" };
	for (size_t i = 0; i < COUNT_OF(wrong); i++) {
		struct error *error = line_range_parse(&arena, wrong[i], &range);
		ck_assert_msg(error && error->kind == ERROR_USAGE, "%s", wrong[i]);
		error_free(error);
	}
}

UNIT_TEST(a_printed_spec_parses_to_the_same_spec)
{
	for (uint64_t random = 1, left = 5000; left; left--) {
		AUTO_BUF struct buf text = { 0 };
		random_spec(&random, &text);
		const struct spec *spec = parse(buf_string(&text)), *again = parse(printed(spec));
		ck_assert_msg(specs_equal(spec, again), "%s became %s", spec->text, again->text);
		ck_assert_str_eq(printed(again), again->text);
		arena_reset(&arena);
	}
}
