#include "value/capture/program.h"

/* An operand that may be NO_STEP comes last. */
step_id step_operand(const struct step *step, size_t index)
{
	step_id operands[3] = { NO_STEP };
	switch (step->kind) {
	case STEP_LOAD:
		operands[0] = step->load.base;
		break;
	case STEP_COPY:
		operands[0] = step->copy.access.base;
		operands[1] = step->copy.bounds.length;
		break;
	case STEP_CONTEXT:
		operands[0] = step->stack_pointer;
		break;
	case STEP_OPERATION:
		operands[0] = step->binary.left;
		operands[1] = step->binary.right;
		break;
	case STEP_SELECT:
		operands[0] = step->select.condition;
		operands[1] = step->select.then;
		operands[2] = step->select.otherwise;
		break;
	case STEP_SPELL:
		if (index < step->spell.count)
			return step->spell.characters[index];
		return index == step->spell.count ? step->spell.bounds.length : NO_STEP;
	case STEP_CALL:
		return index < step->call.count ? step->call.arguments[index] : NO_STEP;
	case STEP_STOP_UNLESS:
		operands[0] = step->condition;
		break;
	default:
		break;
	}
	return index < COUNT_OF(operands) ? operands[index] : NO_STEP;
}

bool capture_step_uses(const struct capture *capture, step_id id, enum step_kind kind)
{
	const struct step *step = &capture->steps[id];
	for (size_t i = 0; step_operand(step, i); i++)
		if (capture_step_uses(capture, step_operand(step, i), kind))
			return true;
	return step->kind == kind;
}

bool capture_has_step(const struct capture *capture, enum step_kind kind)
{
	for (step_id id = 1; id <= capture->last; id++)
		if (capture->steps[id].kind == kind)
			return true;
	return false;
}
