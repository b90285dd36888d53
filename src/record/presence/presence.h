/*
 * Whether the probes are in place. A breakpoint can be absent for many reasons, and no engine is told of them all:
 * the process runs another copy of the file, or has moved its code, made it writable or discarded a page. So the
 * result is looked at. In each process that has a probed file, the probed addresses are read: when the recording
 * starts, when code is mapped, every 40 ms or so, and at the end. The mapping at the address then tells the cause.
 */
#pragma once

#include "arch/live.h"
#include "probe/plan/coverage.h"
#include "record/process/processes.h"

struct probed_address {
	uint64_t address; /* as linked; first, for searching */
	uint8_t original[MAX_BREAKPOINT_SIZE];
};

struct probed_file {
	struct image *image;
	VEC(struct probed_address) addresses; /* sorted */
	bool is_in_overlay, was_mapped;
	bool may_be_rebuilt;  /* a new file under its name gets probes of its own */
	bool is_retired;      /* its plan's probes have been taken out */
	bool has_problem;     /* that the user has been told of */
	unsigned causes_said; /* a bit for each */
	unsigned touches;
	uint64_t doubted_from, doubted_until; /* in this time it may have had other contents */
	int32_t seen_in;                      /* a process in which all its probes were in place, or 0 */
};

/* A jump that serves the probed addresses from `start` up to `end`, in one process. It is within one page. */
struct placed_jump {
	uint64_t start, end;
	uint8_t size, bytes[MAX_INSTRUCTION_SIZE];
};

typedef VEC(struct placed_jump) placed_jumps;

struct presence;

/* The times of hits, which need not be those of monotonic_ns. */
struct presence_clock {
	uint64_t (*read)(const struct presence *presence);
	/* No hit from before this time is still on its way. */
	uint64_t (*reached)(const struct presence *presence);
};

struct presence {
	/* Set by its owner. */
	struct arena *arena;
	struct processes *processes;
	const struct presence_clock *clock;
	struct notes notes;

	VEC(struct probed_file) files;
	/*
	 * An engine that sets breakpoints itself has this. It sets what it can, says so, and returns whether what is
	 * still absent then is a fault. Without it, breakpoints are the kernel's, and work only in the file's mappings.
	 */
	bool (*mend)(void *context, int32_t pid);
	/* Adds the jumps that the process should have in place of breakpoints. It may be NULL. */
	void (*list_jumps)(void *context, int32_t pid, struct arena *arena, placed_jumps *jumps);
	void *context;
	/* Retires the plan of a file that was overwritten, if the run can go on without it. It may be NULL. */
	bool (*retire)(void *retirer, const struct image *image);
	void *retirer;

	unsigned round;
	uint64_t round_began_at, rests_until;
	uint64_t files_checked_at;             /* when the probed files were last found unchanged */
	const struct probed_file *overwritten; /* then the recording must end */
	uint64_t discarded_hits;               /* that may have come from other contents */
};

/* Once it is known which sites are set. */
void presence_begin(struct presence *presence, const struct coverage *coverage);
struct probed_file *presence_file(const struct presence *presence, const struct image *image);
void presence_on_map(struct presence *presence, struct process *process, const struct maps_line *line);
/* Checks the processes that are due, in a small share of the time. */
void presence_poll(struct presence *presence);
void presence_check_all(struct presence *presence);
/* For an engine that can hold a process as it ends, however short its life was. */
void presence_check_exiting(struct presence *presence, int32_t pid);
