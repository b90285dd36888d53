/* A run as a stream of records. A live run and a recording feed the same sinks. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "value/value.h"

enum hit_kind { HIT_PROBE, HIT_CALL, HIT_SAMPLE, HIT_SPAN };

/* One place that reports hits. Strings other than `probe` may be NULL. */
struct site_info {
	size_t index; /* in run_info.sites, and on through those that are added */
	enum hit_kind kind;
	const char *probe; /* the spec's NAME, else its PLACE as typed */
	const char *spec;
	const char *func;
	const char *dso; /* a path, "[kernel]", or a module's name in brackets */
	const char *build_id;
	const char *file;
	unsigned line;
	uint64_t address; /* as linked */
	bool inlined;
	bool shows_place; /* its probe stands for many lines, so text says which this is */
	const struct shape *const *args;
	size_t arg_count;
	const struct shape *retval; /* of a call; NULL for void */
	const char *host;           /* where several recordings are read as one; else the run's */
};

/* Its records are written at their end, and have a duration. */
static inline bool site_lasts(const struct site_info *site)
{
	return site->kind == HIT_CALL || site->kind == HIT_SPAN;
}

struct stack_frame {
	uint64_t address;   /* at run time */
	const char *symbol; /* these three are NULL where not known */
	const char *dso;
	const char *file;
	uint64_t offset; /* from the symbol; unused without one, and in an inlined frame */
	unsigned line;   /* or 0 */
	bool inlined;    /* into the next frame, which has the same address */
};

typedef VEC(struct stack_frame) frame_list;

#define NOTE_UNFINISHED NOTE_UNREACHABLE ": unfinished"

/* Valid only during the call that delivers it. */
struct hit {
	const struct site_info *site;
	uint64_t ns; /* since the run began; a call's is its return, and a span's its end */
	int32_t pid, tid;
	uint64_t goroutine; /* the address of its g, where the run records calls in Go; else 0 */
	bool has_cpu;
	int32_t cpu;                /* at `ns` */
	const char *comm;           /* any bytes */
	const struct value *args;   /* site->arg_count of them */
	const struct value *retval; /* where site->retval is set */
	bool has_duration;          /* false for a call whose end could not be seen */
	uint64_t duration_ns;
	uint64_t began_ns; /* of a call without a duration; 0 if that is not known either */
	/* Why this call or span never ended; or NULL. What its end would have read is missing. It is no hit. */
	const char *why_unfinished;
	const struct stack_frame *where; /* of a sample */
	const struct stack_frame *stack; /* innermost first; NULL without --stack */
	size_t stack_depth;
	const char *stack_note; /* why the stack ends early, or NULL */
};

enum stack_need { STACK_UNUSED, STACK_CALLER, STACK_WHOLE };

/* What the output will look at, so that a run need take no more. A zeroed one takes every value. */
struct hit_needs {
	enum stack_need stack; /* even without -g. STACK_CALLER is the first two frames */
	bool has_only_keys;    /* no value is looked at but those that `keys` name */
	string_list keys;      /* as tables name them */
};

/* Whether a table has that built-in key, which may be written with a $. */
static inline bool hit_needs_key(const struct hit_needs *needs, const char *name)
{
	FOR_EACH(key, &needs->keys)
		if (same_text(*key + (**key == '$'), name))
			return true;
	return false;
}

struct run_info {
	const char *host, *kernel, *engine;
	const char *command; /* the program's short name, or NULL if none was started */
	string_list specs;   /* as given; a span's site names only the one that begins it */
	uint64_t realtime_ns;
	const struct site_info *const *sites;
	size_t site_count;
	bool more_sites; /* may follow, so a table's key that none of these has is not yet an error */
};

struct run_totals {
	uint64_t hits, lost, filtered, unjudged, unpaired;
	uint64_t samples, lost_samples; /* apart from the hits */
	bool is_partial;                /* of several recordings, one was cut short: it adds only what it holds */
	bool has_exit;
	int exit;   /* 128+N for a signal */
	int signal; /* or 0 */
};

/* Calls come as: start; any of add_sites, hit, lost, note, advance and flush; end. After an error, only destroy. */
struct sink {
	struct error *(*start)(struct sink *sink, const struct run_info *run); /* `run` outlives the sink's end */
	/* Their indexes go on from those before. The sites must outlive the sink's end; the array need not. */
	struct error *(*add_sites)(struct sink *sink, const struct site_info *const *sites, size_t count);
	struct error *(*hit)(struct sink *sink, const struct hit *hit);
	struct error *(*lost)(struct sink *sink, uint64_t ns, uint64_t count);
	/* Something that a reader of the recording must know. The live user has been told already. */
	struct error *(*note)(struct sink *sink, uint64_t ns, const char *text);
	/* In a live run, before each flush: the records up to this time have all come. It may be NULL. */
	struct error *(*advance)(struct sink *sink, uint64_t ns);
	/* Comes about every 20 ms: write out what is buffered. */
	struct error *(*flush)(struct sink *sink);
	/* `totals` is NULL for a recording that was cut short. */
	struct error *(*end)(struct sink *sink, const struct run_totals *totals);
	void (*destroy)(struct sink *sink);
};
