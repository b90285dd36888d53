/* What a run says about itself: what it probes, whom it leaves out, and why it may have seen nothing. */
#pragma once

#include "record/run.h"

/* "2 sites in /usr/bin/app, in process 7" */
const char *run_describe_probes(struct arena *arena, const struct run *run);
void run_note_left_out(const struct run *run, struct session *session);

/* At the end. */
void run_note_silence(const struct run *run, struct session *session);
void run_note_changed_files(const struct run *run, struct session *session);
void run_note_survivors(const struct run *run, struct session *session);
void run_note_fatal_trap(const struct run *run, struct session *session);
