#include "record/jump/windows/ways_in.h"

#include "arch/x86/stub/references.h"
#include "arch/x86/stub/trampoline.h"
#include "dwarf/code/indirect_jumps.h"
#include "dwarf/die.h"
#include "image/go/program.h"
#include "image/landing_pads.h"
#include "image/own_symbols.h"
#include "image/relocations.h"

struct scan {
	struct reference_sink sink;
	struct arena arena;
	struct image *image;
	struct far_entries *far;
	address_list tables; /* or whatever else the code takes the address of */
};

static void add_entry(struct far_entries *far, uint64_t address)
{
	uint64_t into = address - far->start;
	if (into < far->size)
		far->bits[into / 8] |= 1U << into % 8;
}

static bool has_entry(const struct far_entries *far, uint64_t address)
{
	uint64_t into = address - far->start;
	return into >= far->size || far->bits[into / 8] >> into % 8 & 1;
}

static void add_reference(struct reference_sink *sink, uint64_t address, bool is_taken)
{
	struct scan *scan = CONTAINER_OF(sink, struct scan, sink);
	add_entry(scan->far, address);
	if (is_taken)
		PUSH(&scan->arena, &scan->tables, address);
}

static void add_constant(struct reference_sink *sink, uint64_t address, uint64_t source)
{
	struct far_entries *far = CONTAINER_OF(sink, struct scan, sink)->far;
	if (address - far->start < far->size)
		PUSH(far->arena, &far->constants, { address, source });
}

/* A table of distances from its own start. It ends at one that leads out of the code, or where the next begins. */
static void add_tables_in(struct scan *scan, const struct segment *segment, const uint8_t *bytes)
{
	const address_list *tables = &scan->tables;
	uint64_t segment_end = segment->address + segment->file_size;
	for (size_t i = 0; i < tables->count; i++) {
		uint64_t table = tables->items[i];
		uint64_t end = i + 1 < tables->count ? MIN(tables->items[i + 1], segment_end) : segment_end;
		for (uint64_t at = table; at >= segment->address && at + sizeof(int32_t) <= end;
		     at += sizeof(int32_t)) {
			uint64_t distance = read_number(bytes + (at - segment->address), sizeof(int32_t));
			uint64_t target = table + (uint64_t)sign_extend(distance, 32);
			if (target - scan->far->start >= scan->far->size)
				break;
			add_entry(scan->far, target);
		}
	}
}

static void scan_segments(struct scan *scan)
{
	struct image *image = scan->image;
	uint8_t **contents = ARENA_ARRAY(&scan->arena, uint8_t *, image->segments.count);
	for (size_t i = 0; i < image->segments.count; i++) {
		const struct segment *segment = &image->segments.items[i];
		if (segment->file_size > (uint64_t)image->status.st_size)
			continue;
		contents[i] = xresize(NULL, segment->file_size + 1);
		if (segment->file_size && !image_read(image, segment->address, contents[i], segment->file_size)) {
			free(contents[i]);
			contents[i] = NULL;
		} else if (segment->executable) {
			x86_scan_far_references(contents[i], segment->file_size, segment->address,
			                        image_is_fixed(image), &scan->sink);
		}
	}
	SORT(&scan->tables, compare_leading_u64);
	for (size_t i = 0; i < image->segments.count; i++) {
		scan->far->is_whole &= contents[i] != NULL;
		if (contents[i])
			add_tables_in(scan, &image->segments.items[i], contents[i]);
		free(contents[i]);
	}
}

static struct range extent_of(const struct image *image, bool only_code)
{
	struct range extent = { UINT64_MAX, 0 };
	FOR_EACH(segment, &image->segments)
		if (segment->executable || !only_code)
			extent = (struct range){ MIN(extent.start, segment->address),
				                 MAX(extent.end, segment->address + segment->file_size) };
	return extent.start < extent.end ? extent : (struct range){ 0 };
}

struct far_entries far_entries_find(struct arena *arena, struct image *image)
{
	struct range code = extent_of(image, true), all = extent_of(image, false);
	if (code.end - code.start > INT32_MAX)
		return (struct far_entries){ 0 };
	struct far_entries far = { code.start, code.end - code.start,
		                   arena_alloc(arena, (code.end - code.start) / 8 + 1), true, .arena = arena };
	struct scan scan = { { add_reference, add_constant, all.start, all.end - all.start },
		             .image = image,
		             .far = &far };
	address_list entries = { 0 };
	scan_segments(&scan);
	far.is_whole &= image_add_landing_pads(image, &scan.arena, &entries);
	image_add_pointers_to_code(image, &scan.arena, &entries);
	FOR_EACH(entry, &entries)
		add_entry(&far, *entry);
	FOR_EACH_OWN_SYMBOL(symbol, image)
		add_entry(&far, symbol.entry.st_value);
	SORT(&far.constants, compare_leading_u64);
	arena_free(&scan.arena);
	return far;
}

struct routine *routine_around(struct arena *arena, struct image *image, uint64_t address, bool wants_debug_info)
{
	struct routine *routine =
		image->debug_info && wants_debug_info ? NULL : routine_by_unwind_table(arena, image, address);
	return routine ? routine : routine_containing(image, address);
}

/* NULL if that is not known. */
static const struct instruction *instruction_around(struct arena *arena, struct image *image, uint64_t address)
{
	struct routine *routine = routine_around(arena, image, address, true);
	const struct code *code = routine ? routine_code(routine) : NULL;
	return code && code->is_complete ? code_containing(code, address) : NULL;
}

static bool may_start_instruction(struct arena *arena, struct image *image, uint64_t address)
{
	const struct instruction *instruction = instruction_around(arena, image, address);
	return !instruction || instruction->address == address;
}

static bool has_constant_between(const struct ways_in *ways, uint64_t start, uint64_t end)
{
	const struct far_entries *far = ways->far;
	for (size_t i = COUNT_UP_TO(&far->constants, start - 1);
	     i < far->constants.count && far->constants.items[i].target < end; i++) {
		uint64_t source = far->constants.items[i].address;
		const struct instruction *instruction = instruction_around(far->arena, ways->routine->image, source);
		if (!instruction || x86_has_constant_at(instruction, source))
			return true;
	}
	return false;
}

/* Hand-written functions share their ends, and so jump into each other. */
static void add_short_jumps_from(struct arena *arena, struct ways_in *ways, uint64_t start, uint64_t end)
{
	struct image *image = ways->routine->image;
	uint8_t bytes[2 * SHORT_JUMP_REACH];
	start = MAX(start, ways->far->start);
	end = MIN(end, ways->far->start + ways->far->size);
	if (start >= end || !image_read(image, start, bytes, end - start))
		return;
	for (uint64_t at = start; at + SHORT_JUMP_SIZE <= end; at++) {
		uint64_t target = x86_short_jump_target(bytes + (at - start), at);
		if (target && target != ways->routine->entry && code_at(ways->code, target) &&
		    !code_containing(ways->code, at) && may_start_instruction(arena, image, at))
			PUSH(arena, &ways->near, target);
	}
}

/* The last instruction before `use` that sets the register, through any copies; NULL if none is near. */
static const struct instruction *origin_of(const struct code *code, const struct instruction *use, register_set wanted)
{
	enum { FARTHEST = 32 };
	const struct instruction *at = code_previous(code, use);
	for (int steps = 0; at && steps < FARTHEST; steps++, at = code_previous(code, at)) {
		if (at->flow != FLOW_CALL && !instruction_writes(at, wanted))
			continue;
		if (!at->only_copies || at->reads_memory)
			return at;
		wanted = at->reads;
	}
	return NULL;
}

/*
 * A jump through a pointer goes to an address that the file has somewhere, and a switch to one in its table. What is
 * left is a base plus an offset, as in glibc's printf: `goto *(&&base + offsets[i])`.
 */
static bool has_unknown_jump(struct routine *routine, const struct code *code)
{
	bool has_switch = false, takes_label = false, takes_entry = false;
	bool has_plain = false, has_computed = false, has_unknown = false;
	FOR_EACH(instruction, &code->instructions) {
		uint64_t taken = instruction->flow == FLOW_CALL ? instruction->target : instruction->refers_to;
		takes_label |= taken != routine->entry && code_containing(code, taken);
		takes_entry |= taken == routine->entry && instruction->flow != FLOW_CALL;
		if (instruction->flow != FLOW_JUMP || instruction->target)
			continue;
		const struct instruction *origin =
			instruction->reads_memory ? instruction : origin_of(code, instruction, instruction->reads);
		bool is_computed = origin && origin != instruction && x86_computes_address(origin);
		has_plain |= origin && !is_computed;
		has_computed |= is_computed;
		has_unknown |= !origin;
	}
	FOR_EACH(jump, &code->jumps)
		has_switch |= !jump->from->target;
	if (has_computed && (!has_switch || takes_entry || routine_has_computed_gotos(routine)))
		return true;
	return takes_label && (has_computed || has_unknown || !has_plain);
}

static bool may_go_through_register(struct image *image, struct range range)
{
	struct instruction instruction;
	size_t size = range.end - range.start;
	AUTO_FREE uint8_t *bytes = size <= (uint64_t)image->status.st_size ? xalloc(size + 1) : NULL;
	if (!bytes || !image_read(image, range.start, bytes, size))
		return true;
	for (size_t at = 0; at < size; at += instruction.length)
		if (!image->arch->decode(bytes + at, size - at, range.start + at, &instruction) ||
		    ((instruction.flow == FLOW_JUMP || instruction.flow == FLOW_CALL) && !instruction.target &&
		     x86_is_through_register(&instruction)))
			return true;
	return false;
}

/*
 * Hand-written code keeps to no pattern, and may compute an address in a neighbouring function. So one jump through a
 * register spoils its whole source file. Go's is never trusted: goroutines return to runtime.goexit + 1.
 */
static bool is_unruly_assembly(struct arena *arena, struct routine *routine)
{
	struct go_function function;
	if (image_go_function(routine->image, routine->entry, &function) && function.is_assembly)
		return true;
	if (!routine->unit || unit_load(routine->unit)->language != LANGUAGE_ASSEMBLY)
		return false;
	range_list ranges = die_code_ranges(arena, routine->image, &routine->unit->skeleton);
	FOR_EACH(range, &ranges)
		if (may_go_through_register(routine->image, *range))
			return true;
	return !ranges.count;
}

struct ways_in ways_in_find(struct arena *arena, const struct far_entries *far, struct routine *routine)
{
	struct ways_in ways = { .far = far, .routine = routine, .code = routine_code(routine) };
	bool is_go = routine_has_go_code(routine);
	FOR_EACH(instruction, &ways.code->instructions) {
		if (instruction->target)
			PUSH(arena, &ways.near, instruction->target);
		/* After a panic, Go's runtime goes on at the function's call of deferreturn. */
		if (is_go && instruction->flow == FLOW_CALL)
			PUSH(arena, &ways.near, instruction->address);
	}
	FOR_EACH(jump, &ways.code->jumps)
		PUSH(arena, &ways.near, jump->target);
	FOR_EACH(range, &routine->self.ranges) {
		uint64_t before = MIN(range->start, SHORT_JUMP_REACH + SHORT_JUMP_SIZE);
		add_short_jumps_from(arena, &ways, range->start - before, range->start);
		add_short_jumps_from(arena, &ways, range->end, range->end + SHORT_JUMP_REACH);
	}
	PUSH(arena, &ways.near, routine->entry);
	SORT(&ways.near, compare_leading_u64);
	ways.is_opaque = !far->is_whole || !ways.code->is_complete || is_unruly_assembly(arena, routine) ||
	                 has_unknown_jump(routine, ways.code);
	return ways;
}

bool ways_in_lead_between(const struct ways_in *ways, uint64_t start, uint64_t end)
{
	for (uint64_t at = start; at < end; at++)
		if (has_entry(ways->far, at))
			return true;
	return start < end && (COUNT_UP_TO(&ways->near, end - 1) > COUNT_UP_TO(&ways->near, start - 1) ||
	                       has_constant_between(ways, start, end));
}

bool ways_in_only_falls_into(const struct ways_in *ways, const struct instruction *instruction)
{
	const struct instruction *previous = instruction - 1;
	return !ways->is_opaque && instruction > ways->code->instructions.items &&
	       code_next(ways->code, previous) == instruction && previous->flow != FLOW_CALL &&
	       !ways_in_lead_between(ways, instruction->address, instruction->address + 1);
}
