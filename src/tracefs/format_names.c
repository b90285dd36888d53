#include "tracefs/format_names.h"

#include <stdlib.h>

struct search {
	const char *field;
	const struct tep_print_arg *table;
	bool is_doubtful;
};

static const struct tep_print_arg *without_casts(const struct tep_print_arg *argument)
{
	while (argument && argument->type == TEP_PRINT_TYPE)
		argument = argument->typecast.item;
	return argument;
}

static bool is_operation(const struct tep_print_arg *argument, const char *sign)
{
	return argument && argument->type == TEP_PRINT_OP && same_text(argument->op.op, sign);
}

static bool is_field(const struct tep_print_arg *argument, const char *field)
{
	argument = without_casts(argument);
	return argument && argument->type == TEP_PRINT_FIELD && same_text(argument->field.name, field);
}

/* Whether it is made of constants, and of `field` if that is not NULL. */
static bool uses_only(const struct tep_print_arg *argument, const char *field)
{
	argument = without_casts(argument);
	if (!argument || argument->type == TEP_PRINT_NULL || argument->type == TEP_PRINT_ATOM)
		return true;
	if (argument->type == TEP_PRINT_OP)
		return uses_only(argument->op.left, field) && uses_only(argument->op.right, field);
	return field && is_field(argument, field);
}

/* A mask leaves each flag where it is, but makes another number of a symbol's. */
static bool is_table_of(const struct tep_print_arg *table, const char *field)
{
	if (table->type == TEP_PRINT_SYMBOL)
		return is_field(table->symbol.field, field);
	const struct tep_print_arg *operand = table->type == TEP_PRINT_FLAGS ? without_casts(table->flags.field) : NULL;
	if (!operand)
		return false;
	return is_field(operand, field) ||
	       (is_operation(operand, "&") && is_field(operand->op.left, field) && uses_only(operand->op.right, NULL));
}

static void find_tables(struct search *search, const struct tep_print_arg *argument, bool depends_on_others)
{
	argument = without_casts(argument);
	if (argument && argument->type == TEP_PRINT_OP) {
		find_tables(search, argument->op.left, depends_on_others);
		depends_on_others |= is_operation(argument, "?") && !uses_only(argument->op.left, search->field);
		find_tables(search, argument->op.right, depends_on_others);
	} else if (argument && is_table_of(argument, search->field)) {
		search->is_doubtful |= depends_on_others || search->table;
		search->table = argument;
	}
}

const struct field_names *format_names_of(struct arena *arena, const struct tep_event *event, const char *field)
{
	struct search search = { .field = field };
	for (const struct tep_print_arg *argument = event->print_fmt.args; argument; argument = argument->next)
		find_tables(&search, argument, false);
	if (!search.table || search.is_doubtful)
		return NULL;
	struct field_names *table = ARENA_NEW(arena, struct field_names);
	table->are_flags = search.table->type == TEP_PRINT_FLAGS;
	const struct tep_print_flag_sym *each =
		table->are_flags ? search.table->flags.flags : search.table->symbol.symbols;
	for (; each; each = each->next) {
		char *end;
		uint64_t value = strtoull(each->value, &end, 0);
		/* The kernel leaves some enumerators as their names. */
		if (end != each->value && !end[strspn(end, "uUlL")] && each->str && *each->str)
			PUSH(arena, &table->names, { value, arena_strdup(arena, each->str) });
	}
	return table->names.count ? table : NULL;
}
