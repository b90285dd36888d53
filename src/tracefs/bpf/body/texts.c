#include "tracefs/bpf/body/texts.h"

enum { BYTES = R1, LENGTH = R2, RESULT = R4, STATUS = R5 };

/* The verifier goes through each turn of a search. */
enum { LONGEST_SEARCHED = 512, TURN_WEIGHT = 6 };

struct comparison {
	step_id subject;
	const char *text;
	size_t length;
	bool is_glob;
	uint64_t size; /* the most of the subject that is read */
};

struct literal {
	const char *bytes;
	size_t length;
};

static bool is_comm(const struct step *step)
{
	return step->kind == STEP_CONTEXT && step->item == CONTEXT_COMM;
}

/* Its subject is NO_STEP if BPF cannot do it. */
static struct comparison comparison_of(const struct step *steps, const struct step *step)
{
	bool is_glob = step->binary.operation == OP_TEXT_MATCHES;
	bool is_swapped = !is_glob && steps[step->binary.left].kind == STEP_TEXT;
	step_id subject = is_swapped ? step->binary.right : step->binary.left;
	const struct step *literal = &steps[is_swapped ? step->binary.left : step->binary.right];
	if (literal->kind != STEP_TEXT || (steps[subject].kind != STEP_COPY && !is_comm(&steps[subject])))
		return (struct comparison){ 0 };
	uint64_t size = is_comm(&steps[subject]) ? COMPARED_COMM_SIZE - 1 : steps[subject].copy.bounds.size;
	bool has_nul = memchr(literal->text.bytes, 0, literal->text.length) != NULL;
	if ((!is_glob && literal->text.length > size) || (has_nul && (is_glob || is_comm(&steps[subject]))))
		return (struct comparison){ 0 };
	return (struct comparison){ subject, literal->text.bytes, literal->text.length, is_glob, size };
}

static size_t literal_length(const char *text, size_t length)
{
	size_t literal = 0;
	while (literal < length && !strchr("*?[\\", text[literal]))
		literal++;
	return literal;
}

static struct literal literal_start(const struct comparison *comparison)
{
	size_t length = comparison->is_glob ? literal_length(comparison->text, comparison->length) : comparison->length;
	return (struct literal){ comparison->text, MIN(length, comparison->size) };
}

/* Up to eight bytes of the longest run after the start. Brackets and escapes end the search for one. */
static struct literal searched_run(const struct step *steps, const struct comparison *comparison)
{
	struct literal longest = { 0 };
	if (!comparison->is_glob || comparison->size > LONGEST_SEARCHED || is_comm(&steps[comparison->subject]))
		return longest;
	size_t at = literal_length(comparison->text, comparison->length);
	while (at < comparison->length && strchr("*?", comparison->text[at++])) {
		size_t length = literal_length(comparison->text + at, comparison->length - at);
		if (MIN(length, 8) > longest.length)
			longest = (struct literal){ comparison->text + at, MIN(length, 8) };
		at += length;
	}
	return longest;
}

bool texts_can_compare(const struct step *steps, const struct step *step)
{
	return comparison_of(steps, step).subject != NO_STEP;
}

size_t texts_weight(const struct step *steps, const struct step *step)
{
	enum { FIXED_WEIGHT = 64 };
	struct comparison comparison = comparison_of(steps, step);
	return FIXED_WEIGHT + comparison.length / 2 +
	       (searched_run(steps, &comparison).length ? TURN_WEIGHT * comparison.size : 0);
}

static void jump_unless_starts_with(struct assembly *code, struct literal start, struct label *differs)
{
	for (size_t at = 0, size; at < start.length; at += size) {
		for (size = 8; size > start.length - at;)
			size /= 2;
		asm_load(code, (unsigned)size, R0, BYTES, (int)at);
		asm_set(code, R3, read_number(start.bytes + at, size));
		asm_jump_if(code, R0, BPF_JNE, R3, differs);
	}
}

/* It may look at up to seven stale bytes past the end, which can only leave a hit to the recorder. */
static void jump_unless_found(struct assembly *code, struct literal run, uint64_t size, struct label *is_absent)
{
	struct label is_found = { 0 };
	int32_t unused_bits = (int32_t)(8 - run.length) * 8;
	asm_jump_if_constant(code, LENGTH, BPF_JGT, (int32_t)size, &is_found); /* it may be in what was cut off */
	asm_set(code, R3, read_number(run.bytes, run.length) << unused_bits);
	size_t turn = asm_here(code);
	asm_jump_if_constant(code, LENGTH, BPF_JEQ, 0, is_absent);
	asm_load(code, 8, R0, BYTES, 0);
	asm_apply_constant(code, BPF_LSH, R0, unused_bits);
	asm_jump_if(code, R0, BPF_JEQ, R3, &is_found);
	asm_apply_constant(code, BPF_ADD, BYTES, 1);
	asm_apply_constant(code, BPF_SUB, LENGTH, 1);
	asm_apply_constant(code, BPF_ADD, SPARE, 1);
	asm_loop_if_constant(code, SPARE, BPF_JLT, (int32_t)size, turn);
	asm_jump(code, is_absent);
	asm_bind(code, &is_found);
}

static void get_string(const struct site_code *site, step_id id, struct label *done)
{
	struct assembly *code = site->code;
	const struct step_home *home = &site->homes[id];
	get_status(site, STATUS, id);
	asm_load(code, 1, R0, RECORD, home->length_status_at);
	asm_apply(code, BPF_OR, STATUS, R0);
	asm_jump_if_constant(code, STATUS, BPF_JNE, STATUS_KNOWN, done);
	asm_load(code, 4, BYTES, RECORD, home->word_at + (int)offsetof(struct logged_string, at));
	asm_jump_if_constant(code, BYTES, BPF_JGT, (int32_t)site->last_string_at, done);
	asm_apply(code, BPF_ADD, BYTES, RECORD);
	asm_load(code, 8, LENGTH, RECORD, home->length_at);
}

/* Goes to `differs` if the subject is not the literal, or for a glob, lacks its start. */
static void compare_start(const struct site_code *site, const struct comparison *comparison, struct label *differs)
{
	struct assembly *code = site->code;
	struct literal start = literal_start(comparison);
	if (is_comm(&site->steps[comparison->subject])) {
		asm_address(code, BYTES, RECORD, site->homes[comparison->subject].word_at);
		asm_load(code, 1, R0, BYTES, (int)start.length);
		if (!comparison->is_glob)
			asm_jump_if_constant(code, R0, BPF_JNE, 0, differs);
	} else {
		get_string(site, comparison->subject, differs);
		asm_jump_if_constant(code, LENGTH, comparison->is_glob ? BPF_JLT : BPF_JNE, (int32_t)start.length,
		                     differs);
	}
	jump_unless_starts_with(code, start, differs);
}

static bool is_settled_by_start(const struct comparison *comparison)
{
	size_t start = literal_start(comparison).length;
	return !comparison->is_glob || (comparison->length == start + 1 && comparison->text[start] == '*');
}

void compile_text_step(const struct site_code *site, step_id id)
{
	struct assembly *code = site->code;
	struct comparison comparison = comparison_of(site->steps, &site->steps[id]);
	struct literal run = searched_run(site->steps, &comparison);
	struct label done = { 0 };
	asm_set(code, RESULT, 0);
	asm_set(code, STATUS, site->homes[comparison.subject].fixed_status);
	if (site->homes[comparison.subject].is_run) {
		compare_start(site, &comparison, &done);
		asm_set(code, SPARE, 0);
		if (run.length)
			jump_unless_found(code, run, comparison.size, &done);
		asm_set(code, RESULT, 1);
		asm_set(code, STATUS, is_settled_by_start(&comparison) ? STATUS_KNOWN : STATUS_UNDECIDED);
	}
	asm_bind(code, &done);
	put_result(site, id, RESULT, STATUS);
}
