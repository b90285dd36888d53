/* What the code of each step works with: the results of the earlier ones. */
#pragma once

#include "arch/x86/stub/layout.h"
#include "arch/x86/stub/runtime.h"

struct site_code {
	struct assembler *code;
	struct runtime *runtime;
	const struct step *steps;
	const struct stub_home *homes;
	uint64_t bias;
	struct code_label *asks;
	size_t work_size, log_limit; /* as in struct place_layout */
	bool is_callee;
};

static inline operand home_at(int at, unsigned size)
{
	return at > 0 ? mem(size, RECORD, at) : mem(size, WORK, at);
}

static inline bool is_always_known(const struct site_code *site, step_id id)
{
	return !site->homes[id].status_at && site->homes[id].fixed_status == STUB_KNOWN;
}

/* These two leave the flags alone. */
static inline void get_word(const struct site_code *site, ZydisRegister to, step_id id)
{
	const struct step *step = &site->steps[id];
	uint64_t constant = step->kind == STEP_ADDRESS ? step->constant + site->bias : step->constant;
	OP(site->code, MOV, reg(to),
	   site->homes[id].word_at ? home_at(site->homes[id].word_at, 8) : imm((int64_t)constant));
}

static inline void get_status(const struct site_code *site, ZydisRegister to, step_id id)
{
	const struct stub_home *home = &site->homes[id];
	if (home->status_at)
		OP(site->code, MOVZX, low(to, 4), home_at(home->status_at, 1));
	else
		OP(site->code, MOV, low(to, 4), imm(home->fixed_status));
}

/* Runs on if the step is known. It may use RAX. */
static inline void go_by_status(const struct site_code *site, step_id id, struct code_label *if_unavailable,
                                struct code_label *if_undecided)
{
	if (is_always_known(site, id))
		return;
	get_status(site, RAX, id);
	OP(site->code, CMP, low(RAX, 4), imm(STUB_UNAVAILABLE));
	GO(site->code, JZ, if_unavailable);
	GO(site->code, JNBE, if_undecided);
}

static inline void put_word(const struct site_code *site, step_id id, ZydisRegister from)
{
	OP(site->code, MOV, home_at(site->homes[id].word_at, 8), reg(from));
}

static inline void put_status(const struct site_code *site, step_id id, operand status)
{
	if (site->homes[id].status_at)
		OP(site->code, MOV, home_at(site->homes[id].status_at, 1), status);
}
