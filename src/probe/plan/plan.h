/* What a run will probe and read. Once made it never changes, and it needs no debug info. */
#pragma once

#include "image/image.h"
#include "probe/config/config.h"
#include "probe/plan/spans.h"
#include "probe/plan/traced_event.h"
#include "value/capture/program.h"
#include "value/hit.h"

enum { DEFAULT_MAX_SITES = 50000, DEFAULT_STRING_SIZE = 256 };

/* One spec. */
struct probe {
	size_t index;  /* in the plan */
	size_t number; /* in the run, which may have earlier plans */
	const struct request *request;
	const char *name; /* its NAME, else its PLACE as typed */
	struct image *image;
	bool is_scope; /* it is hidden, and follows the calls of a function that a within() names */
	bool begins_spans, ends_spans;
};

typedef VEC(const struct probe *) probe_list;
typedef VEC(const struct site_info *) site_info_list;

/* Sites at one address act in this order. record/session/pairing.c has what each does. */
enum site_role {
	SITE_NONLOCAL_EXIT, /* in the code of exceptions, longjmp and the like; any one probe has them for all */
	SITE_AFTER_CALL,    /* where a call that left by a SITE_TAIL_CALL_OUT comes back to */
	SITE_TAIL_TARGET,   /* the entry of a function that a probed one may tail-call */
	SITE_ENTRY,         /* saves the entry state for the call's later sites */
	SITE_HIT,
	SITE_UNSEEN_CALL,   /* an inlined copy, whose return cannot be seen */
	SITE_TAIL_CALL,     /* to code whose returns are probed */
	SITE_TAIL_CALL_OUT, /* to anywhere else */
	SITE_POLL_END,      /* a return of the function that polls a future, which may be ready by then */
	SITE_RETURN,
	SITE_BYPASS, /* cancels the next hit of another site */
};

/* The saved words of a SITE_POLL_END. Either of the last two says whether this was the last poll. */
enum poll_word { POLL_FUTURE, POLL_HAS_RETURNED, POLL_IS_READY, POLL_WORDS };

/* What a SITE_NONLOCAL_EXIT is at. */
enum nonlocal_step {
	NONLOCAL_THROW,
	NONLOCAL_CATCH,
	NONLOCAL_JUMP,
	NONLOCAL_LANDING, /* of a longjmp */
	NONLOCAL_GO_RECOVERY,
	NONLOCAL_GO_EXIT,
	NONLOCAL_THREAD_EXIT,
	NONLOCAL_CANCEL, /* of another thread */
};

/* The values of a NONLOCAL_THROW; a catch has the first. The types are mangled, and the class says which one holds. */
enum thrown_value { THROWN_ADDRESS, THROWN_CLASS, THROWN_TYPE, THROWN_ORIGINAL_TYPE };

/* "GNUCC++" and "CLNGC++". The last byte is 1 in what std::rethrow_exception throws, which points to the original. */
#define EXCEPTION_CLASS_GNU UINT64_C(0x474e5543432b2b00)
#define EXCEPTION_CLASS_LLVM UINT64_C(0x434c4e47432b2b00)

/* What the entry sites of one function save, once for each call. */
struct entry_state {
	unsigned id;
	bool awaits_return;       /* such a call's stack is taken at its entry */
	bool is_future;           /* the call is an async fn's, and its entry's frame is the future's address */
	bool may_return_unseen;   /* some of the function's code is not known */
	address_list after_calls; /* of its SITE_AFTER_CALLs, sorted */
	/* For the record of a FUNC() that never returns; else NULL. The program has the condition and the values. */
	const struct site_info *info;
	const struct capture *if_unfinished;
};

/* The machine function that a site is in. */
struct host_function {
	struct image *image;
	const char *name;
	uint64_t entry;
	uint64_t start, end;           /* of the stretch of its code that has the site */
	const char *less_optimisation; /* from advice_to_rebuild */
};

/* How a bypass finds the hit that it cancels. */
enum bypassing { BYPASSED_NEVER, BYPASSED_BY_FRAME, BYPASSED_BY_THREAD };

/* One thing to do at one address. */
struct site {
	enum site_role role;
	unsigned id;    /* in the order in which they were made */
	unsigned group; /* the sites that serve one function of one probe work together, or not at all */
	const struct probe *probe;
	const char *func; /* that it serves */
	struct host_function host;
	uint64_t address;
	const struct traced_event *event; /* in place of code, with its id for an address; or NULL */
	unsigned watched_size;            /* of the data at `address`, if it is a watchpoint; else 0 */
	uint64_t semaphore;               /* an SDT probe's, or 0 */
	bool is_fixed;                    /* it may not move: the user asked for this very address, say */
	bool after_return;                /* a kretprobe on the function at `address` */
	bool is_foreign;                  /* in another function, so that it matters only after a tail call */
	enum bypassing bypassing;
	frame_list own_frames; /* as source_frames gives them, if the address alone would name others */
	const struct capture *capture;
	const struct entry_state *state;       /* that it saves, reads or ends; or NULL */
	const struct entry_state *saved_words; /* that has its program's STEP_SAVED_WORDs; or NULL */
	union {
		/* Of a role that reports. Its values are the arguments, then a call's result or spans' keys. */
		const struct site_info *info;
		const struct site *cancels; /* of SITE_BYPASS */
		enum nonlocal_step nonlocal_step;
	};
};

typedef VEC(const struct site *) site_list;

struct plan {
	struct image_set *images;
	size_t string_size;
	probe_list probes;
	site_list sites;       /* as site_compare orders them */
	site_list watchpoints; /* which are not among those */
	site_info_list infos;
	span_edge_list span_edges; /* like the infos, they start with those of earlier plans */
	span_site_list span_sites;
	bool sees_nonlocal_exits; /* wherever they could leave its calls */
	unsigned last_id, group_count;
};

/* Of a value that is not read, since the output would not look at it. */
extern const struct reason reason_unwanted;

/* "isprime+0x4", for messages. */
const char *site_describe(struct arena *arena, const struct site *site);
/* The line of FUNC:* that it serves, which can do without the other lines; else 0. */
unsigned site_own_line(const struct site *site);
/* For pointers to sites: by image, address, probe and role. */
int site_compare(const void *left, const void *right);
/* The sites from `first` on that share its address. */
site_list plan_sites_at(const struct plan *plan, size_t first);
/* Points the error at the probe's PLACE. */
struct error *probe_error(const struct probe *probe, struct error *error);

static inline bool probe_has_spans(const struct probe *probe)
{
	return probe->begins_spans || probe->ends_spans;
}

static inline bool site_reports(const struct site *site)
{
	enum site_role role = site->role;
	return role == SITE_HIT || role == SITE_RETURN || role == SITE_TAIL_CALL_OUT || role == SITE_AFTER_CALL;
}

/* Any other site opens, ends or cancels something in the recorder, which must hear of it whatever its condition says.
 */
static inline bool site_only_reports(const struct site *site)
{
	if (site->bypassing != BYPASSED_NEVER || site->capture->guard)
		return false;
	return site->role == SITE_HIT || (site->role == SITE_RETURN && !site->state && !site->is_foreign);
}

/* Of a site that reports, and whose probe has spans. */
static inline const struct span_place *site_span_place(const struct site *site)
{
	return CONTAINER_OF(site->info, const struct span_place, info);
}

static inline bool site_takes_stack(const struct site *site)
{
	if (site->probe->is_scope || (site->probe->ends_spans && !site->probe->begins_spans))
		return false;
	if (site->state && site->state->awaits_return)
		return site->role == SITE_ENTRY;
	return site_reports(site);
}

static inline struct image *site_image(const struct site *site)
{
	return site->host.image;
}

static inline bool sites_share_address(const struct site *left, const struct site *right)
{
	return site_image(left) == site_image(right) && left->address == right->address;
}
