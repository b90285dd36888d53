/*
 * Capture programs, and their back ends against the interpreter. The program is four pages of which the third is not
 * mapped. A model of tracefs reads the text of each definition and fills in a raw hit as the kernel would.
 */
#include "tracefs/lower/raw_hit.h"
#include "unit.h"
#include "value/capture/compile.h"
#include "value/capture/interpreter.h"
#include "value/capture/values.h"

enum { PAGE = 4096, MEMORY = 0x10000, PAGES = 4, HOLE = 2, REGISTERS = 6, PROGRAMS = 3000 };

struct world {
	struct arena arena;
	uint64_t seed;
	struct image image;
	struct machine machine;
	uint64_t registers[REGISTERS];
	uint8_t memory[PAGES * PAGE];
	size_t reads;
};

static uint64_t below(struct world *world, uint64_t bound)
{
	world->seed = world->seed * 6364136223846793005 + 1442695040888963407;
	return (world->seed >> 24) % bound;
}

static bool is_mapped(uint64_t address)
{
	return address - MEMORY < PAGES * PAGE && (address - MEMORY) / PAGE != HOLE;
}

static size_t read_memory(const struct machine *machine, uint64_t address, void *bytes, size_t size)
{
	struct world *world = machine->context;
	size_t done = 0;
	world->reads++;
	for (; done < size && is_mapped(address + done); done++)
		((uint8_t *)bytes)[done] = world->memory[address + done - MEMORY];
	return done;
}

static const struct reason *read_register(const struct machine *machine, unsigned number, unsigned word,
                                          uint64_t *value)
{
	*value = ((const struct world *)machine->context)->registers[number];
	return word ? &reason_unreachable : NULL;
}

/* Mostly pointers, many of them just before the end of a page. */
static uint64_t any_word(struct world *world)
{
	switch (below(world, 8)) {
	case 0:
		return below(world, 2) ? 0 : below(world, 300);
	case 1:
	case 2:
		return 0x6162636465666768;
	case 3:
		return MEMORY + (1 + below(world, PAGES)) * PAGE - below(world, 40);
	default:
		return MEMORY + below(world, PAGES * PAGE / 8) * 8;
	}
}

static struct world *world_new(uint64_t seed, enum image_kind kind)
{
	struct world *world = xalloc(sizeof(*world));
	world->seed = seed;
	world->image = (struct image){ .kind = kind, .arch = &arch_x86_64 };
	world->machine =
		(struct machine){ .read_register = read_register, .read_memory = read_memory, .context = world };
	for (size_t i = 0; i < REGISTERS; i++)
		world->registers[i] = any_word(world);
	for (size_t at = 0; at < sizeof(world->memory); at += 8)
		memcpy(world->memory + at, &(uint64_t){ any_word(world) }, 8);
	return world;
}

static void world_free(struct world **world)
{
	arena_free(&(*world)->arena);
	free(*world);
}

#define WORLD(world, seed, kind) CLEANUP(world_free) struct world *world = world_new(seed, kind)

static const struct expr *any_pointer(struct world *world)
{
	struct arena *arena = &world->arena;
	const struct expr *pointer = expr_register(arena, (unsigned)below(world, REGISTERS));
	for (uint64_t loads = below(world, 3); loads > 0; loads--)
		pointer = expr_load(arena, expr_with(arena, OP_ADD, pointer, below(world, 4) * 8), 8, SPACE_OWN);
	return expr_with(arena, OP_ADD, pointer, below(world, 6) * 4 - 8);
}

static const struct expr *any_expr(struct world *world, unsigned depth)
{
	static const enum operation operations[] = { OP_ADD,         OP_MULTIPLY, OP_DIVIDE, OP_AND,
		                                     OP_SHIFT_RIGHT, OP_EQUAL,    OP_LESS };
	struct arena *arena = &world->arena;
	uint64_t kind = below(world, depth ? 7 : 3);
	if (kind == 0)
		return below(world, 2) ? expr_constant(arena, below(world, 5)) : any_pointer(world);
	if (kind <= 2) {
		const struct expr *address = any_pointer(world);
		return expr_load(arena, address, 1U << below(world, 4), SPACE_OWN);
	}
	const struct expr *left = any_expr(world, depth - 1), *right = any_expr(world, depth - 1);
	if (kind == 3)
		return expr_choice(arena, left, right, any_expr(world, depth - 1));
	return expr_binary(arena, operations[below(world, COUNT_OF(operations))], left, right);
}

static struct reading number_reading(struct arena *arena, const struct expr *expr)
{
	struct object object = { type_integer(arena, 8, false), location_value(arena, expr), 0 };
	return reading_of(arena, "n", object, &(struct reading_options){ 0 });
}

static struct reading any_reading(struct world *world, size_t string_size)
{
	struct arena *arena = &world->arena;
	struct reading_options options = { .string_size = string_size };
	const struct location *memory = location_memory(arena, any_pointer(world), SPACE_OWN);
	uint64_t kind = below(world, 4), count = 1 + below(world, 40);
	if (kind == 0)
		return reading_of_string(arena, "s", memory, &options);
	if (kind == 1) {
		const struct type *element = below(world, 3) ? type_integer(arena, 4, true) : type_character(arena);
		return reading_of(arena, "a", (struct object){ type_array(arena, element, true, count), memory, 0 },
		                  &options);
	}
	return number_reading(arena, any_expr(world, 2));
}

/* The values, or NULL if the condition stopped it. */
static const struct value *run_with(struct world *world, const struct capture *capture, const struct reader *reader,
                                    enum run_verdict *verdict)
{
	struct capture_run run = { .capture = capture, .reader = reader, .scratch = &world->arena };
	ck_assert_int_eq(capture_run_keys(&run), RUN_GOES_ON);
	*verdict = capture_run_rest(&run);
	return *verdict == RUN_GOES_ON ? capture_values(&run) : NULL;
}

static const struct value *interpret(struct world *world, const struct capture *capture, enum run_verdict *verdict)
{
	struct interpreter interpreter = interpreter_of(&world->machine);
	return run_with(world, capture, &interpreter.reader, verdict);
}

/* A model of tracefs */

/* The value of %REG, \N or +N(...), or the address that the last stands for. False if a pointer cannot be loaded. */
static bool evaluate_fetch(struct world *world, const char *text, uint64_t *value, bool *is_memory)
{
	*is_memory = *text == '+' || *text == '-';
	if (*text == '\\') {
		*value = strtoull(text + 1, NULL, 10);
		return true;
	}
	if (*text == '%') {
		unsigned number, size;
		ck_assert(arch_find_register(
			&arch_x86_64, arena_strndup(&world->arena, text + 1, strcspn(text + 1, "):")), &number, &size));
		*value = number < REGISTERS ? world->registers[number] : 0;
		return true;
	}
	char *inner;
	int64_t offset = strtoll(text, &inner, 10);
	bool is_loaded;
	if (!evaluate_fetch(world, inner + 1, value, &is_loaded) ||
	    (is_loaded && read_memory(&world->machine, *value, value, 8) != 8))
		return false;
	*value += (uint64_t)offset;
	return true;
}

/* A load that fails leaves zeros in a program, and the old bytes in the kernel. */
static void store_element(struct world *world, uint64_t address, uint8_t *field, size_t size)
{
	uint8_t bytes[8] = { 0 };
	if (read_memory(&world->machine, address, bytes, size) == size || world->image.kind == IMAGE_PROGRAM)
		memcpy(field, bytes, size);
}

static void fill_raw_hit(struct world *world, const char *definition, uint8_t *field)
{
	for (const char *at = strchr(definition, '='); at; at = strchr(at + 1, '=')) {
		char *after;
		size_t size = strtoul(strchr(at, ':') + 2, &after, 10) / 8,
		       count = *after == '[' ? strtoul(after + 1, NULL, 10) : 1;
		uint64_t value;
		bool is_memory, is_known = evaluate_fetch(world, at + 1, &value, &is_memory);
		for (size_t i = 0; i < count; i++, field += size) {
			if (is_known && is_memory)
				store_element(world, value + i * size, field, size);
			else if (is_known)
				memcpy(field, &value, size);
		}
	}
}

static const struct reason *judge_zeros(const struct raw_hit *hit, uint64_t address)
{
	(void)hit;
	return is_mapped(address) ? NULL : &reason_fault;
}

static const struct value *through_tracefs(struct world *world, const struct capture *capture, size_t string_size,
                                           enum run_verdict *verdict)
{
	struct arena *arena = &world->arena;
	const struct site site = { .role = SITE_HIT, .host.image = &world->image, .capture = capture },
			  *sites[] = { &site };
	struct fields fields = fields_assign(arena, &(site_list){ .items = sites, .count = 1 }, string_size);
	uint8_t *raw = memset(arena_alloc(arena, layout_size(&fields.needed)), 'Z', layout_size(&fields.needed));
	const string_list nothing[SECTIONS] = { 0 };
	if (fields.has_canaries)
		fill_raw_hit(world, layout_text(arena, &fields.needed, &arch_x86_64, 0, nothing, CANARY_POISON), raw);
	fill_raw_hit(world, layout_text(arena, &fields.needed, &arch_x86_64, 0, fields.texts, 0), raw);
	struct raw_hit hit = {
		raw_hit_reader, raw, &fields.needed, &fields, fields.by_site, .judge_zeros = judge_zeros
	};
	return run_with(world, capture, &hit.reader, verdict);
}

struct tally {
	size_t right, marked, missing_in_both;
};

static void compare(const struct value *value, const struct value *truth, uint64_t seed, struct tally *tally)
{
	if (value->missing) {
		++*(truth->missing ? &tally->missing_in_both : &tally->marked);
		return;
	}
	ck_assert_msg(!truth->missing, "seed %" PRIu64 ": a value where there is a %s", seed, truth->note);
	bool is_same = value->low == truth->low && value->count == truth->count && value->length == truth->length &&
	               same_text(value->note, truth->note) &&
	               (!value->length || !memcmp(value->text, truth->text, value->length));
	ck_assert_msg(is_same, "seed %" PRIu64 ": a wrong value", seed);
	tally->right++;
	for (size_t i = 0; i < value->count; i++)
		compare(&value->children[i], &truth->children[i], seed, tally);
}

static void try_program(uint64_t seed, enum image_kind kind, struct tally *tally)
{
	WORLD(world, seed, kind);
	struct arena *arena = &world->arena;
	size_t string_size = 8 + below(world, 50);
	struct site_trees trees = { .value_count = 1 + below(world, 4) };
	while (trees.readings.count < trees.value_count)
		PUSH(arena, &trees.readings, any_reading(world, string_size));
	if (below(world, 3) == 0) {
		PUSH(arena, &trees.readings, number_reading(arena, any_expr(world, 1)));
		trees.condition = expr_new(arena, (struct expr){ .kind = EXPR_OPERAND, .index = trees.value_count });
	}
	const struct capture *capture = capture_compile(arena, &trees, NULL);
	enum run_verdict true_verdict, verdict;
	const struct value *truths = interpret(world, capture, &true_verdict);
	const struct value *values = through_tracefs(world, capture, string_size, &verdict);
	ck_assert_msg(verdict == true_verdict || verdict == RUN_UNJUDGED, "seed %" PRIu64 ": a wrong verdict", seed);
	tally->marked += verdict != true_verdict;
	for (size_t i = 0; values && truths && i < trees.value_count; i++)
		compare(&values[i], &truths[i], seed, tally);
}

static struct tally try_programs(enum image_kind kind)
{
	struct tally tally = { 0 };
	for (uint64_t seed = 1; seed <= PROGRAMS; seed++)
		try_program(seed, kind, &tally);
	ck_assert_uint_gt(tally.right, PROGRAMS);
	ck_assert_uint_gt(tally.missing_in_both, PROGRAMS / 2);
	return tally;
}

/*
 * An array is copied in words, so it loses what shares a word with the end of a missing page. Where the kernel cuts
 * copies early, it loses what shares a word with such a page's start too.
 */
UNIT_TEST(uprobe_fetches_give_nearly_all_that_the_interpreter_gives_and_nothing_else)
{
	struct tally tally = try_programs(IMAGE_PROGRAM);
	ck_assert_uint_lt(tally.marked, tally.right / (arch_of_host()->kernel.cuts_copies_early ? 250 : 500));
}

/* A canary is a whole word, so it cannot vouch for the last bytes before a missing page. */
UNIT_TEST(kprobe_fetches_give_nearly_all_that_the_interpreter_gives_and_nothing_else)
{
	struct tally tally = try_programs(IMAGE_KERNEL);
	ck_assert_uint_lt(tally.marked, tally.right / 100);
}

UNIT_TEST(a_program_computes_what_its_tree_does)
{
	for (uint64_t seed = 1; seed <= PROGRAMS; seed++) {
		WORLD(world, seed, IMAGE_PROGRAM);
		const struct expr *tree = any_expr(world, 4);
		struct site_trees trees = { .value_count = 1 };
		PUSH(&world->arena, &trees.readings, number_reading(&world->arena, tree));
		enum run_verdict verdict;
		const struct value *value = interpret(world, capture_compile(&world->arena, &trees, NULL), &verdict);
		uint64_t word;
		const struct reason *reason = expr_evaluate(tree, &world->machine, &word);
		ck_assert_pstr_eq(value->note, reason_text(reason));
		ck_assert_uint_eq(value->low, reason ? 0 : word);
	}
}

/* p->next->first and p->next->second, if the word in the second register is not 0. */
static const struct capture *two_members_if_asked(struct world *world)
{
	struct arena *arena = &world->arena;
	struct site_trees trees = { .value_count = 2,
		                    .condition = expr_new(arena, (struct expr){ .kind = EXPR_OPERAND, .index = 2 }) };
	world->registers[0] = MEMORY;
	memcpy(world->memory, (uint64_t[]){ MEMORY + 8, 11, 22 }, 24);
	for (uint64_t offset = 0; offset <= 8; offset += 8) {
		const struct expr *next = expr_load(arena, expr_register(arena, 0), 8, SPACE_OWN);
		PUSH(arena, &trees.readings,
		     number_reading(arena, expr_load(arena, expr_with(arena, OP_ADD, next, offset), 8, SPACE_OWN)));
	}
	PUSH(arena, &trees.readings, number_reading(arena, expr_register(arena, 1)));
	return capture_compile(arena, &trees, NULL);
}

UNIT_TEST(a_pointer_that_two_values_share_is_loaded_once)
{
	WORLD(world, 1, IMAGE_PROGRAM);
	world->registers[1] = 1;
	enum run_verdict verdict;
	const struct value *values = interpret(world, two_members_if_asked(world), &verdict);
	ck_assert_uint_eq(values[0].low, 11);
	ck_assert_uint_eq(values[1].low, 22);
	ck_assert_uint_eq(world->reads, 3);
}

UNIT_TEST(a_hit_that_is_filtered_out_reads_only_its_condition)
{
	WORLD(world, 1, IMAGE_PROGRAM);
	world->registers[1] = 0;
	enum run_verdict verdict;
	interpret(world, two_members_if_asked(world), &verdict);
	ck_assert_int_eq(verdict, RUN_STOPPED);
	ck_assert_uint_eq(world->reads, 0);
}

UNIT_TEST(a_value_is_the_one_that_the_right_side_of_its_condition_saw)
{
	WORLD(world, 1, IMAGE_PROGRAM);
	struct arena *arena = &world->arena;
	const struct expr *pointer = expr_register(arena, 0), *target = expr_load(arena, pointer, 8, SPACE_OWN);
	struct site_trees trees = { .value_count = 1,
		                    .condition = expr_new(arena, (struct expr){ .kind = EXPR_OPERAND, .index = 1 }) };
	PUSH(arena, &trees.readings, number_reading(arena, target));
	PUSH(arena, &trees.readings,
	     number_reading(arena, expr_choice(arena, pointer, target, expr_constant(arena, 0))));
	world->registers[0] = MEMORY;
	memcpy(world->memory, &(uint64_t){ 11 }, 8);
	enum run_verdict verdict;
	ck_assert_uint_eq(interpret(world, capture_compile(arena, &trees, NULL), &verdict)->low, 11);
	ck_assert_uint_eq(world->reads, 1);
}
