/*
 * The memory that the walker logged at one hit. The recorder runs the subcaptures over it as it would over a stopped
 * thread. Each read has its address, so if the two ever went different ways, a value would be marked and not wrong.
 */
#pragma once

#include "tracefs/bpf/machine/shared.h"
#include "value/capture/run.h"

#define NOT_LOGGED UNREACHABLE("the kernel reads only so much in one hit, or it changed meanwhile; ask for less")

/* It starts zeroed, and is filled in by its first read. */
struct snapshot {
	const struct logged_read **reads; /* in the walker's order */
	size_t count, next;
};

/* A STEP_LOAD or a STEP_COPY of a subcapture. */
void snapshot_read(struct snapshot *snapshot, const struct hit_record *record, const struct capture_run *run,
                   const struct step *step, struct logged *result);
