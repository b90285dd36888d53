#include "arch/aarch64/live/debug_registers.h"

#include <elf.h>

#include "arch/aarch64/live/thread.h"

/* The control word of a slot. It has a bit for each of the 8 bytes at its address. */
enum { ENABLED = 1, IN_USER_MODE = 2 << 1, ON_EXECUTE = 0, ON_STORE = 2 << 3, BYTES_AT = 5 };

struct slot {
	uint64_t address;
	uint32_t control, padding;
};

/* As NT_ARM_HW_WATCH and NT_ARM_HW_BREAK are laid out. */
struct slots {
	uint32_t info, padding;
	struct slot slots[MOST_DEBUG_SLOTS];
};

static struct slot slot_for(uint64_t address, unsigned size, unsigned access)
{
	unsigned into = access == ON_STORE ? address % 8 : 0, bytes = ((1U << size) - 1) << into;
	return (struct slot){ .address = address - into,
		              .control = bytes << BYTES_AT | access | IN_USER_MODE | ENABLED };
}

/* A slot that is written is reserved, even if it is off, and the processor may have few. So none is written in vain. */
static bool replace_slots(int tid, unsigned type, const struct slots *wanted)
{
	struct slots present;
	size_t count = 0;
	if (!get_register_set(tid, type, &present, sizeof(present)))
		return false;
	for (size_t i = 0; i < MOST_DEBUG_SLOTS; i++)
		if ((present.slots[i].control | wanted->slots[i].control) & ENABLED)
			count = i + 1;
	return !count ||
	       set_register_set(tid, type, wanted, offsetof(struct slots, slots) + count * sizeof(struct slot));
}

bool aarch64_choose_watches(int tid, const struct hardware_watch *watches, size_t count, unsigned chosen)
{
	struct slots wanted = { 0 };
	for (size_t i = 0; i < count; i++)
		if (watches[i].address && chosen >> i & 1)
			wanted.slots[i] = slot_for(watches[i].address, watches[i].size, ON_STORE);
	return replace_slots(tid, NT_ARM_HW_WATCH, &wanted);
}

bool aarch64_set_hardware_breakpoints(int tid, const uint64_t *addresses, size_t count)
{
	struct slots wanted = { 0 };
	for (size_t i = 0; i < count; i++)
		wanted.slots[i] = slot_for(addresses[i], AARCH64_INSTRUCTION_SIZE, ON_EXECUTE);
	return replace_slots(tid, NT_ARM_HW_BREAK, &wanted);
}

size_t aarch64_hardware_breakpoints(int tid, uint64_t addresses[MOST_DEBUG_SLOTS])
{
	struct slots present;
	size_t count = 0;
	if (!get_register_set(tid, NT_ARM_HW_BREAK, &present, sizeof(present)))
		return 0;
	for (size_t i = 0; i < MOST_DEBUG_SLOTS; i++)
		if (present.slots[i].control & ENABLED)
			addresses[count++] = present.slots[i].address;
	return count;
}
