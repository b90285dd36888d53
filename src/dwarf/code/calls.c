#include "dwarf/code/calls.h"

#include "dwarf/die.h"
#include "image/relocations.h"
#include "image/symbols.h"

/* NULL for a segment that is not code. The caller frees it. */
static uint8_t *read_code(struct image *image, const struct segment *segment)
{
	uint8_t *bytes = segment->executable ? xresize(NULL, segment->file_size) : NULL;
	if (bytes && image_read(image, segment->address, bytes, segment->file_size))
		return bytes;
	free(bytes);
	return NULL;
}

static void index_calls(struct debug_info *info)
{
	struct image *image = info->image;
	info->has_calls = true;
	FOR_EACH(segment, &image->segments) {
		AUTO_FREE uint8_t *bytes = read_code(image, segment);
		if (bytes)
			image->arch->scan_calls(info->arena, bytes, segment->file_size, segment->address, &info->calls);
	}
	SORT(&info->calls, compare_leading_u64);
}

call_site_list routine_callers(struct arena *arena, struct routine *routine, size_t limit)
{
	struct debug_info *info = debug_info_of(routine->image);
	call_site_list sites = { 0 };
	if (!info->has_calls)
		index_calls(info);
	for (size_t i = COUNT_UP_TO(&info->calls, routine->entry); i > 0 && sites.count < limit; i--) {
		const struct reference *candidate = &info->calls.items[i - 1];
		if (candidate->target != routine->entry)
			break;
		struct routine *caller = routine_containing(routine->image, candidate->address);
		const struct instruction *call =
			caller ? code_containing(routine_code(caller), candidate->address) : NULL;
		if (call && call->flow == FLOW_CALL && call->target == routine->entry)
			PUSH(arena, &sites, { caller, call });
	}
	return sites;
}

static void index_taken_addresses(struct debug_info *info)
{
	struct image *image = info->image;
	info->has_taken_addresses = true;
	image_add_pointers_to_code(image, info->arena, &info->taken_addresses);
	FOR_EACH(segment, &image->segments) {
		AUTO_FREE uint8_t *bytes = read_code(image, segment);
		if (bytes)
			image->arch->scan_references(info->arena, bytes, segment->file_size, segment->address,
			                             image_is_fixed(image), &info->taken_addresses);
	}
	SORT(&info->taken_addresses, compare_leading_u64);
}

const address_list *image_taken_addresses(struct image *image)
{
	struct debug_info *info = debug_info_of(image);
	if (!info->has_taken_addresses && image->kind == IMAGE_PROGRAM)
		index_taken_addresses(info);
	return &info->taken_addresses;
}

bool routine_address_is_taken(struct routine *routine)
{
	const address_list *taken = image_taken_addresses(routine->image);
	size_t count = COUNT_UP_TO(taken, routine->entry);
	return count && taken->items[count - 1] == routine->entry;
}

reference_list image_stores_to_globals(struct arena *arena, struct image *image)
{
	reference_list stores = { 0 };
	FOR_EACH(segment, &image->segments) {
		AUTO_FREE uint8_t *bytes = read_code(image, segment);
		if (bytes)
			image->arch->scan_stores(arena, bytes, segment->file_size, segment->address, &stores);
	}
	SORT(&stores, compare_leading_u64);
	return stores;
}

/* A PLT stub jumps through its slot within a few instructions. */
static uint64_t slot_of_stub(struct image *image, uint64_t address)
{
	enum { STEPS = 6, LONGEST = 8 };
	AUTO_ARENA struct arena scratch = { 0 };
	uint8_t bytes[STEPS][LONGEST];
	struct instruction steps[STEPS];
	struct code_trace trace = { steps, .entry = address };
	for (struct instruction *at = steps; at < steps + STEPS; address = instruction_end(at++)) {
		uint8_t *own = bytes[trace.count++];
		/* The last stub may end its segment. */
		size_t size = image_read(image, address, own, LONGEST) ? LONGEST : LONGEST / 2;
		if (!image_read(image, address, own, size) || !image->arch->decode(own, size, address, at))
			break;
		if (at->flow == FLOW_NEXT)
			continue;
		if (image->arch->trace_code)
			image->arch->trace_code(&scratch, &trace);
		return at->flow == FLOW_JUMP ? at->refers_to : 0;
	}
	return 0;
}

const char *callee_name(struct routine *caller, const struct instruction *call)
{
	if ((call->flow != FLOW_CALL && !instruction_jumps(call)) || ranges_contain(&caller->self.ranges, call->target))
		return NULL;
	if (!call->target)
		return call->refers_to ? image_slot_name(caller->image, call->refers_to) : NULL;
	const struct symbol *symbol = symbol_containing(caller->image, call->target);
	return symbol ? symbol->name : image_slot_name(caller->image, slot_of_stub(caller->image, call->target));
}

bool callee_is(struct routine *caller, const struct instruction *call, const char *name)
{
	const char *callee = callee_name(caller, call);
	if (callee || !call->target)
		return same_text(callee, name);
	/* The slot of the file's own IFUNC has no name, but the address of its resolver. */
	uint64_t slot = slot_of_stub(caller->image, call->target);
	const struct symbol *symbol = slot ? symbol_named(caller->image, name, NULL) : NULL;
	return symbol && symbol->kind == SYMBOL_IFUNC && symbol->address == image_stored_pointer(caller->image, slot);
}

/*
 * gcc keeps values in any register that it sees the callee leave alone (-fipa-ra).
 * Seen with gcc 12 in test_a_register_that_the_callee_leaves_alone_keeps_its_variable.
 */
static bool may_change(struct routine *caller, const struct instruction *call, unsigned number, unsigned *budget)
{
	struct routine *callee = call->target && *budget ? routine_containing(caller->image, call->target) : NULL;
	if (!callee || !routine_code(callee)->is_complete)
		return true;
	--*budget;
	FOR_EACH(at, &routine_code(callee)->instructions) {
		bool leaves = at->flow == FLOW_CALL || (instruction_jumps(at) && !at->is_switch &&
		                                        !ranges_contain(&callee->self.ranges, at->target));
		if (registers_have(at->writes, number) || (leaves && may_change(callee, at, number, budget)))
			return true;
	}
	return false;
}

bool call_may_change(struct routine *caller, const struct instruction *call, unsigned number)
{
	unsigned budget = 16;
	return !caller->image->arch->registers[number].preserved && may_change(caller, call, number, &budget);
}
