#include "record/jump/patch/stubs.h"

#include "arch/x86/detour.h"
#include "record/inferior/memory.h"
#include "record/inferior/near_memory.h"
#include "record/jump/patch/interceptions.h"
#include "record/ptrace/hit.h"

/* A goroutine has little stack to spare, and Go keeps at most a frame pointer below the stack pointer. */
enum { GO_RED_ZONE = 32 };
/* Each trampoline may move on by this much, to keep a breakpoint's byte out of its jump. */
enum { MOST_SHIFT = 2 };

struct builder {
	struct stubs *stubs;
	struct tracer *tracer;
	struct arena scratch;
	struct assembler code;
	struct runtime runtime;
	struct code_label *bodies; /* by breakpoint */
};

static const struct stub_plan *plan_of(const struct builder *builder, size_t index)
{
	struct jump_file *file = builder->stubs->file;
	struct arena *arena = &builder->tracer->arena;
	const site_list *sites = &file->traced->breakpoints.items[index].sites;
	if (file->plans[index] && file->plans[index]->sites.count == sites->count)
		return file->plans[index];
	struct stub_plan *plan = ARENA_NEW(arena, struct stub_plan);
	*plan = (struct stub_plan){ *sites,
		                    { .sites = ARENA_ARRAY(arena, struct stub_site, sites->count),
		                      .count = sites->count },
		                    sites_want_cpu(builder->tracer->engine.session, sites) };
	for (size_t i = 0; i < sites->count; i++)
		plan->layout.sites[i] = (struct stub_site){
			.capture = sites->items[i]->capture,
			.only_reports = site_only_reports(sites->items[i]),
			.takes_stack =
				builder->tracer->engine.options->takes_stacks && site_takes_stack(sites->items[i]),
		};
	stub_lay_out(arena, &builder->runtime.options, &plan->layout);
	return file->plans[index] = plan;
}

static unsigned red_zone_of(const struct builder *builder, const struct window *window)
{
	return window->is_go ? GO_RED_ZONE : builder->tracer->arch->red_zone;
}

static uint32_t place_number(const struct stubs *stubs, size_t index)
{
	return stubs->number << PLACE_BITS | (uint32_t)index;
}

static void compile_bodies(struct builder *builder, const struct window *window)
{
	struct stubs *stubs = builder->stubs;
	for (size_t i = window->first_breakpoint; i < window->first_breakpoint + window->breakpoint_count; i++) {
		const struct breakpoint *breakpoint = &stubs->file->traced->breakpoints.items[i];
		stubs->plans[i] = plan_of(builder, i);
		struct stub_place place = {
			.number = place_number(stubs, i),
			.layout = &stubs->plans[i]->layout,
			.context = { stubs->bias + breakpoint->address, red_zone_of(builder, window), stubs->tls_slot },
			.bias = stubs->bias,
			.hook = interception_hook(breakpoint),
		};
		builder->bodies[i] = stub_compile_body(&builder->code, &builder->runtime, &place);
	}
}

static struct patch make_patch(uint64_t from, uint64_t to, size_t size, const uint8_t *original)
{
	struct patch patch = { .address = from, .end = from + size, .size = (uint8_t)size };
	memcpy(patch.original, original, size);
	return trampoline_make_jump(from, to, size, patch.bytes) ? patch : (struct patch){ 0 };
}

struct window_patches stubs_patches(const struct stubs *stubs, const struct window *window)
{
	uint64_t island = stubs->bias + window->island, trampoline = stubs_trampoline(stubs, window);
	struct window_patches patches = { .jump = make_patch(stubs->bias + window->start,
		                                             window->island ? island : trampoline,
		                                             window_jump_size(window), window->original) };
	patches.jump.end = stubs->bias + window->end;
	if (window->island)
		patches.island = make_patch(island, trampoline, LONG_JUMP_SIZE, window->island_original);
	return patches;
}

/* Whoever cleans up after a killed tracer takes that byte at a probed address for a breakpoint. */
static bool is_sound_patch(const struct stubs *stubs, const struct patch *patch)
{
	const struct traced_file *file = stubs->file->traced;
	for (size_t i = 0; i < patch->size; i++) {
		uint64_t linked = patch->address + i - stubs->bias;
		if (patch->bytes[i] == X86_INT3 && file_has_breakpoint_between(file, linked, linked + 1))
			return false;
	}
	return patch->address != 0;
}

static bool is_sound(const struct stubs *stubs, const struct window *window)
{
	struct window_patches patches = stubs_patches(stubs, window);
	return is_sound_patch(stubs, &patches.jump) && (!window->island || is_sound_patch(stubs, &patches.island));
}

static struct displaced *list_displaced(struct builder *builder, const struct window *window)
{
	const struct stubs *stubs = builder->stubs;
	struct displaced *list = ARENA_ARRAY(&builder->scratch, struct displaced, window->count);
	size_t next = window->first_breakpoint, end = next + window->breakpoint_count;
	for (size_t i = 0; i < window->count; i++) {
		const struct instruction *instruction = &window->instructions[i];
		list[i] = (struct displaced){ stubs->bias + instruction->address, instruction->bytes,
			                      instruction->length, .red_zone = red_zone_of(builder, window) };
		if (next < end && stubs->file->traced->breakpoints.items[next].address == instruction->address) {
			list[i].body = &builder->bodies[next];
			list[i].place = place_number(stubs, next++);
		}
	}
	return list;
}

static void compile_trampoline(struct builder *builder, const struct window *window, uint64_t *trampoline)
{
	struct assembler *code = &builder->code;
	const struct stubs *stubs = builder->stubs;
	for (int shift = 0; shift <= MOST_SHIFT; shift++) {
		*trampoline = stubs->code.start + code->bytes.length;
		if (is_sound(stubs, window))
			break;
		buf_char(&code->bytes, (char)X86_INT3);
	}
	if (!is_sound(stubs, window) ||
	    !trampoline_compile(code, stubs->code.start, list_displaced(builder, window), window->count))
		*trampoline = 0;
}

static size_t patch_list_size(const window_list *windows)
{
	size_t size = sizeof(struct patch_list);
	FOR_EACH(window, windows)
		size += (window->island ? 2 : 1) * sizeof(struct patch);
	return size;
}

static void list_patches(const struct stubs *stubs, char *bytes)
{
	struct patch_list list = { .count = 0 };
	memcpy(list.magic, PATCH_LIST_MAGIC, sizeof(list.magic));
	FOR_EACH(window, &stubs->file->windows) {
		if (!stubs_trampoline(stubs, window))
			continue;
		struct window_patches patches = stubs_patches(stubs, window);
		memcpy(bytes + sizeof(list) + list.count++ * sizeof(struct patch), &patches.jump, sizeof(struct patch));
		if (window->island)
			memcpy(bytes + sizeof(list) + list.count++ * sizeof(struct patch), &patches.island,
			       sizeof(struct patch));
	}
	memcpy(bytes, &list, sizeof(list));
}

static bool read_space(const void *space, uint64_t address, void *bytes, size_t size)
{
	return space_read(space, address, bytes, size);
}

static const char *build(struct builder *builder, struct task *task, const maps_lines *lines, const bool *is_wanted)
{
	struct stubs *stubs = builder->stubs;
	const window_list *windows = &stubs->file->windows;
	struct buf *bytes = &builder->code.bytes;
	size_t room = 0, list_size = patch_list_size(windows);
	memset(buf_reserve(bytes, list_size), 0, list_size);
	bytes->length = list_size;
	runtime_compile(&builder->code, &builder->runtime);
	for (size_t i = 0; i < windows->count; i++) {
		if (is_wanted[i])
			compile_bodies(builder, &windows->items[i]);
		room += trampoline_room(windows->items[i].count) + MOST_SHIFT + 1;
	}
	stub_compile_callees(&builder->code, &builder->runtime, stubs->bias);
	if (builder->code.has_failed)
		return "probectl could not compile them; please report it";
	uint64_t size = bytes->length + room;
	int64_t start = map_code_near(builder->tracer, task, lines, stubs->bias + windows->items[0].start, size);
	if (start < 0)
		return "the process cannot map their code near that file";
	stubs->code = (struct stub_code){ (uint64_t)start, size, .read = read_space };
	for (size_t i = 0; i < windows->count; i++)
		if (is_wanted[i])
			compile_trampoline(builder, &windows->items[i], &stubs->trampolines[i]);
	for (size_t i = 0; i < windows->count; i++) {
		const struct window *partner = window_partner(windows, &windows->items[i]);
		if (partner && !stubs_trampoline(stubs, partner))
			stubs->trampolines[i] = 0;
	}
	list_patches(stubs, bytes->data);
	stubs->code.marks = builder->code.marks;
	if (space_write(task->space, stubs->code.start, bytes->data, bytes->length))
		return NULL;
	unmap_in(builder->tracer, task, stubs->code.start, size);
	return "their code cannot be written through /proc";
}

const char *stubs_build(struct stubs *stubs, struct tracer *tracer, struct task *task, const maps_lines *lines,
                        const struct stub_options *options, const bool *is_wanted)
{
	size_t count = stubs->file->traced->breakpoints.count;
	struct builder builder = { stubs, tracer, .code.arena = &stubs->arena, .runtime.options = *options };
	builder.runtime.scratch = &builder.scratch;
	builder.bodies = ARENA_ARRAY(&builder.scratch, struct code_label, count);
	stubs->plans = ARENA_ARRAY(&stubs->arena, const struct stub_plan *, count);
	stubs->trampolines = ARENA_ARRAY(&stubs->arena, uint64_t, stubs->file->windows.count);
	const char *problem = count >> PLACE_BITS ? "there are too many" : build(&builder, task, lines, is_wanted);
	buf_free(&builder.code.bytes);
	arena_free(&builder.scratch);
	return problem;
}

void stubs_release(struct stubs *stubs)
{
	if (!stubs || --stubs->users)
		return;
	arena_free(&stubs->arena);
	free(stubs);
}

/* An island may be this far from its window. */
enum { FARTHEST_PATCH = SHORT_JUMP_REACH + 2 * LONG_JUMP_SIZE };

struct patched_range stubs_patched_range(const struct stubs *stubs)
{
	const struct traced_file *file = stubs->file->traced;
	uint64_t first = MIN(file->breakpoints.items[0].address, stubs->file->windows.items[0].start);
	uint64_t last = file->breakpoints.items[file->breakpoints.count - 1].address + MAX_INSTRUCTION_SIZE;
	return (struct patched_range){ stubs->bias + first - FARTHEST_PATCH, last - first + 2 * FARTHEST_PATCH };
}

struct copy {
	uint64_t linked;
	uint8_t *bytes;
	size_t size;
};

static void put_back(const struct copy *copy, uint64_t linked, const uint8_t *original, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (linked + i - copy->linked < copy->size)
			copy->bytes[linked + i - copy->linked] = original[i];
}

void stubs_hide(const struct stubs *stubs, uint64_t address, void *bytes, size_t size)
{
	const struct copy copy = { address - stubs->bias, bytes, size };
	const window_list *windows = &stubs->file->windows;
	for (size_t i = COUNT_UP_TO(windows, copy.linked + size + FARTHEST_PATCH);
	     i > 0 && windows->items[i - 1].start + FARTHEST_PATCH >= copy.linked; i--) {
		const struct window *window = &windows->items[i - 1];
		put_back(&copy, window->start, window->original, window_jump_size(window));
		put_back(&copy, window->island, window->island_original, window->island ? LONG_JUMP_SIZE : 0);
	}
	const struct traced_file *file = stubs->file->traced;
	for (size_t i = COUNT_UP_TO(&file->breakpoints, copy.linked + size);
	     i > 0 && file->breakpoints.items[i - 1].address >= copy.linked; i--)
		put_back(&copy, file->breakpoints.items[i - 1].address, file->breakpoints.items[i - 1].bytes, 1);
}
