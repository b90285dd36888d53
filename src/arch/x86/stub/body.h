/* The code that does one hit at one place. A trampoline calls it, and it returns with every register as it was. */
#pragma once

#include "arch/x86/stub/calls.h"
#include "arch/x86/stub/reads.h"

enum { MOST_ASKED_VALUES = 5 };

/* What a place does besides its sites, for a function of the program that the engine must hear of. */
struct stub_hook {
	bool traps;         /* the tracer needs the thread stopped */
	bool forgets_pages; /* it may make memory unreadable */
	bool asks;
	/* If there are any, it asks only where the register has one of them in its low half. */
	unsigned asked_register;
	int32_t asked_values[MOST_ASKED_VALUES];
	size_t asked_count;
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
