/* Reads "ADDRESS WORD" lines, and prints what the arm64 decoder makes of each. test_decoder.py is its user. */
#include <inttypes.h>
#include <stdio.h>

#include "arch/aarch64/decode/decode.h"
#include "arch/aarch64/probing.h"

static void print_registers(register_set set)
{
	putchar('|');
	for (unsigned number = 0; number < AARCH64_REGISTER_COUNT; number++)
		if (registers_have(set, number))
			printf("%s ", aarch64_registers[number].name);
}

int main(void)
{
	char line[64], *rest;
	while (fgets(line, sizeof(line), stdin)) {
		uint64_t address = strtoull(line, &rest, 16);
		uint32_t word = (uint32_t)strtoul(rest, NULL, 16);
		struct aarch64_decoded decoded = aarch64_decode_word((const uint8_t *)&word, address);
		const struct instruction *at = &decoded.instruction;
		bool has_constant = decoded.operation == AARCH64_ADDRESS || decoded.operation == AARCH64_LOAD_LITERAL ||
		                    decoded.operation == AARCH64_SET || decoded.operation == AARCH64_AND;
		printf("%d %d %" PRIu64 " %d %d %d %d %d", decoded.is_not_known, at->flow,
		       has_constant ? decoded.constant : at->target, at->reads_memory, at->writes_memory,
		       at->memory_size, at->memory_offset, at->hazard || aarch64_uprobe_refusal(at));
		print_registers(at->reads);
		print_registers(at->writes);
		printf("|%s\n", at->memory_size ? aarch64_registers[at->memory_base].name : "");
	}
	return 0;
}
