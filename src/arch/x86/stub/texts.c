#include "arch/x86/stub/texts.h"

struct comparison {
	step_id string;
	const char *literal;
	size_t length;
	bool is_prefix;
};

static bool take_apart(const struct step *steps, const struct step *step, struct comparison *comparison)
{
	bool is_glob = step->binary.operation == OP_TEXT_MATCHES;
	bool is_turned = !is_glob && steps[step->binary.left].kind == STEP_TEXT;
	step_id string = is_turned ? step->binary.right : step->binary.left;
	const struct step *text = &steps[is_turned ? step->binary.left : step->binary.right];
	if (steps[string].kind != STEP_COPY || text->kind != STEP_TEXT ||
	    memchr(text->text.bytes, 0, text->text.length))
		return false;
	size_t length = 0;
	while (length < text->text.length && !(is_glob && strchr("*?[\\", text->text.bytes[length])))
		length++;
	*comparison = (struct comparison){ string, text->text.bytes, length, is_glob };
	return length < steps[string].copy.bounds.size; /* else the string may be cut before they differ */
}

bool stub_can_compare_texts(const struct step *steps, const struct step *step)
{
	return take_apart(steps, step, &(struct comparison){ 0 });
}

/* A shorter string differs at its NUL, so what lies beyond that does not matter. */
void stub_compare_texts(const struct site_code *site, const struct step *step, struct code_label *is_undecided)
{
	struct assembler *code = site->code;
	struct comparison comparison = { 0 };
	struct code_label differs = { 0 };
	take_apart(site->steps, step, &comparison);
	step_id length = site->steps[comparison.string].copy.bounds.length;
	OP(code, XOR, low(RAX, 4), low(RAX, 4));
	if (length) {
		get_word(site, RCX, length);
		OP(code, CMP, reg(RCX), imm((int64_t)comparison.length));
		code_jump(code, comparison.is_prefix ? ZYDIS_MNEMONIC_JB : ZYDIS_MNEMONIC_JNZ, &differs);
	}
	OP(code, MOV, low(RSI, 4), home_at(site->homes[comparison.string].word_at, 4));
	OP(code, ADD, reg(RSI), reg(RECORD));
	for (size_t i = 0; i < comparison.length + (!length && !comparison.is_prefix); i++) {
		OP(code, CMP, mem(1, RSI, (int64_t)i), imm(i < comparison.length ? (int8_t)comparison.literal[i] : 0));
		GO(code, JNZ, &differs);
	}
	if (comparison.is_prefix)
		GO(code, JMP, is_undecided);
	else
		OP(code, INC, low(RAX, 4));
	code_bind(code, &differs);
}
