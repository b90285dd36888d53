/*
 * Returns often share an epilogue, so the return instruction does not say which was taken. Instead, a hidden site
 * inside each statement saves its line for the call:
 *
 *     10  if (n < 0) return -1;     js   ...
 *                                   mov  $-1,%eax    saves 10
 *                                   jmp  out
 *     11  return g(n);              call g           saves 11
 *     12  }                    out: ret              reports what was saved
 *
 * The source says where the statements are, and the line table's columns which code is theirs. An optimiser may compute
 * a result before it knows whether it is returned, so in its code only what is sure to be the statement's counts.
 * It may also give two statements one piece of code, under the line of either; may_be_merged leaves those out.
 */
#include "probe/returns/return_lines.h"

#include "dwarf/die.h"
#include "dwarf/points/anchor.h"
#include "dwarf/points/marker.h"
#include "dwarf/variables/result.h"
#include "probe/returns/hidden_returns.h"

struct statement {
	struct return_statement source;
	point_list points;
};

struct finder {
	struct arena *arena;
	struct routine *routine;
	VEC(struct statement) statements;
	bool may_hide_return; /* in a macro */
};

static struct statement *statement_of(const struct finder *finder, const struct row *row)
{
	FOR_EACH(statement, &finder->statements)
		if (row && return_statement_has(&statement->source, row->position))
			return statement;
	return NULL;
}

static struct point *add_point(struct finder *finder, struct statement *statement, uint64_t address)
{
	PUSH(finder->arena, &statement->points,
	     { .instance = &finder->routine->self, .address = address, .line = statement->source.start.line });
	return &statement->points.items[statement->points.count - 1];
}

static bool is_sure_sign(struct routine *routine, const struct instruction *at)
{
	bool is_tail_call = at->flow == FLOW_JUMP && at->target && !code_at(routine_code(routine), at->target);
	return instance_at(routine, at->address) == &routine->self &&
	       (routine_keeps_paths(routine) || is_tail_call || instruction_has_effect(routine, at));
}

/* One point is enough for each straight run of a statement's code. */
static void add_instructions(struct finder *finder)
{
	struct routine *routine = finder->routine;
	const struct code *code = routine_code(routine);
	const struct statement *passed = NULL;
	FOR_EACH(at, &code->instructions) {
		struct statement *statement = statement_of(finder, routine_row_at(routine, at->address));
		if (statement != passed || code_jumps_to(code, at->address).count)
			passed = NULL;
		if (statement && !passed && is_sure_sign(routine, at)) {
			add_point(finder, statement, at->address);
			passed = statement;
		}
	}
}

/* A marker before a label is not passed by the jumps to that label. */
static void add_markers(struct finder *finder)
{
	struct routine *routine = finder->routine;
	const struct code *code = routine_code(routine);
	FOR_EACH(row, &routine_rows(routine)->all) {
		struct statement *statement = row->is_statement ? statement_of(finder, row) : NULL;
		const struct instruction *at = statement ? code_at(code, row->address) : NULL;
		if (!at || row->position.line != statement->source.start.line ||
		    row->position.column != statement->source.start.column)
			continue;
		struct marker_owner owner = marker_owner(routine, row);
		struct label_position label = marker_label_position(routine, at);
		if (owner.unsure || owner.instance != &routine->self ||
		    (row->view >= label.unsure_from && row->view < label.unsure_to))
			continue;
		struct point *point = add_point(finder, statement, at->address);
		jump_span jumps = code_jumps_to(code, at->address);
		for (size_t i = 0; row->view < label.view && i < jumps.count; i++)
			PUSH(finder->arena, &point->bypasses, { routine, jumps.items[i].from, true });
	}
}

/* Whether several ways meet between the last branch and this instruction. */
static bool follows_join(const struct code *code, const struct instruction *at)
{
	for (const struct instruction *previous; at; at = previous) {
		jump_span jumps = code_jumps_to(code, at->address);
		previous = code_previous(code, at);
		if (jumps.count)
			return previous || jumps.count > 1 || jumps.items[0].from->flow != FLOW_BRANCH;
		if (previous && previous->flow == FLOW_BRANCH)
			break;
	}
	return false;
}

/* Whether the code after it only leaves the function, with the result as it is. */
static bool only_leaves_after(struct routine *routine, const struct instruction *at, register_set result)
{
	enum { LONGEST_EPILOGUE = 24 };
	const struct code *code = routine_code(routine);
	for (int steps = 0; steps < LONGEST_EPILOGUE; steps++) {
		at = at->flow == FLOW_JUMP ? code_at(code, at->target) : code_next(code, at);
		if (!at || at->flow == FLOW_RETURN)
			return at != NULL;
		if ((at->flow != FLOW_NEXT && at->flow != FLOW_JUMP) || registers_overlap(at->writes, result))
			break;
	}
	return false;
}

/* gcc keeps no marker for `return -1`. But where a branch leads straight to the constant, that has its position. */
static void add_constants(struct finder *finder)
{
	struct routine *routine = finder->routine;
	const struct code *code = routine_code(routine);
	object_list results = routine_results(finder->arena, routine);
	register_set result = results.count ? location_registers(results.items[0].location) : NO_REGISTERS;
	FOR_EACH(at, &code->instructions) {
		const struct row *row = routine_row_at(routine, at->address);
		struct statement *statement = row && row->address == at->address ? statement_of(finder, row) : NULL;
		if (!statement || statement->points.count || statement->source.words.count != 1)
			continue;
		const struct instruction *previous = code_previous(code, at);
		bool sets_constant = at->flow == FLOW_NEXT && registers_overlap(at->writes, result) &&
		                     !at->reads_memory && registers_within(at->reads, result);
		if (sets_constant && (!previous || previous->flow == FLOW_BRANCH) && !follows_join(code, at) &&
		    instance_at(routine, at->address) == &routine->self && only_leaves_after(routine, at, result))
			add_point(finder, statement, at->address);
	}
}

static bool all_have_points(const struct finder *finder)
{
	FOR_EACH(statement, &finder->statements)
		if (!statement->points.count)
			return false;
	return true;
}

/*
 * Where two statements return the same, even their tests may be joined. Others share only the end of their code, where
 * the ways meet, and the one that is merged away has no point left there. One that a macro hides has no points at all,
 * and may return any constant or variable.
 * Seen with gcc 12 at -O2 and -Os: stbsp__clamp_callback and stbi__jpeg_huff_decode, of the stb libraries.
 */
static bool may_be_merged(const struct finder *finder, const struct statement *statement, const struct point *point)
{
	const struct code *code = routine_code(finder->routine);
	if (routine_keeps_paths(finder->routine))
		return false;
	bool is_joined = follows_join(code, code_at(code, point->address));
	if (finder->may_hide_return && (is_joined || statement->source.words.count == 1))
		return true;
	FOR_EACH(other, &finder->statements) {
		enum likeness likeness = returns_likeness(&statement->source, &other->source);
		if (other != statement &&
		    (likeness == RETURNS_SAME || (is_joined && (likeness == RETURNS_SIMILAR || !other->points.count))))
			return true;
	}
	return !statement->source.words.count; /* a bare `return` is what running off the end does too */
}

/* An outer statement's line is saved first, so it is right only if an inner one is sure to replace it. */
static bool may_be_overtaken(const struct finder *finder, const struct statement *statement)
{
	if (!statement->source.has_inner)
		return false;
	FOR_EACH(other, &finder->statements)
		if (!other->points.count && return_statement_has(&statement->source, other->source.start))
			return true;
	return !routine_keeps_paths(finder->routine);
}

static struct return_lines unknown(struct arena *arena, const struct reason *reason)
{
	return (struct return_lines){ .otherwise = expr_missing(arena, reason) };
}

static struct return_lines lines_by_points(struct finder *finder, const struct function_returns *source,
                                           bool may_run_off)
{
	struct arena *arena = finder->arena;
	FOR_EACH(statement, &source->statements)
		PUSH(arena, &finder->statements, { .source = *statement });
	if (routine_rows(finder->routine)->marks_statements) {
		add_markers(finder);
		add_constants(finder);
	} else {
		add_instructions(finder);
	}
	struct return_lines lines = unknown(arena, OPTIMIZED_OUT("the code does not say which return was taken"));
	bool is_complete = !finder->may_hide_return && routine_keeps_paths(finder->routine) && all_have_points(finder);
	if (source->has_handler && (may_run_off || !is_complete))
		return lines; /* nothing might replace the line of a statement that an exception left */
	if (may_run_off && is_complete)
		lines.otherwise = expr_constant(arena, source->last_line);
	FOR_EACH(statement, &finder->statements)
		FOR_EACH(point, &statement->points)
			if (!may_be_merged(finder, statement, point) && !may_be_overtaken(finder, statement))
				PUSH(arena, &lines.points, *point);
	return lines;
}

struct return_lines return_lines_of(struct arena *arena, struct routine *routine)
{
	struct function_returns source;
	if (routine->image->kind != IMAGE_PROGRAM)
		return unknown(
			arena,
			UNREACHABLE("a return's line is not known in the kernel; FUNC:* shows the lines that run"));
	if (!routine->self.has_die ||
	    (routine->unit->language != LANGUAGE_C && routine->unit->language != LANGUAGE_CXX))
		return unknown(arena,
		               UNREACHABLE("a return's line is known only in a C or C++ program with debug info"));
	if (!function_returns_read(arena, routine->image, instance_declared(&routine->self), &source))
		return unknown(arena, UNREACHABLE("a return's line is found from the source, which is not at hand"));
	bool may_run_off =
		!routine_results(arena, routine).count || same_text(instance_name(arena, &routine->self), "main");
	size_t ways_out = source.statements.count + may_run_off;
	struct finder finder = { arena, routine, .may_hide_return = routine_may_hide_return(routine, &source) };
	if (ways_out != 1 || finder.may_hide_return)
		return lines_by_points(&finder, &source, may_run_off);
	unsigned line = may_run_off ? source.last_line : source.statements.items[0].start.line;
	return (struct return_lines){ .otherwise = expr_constant(arena, line) };
}
