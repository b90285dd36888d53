/* What an engine can do. The planner is given one of these, and asks nothing else about the engine. */
#pragma once

#include "image/image.h"
#include "value/capture/gaps.h"

struct site;

struct abilities {
	const char *name;
	bool probes_kernel;
	/* Values are computed from what was read. Without this they are left to tools that know only tracefs. */
	bool has_recorder;
	/* It does STEP_TLS. For any other, the planner spells out the way from the thread pointer. */
	bool finds_thread_locals;
	/* Why the instruction cannot be probed, or NULL. */
	const char *(*refusal)(const struct image *image, const struct instruction *instruction);
	/* Whether no other instruction would cost less. */
	bool (*is_cheap)(const struct image *image, const struct instruction *instruction);
	bool (*reads_register)(const struct arch *arch, unsigned number);
	/* The steps that it could not do, if the site were alone at its address. It may be NULL, or give NULL. */
	step_gaps (*unreadable_steps)(struct arena *arena, const struct site *site, size_t string_size);
};

typedef VEC(const struct abilities *) abilities_list;
