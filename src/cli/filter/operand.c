#include "cli/filter/operand.h"

#include "dwarf/names/globals.h"
#include "value/capture/strings.h"

struct record {
	struct machine machine;
	const operand_list *operands;
	const struct hit *hit;
};

static struct logged read_text(const struct record *record, const struct expr *expr)
{
	if (expr->kind == EXPR_TEXT)
		return (struct logged){ .word = expr->number, .bytes = expr->text };
	const struct selection *selection = record->operands->items[expr->index].selection;
	struct value storage;
	const struct value *value =
		selection->field ? selection_value(selection, record->hit, &record->machine, &storage) : NULL;
	if (!value || value->missing || value->is_null)
		return (struct logged){ .reason = &reason_unreachable };
	return (struct logged){ .word = value->length,
		                .bytes = value->length ? value->text : "",
		                .is_truncated = value->note != NULL };
}

static const struct reason *compare_texts(const struct record *record, const struct expr *comparison, uint64_t *word)
{
	struct logged left = read_text(record, comparison->left), right = read_text(record, comparison->right);
	if (left.reason || right.reason)
		return &reason_unreachable;
	return string_compare(comparison->operation, &left, &right, word);
}

/* As in a spec, a name needs no qualifying. */
static bool has_name(const struct operand *operand, const struct value *value)
{
	bool is_enum = operand->selection->field->shape->kind == SHAPE_ENUM;
	const struct value *named = is_enum ? value : value->view;
	if (!named || !named->text)
		return false;
	AUTO_FREE char *own = xprintf("%.*s", (int)(is_enum ? enum_name_length(named) : named->length), named->text);
	const char *wanted = operand->name->text;
	bool matches = same_text(own, wanted) || same_text(path_last(own), is_enum ? path_last(wanted) : wanted);
	operand->name->was_seen |= matches;
	return matches;
}

static const struct reason *word_of(const struct operand *operand, const struct value *value, uint64_t *word)
{
	const struct shape *shape = operand->selection->field->shape;
	if (operand->kind == OPERAND_PRESENCE &&
	    (value->is_null || (value->missing && same_text(value->note, NOTE_NULL_POINTER)))) {
		*word = 0;
		return NULL;
	}
	if (value->missing || value->is_null)
		return &reason_unreachable;
	switch (operand->kind) {
	case OPERAND_LENGTH:
		*word = shape->kind == SHAPE_STRING ? value->length : value->count;
		return value->note ? &reason_truncated : NULL;
	case OPERAND_PRESENCE:
		*word = 1;
		return NULL;
	case OPERAND_NAMED:
		*word = has_name(operand, value);
		return NULL;
	case OPERAND_VARIANT:
		*word = value->low == operand->variant;
		return NULL;
	default:
		/* A float's digits were written to read back as that float, and not as the nearest double. */
		*word = shape->kind != SHAPE_FLOAT
		                ? value->low
		                : real_to_bits(shape->size == sizeof(float) ? (float)value->real : value->real);
		return NULL;
	}
}

static const struct reason *read_operand(const struct machine *machine, unsigned index, unsigned part, uint64_t *word)
{
	(void)part;
	const struct record *record = CONTAINER_OF(machine, const struct record, machine);
	const struct operand *operand = &record->operands->items[index];
	if (operand->kind == OPERAND_COMPARISON)
		return compare_texts(record, operand->comparison, word);
	if (!operand->selection->field)
		return &reason_unreachable;
	struct value storage;
	return word_of(operand, selection_value(operand->selection, record->hit, machine, &storage), word);
}

const struct reason *evaluate_on_record(const struct expr *expr, const operand_list *operands, const struct hit *hit,
                                        uint64_t *result)
{
	struct record record = { .machine.read_register = read_operand, .operands = operands, .hit = hit };
	return expr_evaluate(expr, &record.machine, result);
}
