#include "arch/aarch64/trace/scan.h"

#include "arch/aarch64/trace/known.h"

#define FOR_EACH_WORD(at, address, size) \
	for (size_t at = -(address) % AARCH64_INSTRUCTION_SIZE; at + AARCH64_INSTRUCTION_SIZE <= (size); \
	     at += AARCH64_INSTRUCTION_SIZE)

void aarch64_scan_calls(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, call_list *calls)
{
	enum { BL = 0x25, DISTANCE_BITS = 26 };
	FOR_EACH_WORD(at, address, size) {
		uint64_t word = read_number(bytes + at, AARCH64_INSTRUCTION_SIZE);
		uint64_t target = at + (uint64_t)sign_extend(word, DISTANCE_BITS) * AARCH64_INSTRUCTION_SIZE;
		if (word >> DISTANCE_BITS == BL && target < size)
			PUSH(arena, calls, { address + target, address + at });
	}
}

/* The instruction, with what the code before it shows that it refers to. */
static struct instruction next_instruction(struct known_registers *known, const uint8_t *bytes, uint64_t address)
{
	struct aarch64_decoded decoded = aarch64_decode_word(bytes, address);
	decoded.instruction.refers_to = known_reference(known, &decoded);
	known_step(known, &decoded);
	return decoded.instruction;
}

void aarch64_scan_stores(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address,
                         reference_list *stores)
{
	struct known_registers known = known_at_entry();
	FOR_EACH_WORD(at, address, size) {
		struct instruction store = next_instruction(&known, bytes + at, address + at);
		if (store.refers_to && store.writes_memory && store.memory_size == sizeof(uint64_t))
			PUSH(arena, stores, { store.refers_to, store.address });
	}
}

void aarch64_scan_references(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, bool is_fixed,
                             address_list *references)
{
	(void)is_fixed; /* addresses are made in the same way */
	struct known_registers known = known_at_entry();
	FOR_EACH_WORD(at, address, size) {
		struct instruction taker = next_instruction(&known, bytes + at, address + at);
		if (taker.refers_to - address < size && taker.refers_to && taker.flow == FLOW_NEXT &&
		    !taker.reads_memory && !taker.writes_memory)
			PUSH(arena, references, taker.refers_to);
	}
}
