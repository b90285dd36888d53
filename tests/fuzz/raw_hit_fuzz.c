/*
 * A traced program chooses the bytes of a raw hit. Whatever they are, decoding stays within them: for a value of
 * any type and location, lowered as a run would and written by each sink, and for each kind of field that a tracepoint
 * can have.
 */
#include <fcntl.h>
#include <stdio.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/file.h"
#include "input.h"
#include "output/output.h"
#include "record/perf/tracepoint.h"
#include "tracefs/lower/raw_hit.h"
#include "value/capture/compile.h"
#include "value/capture/values.h"

static void read_every_byte(const struct value *values, size_t count)
{
	free(values_copy(xalloc(values_size(values, count) + 1), values, count));
}

static const struct type *any_type(struct arena *arena, struct input *input, unsigned depth);

static const struct type *any_struct(struct arena *arena, struct input *input, unsigned depth)
{
	struct type_body *body = ARENA_NEW(arena, struct type_body);
	*body = (struct type_body){ .is_defined = true, .alignment = 1 };
	for (unsigned left = input_choice(input, 24); left > 0; left--) {
		struct member member = { .name = input_choice(input, 8) == 7 ? NULL : arena_printf(arena, "m%u", left),
			                 .type = any_type(arena, input, depth + 1),
			                 .bit_offset = body->size * 8 };
		if (member.type->kind == TYPE_INTEGER && input_choice(input, 4) == 3) {
			member.bit_size = 1 + input_choice(input, (unsigned)MIN(member.type->size, 8) * 8);
			member.bit_offset += input_choice(input, 8);
			body->size++;
		}
		body->size += type_size(member.type);
		PUSH(arena, &body->members, member);
	}
	return arena_copy(arena, &(struct type){ .kind = TYPE_STRUCT, .name = "s", .body = body }, sizeof(struct type));
}

static const struct type *any_type(struct arena *arena, struct input *input, unsigned depth)
{
	enum { DEEPEST = 3, SCALAR_KINDS = 4, ALL_KINDS = 6 };
	switch (input_choice(input, depth < DEEPEST ? ALL_KINDS : SCALAR_KINDS)) {
	case 0:
		return type_integer(arena, 1U << input_choice(input, 5), input_choice(input, 2));
	case 1:
		return type_float(arena, 2U << input_choice(input, 4));
	case 2:
		return type_pointer(arena, type_character(arena));
	case 3:
		return type_array(arena, type_character(arena), true, input_number(input, 2) % 5000);
	case 4: {
		unsigned count = input_choice(input, 100);
		return type_array(arena, any_type(arena, input, depth + 1), true, count);
	}
	default:
		return any_struct(arena, input, depth);
	}
}

static const struct location *any_location(struct arena *arena, struct input *input)
{
	const struct location *location = location_register(arena, input_choice(input, 16));
	for (unsigned loads = input_choice(input, 4); loads > 0; loads--)
		location = location_memory(
			arena, expr_with(arena, OP_ADD, location_read(arena, location, 64), input_operand(input)),
			SPACE_OWN);
	return location;
}

static const struct reason *judge_zeros(const struct raw_hit *hit, uint64_t address)
{
	(void)hit;
	return address >> 12 & 1 ? NULL : &reason_fault;
}

/* A block of just this size, so that ASan sees a read past it. */
static uint8_t *raw_hit(const struct input *input, size_t size)
{
	uint8_t *raw = xalloc(size);
	for (size_t i = 0; i < size && input->size; i++)
		raw[i] = input->data[i % input->size];
	return raw;
}

static void write_with_each_sink(struct arena *arena, const struct value *values, size_t count)
{
	static const enum output_format formats[] = { OUTPUT_TEXT, OUTPUT_JSON, OUTPUT_PERFETTO };
	const struct shape **shapes = ARENA_ARRAY(arena, const struct shape *, count);
	for (size_t i = 0; i < count; i++)
		shapes[i] = values[i].shape;
	const struct site_info site = { .probe = "p", .func = "f", .args = shapes, .arg_count = count },
			       *sites[] = { &site };
	struct run_info run = { .host = "h", .kernel = "k", .engine = "kernel", .sites = sites, .site_count = 1 };
	struct hit hit = { .site = &site, .comm = "c", .args = values };
	AUTO_CLOSE int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		struct sink *sink;
		if (output_open(&(struct output_options){ .format = formats[i], .fd = fd }, &sink) ||
		    sink->start(sink, &run) || sink->hit(sink, &hit) ||
		    sink->end(sink, &(struct run_totals){ .hits = 1 }))
			abort();
		sink->destroy(sink);
	}
}

static void decode_own_event(struct arena *arena, struct input *input)
{
	struct image image = { .kind = input_choice(input, 2) ? IMAGE_KERNEL : IMAGE_PROGRAM, .arch = &arch_x86_64 };
	struct reading_options options = { .string_size = 1 + input_number(input, 2) };
	struct site_trees trees = { .value_count = 1 + input_choice(input, 6) };
	while (trees.readings.count < trees.value_count) {
		struct object object = { .type = any_type(arena, input, 0) };
		object.location = any_location(arena, input);
		PUSH(arena, &trees.readings, reading_of(arena, "v", object, &options));
	}
	const struct site site = { .role = SITE_HIT,
		                   .host.image = &image,
		                   .capture = capture_compile(arena, &trees, NULL) },
			  *sites[] = { &site };
	struct fields fields = fields_assign(arena, &(site_list){ .items = sites, .count = 1 }, options.string_size);
	if (!layout_fits(&fields.needed))
		abort();
	AUTO_FREE uint8_t *raw = raw_hit(input, layout_size(&fields.needed));
	struct raw_hit hit = {
		raw_hit_reader, raw, &fields.needed, &fields, fields.by_site, .judge_zeros = judge_zeros
	};
	struct capture_run run = { .capture = site.capture, .reader = &hit.reader, .scratch = arena };
	capture_run_keys(&run);
	capture_run_rest(&run);
	const struct value *values = capture_values(&run);
	read_every_byte(values, trees.value_count);
	write_with_each_sink(arena, values, trees.value_count);
}

static const char format[] = "name: all\nID: 1\nformat:\n"
			     "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
			     "\tfield:short small;\toffset:2;\tsize:2;\tsigned:1;\n"
			     "\tfield:__data_loc char[] text;\toffset:4;\tsize:4;\tsigned:1;\n"
			     "\tfield:__rel_loc char[] near;\toffset:8;\tsize:4;\tsigned:1;\n"
			     "\tfield:__data_loc u32[] list;\toffset:12;\tsize:4;\tsigned:0;\n"
			     "\tfield:void * pointer;\toffset:16;\tsize:8;\tsigned:0;\n"
			     "\tfield:char comm[16];\toffset:24;\tsize:16;\tsigned:1;\n"
			     "\tfield:long words[2];\toffset:40;\tsize:16;\tsigned:1;\n"
			     "\tfield:struct odd three;\toffset:56;\tsize:3;\tsigned:0;\n"
			     "\tfield:char rest[];\toffset:59;\tsize:0;\tsigned:1;\n\n"
			     "print fmt: \"\"\n";

/* It is read from a folder that stands in for tracefs, and lives as long as the process. */
static const struct tracepoint *load_tracepoint(void)
{
	static const char *const parts[] = { "",
		                             "/events",
		                             "/events/fuzz",
		                             "/events/fuzz/all",
		                             "/events/fuzz/all/id",
		                             "/events/fuzz/all/format",
		                             "/dynamic_events" };
	enum { FOLDERS = 4 };
	static struct arena arena;
	static site_info_list infos;
	char root[] = "/tmp/probectl-fuzz-XXXXXX";
	tracepoint_list list = { 0 };
	bool failed = !mkdtemp(root) || tracefs_set_tracing_dir(root) != 0;
	for (size_t i = 1; i < COUNT_OF(parts) && !failed; i++) {
		const char *path = arena_printf(&arena, "%s%s", root, parts[i]);
		failed =
			i < FOLDERS ? mkdir(path, 0700) != 0 : file_replace(path, format, strlen(format), 0600) != NULL;
	}
	if (failed || tracepoints_find(&arena, &infos, "fuzz:all", &list))
		abort();
	for (size_t i = COUNT_OF(parts); i > 0; i--)
		remove(arena_printf(&arena, "%s%s", root, parts[i - 1]));
	return list.items[0];
}

static void decode_tracepoint(struct arena *arena, const struct input *input)
{
	static const struct tracepoint *tracepoint;
	tracepoint = tracepoint ? tracepoint : load_tracepoint();
	AUTO_FREE uint8_t *raw = raw_hit(input, input->size);
	read_every_byte(tracepoint_decode(tracepoint, raw, input->size, arena), tracepoint->info.arg_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct input input = { data, size };
	decode_tracepoint(&arena, &input);
	decode_own_event(&arena, &input);
	return 0;
}
