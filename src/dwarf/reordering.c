/*
 * DWARF tracks variables, not memory. The line table shows when memory lags behind the source, or is ahead of it:
 *
 *     lea  1(%rdx),%edi        line 10: number = ++issued;
 *                              the marker of line 11
 *     mov  %edi,issued(%rip)   line 10, so at line 11 `issued` is in %edi and not yet in memory
 *
 * This takes gcc's markers, and looks only at the straight run of code around the point.
 * Stores that were removed, or moved out of a loop,
 * leave no trace.
 */
#include "dwarf/reordering.h"

#include "dwarf/code.h"
#include "dwarf/die.h"
#include "dwarf/rows.h"
#include "value/value.h"

#define NOTE_MOVED NOTE_OPTIMIZED_OUT ": a store to it was moved across this line"

enum { FARTHEST = 32 };

struct mender {
	struct rewriter rewriter;
	VEC(struct store) moved; /* over the registers at the point */
	bool compares_at_hit;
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
static void add_store(struct mender *mender, const struct arch *arch, const struct instruction *at, uint64_t changed,
                      bool is_late)
{
	struct store store;
	if (!at->writes_memory || !arch->describe_store(mender->rewriter.arena, at, &store) ||
	    expr_registers(store.address) & changed)
		return;
	if (!is_late || (store.value && expr_registers(store.value) & changed))
		store.value = NULL;
	PUSH(mender->rewriter.arena, &mender->moved, store);
}

static const struct instruction *next_in_run(const struct code *code, const struct instruction *at)
{
	const struct instruction *next = at->flow == FLOW_NEXT ? code_next(code, at) : NULL;
	return next && !code_jumps_to(code, next->address).count ? next : NULL;
}

/* A later store is of an earlier statement if that statement's marker does not come between. */
static const struct row *add_late_stores(struct mender *mender, const struct point *point, const struct row *own)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	const struct instruction *at = code_at(code, point->address);
	const struct row *row = own;
	uint64_t changed = 0;
	for (int steps = 0; at && steps < FARTHEST; steps++, at = next_in_run(code, at)) {
		row = routine_row_at(routine, at->address);
		unsigned line = ranges_contain(&point->instance->ranges, at->address)
		                        ? instance_line_at(point->instance, at->address)
		                        : 0;
		if (line > instance_declared(point->instance).line && line < point->line &&
		    !is_marked_between(own, row, row))
			add_store(mender, routine->image->arch, at, changed, true);
		changed |= at->writes;
	}
	return row;
}

/* An earlier store is of this statement or a later one if that statement's marker is yet to come. */
static void add_early_stores(struct mender *mender, const struct point *point, const struct row *own,
                             const struct row *last)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	const struct instruction *at = code_at(code, point->address), *first = at;
	for (const struct instruction *before;
	     first && at - first < FARTHEST && (before = code_previous(code, first)) && next_in_run(code, before);)
		first = before;
	const struct row *start = first ? routine_row_at(routine, first->address) : NULL;
	uint64_t changed = 0;
	while (start && at-- > first) {
		const struct row *row = routine_row_at(routine, at->address);
		changed |= at->writes;
		if (is_marked_between(own, last, row) && !is_marked_between(start - start->view, row, row))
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
	const struct mender *mender = (struct mender *)rewriter;
	const struct expr *value = expr->kind == EXPR_ENTRY ? expr : NULL;
	uint64_t distance;
	FOR_EACH(store, &mender->moved) {
		if (expr->kind != EXPR_LOAD || !constant_distance(expr, store, &distance) ||
		    distance + expr->size - 1 >= store->size + expr->size - 1)
			continue;
		bool is_known = store->value && distance == 0 && expr->size <= store->size;
		value = is_known ? expr_extend(rewriter->arena, store->value, expr->size * 8, false)
		                 : expr_missing(rewriter->arena, NOTE_MOVED);
	}
	return value;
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
		if (expr->kind != EXPR_LOAD || constant_distance(expr, store, &distance))
			continue;
		const struct expr *last_byte = expr_with(arena, OP_ADD, expr->left, expr->number + expr->size - 1);
		const struct expr *into = expr_binary(arena, OP_SUBTRACT, last_byte, store->address);
		meets = expr_binary(arena, OP_OR,
		                    expr_with(arena, OP_LESS_UNSIGNED, into, store->size + expr->size - 1), meets);
	}
	return meets;
}

static void mend(struct mender *mender, struct reading *reading)
{
	struct arena *arena = mender->rewriter.arena;
	const struct expr **words[] = { &reading->low, &reading->high, &reading->length };
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (!*words[i])
			continue;
		*words[i] = expr_rewrite(&mender->rewriter, *words[i]);
		if (mender->compares_at_hit && (*words[i])->kind != EXPR_MISSING)
			*words[i] = expr_choice(arena, meets_store(mender, *words[i]), expr_missing(arena, NOTE_MOVED),
			                        *words[i]);
	}
	reading->address = expr_rewrite(&mender->rewriter, reading->address);
	for (size_t i = 0; i < reading->count; i++)
		mend(mender, &reading->children[i]);
}

void reading_mend_reordered(struct arena *arena, const struct point *point, bool compares_at_hit,
                            struct reading *reading)
{
	struct routine *routine = point->instance->routine;
	const struct row *last =
		point->line && point->view != VIEW_LAST ? routine_row_at(routine, point->address) : NULL;
	if (!last || last->address != point->address || point->view > last->view ||
	    !routine_rows(routine)->marks_statements)
		return;
	struct mender mender = { .rewriter = { arena, forward_store }, .compares_at_hit = compares_at_hit };
	const struct row *own = last - last->view + point->view;
	add_early_stores(&mender, point, own, add_late_stores(&mender, point, own));
	if (mender.moved.count)
		mend(&mender, reading);
}
