/* The steps that read the program. No address is used before its page is known to be readable. */
#pragma once

#include "arch/x86/stub/site_code.h"

/* Where a body is, in one process. */
struct stub_context {
	uint64_t pc;
	unsigned red_zone;
	size_t tls_slot; /* of its file; TLS_SLOTS if it has none */
};

/* Whether the load needs no check: it is from the frame or the file's own data, at an address that is always known. */
bool stub_load_is_sure(const struct step *steps, const struct step *step);
void stub_get_stack_pointer(struct assembler *code, ZydisRegister to, const struct stub_context *context);
/* For STEP_REGISTER and STEP_TLS. */
void stub_compile_thread_read(const struct site_code *site, const struct stub_context *context, step_id id);
/* For STEP_LOAD, STEP_COPY and STEP_CALL. */
void stub_compile_memory_read(const struct site_code *site, step_id id);
/* Fills the struct copied_frame at `frame_at`. `goroutine` is the step that has it, or NO_STEP. */
void stub_compile_stack(const struct site_code *site, const struct stub_context *context, int frame_at,
                        step_id goroutine);
