#include "random_program.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE ((size_t)getpagesize())

enum { MEMORY = 0x20000000, PAGES = 5, HOLE = 2 };

static uint8_t *const memory = (uint8_t *)MEMORY;

uint64_t below(struct world *world, uint64_t bound)
{
	world->seed = world->seed * 6364136223846793005 + 1442695040888963407;
	return (world->seed >> 24) % bound;
}

static bool is_mapped(uint64_t address)
{
	return address - MEMORY < PAGES * PAGE && (address - MEMORY) / PAGE != HOLE;
}

/* A wild pointer may lead to other memory of this process, which the truth cannot know. These never do. */
static uint64_t any_word(struct world *world)
{
	static const uint64_t edges[] = { 0, 1, 63, 64, 65, UINT64_MAX, INT64_MAX, (uint64_t)INT64_MIN };
	static const double reals[] = { 0.0,    -0.0,  0.5,    1.5,      -1.5,      -123456789.5,
		                        0x1p63, 1e300, 5e-324, INFINITY, -INFINITY, NAN };
	static const char *const texts[] = { "abcdefgh", "abcabcab", "abc\0\0\0\0", "xabc\0abc", "hgfedcba" };
	switch (below(world, 12)) {
	case 0:
		return below(world, 40);
	case 1:
		return edges[below(world, COUNT_OF(edges))];
	case 2:
		return real_to_bits(reals[below(world, COUNT_OF(reals))]);
	case 3:
	case 4:
	case 5:
	case 6:
		return read_number(texts[below(world, COUNT_OF(texts))], 8);
	case 7:
		return MEMORY + (1 + below(world, PAGES)) * PAGE - below(world, 40);
	default:
		return MEMORY + below(world, PAGES * PAGE / 8) * 8;
	}
}

static size_t read_memory(const struct machine *machine, uint64_t address, void *bytes, size_t size)
{
	(void)machine;
	size_t done = 0;
	for (; done < size && is_mapped(address + done); done++)
		((uint8_t *)bytes)[done] = memory[address + done - MEMORY];
	return done;
}

static const struct reason *read_register(const struct machine *machine, unsigned number, unsigned word,
                                          uint64_t *value)
{
	(void)word;
	*value = ((const struct world *)machine->context)->registers[number];
	return NULL;
}

void world_shuffle(struct world *world)
{
	for (size_t i = 0; i < WORLD_REGISTERS; i++)
		world->registers[i] = i % 2 ? any_word(world) : MEMORY + below(world, PAGES * PAGE / 8) * 8;
	for (size_t at = 0; at < PAGES * PAGE; at += 8)
		if (is_mapped(MEMORY + at))
			memcpy(memory + at, &(uint64_t){ any_word(world) }, 8);
}

void world_page_out(void)
{
	for (size_t page = 0; page < PAGES; page++)
		madvise(memory + page * PAGE, PAGE, MADV_DONTNEED);
}

struct world *world_new(uint64_t seed)
{
	static const size_t string_sizes[] = { 3, 8, 20, 256, 5000 };
	struct world *world = xalloc(sizeof(*world));
	world->seed = seed;
	world->machine =
		(struct machine){ .read_register = read_register, .read_memory = read_memory, .context = world };
	world->string_size = string_sizes[below(world, COUNT_OF(string_sizes))];
	if (mmap(memory, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
	         0) != memory)
		abort();
	munmap(memory + HOLE * PAGE, PAGE);
	return world;
}

void world_free(struct world **world)
{
	munmap(memory, PAGES * PAGE);
	arena_free(&(*world)->arena);
	free(*world);
}

static const struct expr *any_expr(struct world *world, unsigned depth);

/* What is loaded on the way is kept near the pages, or made null. */
static const struct expr *any_pointer(struct world *world, unsigned depth)
{
	struct arena *arena = &world->arena;
	const struct expr *pointer = expr_register(arena, (unsigned)below(world, WORLD_REGISTERS));
	for (uint64_t loads = below(world, 3);; loads--) {
		const struct expr *distance = expr_with(arena, OP_SUBTRACT, pointer, MEMORY);
		pointer = expr_binary(arena, OP_MULTIPLY, pointer,
		                      expr_with(arena, OP_LESS_UNSIGNED, distance, 2 * PAGES * PAGE));
		if (!loads)
			break;
		pointer = expr_load(arena, expr_with(arena, OP_ADD, pointer, below(world, 4) * 8), 8, SPACE_OWN);
	}
	if (depth && below(world, 3) == 0)
		pointer =
			expr_binary(arena, OP_ADD, pointer, expr_with(arena, OP_AND, any_expr(world, depth - 1), 0x38));
	return expr_with(arena, OP_ADD, pointer, below(world, 6) * 4 - 8);
}

static const struct expr *any_operation(struct world *world, const struct expr *left, const struct expr *right)
{
	static const enum operation on_reals[] = { OP_REAL_EQUAL, OP_REAL_LESS, OP_REAL_FROM_SINGLE, OP_REAL_TO_SIGNED,
		                                   OP_REAL_TO_UNSIGNED };
	/* One in ten is of any kind, and so perhaps beyond BPF. */
	enum operation operation = (enum operation)below(world, below(world, 10) ? OP_SIGN_EXTEND + 1 : OP_TEXT_EQUAL);
	if (below(world, 6) == 0)
		operation = on_reals[below(world, COUNT_OF(on_reals))];
	if (operation == OP_SIGN_EXTEND)
		return expr_with(&world->arena, operation, left, below(world, 65));
	return expr_binary(&world->arena, operation, left, right);
}

static const struct expr *any_expr(struct world *world, unsigned depth)
{
	struct arena *arena = &world->arena;
	uint64_t kind = below(world, depth ? 9 : 4);
	if (kind == 0)
		return expr_constant(arena, any_word(world));
	if (kind == 1)
		return expr_register(arena, (unsigned)below(world, WORLD_REGISTERS));
	if (kind <= 3) {
		const struct expr *address = any_pointer(world, depth);
		return expr_load(arena, address, below(world, 2) ? 8 : 1 + (unsigned)below(world, 8), SPACE_OWN);
	}
	const struct expr *left = any_expr(world, depth - 1), *right = any_expr(world, depth - 1);
	if (kind > 4)
		return any_operation(world, left, right);
	const struct expr *otherwise =
		below(world, 8) ? any_expr(world, depth - 1) : expr_missing(arena, &reason_optimized_out);
	return expr_choice(arena, left, right, otherwise);
}

static struct reading reading_at(struct world *world, const struct type *type, const struct location *location)
{
	return reading_of(&world->arena, "v", (struct object){ type, location, 0 },
	                  &(struct reading_options){ .string_size = world->string_size });
}

static struct reading number_reading(struct world *world, const struct expr *expr)
{
	return reading_at(world, type_integer(&world->arena, 8, false), location_value(&world->arena, expr));
}

/* Of a fixed length, a computed one, or none. */
static struct reading any_array(struct world *world, const struct type *element)
{
	struct arena *arena = &world->arena;
	uint64_t kind = below(world, element->is_character ? 4 : 2), count = 1 + below(world, 60);
	struct type *array = type_array(arena, element, kind == 0, kind == 0 ? count : 0);
	if (kind == 1) {
		const struct expr *length = any_expr(world, 1);
		array->length = expr_with(arena, OP_AND, length, below(world, 2) ? 7 : 0x1fff);
	}
	return reading_at(world, array, location_memory(arena, any_pointer(world, 1), SPACE_OWN));
}

static struct reading any_reading(struct world *world)
{
	uint64_t kind = below(world, 4);
	if (kind == 0)
		return any_array(world, type_character(&world->arena));
	if (kind == 1) {
		const struct type *number = type_integer(&world->arena, 1U << below(world, 4), true);
		return any_array(world, below(world, 3) ? number : type_array(&world->arena, number, true, 3));
	}
	return number_reading(world, any_expr(world, 2));
}

static const struct expr *operand(struct world *world, struct site_trees *trees, struct reading reading)
{
	PUSH(&world->arena, &trees->readings, reading);
	return expr_new(&world->arena, (struct expr){ .kind = EXPR_OPERAND, .index = trees->readings.count - 1 });
}

static const struct expr *any_comparison(struct world *world, struct site_trees *trees)
{
	static const char *const literals[] = { "", "abc", "abcdefgh", "abcdefghabc", "xabc" };
	static const char *const globs[] = { "*",    "abc*",      "*abc",  "*fedcbaabc*",
		                             "a?c*", "abc*ghab*", "[ax]*", "abcdefghabc*" };
	bool is_glob = below(world, 2);
	const char *text = is_glob ? globs[below(world, COUNT_OF(globs))] : literals[below(world, COUNT_OF(literals))];
	const struct expr *literal =
		expr_new(&world->arena, (struct expr){ .kind = EXPR_TEXT, .text = text, .number = strlen(text) });
	return expr_binary(&world->arena, is_glob ? OP_TEXT_MATCHES : OP_TEXT_EQUAL,
	                   operand(world, trees, any_array(world, type_character(&world->arena))), literal);
}

/* A number is tested by one of its bits, so that every bit of every operation counts. */
static const struct expr *any_condition(struct world *world, struct site_trees *trees, unsigned depth)
{
	struct arena *arena = &world->arena;
	uint64_t kind = below(world, depth ? 6 : 4);
	if (kind == 0)
		return any_comparison(world, trees);
	if (kind < 4) {
		const struct expr *number = operand(world, trees, number_reading(world, any_expr(world, 2)));
		return expr_with(arena, OP_AND, number, UINT64_C(1) << (below(world, 2) ? 0 : below(world, 64)));
	}
	const struct expr *left = any_condition(world, trees, depth - 1),
			  *right = any_condition(world, trees, depth - 1);
	return kind == 4 ? expr_choice(arena, left, right, expr_constant(arena, 0))
	                 : expr_choice(arena, left, expr_constant(arena, 1), expr_not(arena, right));
}

struct site_trees any_trees(struct world *world, size_t most_values)
{
	struct site_trees trees = { .value_count = 1 + below(world, most_values) };
	while (trees.readings.count < trees.value_count)
		PUSH(&world->arena, &trees.readings, any_reading(world));
	if (below(world, 4))
		trees.condition = any_condition(world, &trees, 2);
	return trees;
}
