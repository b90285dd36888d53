/*
 * Comparing a string with a literal or a glob in BPF. A glob is not matched in full. BPF settles the hits that lack its
 * literal start, or its longest literal run, which are nearly all of those that fail; the recorder matches the rest.
 */
#pragma once

#include "tracefs/bpf/body/site_code.h"

/* The home of $comm, with zeros after the name. */
enum { COMPARED_COMM_SIZE = 16 };

/* These take a STEP_OPERATION on strings. */
bool texts_can_compare(const struct step *steps, const struct step *step);
size_t texts_weight(const struct step *steps, const struct step *step);

void compile_text_step(const struct site_code *site, step_id id);
