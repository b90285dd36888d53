#include "record/perf/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "base/proc.h"
#include "record/engine/signals.h"
#include "record/engine/targets.h"
#include "record/perf/targets.h"
#include "tracefs/perf_event.h"

enum {
	MS = 1000 * 1000,
	PATIENCE_NS = 1000 * MS,
	LONGEST_CLONE_NS = 300 * MS,
	SAMPLE_PERIOD_NS = MS / 4,
	MARKER_RING_SIZE = 256 << 10,
	CLEAN_PASSES = 10,       /* a listing can skip a thread while others end */
	MOST_LATE_THREADS = 200, /* each is inherited on top of the earlier ones, and makes the hits dearer */
};

struct covered_thread {
	int32_t tid;
	bool is_marked;
	uint64_t opened_at;
	uint64_t settled_at; /* since when it is known to be in no clone from before; or 0 */
	UT_hash_handle hh;
};

struct attacher {
	struct perf_events *perf;
	struct arena arena;
	struct covered_thread *threads;
	struct rings rings;
	VEC(int) markers;
	size_t late_threads; /* that had to be opened after the first listing */
};

static uint64_t now(const struct attacher *attacher)
{
	return session_clock(attacher->perf->engine->session);
}

static struct covered_thread *find(const struct attacher *attacher, int32_t tid)
{
	struct covered_thread *thread;
	HASH_FIND_INT(attacher->threads, &tid, thread);
	return thread;
}

static struct covered_thread *add(struct attacher *attacher, struct covered_thread covered)
{
	struct covered_thread *thread = arena_copy(&attacher->arena, &covered, sizeof(covered));
	HASH_ADD_INT(attacher->threads, tid, thread);
	return thread;
}

static struct covered_thread *add_heir(struct attacher *attacher, int32_t tid)
{
	enum { FROM_BIRTH = 1 };
	return add(attacher, (struct covered_thread){ .tid = tid, .is_marked = true, .settled_at = FROM_BIRTH });
}

/* A sample in user mode, or the end of a clone, also shows that the thread has settled. */
static struct error *on_marker(void *context, const struct ring *ring, const struct perf_event_header *record)
{
	(void)ring;
	struct attacher *attacher = context;
	bool is_sample = record->type == PERF_RECORD_SAMPLE, is_fork = record->type == PERF_RECORD_FORK;
	if (!is_sample && !is_fork && record->type != PERF_RECORD_SWITCH)
		return NULL;
	const int32_t *ids = (const int32_t *)(record + 1);
	int32_t tid = is_sample || is_fork ? ids[3] : ids[1];
	uint64_t time = record_time(record);
	struct covered_thread *thread = find(attacher, tid);
	thread = thread ? thread : add_heir(attacher, tid);
	if (is_fork && thread->settled_at && thread->settled_at < time && !find(attacher, ids[2]))
		add_heir(attacher, ids[2]);
	if ((is_sample || is_fork) && !thread->settled_at && time > thread->opened_at)
		thread->settled_at = time;
	return NULL;
}

/* A lost marker record only means that a thread is opened needlessly. */
static void ignore_overflow(void *context, struct ring *ring, uint64_t from)
{
	(void)context, (void)ring, (void)from;
}

static void read_markers(struct attacher *attacher)
{
	rings_drain(&attacher->rings);
	error_free(rings_deliver(&attacher->rings, UINT64_MAX - 1));
}

static struct error *open_marker_rings(struct attacher *attacher)
{
	struct rings *rings = &attacher->rings;
	*rings = (struct rings){ .on_overflow = ignore_overflow, .on_record = on_marker, .context = attacher };
	rings->items = ARENA_ARRAY(&attacher->arena, struct ring, attacher->perf->cpu_count);
	while (rings->count < attacher->perf->cpu_count) {
		struct ring *ring = &rings->items[rings->count++];
		*ring = (struct ring){ .size = MARKER_RING_SIZE };
		TRY(ring_open(ring, (int)(ring - rings->items)));
	}
	return NULL;
}

static struct error *mark(struct attacher *attacher, struct covered_thread *thread)
{
	struct perf_event_attr marker = { .type = PERF_TYPE_SOFTWARE,
		                          .config = PERF_COUNT_SW_CPU_CLOCK,
		                          .sample_period = SAMPLE_PERIOD_NS,
		                          .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		                          .inherit = 1,
		                          .exclude_kernel = 1,
		                          .task = 1,
		                          .context_switch = 1,
		                          .sample_id_all = 1,
		                          .use_clockid = 1,
		                          .clockid = CLOCK_MONOTONIC };
	if (thread->is_marked)
		return NULL;
	thread->is_marked = true;
	if (!attacher->rings.count)
		TRY(open_marker_rings(attacher));
	for (size_t cpu = 0; cpu < attacher->rings.count; cpu++) {
		if (!attacher->rings.items[cpu].control)
			continue;
		int fd = perf_open(&marker, thread->tid, (int)cpu);
		if (fd < 0)
			return errno == ESRCH ? NULL : perf_open_error(errno, "an event to follow new threads");
		PUSH(&attacher->arena, &attacher->markers, fd);
		TRY(ring_connect(&attacher->rings.items[cpu], fd));
	}
	return NULL;
}

static struct error *open_thread(struct attacher *attacher, int32_t tid, bool is_late)
{
	TRY(signals_check_stop());
	TRY(targets_open_thread(attacher->perf, tid));
	struct covered_thread *thread =
		add(attacher, (struct covered_thread){ .tid = tid, .opened_at = now(attacher) });
	attacher->late_threads += is_late;
	attacher->perf->may_be_doubled |= is_late;
	return is_late ? mark(attacher, thread) : NULL;
}

/* A thread that sleeps is in no clone. One that runs must show it by a marker record, which is waited for. */
static struct error *settle(struct attacher *attacher, bool *are_settled)
{
	*are_settled = true;
	for (struct covered_thread *thread = attacher->threads; thread; thread = thread->hh.next) {
		if (!thread->settled_at) {
			char state = proc_stat(thread->tid).state;
			if ((state != 'R' && state != 'D') || now(attacher) - thread->opened_at > LONGEST_CLONE_NS)
				thread->settled_at = now(attacher);
		}
		*are_settled &= thread->settled_at != 0;
		if (!thread->settled_at || attacher->late_threads)
			TRY(mark(attacher, thread));
	}
	return NULL;
}

struct pass {
	bool has_opened;
	bool is_whole; /* the listings had as many threads as the processes */
};

/* Without one, /proc would seem to list no threads, and so none that lack the events. */
static struct error *need_free_descriptor(void)
{
	AUTO_CLOSE int fd = open("/", O_PATH | O_CLOEXEC);
	return fd < 0 ? error_errno(errno, "cannot list the threads") : NULL;
}

/* The newest first, as they have the most time left. */
static struct error *open_new_threads(struct attacher *attacher, int32_t pid, bool is_late, struct pass *pass)
{
	AUTO_ARENA struct arena arena = { 0 };
	TRY(need_free_descriptor());
	uint64_t before = proc_status_field(pid, "Threads", 10);
	number_list tids = proc_threads(&arena, pid);
	read_markers(attacher);
	for (size_t i = tids.count; i-- > 0;) {
		if (find(attacher, (int32_t)tids.items[i]))
			continue;
		pass->has_opened = true;
		TRY(open_thread(attacher, (int32_t)tids.items[i], is_late));
		read_markers(attacher);
	}
	pass->is_whole &= tids.count >= MIN(before, proc_status_field(pid, "Threads", 10));
	return NULL;
}

static struct error *open_processes(struct attacher *attacher, bool is_late, struct pass *pass)
{
	*pass = (struct pass){ .is_whole = true };
	FOR_EACH(pid, &attacher->perf->attached)
		TRY(open_new_threads(attacher, (int32_t)*pid, is_late, pass));
	return NULL;
}

number_list perf_new_descendants(struct perf_events *perf)
{
	number_list descendants = proc_descendants(&perf->arena, &perf->attached), new = { 0 };
	number_list *left_out = &perf->engine->left_out;
	FOR_EACH(pid, &descendants) {
		if (number_list_has(left_out, *pid))
			continue;
		bool is_left_out = number_list_has(left_out, (uint64_t)proc_stat((pid_t)*pid).parent);
		PUSH(&perf->arena, is_left_out ? left_out : &new, *pid);
	}
	return new;
}

/* Returns whether any of them may lack the events. */
static bool add_new_children(struct attacher *attacher)
{
	struct perf_events *perf = attacher->perf;
	number_list children = perf_new_descendants(perf);
	size_t before = perf->attached.count;
	read_markers(attacher);
	FOR_EACH(pid, &children)
		if (!find(attacher, (int32_t)*pid))
			PUSH(&perf->arena, &perf->attached, *pid);
	return perf->attached.count > before;
}

/* Without new threads, only a loaded machine can make it slow. */
static bool is_hopeless(const struct attacher *attacher, uint64_t start)
{
	uint64_t patience = attacher->late_threads ? PATIENCE_NS : 10 * (uint64_t)PATIENCE_NS;
	return attacher->late_threads >= MOST_LATE_THREADS || now(attacher) - start > patience;
}

static struct error *catch_up(struct attacher *attacher, bool *is_done)
{
	uint64_t start = now(attacher);
	for (unsigned clean_passes = 0; !*is_done && !is_hopeless(attacher, start);) {
		bool are_settled;
		struct pass pass;
		TRY(signals_check_stop());
		TRY(settle(attacher, &are_settled));
		TRY(open_processes(attacher, true, &pass));
		if (pass.has_opened || !are_settled)
			clean_passes = 0;
		else
			clean_passes += pass.is_whole;
		if (!are_settled && !pass.has_opened)
			usleep(SAMPLE_PERIOD_NS / 1000);
		if (clean_passes >= CLEAN_PASSES) {
			*is_done = !add_new_children(attacher);
			clean_passes = 0;
		}
	}
	return NULL;
}

static struct error *open_for_all(struct perf_events *perf, const char *cause)
{
	targets_close(perf);
	bool is_first = !perf->first_new_source;
	FOR_EACH_NEW_SOURCE(source, perf) {
		source->attributes.inherit = 0;
		source->has_strangers = !is_first;
	}
	perf->may_be_doubled &= !is_first;
	perf->keeps_to_family = is_first;
	TRY(targets_open_thread(perf, -1));
	session_note(perf->engine->session,
	             "%s; so the probes are set in every process that has the probed code, and slow it, though only "
	             "yours are recorded",
	             cause);
	return NULL;
}

static struct error *attach(struct attacher *attacher, bool *is_done)
{
	struct perf_events *perf = attacher->perf;
	FOR_EACH(pid, &perf->attached) {
		size_t before = perf->descriptors.count;
		struct pass pass = { 0 };
		TRY(open_new_threads(attacher, (int32_t)*pid, false, &pass));
		bool is_required = !perf->first_new_source && number_list_has(&perf->engine->options->pids_by_id, *pid);
		if (is_required && before == perf->descriptors.count && !proc_is_alive((pid_t)*pid))
			return error_errno(ESRCH, "cannot attach to process %" PRIu64, *pid);
	}
	/* One process may be another's new child. */
	perf->may_be_doubled |= perf->attached.count > 1;
	return catch_up(attacher, is_done);
}

struct error *perf_attach_again(struct perf_events *perf, const number_list *family)
{
	struct attacher attacher = { .perf = perf };
	perf->attached.count = 0;
	FOR_EACH(pid, family)
		PUSH(&perf->arena, &perf->attached, *pid);
	bool is_done = false;
	struct error *error = attach(&attacher, &is_done);
	FOR_EACH(marker, &attacher.markers)
		close_descriptor(marker);
	rings_free(&attacher.rings);
	HASH_CLEAR(hh, attacher.threads);
	arena_free(&attacher.arena);
	if (error && error->code == EMFILE) {
		error_free(error);
		return open_for_all(perf,
		                    "there are too few descriptors to attach to each thread (raise 'ulimit -Hn')");
	}
	return error || is_done
	               ? error
	               : open_for_all(perf, "threads start and end faster than they can be attached one by one");
}

struct error *perf_attach(struct perf_events *perf)
{
	const struct run_options *options = perf->engine->options;
	number_list pids = run_targets(&perf->arena, options);
	if (!options->takes_children)
		perf->engine->left_out = proc_descendants(&perf->arena, &pids);
	return perf_attach_again(perf, &pids);
}
