#include "arch/x86/scan.h"

/* The ModRM byte of an operand that counts from the next instruction. */
enum { RELATIVE_MASK = 0xc7, RELATIVE = 0x05 };

void x86_scan_calls(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, call_list *calls)
{
	enum { CALL = 0xe8, LENGTH = 5 };
	for (size_t at = 0; at + LENGTH <= size; at++) {
		uint64_t target =
			bytes[at] == CALL ? at + LENGTH + sign_extend(read_number(bytes + at + 1, 4), 32) : size;
		if (target < size)
			PUSH(arena, calls, { address + target, address + at });
	}
}

/* mov %REG,X(%rip) and movq $N,X(%rip) */
void x86_scan_stores(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, reference_list *stores)
{
	enum { REX_W_MASK = 0xf8, REX_W = 0x48, FROM_REGISTER = 0x89, FROM_CONSTANT = 0xc7, LENGTH = 7 };
	for (size_t at = 0; at + LENGTH <= size; at++) {
		uint8_t opcode = bytes[at + 1];
		if ((opcode != FROM_REGISTER && opcode != FROM_CONSTANT) || (bytes[at] & REX_W_MASK) != REX_W ||
		    (bytes[at + 2] & RELATIVE_MASK) != RELATIVE)
			continue;
		uint64_t end = address + at + LENGTH + (opcode == FROM_CONSTANT ? 4 : 0);
		PUSH(arena, stores, { end + (uint64_t)sign_extend(read_number(bytes + at + 3, 4), 32), address + at });
	}
}

void x86_scan_references(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, bool is_fixed,
                         address_list *references)
{
	enum { LEA = 0x8d };
	for (size_t at = 2; at + 4 <= size; at++) {
		uint64_t word = read_number(bytes + at, 4), target = at + 4 + (uint64_t)sign_extend(word, 32);
		if (bytes[at - 2] == LEA && (bytes[at - 1] & RELATIVE_MASK) == RELATIVE && target < size)
			PUSH(arena, references, address + target);
		else if (is_fixed && word - address < size)
			PUSH(arena, references, word);
	}
}
