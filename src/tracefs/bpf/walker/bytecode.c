#include "tracefs/bpf/walker/bytecode.h"

#include "value/capture/guard.h"

enum { ZERO = 0, FIRST_PARAMETER, RETURN_AT = 0, LARGEST_READ = 2048, LARGEST_GAP = 32 };

/* A jump or a call whose target is yet to be translated. */
struct reference {
	size_t at;
	const struct subcapture *target;
};

struct linker {
	struct arena *arena, scratch;
	struct walker_code *code;
	VEC(struct reference) references;
};

struct translator {
	struct linker *linker;
	const struct subcapture *subcapture;
	const struct step *steps;
	uint16_t *words; /* by step; ZERO for one whose word is not needed */
	bool *is_read;   /* by step */
	uint16_t word_count, spare;
};

static size_t put(struct linker *linker, struct bytecode instruction)
{
	PUSH(linker->arena, &linker->code->instructions, instruction);
	return linker->code->instructions.count - 1;
}

static void put_reference(struct linker *linker, struct bytecode instruction, const struct subcapture *target)
{
	PUSH(&linker->scratch, &linker->references, { put(linker, instruction), target });
}

static void land_here(struct linker *linker, size_t jump)
{
	linker->code->instructions.items[jump].constant = linker->code->instructions.count;
}

static void move(struct linker *linker, unsigned to, unsigned from)
{
	if (to != from)
		put(linker, (struct bytecode){ OP_ADD, (uint16_t)to, (uint16_t)from, ZERO, 0 });
}

static void need(struct translator *translator, step_id id)
{
	const struct step *step = &translator->steps[id];
	if (id == NO_STEP || translator->words[id] || step->kind == STEP_MISSING || step_is_text(step))
		return;
	if (step->kind == STEP_CONSTANT && !step->constant)
		return;
	translator->words[id] = step->kind == STEP_PARAMETER ? (uint16_t)(FIRST_PARAMETER + step->parameter_index)
	                                                     : translator->word_count++;
	for (size_t i = 0; step_operand(step, i); i++)
		need(translator, step_operand(step, i));
}

static void give_words(struct translator *translator, const struct capture *capture)
{
	for (const struct step *step = capture->steps + 1; step <= capture->steps + capture->last; step++) {
		if (!step_access(step) && step->kind != STEP_CALL && step->kind != STEP_STOP_UNLESS)
			continue;
		for (size_t i = 0; step_operand(step, i); i++)
			need(translator, step_operand(step, i));
		for (const struct guard *test = step_guard(step); test; test = test->outer)
			need(translator, test->step);
	}
	for (size_t i = 0; i < capture->saved_word_count; i++)
		need(translator, capture->saved_words[i]);
}

/* Returns the first of the jumps that skip what follows; they are side by side with their tests. */
static size_t begin_guarded(struct translator *translator, const struct guard *guard)
{
	struct linker *linker = translator->linker;
	size_t first = linker->code->instructions.count;
	for (; guard; guard = guard->outer) {
		uint16_t word = translator->words[guard->step];
		if (guard->kind == GUARD_LONGER) {
			put(linker,
			    (struct bytecode){ OP_LESS_UNSIGNED, translator->spare, word, ZERO, guard->index + 1 });
			word = translator->spare;
		}
		bool skips_if_set = guard->kind == GUARD_LONGER || guard->kind == GUARD_ZERO;
		put(linker, (struct bytecode){ skips_if_set ? CODE_JUMP_IF : CODE_JUMP_UNLESS, .left = word });
	}
	return first;
}

static void end_guarded(struct linker *linker, size_t first)
{
	for (size_t at = first; at < linker->code->instructions.count; at++) {
		unsigned opcode = linker->code->instructions.items[at].opcode;
		if (opcode == CODE_JUMP_IF || opcode == CODE_JUMP_UNLESS)
			land_here(linker, at);
	}
}

static bool is_neighbour(const struct translator *translator, step_id id, const struct access *block)
{
	const struct step *step = &translator->steps[id];
	if (step->kind != STEP_LOAD || translator->is_read[id] || step->load.base != block->base ||
	    step->load.guard != block->guard)
		return false;
	__int128 start = step->load.offset, end = start + step->load.size,
		 block_end = (__int128)block->offset + block->size;
	return start <= block_end + LARGEST_GAP && end + LARGEST_GAP >= block->offset &&
	       MAX(end, block_end) - MIN(start, block->offset) <= LARGEST_READ;
}

/* With all later loads that lie near it and have its guard. */
static void translate_load(struct translator *translator, step_id first)
{
	struct linker *linker = translator->linker;
	struct access block = translator->steps[first].load;
	number_list needed = { 0 };
	for (step_id id = first; id <= translator->subcapture->capture->last; id++) {
		if (!is_neighbour(translator, id, &block))
			continue;
		const struct access *load = &translator->steps[id].load;
		int64_t start = MIN(block.offset, load->offset);
		block.size = MAX((uint64_t)block.offset - (uint64_t)start + block.size,
		                 (uint64_t)load->offset - (uint64_t)start + load->size);
		block.offset = start;
		translator->is_read[id] = true;
		if (translator->words[id])
			PUSH(&linker->scratch, &needed, id);
	}
	size_t guarded = begin_guarded(translator, block.guard);
	put(linker, (struct bytecode){ CODE_READ, (uint16_t)block.size, translator->words[block.base], ZERO,
	                               (uint64_t)block.offset });
	FOR_EACH(id, &needed) {
		const struct access *load = &translator->steps[*id].load;
		put(linker,
		    (struct bytecode){ CODE_PICK, translator->words[*id], (uint16_t)(load->offset - block.offset), ZERO,
		                       low_bits(UINT64_MAX, (unsigned)load->size * 8) });
	}
	end_guarded(linker, guarded);
}

static void translate_copy(struct translator *translator, const struct step *step)
{
	const struct string_bounds *bounds = &step->copy.bounds;
	size_t guarded = begin_guarded(translator, step->copy.access.guard);
	enum opcode opcode = bounds->length ? CODE_READ_COUNTED : bounds->ends_at_size ? CODE_READ : CODE_READ_STRING;
	put(translator->linker,
	    (struct bytecode){ opcode, (uint16_t)(bounds->length ? bounds->size : string_extent(bounds)),
	                       translator->words[step->copy.access.base], translator->words[bounds->length],
	                       (uint64_t)step->copy.access.offset });
	end_guarded(translator->linker, guarded);
}

static struct bytecode computing(const struct translator *translator, step_id id)
{
	const struct step *step = &translator->steps[id];
	const uint16_t *words = translator->words;
	switch (step->kind) {
	case STEP_ADDRESS:
		return (struct bytecode){ CODE_BIAS, words[id], .constant = step->constant };
	case STEP_SELECT:
		return (struct bytecode){ CODE_SELECT, words[id], words[step->select.then],
			                  words[step->select.otherwise], words[step->select.condition] };
	case STEP_OPERATION:
		if (step->binary.operation > OP_SIGN_EXTEND)
			break;
		return (struct bytecode){ step->binary.operation, words[id], words[step->binary.left],
			                  words[step->binary.right], step->binary.constant };
	default:
		break;
	}
	return (struct bytecode){ OP_ADD, words[id], .constant = step->kind == STEP_CONSTANT ? step->constant : 0 };
}

static void translate_steps(struct translator *translator, step_id first, step_id last)
{
	for (step_id id = first; id <= last; id++) {
		const struct step *step = &translator->steps[id];
		if (step->kind == STEP_LOAD && !translator->is_read[id])
			translate_load(translator, id);
		else if (step->kind == STEP_COPY)
			translate_copy(translator, step);
		else if (step->kind == STEP_STOP_UNLESS)
			put(translator->linker,
			    (struct bytecode){ CODE_JUMP_UNLESS, .left = translator->words[step->condition],
			                       .constant = RETURN_AT });
		else if (translator->words[id] && step->kind != STEP_LOAD && step->kind != STEP_PARAMETER)
			put(translator->linker, computing(translator, id));
	}
}

/* They come after all of the caller's own reads, as they do in the recorder. */
static void translate_calls(struct translator *translator)
{
	const struct capture *capture = translator->subcapture->capture;
	for (const struct step *step = capture->steps + 1; step <= capture->steps + capture->last; step++) {
		if (step->kind != STEP_CALL)
			continue;
		size_t guarded = begin_guarded(translator, step->call.guard);
		for (unsigned i = 0; i < step->call.count; i++)
			move(translator->linker, translator->word_count + FIRST_PARAMETER + i,
			     translator->words[step->call.arguments[i]]);
		put_reference(translator->linker, (struct bytecode){ CODE_CALL, .to = translator->word_count },
		              step->call.callee);
		end_guarded(translator->linker, guarded);
	}
}

/* One parameter may become what another was, so those wait beyond the frame until the rest have moved. */
static void translate_advance(struct translator *translator)
{
	const step_id *nexts = translator->subcapture->capture->saved_words + FIRST_NEXT_WORD;
	size_t count = translator->subcapture->parameter_count;
	unsigned from[MOST_PARAMETERS];
	for (unsigned i = 0; i < count; i++) {
		from[i] = translator->words[nexts[i]];
		if (from[i] != ZERO && from[i] < FIRST_PARAMETER + i) {
			move(translator->linker, translator->word_count + i, from[i]);
			from[i] = translator->word_count + i;
		}
	}
	for (unsigned i = 0; i < count; i++)
		move(translator->linker, FIRST_PARAMETER + i, from[i]);
}

static void translate_program(struct linker *linker, const struct subcapture *subcapture)
{
	enum { ROOM_LEFT = FIRST_PARAMETER + MOST_PARAMETERS, SPARE_WORD, FIRST_FREE };
	AUTO_ARENA struct arena arena = { 0 };
	const struct capture *capture = subcapture->capture;
	struct translator translator = { linker,
		                         subcapture,
		                         capture->steps,
		                         ARENA_ARRAY(&arena, uint16_t, capture->last + 1),
		                         ARENA_ARRAY(&arena, bool, capture->last + 1),
		                         FIRST_FREE,
		                         SPARE_WORD };
	give_words(&translator, capture);
	if (subcapture->kind == SUBCAPTURE_LOOP)
		put(linker, (struct bytecode){ OP_ADD, ROOM_LEFT, .constant = MOST_ELEMENTS });
	size_t turn = linker->code->instructions.count;
	translate_steps(&translator, 1, capture->last_key);
	if (subcapture->kind == SUBCAPTURE_LOOP)
		put(linker, (struct bytecode){ CODE_JUMP_UNLESS, .left = ROOM_LEFT, .constant = RETURN_AT });
	put(linker, (struct bytecode){ .opcode = CODE_SPEND });
	translate_steps(&translator, capture->last_key + 1, capture->last);
	translate_calls(&translator);
	if (subcapture->kind == SUBCAPTURE_ONCE) {
		put(linker, (struct bytecode){ .opcode = CODE_RETURN });
		return;
	}
	uint16_t yields = translator.words[capture->saved_words[YIELDS_WORD]];
	if (subcapture->kind == SUBCAPTURE_LOOP) {
		put(linker, (struct bytecode){ OP_SUBTRACT, ROOM_LEFT, ROOM_LEFT, yields, 0 });
	} else {
		size_t goes_on = put(linker, (struct bytecode){ CODE_JUMP_UNLESS, .left = yields });
		put(linker,
		    (struct bytecode){ CODE_RETURN,
		                       .left = translator.words[capture->saved_words[capture->saved_word_count - 1]] });
		land_here(linker, goes_on);
	}
	translate_advance(&translator);
	put(linker, (struct bytecode){ CODE_JUMP_UNLESS, .left = ZERO, .constant = turn });
}

/* A binary search among the cases from `first` up to `end`, which ends with a jump into one, in the same frame. */
static void translate_cases(struct linker *linker, const struct subcapture *table, size_t first, size_t end)
{
	enum { KEY_WORD = FIRST_PARAMETER, IS_BELOW = FIRST_PARAMETER + MOST_PARAMETERS };
	const struct dispatch_case *middle = &table->cases.items[(first + end) / 2];
	if (end - first > 1) {
		put(linker, (struct bytecode){ OP_LESS_UNSIGNED, IS_BELOW, KEY_WORD, ZERO, middle->start });
		size_t is_later = put(linker, (struct bytecode){ CODE_JUMP_UNLESS, .left = IS_BELOW });
		translate_cases(linker, table, first, (first + end) / 2);
		land_here(linker, is_later);
		translate_cases(linker, table, (first + end) / 2, end);
		return;
	}
	if (end > first) {
		put(linker, (struct bytecode){ OP_SUBTRACT, IS_BELOW, KEY_WORD, ZERO, middle->start });
		put(linker,
		    (struct bytecode){ OP_LESS_UNSIGNED, IS_BELOW, IS_BELOW, ZERO, middle->end - middle->start });
		put_reference(linker, (struct bytecode){ CODE_JUMP_IF, .left = IS_BELOW }, middle->callee);
	}
	put_reference(linker, (struct bytecode){ CODE_JUMP_UNLESS, .left = ZERO }, table->otherwise);
}

static uint32_t entry_of(struct linker *linker, const struct subcapture *subcapture)
{
	bool is_new;
	uint32_t *entry =
		map_enter(linker->arena, &linker->code->entries, POINTER_KEY(subcapture), sizeof(*entry), &is_new);
	if (!is_new || (subcapture->kind != SUBCAPTURE_DISPATCH && !subcapture->capture))
		return *entry;
	*entry = (uint32_t)linker->code->instructions.count;
	if (subcapture->kind == SUBCAPTURE_DISPATCH)
		translate_cases(linker, subcapture, 0, subcapture->cases.count);
	else
		translate_program(linker, subcapture);
	return *entry;
}

uint32_t walker_code_entry(struct walker_code *code, const struct subcapture *subcapture)
{
	struct linker linker = { .arena = code->arena, .code = code };
	if (!code->instructions.count)
		put(&linker, (struct bytecode){ .opcode = CODE_RETURN }); /* at RETURN_AT */
	uint32_t entry = entry_of(&linker, subcapture);
	for (size_t i = 0; i < linker.references.count; i++) {
		struct reference reference = linker.references.items[i];
		uint32_t target = entry_of(&linker, reference.target);
		code->instructions.items[reference.at].constant = target;
	}
	arena_free(&linker.scratch);
	return entry;
}
