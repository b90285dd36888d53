#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "probe/config/config.h"
#include "probe/config/decode.h"
#include "probe/config/print.h"
#include "spec_equal.h"
#include "spec_random.h"
#include "unit.h"

#define PATH "/none/p.conf"

static struct arena arena;
static const struct target_name no_target = { TARGET_DEFAULT, NULL };

static request_list parse_at(const char *path, const char *bytes, size_t size)
{
	request_list requests = { 0 };
	struct error *error = config_parse(&arena, path, bytes, size, no_target, &requests);
	ck_assert_msg(!error, "%.500s: %s", bytes, error ? error->message : "");
	return requests;
}

static request_list parse(const char *text)
{
	return parse_at(PATH, text, strlen(text));
}

static const char *printed(request_list requests)
{
	AUTO_BUF struct buf text = { 0 };
	config_print(&requests, &text);
	return arena_strdup(&arena, buf_string(&text));
}

static struct target_name section_at(const char *path, const char *line)
{
	const char *text = arena_printf(&arena, "%s\nf\n", line);
	request_list requests = parse_at(path, text, strlen(text));
	ck_assert_msg(requests.count == 1, "%s", line);
	return requests.items[0].target;
}

/* Checks the first error, frees it, and returns the rest. */
static struct error *expect_error(struct error *error, const char *origin, const char *words)
{
	ck_assert_msg(error, "no error about %s", words);
	ck_assert_pstr_eq(error->origin, origin);
	ck_assert_msg(strstr(error->message, words), "%s", error->message);
	struct error *rest = error->next;
	error->next = NULL;
	error_free(error);
	return rest;
}

static void add_utf16(struct buf *out, const char *text, bool big_endian)
{
	for (uint32_t character; *text;) {
		text += utf8_decode(text, strlen(text), &character);
		buf_char(out, (char)(big_endian ? character >> 8 : character));
		buf_char(out, (char)(big_endian ? character : character >> 8));
	}
}

UNIT_TEST(files_as_people_save_them_read_like_a_clean_one)
{
	static const char clean[] = "[/café]\nf a b\n\n[kernel]\ng\n";
	static const char *const saved[] = {
		"[/café]\r\nf a b\r\n[kernel]\r\ng\r\n",
		"[/café]\rf a \\\r b\r[kernel]\rg",
		"\ufeff[/café]\nf a b\n\ufeff[Kernel]\ng",
		"# \xe9t\xe9\n[/caf\xe9]\nf a b\xa0\n[KERNEL]\ng\n",
		"\t[ /café ]\t# it's [1]\n\tf a b \t\n\n  # c \\\n[kernel]#x\ng # don't \\\n",
		"[/café]\nf \\  \n\ta\\\n#\tc \\\n  \\ # why\n\tb\n[kernel]\ng\\\n# h\n",
	};
	for (size_t i = 0; i < COUNT_OF(saved); i++) {
		const char *text = printed(parse(saved[i]));
		ck_assert_msg(same_text(text, clean), "%s gave %s", saved[i], text);
	}
	for (unsigned variant = 0; variant < 4; variant++) {
		AUTO_BUF struct buf wide = { 0 };
		add_utf16(&wide, variant & 2 ? "\ufeff" : "", variant & 1);
		add_utf16(&wide, "# 这个文件列出了服务器程序和内核里面所有需要观察的函数以及它们的参数和返回值\r\n",
		          variant & 1);
		add_utf16(&wide, clean, variant & 1);
		ck_assert_str_eq(printed(parse_at(PATH, wide.data, wide.length)), clean);
	}
	ck_assert_uint_eq(parse("").count, 0);
}

static void assert_decoded(const char *bytes, size_t size, const char *wanted)
{
	AUTO_BUF struct buf text = { 0 };
	ASSERT_OK(config_decode(PATH, bytes, size, &text));
	ck_assert_str_eq(buf_string(&text), wanted);
}

UNIT_TEST(what_is_not_valid_in_its_encoding_costs_only_that_character)
{
	static const char mixed[] = "é \xe9 \x93 \xed\xa0\xb0 \xf6\xb0\xb0\xb0 \xc3";
	assert_decoded(mixed, sizeof(mixed) - 1, "é é \u201c í\u00a0° ö°°° Ã");
	static const char wide[] = "\xff\xfe=\xd8\0\xde=\xd8x\0\0\xdey\0z";
	assert_decoded(wide, sizeof(wide) - 1, "\ufeff\U0001f600\ufffdx\ufffdy\ufffd");
}

UNIT_TEST(a_hash_is_a_comment_only_after_a_blank_and_outside_quotes_and_brackets)
{
	static const char *const specs[] = { "a::{impl#0}::f", "f if s == \"\\\" #\"", "f;g(a #b)", "f if c == '#'",
		                             "[gs]et a[1]" };
	for (size_t i = 0; i < COUNT_OF(specs); i++)
		ck_assert_str_eq(parse(arena_printf(&arena, "%s # why", specs[i])).items[0].spec->text, specs[i]);
}

UNIT_TEST(a_section_names_its_target)
{
	static const struct {
		const char *line;
		struct target_name target;
	} cases[] = {
		{ "[./server]", { TARGET_FILE, "/none/server" } },
		{ "[../bin/my server]", { TARGET_FILE, "/none/../bin/my server" } },
		{ "[./kernel]", { TARGET_FILE, "/none/kernel" } },
		{ "[libc]", { TARGET_FILE, "libc" } },
		{ "[kernel-tool]", { TARGET_FILE, "kernel-tool" } },
		{ "[/a[1] #2/it's] # c", { TARGET_FILE, "/a[1] #2/it's" } },
		{ "[/a]b]", { TARGET_FILE, "/a]b" } },
		{ "[\"/a] \\xe9\"]", { TARGET_FILE, "/a] \xe9" } },
		{ "[~/a]", { TARGET_FILE, "/none/home/a" } },
		{ "[./~a]", { TARGET_FILE, "/none/~a" } },
		{ "[kernel]", { TARGET_KERNEL, NULL } },
		{ "[kernel boot/vmlinux]", { TARGET_KERNEL, "/none/boot/vmlinux" } },
		{ "[Module  dummy]", { TARGET_MODULE, "dummy" } },
		{ "[module ./dummy.ko]", { TARGET_MODULE, "/none/dummy.ko" } },
	};
	setenv("HOME", "/none/home", 1);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct target_name target = section_at(PATH, cases[i].line);
		ck_assert_int_eq(target.kind, cases[i].target.kind);
		ck_assert_pstr_eq(target.name, cases[i].target.name);
	}
	ck_assert_str_eq(section_at("-", "[./a]").name, "./a");
	ck_assert_str_eq(section_at("/dev/fd/63", "[./a]").name, "./a");
	ck_assert_str_eq(section_at("etc/p.conf", "[./a]").name, "etc/a");
}

UNIT_TEST(a_bare_name_is_the_file_beside_the_config_if_there_is_one)
{
	static const char text[] = "e\n[beside]\nf\n[absent]\ng\n[module beside]\nh\n";
	char folder[] = "/tmp/probectl-config-XXXXXX";
	ck_assert_ptr_nonnull(mkdtemp(folder));
	const char *path = arena_printf(&arena, "%s/beside", folder);
	ASSERT_OK(file_replace(path, text, strlen(text), 0600));
	request_list requests = { 0 };
	struct error *error = config_read(&arena, path, (struct target_name){ TARGET_FILE, "given" }, &requests);
	ck_assert(unlink(path) == 0 && rmdir(folder) == 0 && !error);
	const char *names[] = { "given", path, "absent", "beside" };
	ck_assert_uint_eq(requests.count, COUNT_OF(names));
	for (size_t i = 0; i < COUNT_OF(names); i++)
		ck_assert_str_eq(requests.items[i].target.name, names[i]);
	error = config_read(&arena, path, no_target, &requests);
	ck_assert(error && error->code == ENOENT);
	error_free(error);
}

UNIT_TEST(every_error_is_reported_with_its_line_and_column)
{
	static const char text[] = "good\r\n"
				   "  größe a +b\n"
				   "f a \\\n"
				   "\t  b:u7 \\\n"
				   "  c\n"
				   "[./a\n"
				   "under_a_broken_section\n"
				   "[module]\n"
				   "[kernel] f a[1]\n"
				   "[“./a”]\n"
				   "[./a\033]\n"
				   "[kernel]\n"
				   "f if s == \x93x\x94\n"
				   "f a\0b\n"
				   "fine\n"
				   "f \\\n";
	static const char *const expected[][2] = {
		{ PATH ":2:11", "operator" },      { PATH ":4:6", "a type" },        { PATH ":6:5", "']'" },
		{ PATH ":8:1", "no module" },      { PATH ":9:10", "stands alone" }, { PATH ":10:2", "curly quote" },
		{ PATH ":11:5", "control" },       { PATH ":13:11", "curly quote" }, { PATH ":14:4", "NUL" },
		{ PATH ":16:3", "the file ends" },
	};
	request_list requests = { 0 };
	struct error *errors = config_parse(&arena, PATH, text, sizeof(text) - 1, no_target, &requests);
	for (size_t i = 0; i < COUNT_OF(expected); i++)
		errors = expect_error(errors, expected[i][0], expected[i][1]);
	ck_assert_ptr_null(errors);
	ck_assert_str_eq(printed(requests), "good\n\n[kernel]\nfine\n");
}

UNIT_TEST(a_later_error_is_located_at_its_span_or_its_section)
{
	request_list requests = parse("\n top\n  [./a]\nf x \\\n    y\n");
	const struct request *top = &requests.items[0], *below = &requests.items[1];
	struct error *spanned = error_at(error_new("no y"), below->spec->text, below->spec->args.items[1].span);
	struct error *errors = config_locate(below, error_join(spanned, error_new("no file")));
	expect_error(expect_error(errors, PATH ":5:5", "no y"), PATH ":3:3", "no file");
	expect_error(config_locate(top, error_new("no file")), PATH ":2:2", "no file");
	expect_error(config_locate(&(struct request){ .spec = top->spec }, error_new("typed")), NULL, "typed");
}

UNIT_TEST(oversized_and_foreign_files_are_refused_by_name)
{
	request_list requests = { 0 };
	char *bytes = memset(arena_alloc(&arena, CONFIG_MAX_SIZE + 1), 'f', CONFIG_MAX_SIZE + 1);
	expect_error(config_parse(&arena, PATH, bytes, CONFIG_MAX_SIZE + 1, no_target, &requests), NULL, "8 MiB");
	expect_error(config_parse(&arena, PATH, bytes, CONFIG_MAX_SIZE, no_target, &requests), PATH ":1:4097", "4 KiB");
	expect_error(config_read(&arena, "/dev/zero", no_target, &requests), NULL, "8 MiB");
	expect_error(config_parse(&arena, PATH, "\177ELF", 4, no_target, &requests), NULL, "a program");
	expect_error(config_parse(&arena, PATH, "\xff\xfe\0\0", 4, no_target, &requests), NULL, "UTF-32");
	ck_assert_uint_eq(requests.count, 0);
}

UNIT_TEST(errors_past_ten_thousand_are_counted)
{
	AUTO_BUF struct buf text = { 0 };
	for (size_t i = 0; i < 10002; i++)
		buf_text(&text, "f +\n");
	request_list requests = { 0 };
	struct error *errors = config_parse(&arena, "-", text.data, text.length, no_target, &requests), *last = errors;
	while (last->next)
		last = last->next;
	ck_assert_str_eq(last->message, "<stdin> has 2 more errors");
	error_free(errors);
}

static struct target_name random_target(uint64_t *random)
{
	static const char *const parts[] = {
		"a",  " ",  "#", "[",    "]",      "~", "\"",     "'",      "\\",  "\n",
		"\r", "\t", "é", "\xe9", "\u00a0", "“", "kernel", "module", ".ko",
	};
	enum target_kind kind = (enum target_kind)(TARGET_FILE + random_below(random, 3));
	const char *name = random_below(random, 2) ? "/" : "";
	for (size_t left = 1 + random_below(random, 4); left; left--)
		name = arena_printf(&arena, "%s%s", name, PICK(random, parts));
	return (struct target_name){ kind, kind == TARGET_KERNEL && random_below(random, 2) ? NULL : name };
}

UNIT_TEST(printed_requests_read_back_the_same)
{
	for (uint64_t random = 1, left = 1000; left; left--) {
		request_list requests = { 0 };
		struct request request = { .target = no_target };
		for (size_t i = 0; i < 5; i++) {
			AUTO_BUF struct buf text = { 0 };
			random_spec(&random, &text);
			ASSERT_OK(spec_parse(&arena, buf_string(&text), &request.spec));
			if (random_below(&random, 2))
				request.target = random_target(&random);
			PUSH(&arena, &requests, request);
		}
		request_list again = parse(printed(requests));
		ck_assert_uint_eq(again.count, requests.count);
		for (size_t i = 0; i < requests.count; i++) {
			const struct request *before = &requests.items[i], *after = &again.items[i];
			ck_assert_int_eq(after->target.kind, before->target.kind);
			ck_assert_pstr_eq(after->target.name, before->target.name);
			ck_assert_msg(specs_equal(before->spec, after->spec), "%s", before->spec->text);
		}
		arena_reset(&arena);
	}
}
