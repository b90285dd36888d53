/* A window's instructions, moved: each place's body is called before its instruction, and the last jumps back. */
#pragma once

#include "arch/x86/stub/runtime.h"

enum { LONG_JUMP_SIZE = 5, SHORT_JUMP_SIZE = 2, SHORT_JUMP_REACH = 128 };

struct displaced {
	uint64_t address; /* in the process */
	const uint8_t *bytes;
	uint8_t length;
	/* Of its place, if it has one. */
	struct code_label *body;
	uint32_t place;
	unsigned red_zone;
};

/* Whether a trampoline can have it. A signal waits for single steps through there, which must be few and unseen. */
bool trampoline_can_take(const struct instruction *instruction);
/* The most that so many take. */
size_t trampoline_room(size_t instructions);
/* `start` is the address of the code's first byte. False if a copy is out of reach of what it refers to. */
bool trampoline_compile(struct assembler *code, uint64_t start, const struct displaced *instructions, size_t count);
/* A jump of either size. False if it does not reach. */
bool trampoline_make_jump(uint64_t from, uint64_t to, size_t size, uint8_t *bytes);
