/*
 * The C library's functions that change what stubs rely on. Each gets a jump like a probe's, and is heard of before it
 * acts: a seccomp filter may forbid a stub's system call, a page that was readable may go, a thread may get a new name.
 */
#pragma once

#include "arch/x86/stub/body.h"
#include "record/ptrace/ptrace_engine.h"

enum intercepted_call { INTERCEPTS_MAPPING, INTERCEPTS_PRCTL, INTERCEPTS_ANY_CALL, INTERCEPTS_RENAMING };

struct interception {
	const char *function;
	enum intercepted_call call;
};

/* What one call is about to do. */
struct call_effects {
	bool forgets_pages, installs_filter, opens_userfaultfd;
	uint64_t new_name;       /* its address, or 0 */
	bool cuts_name;          /* else one that is too long is refused */
	uint64_t renamed_thread; /* its thread pointer */
};

void interceptions_add(struct tracer *tracer, struct traced_file *file);
bool interceptions_are_in(const struct maps_line *line);
struct stub_hook interception_hook(const struct breakpoint *breakpoint);
struct call_effects interception_read(const struct interception *interception, const struct machine *machine);

static inline bool interception_sees_filters(const struct interception *interception)
{
	return interception && (interception->call == INTERCEPTS_PRCTL || interception->call == INTERCEPTS_ANY_CALL);
}
