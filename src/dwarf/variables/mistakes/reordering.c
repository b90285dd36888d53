/*
 * DWARF tracks variables, not memory. The line table shows when memory lags behind the source, or is ahead of it:
 *
 *     lea  1(%rdx),%edi        line 10: number = ++issued;
 *                              the marker of line 11
 *     mov  %edi,issued(%rip)   line 10, so at line 11 `issued` is in %edi and not yet in memory
 *
 * Only the straight run of code around the point is looked at. Stores that were removed, or moved out of a loop,
 * leave no trace.
 */
#include "dwarf/variables/mistakes/reordering.h"

#include "dwarf/code/code.h"
#include "dwarf/die.h"
#include "dwarf/language_rules.h"
#include "dwarf/optimised.h"
#include "dwarf/rows.h"
#include "value/capture/subcapture.h"
#include "value/value.h"

#define STORE_WAS_MOVED OPTIMIZED_OUT("a store to it was moved across this line")

enum { FARTHEST = 32 };

struct mender {
	struct rewriter rewriter;
	VEC(struct store) moved; /* over the registers at the point */
	register_set sp;
	bool compares_at_hit, ignores_frame;
};

static bool is_marked_between(const struct row *from, const struct row *to, const struct row *statement)
{
	for (const struct row *row = from; row <= to; row++)
		if (row->is_statement && row->position.line == statement->position.line &&
		    row->position.file == statement->position.file)
			return true;
	return false;
}

/* `changed` has the registers that are written between the point and the store. */
static void add_store(struct mender *mender, const struct arch *arch, const struct instruction *at,
                      register_set changed, bool takes_value)
{
	struct store store;
	if (!at->writes_memory || !arch->describe_store(mender->rewriter.arena, at, &store) ||
	    registers_overlap(expr_registers(store.address), changed) ||
	    (mender->ignores_frame && registers_have(expr_registers(store.address), arch->sp)))
		return;
	if (!takes_value || (store.value && registers_overlap(expr_registers(store.value), changed)))
		store.value = NULL;
	PUSH(mender->rewriter.arena, &mender->moved, store);
}

/* The statement that starts at a point: its own line, or at an inlined copy's entry that of the call. */
struct statement {
	const struct instance *instance;
	unsigned line;
	const struct row *marker; /* NULL in code without markers */
};

/* 0 for code that is no statement of that function. */
static unsigned line_of(const struct statement *statement, const struct instruction *at)
{
	const struct instance *instance = statement->instance;
	unsigned line = ranges_contain(&instance->ranges, at->address) ? instance_line_at(instance, at->address) : 0;
	return line > instance_declared(instance).line ? line : 0;
}

static const struct row *last_row_of_run(const struct point *point)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	const struct instruction *at = code_at(code, point->address), *last = NULL;
	for (int steps = 0; at && steps < FARTHEST; steps++, at = code_next_in_run(code, at))
		last = at;
	return last ? routine_row_at(routine, last->address) : NULL;
}

/*
 * A later store from an earlier line is late, unless that line starts again in between. Only a marker rules that out,
 * so only then is its value taken. One from a later line may be late too, if no marker of that line is yet to come:
 * a for loop's body runs before its step.
 */
static void add_late_stores(struct mender *mender, const struct point *point, const struct statement *statement,
                            const struct row *last)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	const struct instruction *at = code_at(code, point->address);
	const struct row *marker = statement->marker;
	register_set changed = NO_REGISTERS;
	for (int steps = 0; at && steps < FARTHEST; steps++, at = code_next_in_run(code, at)) {
		const struct row *row = routine_row_at(routine, at->address);
		unsigned line = line_of(statement, at);
		if (line && line < statement->line && !(marker && is_marked_between(marker, row, row)))
			add_store(mender, routine->image->arch, at, changed, marker != NULL);
		else if (line > statement->line && marker && at->writes_memory && !is_marked_between(marker, last, row))
			add_store(mender, routine->image->arch, at, changed, false);
		registers_add(&changed, at->writes);
	}
}

/* An earlier store is early if its marker is yet to come, or without markers, if it is from a later line. */
static void add_early_stores(struct mender *mender, const struct point *point, const struct statement *statement,
                             const struct row *last)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	const struct instruction *at = code_at(code, point->address),
				 *first = at ? code_run_start(code, at, FARTHEST) : NULL;
	const struct row *start = first ? routine_row_at(routine, first->address) : NULL;
	register_set changed = NO_REGISTERS;
	while (start && at-- > first) {
		const struct row *row = routine_row_at(routine, at->address);
		registers_add(&changed, at->writes);
		if (statement->marker ? is_marked_between(statement->marker, last, row) &&
		                                !is_marked_between(start - start->view, row, row)
		                      : line_of(statement, at) > statement->line)
			add_store(mender, routine->image->arch, at, changed, false);
	}
}

static const struct expr *split_address(const struct expr *address, uint64_t *offset)
{
	const struct expr *base = expr_base(address, (int64_t *)offset);
	*offset += base->kind == EXPR_ADDRESS ? base->number : 0;
	return base->kind == EXPR_ADDRESS ? NULL : base;
}

/* How far the load is past the store's start, if that is the same at every hit. */
static bool constant_distance(const struct expr *load, const struct store *store, uint64_t *distance)
{
	uint64_t from, to;
	const struct expr *load_base = split_address(load->left, &to),
			  *store_base = split_address(store->address, &from);
	*distance = to + load->number - from;
	return load_base && store_base ? expr_equal(load_base, store_base) : load_base == store_base;
}

static const struct expr *forward_store(struct rewriter *rewriter, const struct expr *expr)
{
	const struct mender *mender = CONTAINER_OF(rewriter, struct mender, rewriter);
	const struct expr *value = expr->kind == EXPR_ENTRY ? expr : NULL;
	uint64_t distance;
	FOR_EACH(store, &mender->moved) {
		if (expr->kind != EXPR_LOAD || !constant_distance(expr, store, &distance) ||
		    distance + expr->size - 1 >= store->size + expr->size - 1)
			continue;
		bool is_known = store->value && distance == 0 && expr->size <= store->size;
		value = is_known ? expr_extend(rewriter->arena, store->value, expr->size * 8, false)
		                 : expr_missing(rewriter->arena, STORE_WAS_MOVED);
	}
	return value;
}

static bool is_global_beside_frame(const struct mender *mender, const struct expr *load, const struct store *store)
{
	uint64_t offset;
	return !split_address(load->left, &offset) && registers_equal(expr_registers(store->address), mender->sp) &&
	       !expr_contains(store->address, EXPR_LOAD);
}

/* Whether any load in the tree meets a store that it could not be compared with beforehand. */
static const struct expr *meets_store(const struct mender *mender, const struct expr *expr)
{
	struct arena *arena = mender->rewriter.arena;
	if (!expr || expr->kind == EXPR_ENTRY)
		return expr_constant(arena, 0);
	const struct expr *meets =
		expr_binary(arena, OP_OR, meets_store(mender, expr->left), meets_store(mender, expr->right));
	uint64_t distance;
	FOR_EACH(store, &mender->moved) {
		if (expr->kind != EXPR_LOAD || constant_distance(expr, store, &distance) ||
		    is_global_beside_frame(mender, expr, store))
			continue;
		const struct expr *last_byte = expr_with(arena, OP_ADD, expr->left, expr->number + expr->size - 1);
		const struct expr *into = expr_binary(arena, OP_SUBTRACT, last_byte, store->address);
		meets = expr_binary(arena, OP_OR,
		                    expr_with(arena, OP_LESS_UNSIGNED, into, store->size + expr->size - 1), meets);
	}
	return meets;
}

/* Where the string ends is not known here, so any character that is stored within its greatest length counts. */
static const struct expr *string_address(const struct mender *mender, const struct reading *string)
{
	struct arena *arena = mender->rewriter.arena;
	const struct expr *address = string->string.address, first = { .kind = EXPR_LOAD, .left = address };
	FOR_EACH(store, &mender->moved) {
		uint64_t distance;
		if (store->size != 1)
			continue;
		if (constant_distance(&first, store, &distance)) {
			if (-distance < string->string.size)
				return expr_missing(arena, STORE_WAS_MOVED);
		} else if (mender->compares_at_hit) {
			const struct expr *into =
				expr_binary(arena, OP_SUBTRACT, store->address, string->string.address);
			address = expr_choice(arena, expr_with(arena, OP_LESS_UNSIGNED, into, string->string.size),
			                      expr_missing(arena, STORE_WAS_MOVED), address);
		}
	}
	return address;
}

static void mend_word(struct mender *mender, const struct expr **word)
{
	struct arena *arena = mender->rewriter.arena;
	*word = expr_rewrite(&mender->rewriter, *word);
	if (*word && mender->compares_at_hit && (*word)->kind != EXPR_MISSING)
		*word = expr_eager_choice(arena, meets_store(mender, *word), expr_missing(arena, STORE_WAS_MOVED),
		                          *word);
}

/* Whether any of the moved stores is to those bytes. */
static const struct expr *meets_object(const struct mender *mender, const struct expr *address, uint64_t size)
{
	struct arena *arena = mender->rewriter.arena;
	const struct expr *meets = expr_constant(arena, 0);
	FOR_EACH(store, &mender->moved) {
		const struct expr *into = expr_binary(arena, OP_SUBTRACT, store->address, address);
		meets = expr_binary(arena, OP_OR, expr_with(arena, OP_LESS_UNSIGNED, into, size), meets);
	}
	return meets;
}

/* A callee's own reads are not seen from here. But one that is no loop reads the object at its last argument. */
static void mend_call(struct mender *mender, struct reading *reading)
{
	struct arena *arena = mender->rewriter.arena;
	const struct expr *call = reading->call.expr;
	expr_list arguments = { 0 };
	if (call->kind != EXPR_CALL)
		return;
	for (const struct expr *list = call->left; list; list = list->right) {
		const struct expr *word = list->left;
		mend_word(mender, &word);
		if (!list->right && call->callee->kind != SUBCAPTURE_LOOP)
			word = expr_eager_choice(arena, meets_object(mender, word, type_size(reading->type)),
			                         expr_missing(arena, STORE_WAS_MOVED), word);
		PUSH(arena, &arguments, word);
	}
	reading->call.expr = expr_call(arena, call->callee, &arguments);
}

static void mend(struct mender *mender, struct reading *reading)
{
	if (reading->kind == READING_NUMBER) {
		mend_word(mender, &reading->number.low);
		mend_word(mender, &reading->number.high);
	} else if (reading->kind == READING_STRING) {
		mend_word(mender, &reading->string.length);
		reading->string.address = expr_rewrite(&mender->rewriter, reading->string.address);
		reading->string.address = string_address(mender, reading);
	} else if (reading->kind == READING_SPELT) {
		mend_word(mender, &reading->string.length);
		FOR_EACH(character, &reading->string.characters)
			mend_word(mender, character);
	} else if (reading->kind == READING_GROUP) {
		mend_word(mender, &reading->group.length);
		reading->group.address = expr_rewrite(&mender->rewriter, reading->group.address);
		FOR_EACH(condition, &reading->group.conditions)
			mend_word(mender, condition);
		FOR_EACH(part, &reading->group.parts)
			mend(mender, part);
	} else if (reading->kind == READING_CALL) {
		mend_call(mender, reading);
	}
	if (reading->view)
		mend(mender, reading->view);
}

void reading_mend_reordered(struct arena *arena, const struct point *point, bool compares_at_hit,
                            struct reading *reading)
{
	struct routine *routine = point->instance->routine;
	struct statement statement = { point->instance, point->line, NULL };
	if (!point->line && point->is_entry && point->instance->parent)
		statement =
			(struct statement){ point->instance->parent, instance_called_from(point->instance).line, NULL };
	if (!statement.line || !routine_row_at(routine, point->address) || !routine_is_optimised(routine))
		return;
	if (routine_rows(routine)->marks_statements)
		statement.marker = routine_row_at_view(routine, point->address, point->view);
	struct mender mender = { .rewriter = { arena, forward_store },
		                 .sp = registers_of(routine->image->arch->sp),
		                 .compares_at_hit = compares_at_hit,
		                 .ignores_frame = routine_rules(routine)->spills_under_old_lines };
	const struct row *last = last_row_of_run(point);
	add_late_stores(&mender, point, &statement, last);
	add_early_stores(&mender, point, &statement, last);
	if (mender.moved.count)
		mend(&mender, reading);
}
