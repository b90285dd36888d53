/* An engine makes a plan's sites fire, and feeds the session. */
#pragma once

#include "probe/plan/coverage.h"
#include "record/engine/command.h"
#include "record/engine/watchpoints.h"
#include "record/session/session.h"

enum { POLL_INTERVAL_MS = 20 };

struct run_options {
	const struct engine_type *engine; /* NULL for auto */
	struct command_options command;   /* argv is NULL when attaching */
	number_list pids;
	number_list pids_by_id; /* the others were found by their name, and it is no error if one ends meanwhile */
	bool takes_children;    /* those that the pids have already */
	bool awaits_descendants;
	bool watches_variables;      /* some spec has %write */
	bool asks_for_late, is_late; /* the second is so too where the command implies it */
	bool is_system_wide;
	string_list events;                                     /* GROUP:EVENT */
	uint64_t duration_ns, max_hits, sample_hz, buffer_size; /* 0 if not given */
	bool takes_stacks, avoids_bpf, drops_when_full;
	bool may_have_many_hits; /* it attaches, or its hits go to a file or a table and not to a reader */
	uint64_t stack_size;
	struct hit_needs needs;
};

/* In a run that looks names up late: whoever is to hear of the files that processes load. */
struct load_watcher {
	/* The process stands still, and has not run its newest file yet. It may call the engine's extend. */
	void (*on_hold)(struct load_watcher *watcher, int32_t pid, const maps_lines *lines);
	/* The process has mapped code, and has run on since. It must not call extend. */
	void (*on_mapping)(struct load_watcher *watcher, const struct process *process);
	/* Whether the site is not meant for this process, whose program has the name itself. */
	bool (*hides)(struct load_watcher *watcher, const struct site *site, const struct process *process);
	int wake_fd; /* poll returns when this is readable; or -1 */
};

/* Calls come as: prepare, arm, poll..., halt, finish, disarm, destroy. After an error, only disarm and destroy. */
struct engine {
	/* Set by the run before prepare. */
	const struct run_options *options;
	const struct plan *plan;
	struct session *session;
	struct command *command;      /* waiting to be released; or NULL */
	struct load_watcher *watcher; /* or NULL */

	/* These start as the plan has them, and are the engine's to change during prepare. They outlive it. */
	struct coverage coverage;
	site_info_list infos;
	size_t infos_announced; /* to the sink */
	struct watchpoints watchpoints;

	/* Left by arm: the descendants that the attached processes had already. */
	number_list left_out;

	/* Does all that can fail before the output is opened. */
	struct error *(*prepare)(struct engine *engine);
	/*
	 * Sets the probes of a further plan, at any time from prepare to halt. `family` has the recorded processes that
	 * the session may not know yet. After an error, the run is as it was.
	 */
	struct error *(*extend)(struct engine *engine, struct coverage *coverage, const number_list *family);
	/*
	 * Takes out the probes of a further plan, whose file has been overwritten. Its hits so far still come. It is
	 * NULL if the engine never sets a probe in such a file anyway.
	 */
	struct error *(*retire)(struct engine *engine, const struct coverage *coverage);
	/*
	 * Sets the watchpoints that a process lacks, given its mappings, and says whether there were any. It feeds the
	 * session first. It is NULL if the engine holds each process itself.
	 */
	struct error *(*watch)(struct engine *engine, int32_t pid, const maps_lines *lines, bool is_new_program,
	                       bool *has_set);
	/* Sets session->start_time, and releases the command. */
	struct error *(*arm)(struct engine *engine);
	/* Waits POLL_INTERVAL_MS at most, or for a signal or the command's exit, and feeds what is ready. */
	struct error *(*poll)(struct engine *engine);
	/* No hit comes after this, and finish can follow. It may be called again, and from within the sink. */
	void (*halt)(struct engine *engine);
	/* Feeds the rest. */
	struct error *(*finish)(struct engine *engine);
	/* Halts, and removes the probes. It too may be called again, from within the sink, and before finish. */
	struct error *(*disarm)(struct engine *engine);
	/* After disarm, serves any process that could not be let go; returns whether there is one. It may be NULL. */
	bool (*tend)(struct engine *engine);
	void (*destroy)(struct engine *engine);
};

/* Gives the sink, which has started, the sites that are new. */
static inline struct error *engine_announce_sites(struct engine *engine)
{
	struct sink *sink = engine->session->sink;
	size_t known = engine->infos_announced;
	engine->infos_announced = engine->infos.count;
	return known == engine->infos.count
	               ? NULL
	               : sink->add_sites(sink, engine->infos.items + known, engine->infos.count - known);
}

static inline bool engine_hides(const struct engine *engine, const struct site *site, const struct process *process)
{
	return engine->watcher && engine->watcher->hides(engine->watcher, site, process);
}
