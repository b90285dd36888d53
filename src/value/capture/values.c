#include "value/capture/values.h"

#include "value/capture/subcapture.h"

static const struct reason too_far = { REASON_UNREACHABLE, NOTE_UNREACHABLE ": too deep or too much to show" };

static const struct reason *make_value(const struct capture_run *run, const struct emit *emit, struct value *value);

static void name_enumerator(const struct emit *emit, struct value *value)
{
	const struct enumerator *names = emit->number.names;
	size_t after = count_up_to(names, emit->number.name_count, sizeof(*names), value->low);
	if (after && names[after - 1].value == value->low) {
		value->text = names[after - 1].name;
		value->length = strlen(value->text);
	}
}

static const struct reason *make_number(const struct capture_run *run, const struct emit *emit, struct value *value)
{
	const struct logged *low = &run->log[emit->number.low], *high = &run->log[emit->number.high];
	if (low->reason || high->reason)
		return low->reason ? low->reason : high->reason;
	value->low = low->word;
	if (emit->number.high)
		value->high = high->word;
	else if (emit->shape->is_signed && (int64_t)value->low < 0)
		value->high = UINT64_MAX;
	if (emit->shape->kind == SHAPE_FLOAT)
		value->real = real_from_bits(value->low);
	if (emit->number.name_count)
		name_enumerator(emit, value);
	return NULL;
}

static const struct reason *make_string(const struct capture_run *run, const struct emit *emit, struct value *value)
{
	const struct logged *string = &run->log[emit->string.step];
	uint64_t room;
	bool is_full = capture_word(run, emit->string.room, &room) && room <= string->word;
	value->text = string->bytes;
	value->length = is_full ? room : string->word;
	value->note = string->is_truncated && !is_full ? NOTE_TRUNCATED : NULL;
	return string->reason;
}

static const struct value *make_view(const struct capture_run *run, const struct emit *emit)
{
	struct value *view = ARENA_NEW(run->scratch, struct value);
	if (emit->kind != EMIT_GROUP || !emit->group.renderer) {
		make_value(run, emit, view);
		return view;
	}
	struct value *parts = ARENA_ARRAY(run->scratch, struct value, emit->group.count);
	for (size_t i = 0; i < emit->group.count; i++)
		make_value(run, &emit->group.parts[i], &parts[i]);
	struct rendering rendering = { run->scratch, parts, emit->group.count, emit->group.renderer_data, &run->namer };
	view->shape = emit->shape;
	return emit->group.renderer->render(&rendering, view) ? view : NULL;
}

/* If every part is missing for one reason, so is the whole. */
static const struct reason *shared_reason(const struct reason *so_far, const struct reason *reason, size_t index)
{
	return index == 0 || (so_far && reason_equal(reason, so_far)) ? reason : NULL;
}

static const struct reason *make_group(const struct capture_run *run, const struct emit *emit, struct value *value)
{
	uint64_t length = emit->group.count + emit->group.is_truncated;
	if (emit->group.length && !capture_word(run, emit->group.length, &length))
		return run->log[emit->group.length].reason;
	value->count = MIN(length, emit->group.count);
	value->note = length > value->count ? NOTE_TRUNCATED : NULL;
	struct value *parts = ARENA_ARRAY(run->scratch, struct value, value->count);
	const struct reason *common = NULL;
	for (size_t i = 0; i < value->count; i++) {
		const struct reason *reason = make_value(run, &emit->group.parts[i], &parts[i]);
		common = shared_reason(common, reason, i);
	}
	value->children = parts;
	return common;
}

/* JSON has one null for all that is empty, so what holds only that is null itself. */
static void set_only_child(const struct capture_run *run, struct value *value, const struct value *child)
{
	value->is_null = child->is_null;
	value->count = !child->is_null;
	value->children = arena_copy(run->scratch, child, sizeof(*child));
}

static const struct reason *make_choice(const struct capture_run *run, const struct emit *emit, struct value *value)
{
	for (size_t i = 0; i < emit->group.count; i++) {
		const struct logged *condition = &run->log[emit->group.conditions[i]];
		if (condition->reason)
			return condition->reason;
		if (!condition->word)
			continue;
		if (emit->group.is_optional)
			return make_value(run, &emit->group.parts[i], value);
		struct value chosen = { 0 };
		const struct reason *reason = make_value(run, &emit->group.parts[i], &chosen);
		bool is_named = emit->shape->kind == SHAPE_VARIANT;
		value->low = i;
		set_only_child(run, value, &chosen);
		return is_named ? NULL : reason;
	}
	value->is_null = true;
	return emit->group.if_none;
}

static const struct reason *make_callees_value(const struct subcapture_run *inner, bool is_linked, struct value *value)
{
	if (!is_linked)
		return make_value(&inner->run, inner->run.capture->emits, value);
	struct value target = { 0 };
	const struct reason *reason = make_value(&inner->run, inner->run.capture->emits, &target);
	target.shape = inner->run.capture->emits->shape;
	*value = (struct value){ .shape = value->shape, .text = inner->callee->name };
	set_only_child(&inner->run, value, &target);
	return reason;
}

static const struct reason *make_elements(struct subcapture_run *loop, const struct emit *emit, struct value *value)
{
	VEC(struct value) elements = { 0 };
	const struct reason *common = NULL;
	while (subcapture_next(loop)) {
		struct value element = { .shape = emit->shape->children[0] };
		const struct reason *reason = make_callees_value(loop, emit->call.is_linked, &element);
		if (reason)
			element = (struct value){ .shape = element.shape, .missing = true, .note = reason->text };
		common = shared_reason(common, reason, elements.count);
		PUSH(loop->run.scratch, &elements, element);
	}
	value->children = elements.items;
	value->count = elements.count;
	/* An engine that has run out of room says nothing against the elements so far. */
	bool is_out_of_room = loop->failure && loop->failure->kind == REASON_UNREACHABLE && elements.count;
	value->note = loop->is_cut || is_out_of_room ? NOTE_TRUNCATED : NULL;
	return loop->failure && !is_out_of_room ? loop->failure : common == &too_far ? NULL : common;
}

static const struct reason *make_call(const struct capture_run *run, const struct emit *emit, struct value *value)
{
	const struct step *step = &run->capture->steps[emit->call.step];
	struct subcapture_run inner;
	if (run->log[emit->call.step].reason)
		return run->log[emit->call.step].reason;
	subcapture_begin(&inner, run, step);
	if (step->call.callee->kind == SUBCAPTURE_LOOP)
		return make_elements(&inner, emit, value);
	if (subcapture_next(&inner))
		return make_callees_value(&inner, emit->call.is_linked, value);
	return inner.failure ? inner.failure : &too_far;
}

static const struct reason *make_value(const struct capture_run *run, const struct emit *emit, struct value *value)
{
	const struct reason *reason = NULL;
	value->shape = emit->shape;
	switch (emit->kind) {
	case EMIT_MISSING:
		reason = emit->reason;
		break;
	case EMIT_NUMBER:
		reason = make_number(run, emit, value);
		break;
	case EMIT_STRING:
		reason = make_string(run, emit, value);
		break;
	case EMIT_GROUP:
		reason = emit->group.conditions ? make_choice(run, emit, value) : make_group(run, emit, value);
		break;
	case EMIT_CALL:
		reason = make_call(run, emit, value);
		break;
	case EMIT_SAVED:
		if (run->saved_values)
			*value = run->saved_values[emit->saved_index];
		else
			reason = ENTRY_NOT_SEEN;
		break;
	}
	if (reason)
		*value = (struct value){ .shape = emit->shape, .missing = true, .note = reason->text };
	if (emit->view && (!reason || emit->view->shape->style == STYLE_RESULTS))
		value->view = make_view(run, emit->view);
	return reason;
}

struct value *capture_values(struct capture_run *run)
{
	struct value *values = ARENA_ARRAY(run->scratch, struct value, run->capture->value_count);
	unsigned turns_left;
	run->turns_left = &turns_left;
	for (size_t i = 0; i < run->capture->value_count; i++) {
		turns_left = MOST_TURNS;
		make_value(run, &run->capture->emits[i], &values[i]);
	}
	run->turns_left = NULL;
	return values;
}
