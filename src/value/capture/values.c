#include "value/capture/values.h"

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
		common = i == 0 || (common && reason_equal(reason, common)) ? reason : NULL;
	}
	value->children = parts;
	return common;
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
		reason = make_group(run, emit, value);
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
	else if (emit->view)
		value->view = make_view(run, emit->view);
	return reason;
}

struct value *capture_values(const struct capture_run *run)
{
	struct value *values = ARENA_ARRAY(run->scratch, struct value, run->capture->value_count);
	for (size_t i = 0; i < run->capture->value_count; i++)
		make_value(run, &run->capture->emits[i], &values[i]);
	return values;
}
