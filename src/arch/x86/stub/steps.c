#include "arch/x86/stub/steps.h"

#include "arch/x86/stub/operations.h"

void stub_compile_step(const struct site_code *site, const struct stub_context *context, step_id id)
{
	const struct step *step = &site->steps[id];
	switch (step->kind) {
	case STEP_REGISTER:
	case STEP_TLS:
		if (context)
			stub_compile_thread_read(site, context, id);
		else
			GO(site->code, JMP, site->asks);
		break;
	case STEP_LOAD:
	case STEP_COPY:
	case STEP_CALL:
		stub_compile_memory_read(site, id);
		break;
	case STEP_CONTEXT:
		OP(site->code, MOV, reg(RAX), step->item == CONTEXT_PID ? IN_BLOCK(pid) : IN_BLOCK(tid));
		put_word(site, id, RAX);
		break;
	case STEP_OPERATION:
		stub_compile_operation(site, id);
		break;
	case STEP_SELECT:
		stub_compile_select(site, id);
		break;
	default: /* it is a constant */
		break;
	}
}
