/* What several arm64 instructions mean together. tests/system/test_decoder.py has the single ones. */
#include "arch/aarch64/regs/regs.h"
#include "unit.h"
#include "value/machine.h"

enum { START = 0x10000, MOST_WORDS = 16 };

struct traced {
	struct instruction code[MOST_WORDS];
	struct traced_frame frames[MOST_WORDS];
	struct code_trace trace;
};

static struct instruction decode(const uint32_t *word, uint64_t address)
{
	struct instruction instruction;
	ck_assert(arch_aarch64.decode((const uint8_t *)word, sizeof(*word), address, &instruction));
	return instruction;
}

static const struct traced *trace(struct arena *arena, const uint32_t *words, size_t count)
{
	struct traced *traced = ARENA_NEW(arena, struct traced);
	for (size_t i = 0; i < count; i++)
		traced->code[i] = decode(&words[i], START + i * sizeof(*words));
	traced->trace = (struct code_trace){ traced->code, count, START, .frames = traced->frames };
	arch_aarch64.trace_code(arena, &traced->trace);
	return traced;
}

/* Memory holds at each address its negation. */
static size_t read_memory(const struct machine *machine, uint64_t address, void *bytes, size_t size)
{
	(void)machine;
	memcpy(bytes, &(uint64_t){ -address }, size);
	return size;
}

static const struct reason *read_register(const struct machine *machine, unsigned number, unsigned word,
                                          uint64_t *value)
{
	*value = ((const uint64_t *)machine->context)[number];
	return word ? &reason_unreachable : NULL;
}

static uint64_t evaluate(const struct expr *expr, uint64_t *registers)
{
	uint64_t value;
	ck_assert_ptr_null(
		expr_evaluate(expr, &(struct machine){ read_register, read_memory, .context = registers }, &value));
	return value;
}

UNIT_TEST(an_exclusive_sequence_is_unsafe_wherever_its_parts_lie)
{
	static const uint32_t words[] = {
		0x885f7c20, /* retry: ldxr w0, [x1] */
		0x14000004, /*        b    test */
		0x88037c20, /* store: stxr w3, w0, [x1] */
		0x35ffffa3, /*        cbnz w3, retry */
		0xd65f03c0, /* out:   ret */
		0x6b02001f, /* test:  cmp  w0, w2 */
		0x54ffff80, /*        b.eq store */
		0xd5033f5f, /*        clrex */
		0x17fffffc, /*        b    out */
	};
	AUTO_ARENA struct arena arena = { 0 };
	const struct traced *whole = trace(&arena, words, COUNT_OF(words));
	for (size_t i = 0; i < COUNT_OF(words); i++)
		ck_assert_int_eq(whole->code[i].hazard != NULL, "xxx..xx.."[i] == 'x');
	/* A routine may return, end or start in the middle of one. */
	ck_assert_ptr_nonnull(trace(&arena, (const uint32_t[]){ words[0], words[4] }, 2)->code[1].hazard);
	ck_assert_ptr_nonnull(trace(&arena, (const uint32_t[]){ words[0], words[5] }, 2)->code[1].hazard);
	ck_assert_ptr_nonnull(trace(&arena, (const uint32_t[]){ words[5], words[2] }, 2)->code[0].hazard);
}

UNIT_TEST(a_literal_that_looks_like_a_return_is_data)
{
	static const uint32_t words[] = { 0x58000040 /* ldr x0, .+8 */, 0xd65f03c0, 0xd65f03c0, 0xd65f03c0 };
	AUTO_ARENA struct arena arena = { 0 };
	const struct instruction *code = trace(&arena, words, COUNT_OF(words))->code;
	ck_assert(code[0].hazard && !code[1].hazard && code[1].flow == FLOW_RETURN);
	ck_assert(code[2].hazard && code[2].flow == FLOW_STOP && code[3].hazard && code[3].flow == FLOW_STOP);
}

UNIT_TEST(a_switch_is_put_together_from_its_instructions)
{
	static const uint32_t words[] = {
		0x90000009, /*      adrp x9, . */
		0x91200129, /*      add  x9, x9, #0x800 */
		0x7100141f, /*      cmp  w0, #5 */
		0x540000a8, /*      b.hi out */
		0x38604921, /*      ldrb w1, [x9, w0, uxtw] */
		0x10000062, /*      adr  x2, out */
		0x8b218841, /*      add  x1, x2, w1, sxtb #2 */
		0xd61f0020, /*      br   x1 */
		0xd65f03c0, /* out: ret */
	};
	AUTO_ARENA struct arena arena = { 0 };
	const struct traced *traced = trace(&arena, words, COUNT_OF(words));
	ck_assert_uint_eq(traced->code[1].refers_to, START + 0x800);
	ck_assert_uint_eq(traced->trace.tables.count, 1);
	const struct switch_table *table = traced->trace.tables.items;
	ck_assert(table->jump == START + 28 && table->address == START + 0x800 && table->origin == START + 32);
	ck_assert(table->count == 6 && table->entry_size == 1 && table->shift == 2 && table->is_signed);
}

UNIT_TEST(a_call_that_never_returns_lends_its_frame_to_nothing_after_it)
{
	static const uint32_t words[] = {
		0xb4000080, /*      cbz x0, out */
		0xa9be7bfd, /*      stp x29, x30, [sp, #-32]! */
		0x910003fd, /*      mov x29, sp */
		0x94000100, /*      bl  abort */
		0xd65f03c0, /* out: ret */
	};
	AUTO_ARENA struct arena arena = { 0 };
	const struct traced_frame *frames = trace(&arena, words, COUNT_OF(words))->frames;
	ck_assert(frames[2].sp_depth == 32 && frames[2].frame_pointer_depth == DEPTH_UNKNOWN);
	ck_assert(frames[3].frame_pointer_depth == 32 && !registers_have(frames[3].unchanged, AARCH64_FP));
	ck_assert(frames[4].sp_depth == 0 && registers_have(frames[4].unchanged, AARCH64_LR));
}

static bool is_taken(uint32_t word, uint64_t *registers)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct instruction branch = decode(&word, START);
	return evaluate(arch_aarch64.branch_taken(&arena, &branch), registers);
}

UNIT_TEST(each_kind_of_branch_follows_its_flags_or_bits)
{
	enum { B_EQ = 0x54000000, CBZ_W3 = 0x34000003 };
	const uint32_t tbnz_x3_40 = 0xb7400003;
	uint64_t registers[AARCH64_REGISTER_COUNT] = { [3] = UINT64_C(1) << 40 };
	ck_assert(is_taken(tbnz_x3_40, registers) && is_taken(CBZ_W3, registers));
	registers[3] = ~registers[3];
	ck_assert(!is_taken(tbnz_x3_40, registers) && !is_taken(CBZ_W3, registers));
	for (uint64_t flags = 0; flags < 16; flags++) {
		bool n = flags & 8, z = flags & 4, c = flags & 2, v = flags & 1;
		const bool holds[] = { z,       !z,     c,      !c,           n,           !n,   v,   !v, c && !z,
			               !c || z, n == v, n != v, !z && n == v, z || n != v, true, true };
		registers[AARCH64_PSTATE] = flags << 28;
		for (uint32_t code = 0; code < COUNT_OF(holds); code++)
			ck_assert_int_eq(is_taken(B_EQ | code, registers), holds[code]);
	}
}

UNIT_TEST(what_an_epilogue_is_about_to_restore_is_known_before_it)
{
	static const uint32_t words[] = { 0xa8c27bfd /* ldp x29, x30, [sp], #32 */,
		                          0x79c00420 /* ldrsh w0, [x1, #2] */ };
	AUTO_ARENA struct arena arena = { 0 };
	uint64_t registers[AARCH64_REGISTER_COUNT] = { [1] = 0x100, [AARCH64_SP] = 0x7000 };
	struct instruction pop = decode(&words[0], START), load = decode(&words[1], START);
	ck_assert_uint_eq(evaluate(arch_aarch64.written_value(&arena, &pop, AARCH64_SP), registers), 0x7020);
	ck_assert_int_eq(evaluate(arch_aarch64.written_value(&arena, &pop, AARCH64_LR), registers), -0x7008);
	ck_assert_uint_eq(evaluate(arch_aarch64.written_value(&arena, &load, AARCH64_X0), registers), (uint32_t)-0x102);
}

static const struct expr *find_symbol(void *arena, const char *name)
{
	return same_text(name, "table") ? expr_address(arena, 0x5000) : NULL;
}

UNIT_TEST(an_sdt_operand_is_read_in_each_form_that_compilers_write)
{
	static const struct {
		const char *text;
		int64_t value;
	} cases[] = { { "x1", 0x100 },
		      { "w1", 0x100 },
		      { "-5", -5 },
		      { "#7", 7 },
		      { "xzr", 0 },
		      { "[x1]", -0x100 },
		      { "[sp, 8]", -0x7008 },
		      { "[sp, #-8]", -0x6ff8 },
		      { "[x1, x1]", -0x200 },
		      { "[x1, x1, lsl 3]", -0x900 },
		      { "[x1, w2, sxtw 2]", -0xfc },
		      { "[x1, #:lo12:table+8]", -0x5008 } };
	static const char *const unknown[] = {
		"[x1, #:lo12:.LANCHOR0]", "[x1, 8]!", "[x1, x2, ror 1]", "table", "[]", ""
	};
	AUTO_ARENA struct arena arena = { 0 };
	uint64_t registers[AARCH64_REGISTER_COUNT] = { [1] = 0x100, [2] = UINT32_MAX, [AARCH64_SP] = 0x7000 };
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct location *place = arch_aarch64.sdt_operand(&arena, cases[i].text, find_symbol, &arena);
		ck_assert_int_eq(evaluate(location_read(&arena, place, 64), registers), cases[i].value);
	}
	for (size_t i = 0; i < COUNT_OF(unknown); i++) {
		const struct location *place = arch_aarch64.sdt_operand(&arena, unknown[i], find_symbol, &arena);
		ck_assert_int_eq(location_read(&arena, place, 64)->kind, EXPR_MISSING);
	}
}
