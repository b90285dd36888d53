/*
 * Subcaptures (value/capture/subcapture.h), as routines that call each other. A routine only finds what to read: it
 * logs each read with its address, and the recorder runs the subcapture over that log. Of a search, only the result is
 * logged. Where turns or room run out, or anything is undecided, the stub asks, so no value is cut short for it.
 *
 * A routine's steps are below WORK, after a struct call_frame that its caller has filled.
 */
#pragma once

#include "arch/x86/stub/site_code.h"

/* From the step's guard on. It goes to `fails` if the call is not made. */
void stub_compile_call(const struct site_code *site, step_id id, struct code_label *fails);
/* The routines that the calls so far need. */
void stub_compile_callees(struct assembler *code, struct runtime *runtime, uint64_t bias);
