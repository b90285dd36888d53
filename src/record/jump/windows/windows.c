#include "record/jump/windows/windows.h"

#include "arch/x86/stub/references.h"
#include "base/map.h"
#include "image/text_relocations.h"
#include "record/jump/windows/ways_in.h"

/* A signal waits for a single step through each instruction. */
enum { MOST_INSTRUCTIONS = 16, MOST_PADDING = 32 };

struct planner_of_windows {
	struct arena *arena, scratch;
	const struct traced_file *file;
	struct image *image;
	struct far_entries far;
	struct map ways_by_entry;
	struct map taken; /* the address of each byte of padding that is used, and of each host */
	window_list windows, new_hosts;
};

static const struct ways_in *ways_around(struct planner_of_windows *planner, const struct breakpoint *breakpoint)
{
	struct routine *routine =
		routine_around(&planner->scratch, planner->image, breakpoint->address, breakpoint->sites.count);
	if (!routine)
		return NULL;
	struct ways_in *ways =
		MAP_ENTER(&planner->scratch, &planner->ways_by_entry, KEY(routine->entry), struct ways_in);
	if (!ways->routine)
		*ways = ways_in_find(&planner->scratch, &planner->far, routine);
	return ways;
}

static bool is_taken(const struct planner_of_windows *planner, uint64_t start, uint64_t end)
{
	for (uint64_t at = start; at < end; at++)
		if (map_find(&planner->taken, KEY(at)))
			return true;
	return false;
}

static void take(struct planner_of_windows *planner, uint64_t start, uint64_t end)
{
	for (uint64_t at = start; at < end; at++)
		map_add(&planner->scratch, &planner->taken, KEY(at));
}

/* The end of the fillers after the instruction that nothing can reach. */
static uint64_t dead_padding_end(const struct ways_in *ways, const struct instruction *last)
{
	const struct image *image = ways->routine->image;
	uint64_t start = instruction_end(last), end = start;
	uint8_t bytes[MOST_PADDING];
	size_t size = sizeof(bytes);
	if ((last->flow != FLOW_JUMP && last->flow != FLOW_RETURN) || !ways->far->is_whole ||
	    (ways->is_opaque && code_containing(ways->code, start)))
		return end;
	while (size && !image_read(image, start, bytes, size))
		size /= 2;
	struct instruction filler;
	while (image->arch->decode(bytes + (end - start), size - (end - start), end, &filler) &&
	       x86_is_padding(&filler) && !ways_in_lead_between(ways, end, instruction_end(&filler)))
		end = instruction_end(&filler);
	return end;
}

/* A program can discard one page of its code, and must not be left with half a jump. */
static bool is_in_one_page(uint64_t first, uint64_t last)
{
	return first / STUB_PAGE_SIZE == last / STUB_PAGE_SIZE;
}

static bool can_take(const struct ways_in *ways, const struct instruction *instruction)
{
	return trampoline_can_take(instruction) &&
	       !ways_in_lead_between(ways, instruction->address + 1, instruction_end(instruction));
}

static bool can_continue(const struct ways_in *ways, const struct instruction *next)
{
	const struct code *code = ways->code;
	return next < code->instructions.items + code->instructions.count && ways_in_only_falls_into(ways, next) &&
	       can_take(ways, next);
}

struct wish {
	const struct ways_in *ways;
	const struct instruction *place;
	size_t jump_size;
	bool takes_call; /* a call that is moved becomes a push and a jump, which the return then mispredicts */
};

static bool grow_from(const struct planner_of_windows *planner, const struct wish *wish,
                      const struct instruction *first, struct window *window)
{
	uint64_t jump_end = first->address + wish->jump_size;
	const struct instruction *last = first;
	if (!can_take(wish->ways, first) || !is_in_one_page(first->address, jump_end - 1))
		return false;
	while ((last < wish->place || instruction_end(last) < jump_end) && can_continue(wish->ways, last + 1))
		last++;
	if (last < wish->place || last - first >= MOST_INSTRUCTIONS ||
	    (last->flow == FLOW_CALL && last != wish->place && !wish->takes_call))
		return false;
	if (instruction_end(last) < jump_end &&
	    (dead_padding_end(wish->ways, last) < jump_end || is_taken(planner, instruction_end(last), jump_end)))
		return false;
	*window = (struct window){ .start = first->address,
		                   .end = instruction_end(last),
		                   .instructions = first,
		                   .count = (size_t)(last - first) + 1,
		                   .is_go = routine_has_go_code(wish->ways->routine),
		                   .is_short = wish->jump_size == SHORT_JUMP_SIZE };
	return !is_taken(planner, window->start, window->end) &&
	       image_read(planner->image, window->start, window->original, wish->jump_size);
}

static struct window *last_window(const struct planner_of_windows *planner)
{
	return planner->windows.count ? &planner->windows.items[planner->windows.count - 1] : NULL;
}

static void add(struct planner_of_windows *planner, struct window window)
{
	take(planner, window.end, window.start + window_jump_size(&window));
	PUSH(planner->arena, &planner->windows, window);
}

static bool add_own(struct planner_of_windows *planner, struct wish wish)
{
	uint64_t free_from = last_window(planner) ? last_window(planner)->end : 0;
	struct window window;
	for (const struct instruction *first = wish.place; first->address >= free_from; first--) {
		if (grow_from(planner, &wish, first, &window)) {
			add(planner, window);
			return true;
		}
		if (wish.place - first >= LONG_JUMP_SIZE || !ways_in_only_falls_into(wish.ways, first))
			break;
	}
	return false;
}

static bool extend_last(struct planner_of_windows *planner, struct wish wish)
{
	struct window *last = last_window(planner), longer;
	const struct instruction *first = last ? code_at(wish.ways->code, last->start) : NULL;
	wish.jump_size = last ? window_jump_size(last) : 0;
	if (!first || !grow_from(planner, &wish, first, &longer))
		return false;
	last->instructions = longer.instructions;
	last->count = longer.count;
	last->end = longer.end;
	return true;
}

static void cover(struct planner_of_windows *planner, const struct breakpoint *breakpoint)
{
	if (last_window(planner) && breakpoint->address < last_window(planner)->end)
		return;
	const struct ways_in *ways = ways_around(planner, breakpoint);
	const struct instruction *place = ways ? code_at(ways->code, breakpoint->address) : NULL;
	if (place && !add_own(planner, (struct wish){ ways, place, LONG_JUMP_SIZE, false }) &&
	    !extend_last(planner, (struct wish){ .ways = ways, .place = place }) &&
	    !add_own(planner, (struct wish){ ways, place, LONG_JUMP_SIZE, true }))
		add_own(planner, (struct wish){ ways, place, SHORT_JUMP_SIZE, true });
}

bool window_has_instruction_at(const struct window *window, uint64_t address)
{
	for (size_t i = 0; i < window->count; i++)
		if (window->instructions[i].address == address)
			return true;
	return false;
}

/* False if one is in padding that the window uses, as a line's marker can be, or within an instruction. */
static bool take_breakpoints(const struct traced_file *file, struct window *window)
{
	window->first_breakpoint = COUNT_UP_TO(&file->breakpoints, window->start - 1);
	window->breakpoint_count = COUNT_UP_TO(&file->breakpoints, window->end - 1) - window->first_breakpoint;
	for (size_t i = 0; i < window->breakpoint_count; i++)
		if (!window_has_instruction_at(window, file->breakpoints.items[window->first_breakpoint + i].address))
			return false;
	return !file_has_breakpoint_between(file, window->end, window->start + window_jump_size(window)) &&
	       !image_relocates_code(file->image, window->start, window->end);
}

static bool can_reach(const struct window *guest, uint64_t island, uint64_t needed_from)
{
	uint8_t jump[SHORT_JUMP_SIZE];
	return is_in_one_page(MIN(needed_from, guest->start), MAX(island + LONG_JUMP_SIZE, guest->end)) &&
	       trampoline_make_jump(guest->start, island, SHORT_JUMP_SIZE, jump);
}

static bool find_padding_after(struct planner_of_windows *planner, const struct ways_in *ways,
                               const struct instruction *last, struct window *guest)
{
	for (uint64_t at = instruction_end(last), end = dead_padding_end(ways, last); at + LONG_JUMP_SIZE <= end;
	     at++) {
		if (!can_reach(guest, at, at) || is_taken(planner, at, at + LONG_JUMP_SIZE) ||
		    file_has_breakpoint_between(planner->file, at, at + LONG_JUMP_SIZE))
			continue;
		take(planner, at, at + LONG_JUMP_SIZE);
		guest->island = at;
		return true;
	}
	return false;
}

/* It may be a window that is there already, made longer. */
static bool find_host_at(struct planner_of_windows *planner, const struct ways_in *ways,
                         const struct instruction *first, struct window *guest)
{
	uint64_t island = first->address + LONG_JUMP_SIZE;
	struct window *known = (struct window *)window_containing(&planner->windows, first->address), host;
	uint64_t end = MAX(island + LONG_JUMP_SIZE, known ? known->end : 0);
	struct wish wish = { ways, code_containing(ways->code, end - 1), LONG_JUMP_SIZE, false };
	if ((known && (known->start != first->address || known->is_short)) || !wish.place ||
	    wish.place->flow == FLOW_CALL || !can_reach(guest, island, first->address) ||
	    !grow_from(planner, &wish, first, &host) || !take_breakpoints(planner->file, &host) ||
	    COUNT_UP_TO(&planner->windows, host.end - 1) != COUNT_UP_TO(&planner->windows, host.start))
		return false;
	take(planner, host.start, host.end);
	if (!host.breakpoint_count)
		host.first_breakpoint = guest->first_breakpoint;
	host.partner = guest->start;
	guest->partner = host.start;
	guest->island = island;
	if (known)
		*known = host;
	else
		PUSH(&planner->scratch, &planner->new_hosts, host);
	return true;
}

static bool find_near(struct planner_of_windows *planner, const struct ways_in *ways, struct window *guest,
                      bool (*find)(struct planner_of_windows *, const struct ways_in *, const struct instruction *,
                                   struct window *))
{
	const struct code *code = ways->code;
	const struct instruction *at = guest->instructions, *end = code->instructions.items + code->instructions.count;
	while (at > code->instructions.items && guest->start - at->address < SHORT_JUMP_REACH)
		at--;
	for (; at < end && at->address < guest->start + SHORT_JUMP_REACH; at++)
		if (find(planner, ways, at, guest))
			return true;
	return false;
}

static void find_island(struct planner_of_windows *planner, struct window *guest)
{
	const struct ways_in *ways = ways_around(planner, &planner->file->breakpoints.items[guest->first_breakpoint]);
	guest->instructions = code_at(ways->code, guest->start);
	if (guest->instructions &&
	    (find_near(planner, ways, guest, find_padding_after) || find_near(planner, ways, guest, find_host_at)))
		image_read(planner->image, guest->island, guest->island_original, LONG_JUMP_SIZE);
}

window_list windows_plan(struct arena *arena, const struct traced_file *file)
{
	struct planner_of_windows planner = { .arena = arena, .file = file, .image = file->image };
	planner.far = far_entries_find(&planner.scratch, file->image);
	FOR_EACH(breakpoint, &file->breakpoints)
		cover(&planner, breakpoint);
	KEEP_IF(window, &planner.windows, take_breakpoints(file, window));
	FOR_EACH(window, &planner.windows)
		if (window->is_short)
			find_island(&planner, window);
	KEEP_IF(window, &planner.windows, !window->is_short || window->island);
	FOR_EACH(host, &planner.new_hosts)
		PUSH(arena, &planner.windows, *host);
	SORT(&planner.windows, compare_leading_u64);
	arena_free(&planner.scratch);
	return planner.windows;
}

const struct window *window_containing(const window_list *windows, uint64_t address)
{
	size_t count = COUNT_UP_TO(windows, address);
	return count && address < windows->items[count - 1].end ? &windows->items[count - 1] : NULL;
}
