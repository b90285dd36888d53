/*
 * What both engines do for GLOBAL%write. The processor traps after the write, so the engine can read only the new
 * bytes; the old ones are those that the last write left, kept for each process.
 *
 * Who writes is not known beforehand. A watchpoint's own site only describes the values, and each instruction that
 * writes gets a copy of it, with its function and line, when it is first seen.
 */
#pragma once

#include "base/map.h"
#include "record/session/session.h"

struct engine;

struct watchpoints {
	site_list sites; /* at most MOST_WATCHPOINTS; the engines go by the index */
	bool was_set[MOST_WATCHPOINTS];
	struct map writers; /* to their site_info */
};

/* Where a variable is in one process. Both are 0 if its file is not loaded. */
struct watch_place {
	uint64_t address;
	uint64_t bias; /* of the site's file, though the address may be that of the program's copy */
};

struct write {
	size_t index; /* of the watchpoint */
	uint64_t pc;  /* after the instruction that wrote */
	uint64_t bytes;
	const struct reason *why_unknown; /* in place of those */
	bool has_memory;                  /* the thread stands still, so that the rest of its memory can be read */
};

/* For a further plan; the planner has checked the first. */
struct error *watchpoints_check_room(const struct engine *engine, const struct plan *plan);
void watchpoints_add(struct engine *engine, const struct plan *plan);
struct watch_place watchpoint_place(const struct engine *engine, size_t index, int32_t tid, const maps_lines *lines);
/* Whether the process has mapped the file of one that is not set in it, or has mapped it again elsewhere. */
bool watchpoints_are_lacking(const struct engine *engine, const struct process *process);
/* Notes that the watchpoint is set there. `bytes` is what the variable holds, or NULL if it cannot be read. */
void watchpoint_begin(struct engine *engine, size_t index, struct process *process, struct watch_place place,
                      const uint64_t *bytes);
/* `thread` reads whatever else the spec asks for. */
struct error *watchpoint_fire(struct engine *engine, const struct write *write, const struct firing *firing,
                              const struct machine *thread);
/* Says that writes will be missing, since a thread refused a watchpoint with that errno. */
void watchpoints_note_refusal(struct engine *engine, int code);
/* At the end of the run. */
void watchpoints_note_silence(struct engine *engine);
