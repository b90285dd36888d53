#include "dwarf/code/code.h"

#include "dwarf/code/calls.h"
#include "dwarf/code/switches.h"
#include "image/symbol_names.h"
#include "image/symbols.h"
#include "image/text_relocations.h"

enum { MAX_ROUTINE_SIZE = 64 << 20, LONGEST_INSTRUCTION = 16 };

const struct instruction *code_containing(const struct code *code, uint64_t address)
{
	size_t count = COUNT_UP_TO(&code->instructions, address);
	const struct instruction *instruction = count ? &code->instructions.items[count - 1] : NULL;
	return instruction && address < instruction_end(instruction) ? instruction : NULL;
}

const struct instruction *code_at(const struct code *code, uint64_t address)
{
	const struct instruction *instruction = code_containing(code, address);
	return instruction && instruction->address == address ? instruction : NULL;
}

jump_span code_jumps_to(const struct code *code, uint64_t address)
{
	size_t end = COUNT_UP_TO(&code->jumps, address), first = end;
	while (first > 0 && code->jumps.items[first - 1].target == address)
		first--;
	return first < end ? (jump_span){ &code->jumps.items[first], end - first } : (jump_span){ 0 };
}

const struct instruction *code_next(const struct code *code, const struct instruction *instruction)
{
	const struct instruction *next = instruction + 1;
	bool adjoins = next < code->instructions.items + code->instructions.count &&
	               next->address == instruction_end(instruction);
	return adjoins && instruction_falls_through(instruction) ? next : NULL;
}

const struct instruction *code_previous(const struct code *code, const struct instruction *instruction)
{
	for (const struct instruction *at = instruction; at > code->instructions.items && code_next(code, at - 1);
	     at--) {
		const struct instruction *before = at - 1;
		if (!before->does_nothing || before == code->instructions.items ||
		    code_jumps_to(code, before->address).count ||
		    before[-1].address + before[-1].length != before->address)
			return instruction - 1;
	}
	return NULL;
}

/* Exceptions and computed gotos arrive where nothing else does. */
bool code_starts_at(struct routine *routine, const struct instruction *instruction)
{
	const struct code *code = routine_code(routine);
	if (instruction->address == routine->entry)
		return true;
	if (code_previous(code, instruction) || code_jumps_to(code, instruction->address).count)
		return false;
	return !instruction->does_nothing;
}

const struct instruction *code_next_in_run(const struct code *code, const struct instruction *instruction)
{
	const struct instruction *next = instruction->flow == FLOW_NEXT ? code_next(code, instruction) : NULL;
	return next && !code_jumps_to(code, next->address).count ? next : NULL;
}

const struct instruction *code_run_start(const struct code *code, const struct instruction *instruction,
                                         size_t farthest)
{
	for (; farthest && instruction > code->instructions.items && code_next_in_run(code, instruction - 1);
	     farthest--)
		instruction--;
	return instruction;
}

const struct jump *code_loop_around(const struct code *code, uint64_t address)
{
	const struct jump *loop = NULL;
	FOR_EACH(jump, &code->jumps)
		if (jump->target <= address && address <= jump->from->address &&
		    (!loop || jump->from->address - jump->target < loop->from->address - loop->target))
			loop = jump;
	return loop;
}

const struct instruction *code_next_among(const struct code *code, const struct instruction *instruction,
                                          const stop_lists *stops)
{
	if (!code_next(code, instruction))
		return NULL;
	uint64_t nearest = code->instructions.count - 1;
	FOR_EACH(list, stops) {
		size_t passed = COUNT_UP_TO(*list, (uint64_t)(instruction - code->instructions.items));
		if (passed < (*list)->count)
			nearest = MIN(nearest, (*list)->items[passed]);
	}
	return &code->instructions.items[nearest];
}

static const struct instruction *previous_among(const struct code *code, const struct instruction *instruction,
                                                const stop_lists *stops)
{
	const struct instruction *previous = code_previous(code, instruction);
	if (!previous || !stops)
		return previous;
	uint64_t nearest = 0;
	FOR_EACH(list, stops) {
		size_t count = COUNT_UP_TO(*list, (uint64_t)(previous - code->instructions.items));
		if (count)
			nearest = MAX(nearest, (*list)->items[count - 1]);
	}
	return &code->instructions.items[nearest];
}

bool code_walk_back_among(struct routine *routine, uint64_t address, const stop_lists *stops,
                          bool (*visit)(void *context, const struct instruction *instruction), void *context)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct code *code = routine_code(routine);
	bool *seen = ARENA_ARRAY(&arena, bool, code->instructions.count), is_whole = code_at(code, address) != NULL;
	VEC(const struct instruction *) pending = { 0 };
	if (is_whole)
		PUSH(&arena, &pending, code_at(code, address));
	while (pending.count) {
		const struct instruction *at = pending.items[--pending.count],
					 *previous = previous_among(code, at, stops);
		jump_span jumps = code_jumps_to(code, at->address);
		is_whole &= previous || jumps.count || at->address == routine->entry;
		for (size_t i = 0; i < jumps.count + (previous != NULL); i++) {
			const struct instruction *from = i < jumps.count ? jumps.items[i].from : previous;
			bool *is_seen = &seen[from - code->instructions.items];
			if (!*is_seen && visit(context, from))
				PUSH(&arena, &pending, from);
			*is_seen = true;
		}
	}
	return is_whole;
}

bool code_walk_back(struct routine *routine, uint64_t address,
                    bool (*visit)(void *context, const struct instruction *instruction), void *context)
{
	return code_walk_back_among(routine, address, NULL, visit, context);
}

struct back_search {
	const struct map *answers;
	enum way_verdict (*judge)(void *context, const struct instruction *instruction);
	void *context;
	bool is_found;
};

static bool search_instruction(void *context, const struct instruction *instruction)
{
	struct back_search *search = context;
	if (search->is_found)
		return false;
	enum way_verdict verdict = search->judge(search->context, instruction);
	const bool *known = verdict == WAY_GOES_ON ? map_find(search->answers, KEY(instruction->address)) : NULL;
	search->is_found = verdict == WAY_IS_FOUND || (known && *known);
	return verdict == WAY_GOES_ON && !known;
}

bool code_search_back(struct routine *routine, uint64_t address, struct map *answers,
                      enum way_verdict (*judge)(void *context, const struct instruction *instruction), void *context)
{
	const bool *known = map_find(answers, KEY(address));
	if (known)
		return *known;
	struct back_search search = { answers, judge, context, false };
	code_walk_back(routine, address, search_instruction, &search);
	*MAP_ENTER(&routine->image->arena, answers, KEY(address), bool) = search.is_found;
	return search.is_found;
}

/* The kernel may return through a thunk. A module's jump to that, or to any function outside, is not linked yet. */
static void recognise_kernel_return(struct image *image, struct instruction *instruction)
{
	if (image->kind == IMAGE_PROGRAM || instruction->flow != FLOW_JUMP || !instruction->target)
		return;
	const struct kernel_convention *kernel = &image->arch->kernel;
	const struct symbol *target = symbol_containing(image, instruction->target);
	bool is_unlinked = image->kind == IMAGE_MODULE && kernel->is_unlinked(instruction);
	if (is_unlinked || (target && kernel->return_thunk && ends_with(target->name, kernel->return_thunk))) {
		instruction->flow = FLOW_RETURN;
		instruction->target = 0;
	}
}

/* Both engines would run the instruction as the file has it, without the address that the loader puts in. */
static void recognise_relocation(struct image *image, struct instruction *instruction)
{
	if (!image_relocates_code(image, instruction->address, instruction_end(instruction)))
		return;
	instruction->hazard = "the loader rewrites this instruction (a text relocation); build with -fPIC";
	instruction->target = instruction->refers_to = 0;
}

/* The jump would pass for a tail call. It stands for the instruction that it leads to. */
static void recognise_veneer(struct image *image, struct range range, struct instruction *jump)
{
	uint8_t bytes[2 * LONGEST_INSTRUCTION];
	size_t length = jump->length;
	struct instruction moved, back;
	if (!image->arch->has_veneers || jump->flow != FLOW_JUMP ||
	    jump->target - range.start < range.end - range.start || !jump->target ||
	    !image_read(image, jump->target, bytes, 2 * length) ||
	    !image->arch->decode(bytes + length, length, jump->target + length, &back) || back.flow != FLOW_JUMP ||
	    back.target != instruction_end(jump) || back.target >= range.end)
		return;
	if (image->arch->decode(arena_copy(&image->arena, bytes, length), length, jump->address, &moved) &&
	    moved.flow == FLOW_NEXT && !moved.refers_to)
		*jump = moved;
}

/* Go puts the next block right after such a call, which would seem to run on into it. */
static void recognise_go_panic(struct image *image, struct instruction *instruction)
{
	static const char *const endings[] = { "runtime.panicBounds", "runtime.panicIndex", "runtime.panicSlice",
		                               "runtime.panicdivide", "runtime.panicshift", "runtime.panicdottype",
		                               "runtime.gopanic" };
	const struct symbol *callee =
		instruction->flow == FLOW_CALL ? symbol_containing(image, instruction->target) : NULL;
	for (size_t i = 0; callee && i < COUNT_OF(endings); i++)
		instruction->never_returns |= starts_with(callee->name, endings[i]);
}

static bool decode_range(struct image *image, struct range range, struct code *code)
{
	const struct segment *segment = image_segment_at(image, range.start);
	uint64_t size = range.end - range.start;
	if (!segment || size > MAX_ROUTINE_SIZE || range.start - segment->address >= segment->file_size)
		return false;
	uint64_t readable = MIN(size + LONGEST_INSTRUCTION, segment->file_size - (range.start - segment->address));
	uint8_t *bytes = arena_alloc(&image->arena, readable);
	if (!image_read(image, range.start, bytes, readable))
		return false;
	struct instruction instruction;
	bool is_fixed = image_is_fixed(image);
	for (uint64_t at = 0; at < size; at += instruction.length) {
		if (at >= readable || !image->arch->decode(bytes + at, readable - at, range.start + at, &instruction))
			return false;
		if (instruction.refers_by_constant && !is_fixed)
			instruction.refers_to = 0;
		recognise_veneer(image, range, &instruction);
		recognise_kernel_return(image, &instruction);
		recognise_relocation(image, &instruction);
		if (symbols_mark_as_data(image, range.start, instruction.address))
			instruction_make_data(&instruction);
		if (instruction.flow != FLOW_CALL && !instruction.only_widens)
			registers_add(&code->assigned, instruction.writes);
		PUSH(&image->arena, &code->instructions, instruction);
	}
	return true;
}

static void link_jumps(struct routine *routine, struct code *code)
{
	FOR_EACH(instruction, &code->instructions) {
		if (!instruction_jumps(instruction))
			continue;
		struct instruction *target = (struct instruction *)code_containing(code, instruction->target);
		if (target && target->address != instruction->target) {
			target->hazard = "the program jumps into the middle of this instruction";
		} else if (target) {
			PUSH(&routine->image->arena, &code->jumps, { instruction->target, instruction });
		}
	}
	reference_list cases = code_trace_through_switches(routine, code);
	FOR_EACH(each, &cases)
		PUSH(&routine->image->arena, &code->jumps, { each->target, code_at(code, each->address) });
	SORT(&code->jumps, compare_leading_u64);
}

static void inherit_hazard(struct routine *outlined, struct code *code)
{
	AUTO_ARENA struct arena scratch = { 0 };
	call_site_list callers = routine_callers(&scratch, outlined, SIZE_MAX);
	FOR_EACH(caller, &callers) {
		if (!caller->call->is_in_sequence)
			continue;
		FOR_EACH(instruction, &code->instructions) {
			instruction->hazard = caller->call->hazard;
			instruction->is_in_sequence = true;
		}
		return;
	}
}

/*
 * Go's assembler makes several instructions of one. A goroutine that is preempted among them begins again at the first,
 * so only the last is sure to run once:
 *
 *     adrp x27, counter
 *     add  x27, x27, :lo12:counter
 *     ldr  x2, [x27]
 */
static void mark_restartable(const struct go_convention *go, struct instruction *instruction)
{
	if (go->temporary && !instruction->hazard && instruction->flow == FLOW_NEXT && !instruction->reads_memory &&
	    instruction_writes(instruction, registers_of(go->temporary)))
		instruction->hazard = "Go runs this instruction again if it preempts the goroutine there";
}

const struct code *routine_code(struct routine *routine)
{
	if (routine->code)
		return routine->code;
	struct arena *arena = &routine->image->arena;
	struct code *code = ARENA_NEW(arena, struct code);
	range_list ranges = routine->self.ranges;
	ranges.items = arena_copy(arena, ranges.items, ranges.count * sizeof(*ranges.items));
	SORT(&ranges, compare_leading_u64);
	code->is_complete = true;
	uint64_t done = 0;
	FOR_EACH(range, &ranges) {
		code->is_complete &= range->start >= done && decode_range(routine->image, *range, code);
		done = MAX(done, range->end);
	}
	for (size_t i = 0; routine_has_go_code(routine) && i < code->instructions.count; i++) {
		if (routine_is_go(routine))
			recognise_go_panic(routine->image, &code->instructions.items[i]);
		mark_restartable(&routine->image->arch->go, &code->instructions.items[i]);
	}
	link_jumps(routine, code);
	routine->code = code;
	if (routine->symbol && symbol_is_outlined(routine->symbol->name))
		inherit_hazard(routine, code);
	return code;
}
