/* The code of one step, of a site or of a subcapture. */
#pragma once

#include "arch/x86/stub/reads.h"

/* Stops and parameters are left to the caller. A subcapture has no context. */
void stub_compile_step(const struct site_code *site, const struct stub_context *context, step_id id);
