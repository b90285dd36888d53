#include "value/capture/gaps.h"

static const struct reason *either(const struct reason *first, const struct reason *second)
{
	return first ? first : second;
}

/* What cannot fault can be read without knowing its address. */
static const struct reason *gap_of_access(const struct access *access, step_gaps gaps)
{
	return access->cannot_fault ? NULL : gaps[access->base];
}

static const struct reason *inherited_gap(const struct step *step, step_gaps gaps)
{
	switch (step->kind) {
	case STEP_MISSING:
		return step->reason;
	case STEP_LOAD:
		return gap_of_access(&step->load, gaps);
	case STEP_COPY:
		return either(gap_of_access(&step->copy.access, gaps), gaps[step->copy.bounds.length]);
	case STEP_OPERATION:
		return either(gaps[step->binary.left], gaps[step->binary.right]);
	case STEP_SELECT:
		return gaps[step->select.condition];
	case STEP_SPELL:
		return either(gaps[step->spell.bounds.length], gaps[step_operand(step, 0)]);
	case STEP_CALL:
		for (size_t i = 0; i < step->call.count; i++)
			if (gaps[step->call.arguments[i]])
				return gaps[step->call.arguments[i]];
		return NULL;
	default:
		return NULL;
	}
}

step_gaps capture_gaps(struct arena *arena, const struct capture *capture, step_gaps unreadable)
{
	const struct reason **gaps = ARENA_ARRAY(arena, const struct reason *, capture->last + 1);
	for (step_id id = 1; id <= capture->last; id++)
		gaps[id] = either(unreadable ? unreadable[id] : NULL, inherited_gap(&capture->steps[id], gaps));
	return gaps;
}

static const struct reason *first_gap_of_parts(const struct emit *group, step_gaps gaps, bool *wholly)
{
	const struct reason *first = NULL;
	for (size_t i = 0; i < group->group.count; i++) {
		bool part_wholly;
		const struct reason *gap = emit_first_gap(&group->group.parts[i], gaps, &part_wholly);
		*wholly &= gap && part_wholly && !group->group.conditions;
		first = either(first, gap);
	}
	return first;
}

static const struct reason *first_gap_as_laid_out(const struct emit *emit, step_gaps gaps, bool *wholly)
{
	*wholly = true;
	switch (emit->kind) {
	case EMIT_MISSING:
		return emit->reason;
	case EMIT_NUMBER:
		return either(gaps[emit->number.low], gaps[emit->number.high]);
	case EMIT_STRING:
		return gaps[emit->string.step];
	case EMIT_CALL:
		return gaps[emit->call.step];
	case EMIT_GROUP:
		if (emit->group.conditions && gaps[emit->group.conditions[0]])
			return gaps[emit->group.conditions[0]];
		return gaps[emit->group.length] ? gaps[emit->group.length] : first_gap_of_parts(emit, gaps, wholly);
	default:
		return NULL;
	}
}

/* A renderer uses only some of its parts at each hit, so only a gap in all of them is sure to be one in the view. */
const struct reason *emit_first_gap(const struct emit *emit, step_gaps gaps, bool *wholly)
{
	const struct reason *gap = first_gap_as_laid_out(emit, gaps, wholly);
	if (gap || !emit->view)
		return gap;
	gap = emit_first_gap(emit->view, gaps, wholly);
	bool is_sure = *wholly || emit->view->kind != EMIT_GROUP || !emit->view->group.renderer;
	*wholly = false;
	return is_sure ? gap : NULL;
}
