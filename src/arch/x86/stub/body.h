/* The code that does one hit at one place. A trampoline calls it, and it returns with every register as it was. */
#pragma once

#include "arch/x86/stub/calls.h"
#include "arch/x86/stub/reads.h"

enum hook_action {
	HOOK_NOTHING,
	HOOK_FORGETS_PAGES, /* the call may make memory unreadable */
	HOOK_ASKS,
	HOOK_TRAPS, /* the tracer needs the thread stopped */
};

struct hook_case {
	int32_t first_argument;
	enum hook_action action;
};

/* What a place does besides its sites, at a function of the program that the engine must hear of. */
struct stub_hook {
	enum hook_action action;       /* at every call */
	const struct hook_case *cases; /* up to one with HOOK_NOTHING; or NULL */
};

struct stub_place {
	uint32_t number; /* for its records */
	const struct place_layout *layout;
	struct stub_context context;
	uint64_t bias;
	struct stub_hook hook;
};

/* Returns where it starts. After the last, call stub_compile_callees. */
struct code_label stub_compile_body(struct assembler *code, struct runtime *runtime, const struct stub_place *place);
