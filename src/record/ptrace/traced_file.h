/* A file's breakpoints: as it is linked, and as one address space has loaded it. */
#pragma once

#include "arch/live.h"
#include "probe/plan/plan.h"

/* One breakpoint of a file. */
struct breakpoint {
	uint64_t address; /* as linked; first, for searching */
	site_list sites;
	bool is_loader_hook; /* the loader comes here before and after it changes the list of libraries */
	const struct interception *interception; /* the jump engine's; or NULL */
	uint8_t length, bytes[MAX_INSTRUCTION_SIZE];
};

struct traced_file {
	struct image *image;
	VEC(struct breakpoint) breakpoints; /* by address */
	bool is_twin;          /* an earlier plan has breakpoints in the same file, and may have the padding */
	uint64_t loader_state; /* the address of its _r_debug, or 0 */
};

/* A file as one address space has it, with its breakpoints set. */
struct loaded_file {
	const struct traced_file *file;
	uint64_t bias;
	uint64_t detours;    /* one for each breakpoint; 0 if the file could not be probed */
	bool has_own_memory; /* else they are in the padding after the code */
	/* On the jump engine; else both are NULL. The second is by breakpoint. */
	struct stubs *stubs;
	bool *has_jump;
	bool has_traps; /* some breakpoint has no jump; the jump engine keeps this */
	struct tls_module {
		bool is_known;
		uint64_t link_map;
		const struct thread_db *layout;
		uint64_t loader_globals;
	} tls;
};

static inline uint64_t detour_address(const struct loaded_file *loaded, const struct breakpoint *breakpoint)
{
	return loaded->detours + (uint64_t)(breakpoint - loaded->file->breakpoints.items) * DETOUR_SIZE;
}

static inline bool breakpoint_has_jump(const struct loaded_file *loaded, const struct breakpoint *breakpoint)
{
	return loaded->has_jump && loaded->has_jump[breakpoint - loaded->file->breakpoints.items];
}

/* A function that is only intercepted gets a jump or nothing. */
static inline bool breakpoint_is_needed(const struct breakpoint *breakpoint)
{
	return breakpoint->sites.count || breakpoint->is_loader_hook;
}

static inline bool breakpoint_traps(const struct loaded_file *loaded, const struct breakpoint *breakpoint)
{
	return breakpoint_is_needed(breakpoint) && !breakpoint_has_jump(loaded, breakpoint);
}

static inline bool file_has_breakpoint_between(const struct traced_file *file, uint64_t start, uint64_t end)
{
	return start < end && COUNT_UP_TO(&file->breakpoints, end - 1) > COUNT_UP_TO(&file->breakpoints, start - 1);
}
