#include "arch/x86/stub/position.h"

#include <sys/user.h>

#include "arch/x86/regs/regs.h"

#define WORD(name) (offsetof(struct user_regs_struct, name) / sizeof(uint64_t))

const unsigned stub_saved_registers[SAVED_REGISTERS] = { X86_AX, X86_CX, X86_DX,  X86_BX,  X86_SI,  X86_DI,
	                                                 X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_BP };

static uint64_t *word_of(struct thread_registers *general, unsigned number)
{
	return host_live_arch.general(general, number);
}

uint64_t *stub_block_register(struct thread_registers *general)
{
	return &general->words[WORD(gs_base)];
}

static uint64_t restored_flags(uint64_t live, uint64_t saved)
{
	return (live & ~(uint64_t)SAVED_FLAGS) | (saved >> 8 & FLAGS_FROM_LAHF) | (saved & 1) << OVERFLOW_BIT;
}

static const struct stub_mark *mark_at(const struct stub_code *code, uint64_t address)
{
	size_t count = address - code->start < code->size ? COUNT_UP_TO(&code->marks, address - code->start) : 0;
	return count ? &code->marks.items[count - 1] : NULL;
}

/* Leaves the registers as they are once the body has returned, and gives the mark there. */
static const struct stub_mark *leave_body(const struct stub_code *code, const void *context,
                                          const struct stub_mark *mark, struct thread_registers *general)
{
	static const struct {
		unsigned base, saved_registers;
		bool has_flags;
	} frames[] = {
		[REGISTERS_ENTERING] = { X86_SP, 0, false },
		[REGISTERS_BUT_FLAGS] = { X86_BP, SAVED_REGISTERS, false },
		[REGISTERS_IN_FRAME] = { X86_BP, SAVED_REGISTERS, true },
		[REGISTERS_LEAVING] = { X86_SP, SAVED_REGISTERS, true },
		[REGISTERS_QUICK_BUT_FLAGS] = { X86_SP, QUICKLY_SAVED_REGISTERS, false },
		[REGISTERS_QUICK] = { X86_SP, QUICKLY_SAVED_REGISTERS, true },
	};
	struct stub_frame frame;
	uint64_t address = *word_of(general, frames[mark->registers].base) + mark->pushed;
	if (!code->read(context, address, &frame, sizeof(frame)))
		return NULL;
	for (size_t i = 0; i < frames[mark->registers].saved_registers; i++)
		*word_of(general, stub_saved_registers[i]) = frame.registers[i];
	if (frames[mark->registers].has_flags)
		*word_of(general, X86_FLAGS) = restored_flags(*word_of(general, X86_FLAGS), frame.flags);
	*word_of(general, X86_SP) = address + sizeof(frame.return_address);
	general->words[WORD(orig_rax)] = UINT64_MAX; /* or the kernel would restart the stub's wait */
	return mark_at(code, frame.return_address);
}

bool stub_position(const struct stub_code *code, const void *context, const struct thread_registers *general,
                   struct stub_position *position)
{
	*position = (struct stub_position){ .general = *general };
	const struct stub_mark *mark = mark_at(code, *word_of(&position->general, X86_IP));
	if (!mark)
		return false;
	position->progress = mark->progress;
	position->is_in_copy = mark->is_in_copy;
	if (mark->is_in_body)
		mark = leave_body(code, context, mark, &position->general);
	position->is_unknown = !mark || mark->is_in_body;
	if (position->is_unknown)
		return true;
	position->mark = mark;
	*word_of(&position->general, X86_SP) += mark->pushed;
	*word_of(&position->general, X86_IP) = mark->pc;
	return true;
}
