#include "arch/aarch64/regs/regs.h"

#define X_ALSO(n, other_name) \
	[AARCH64_X0 + (n)] = { .name = "x" #n, \
		               .dwarf_number = (n), \
		               .parts = { other_name, "w" #n }, \
		               .fetchable = true, \
		               .preserved = (n) >= 19 && (n) <= AARCH64_FP, \
		               .carries_arguments = (n) < AARCH64_X8, \
		               .sample_bit = (n) }
#define X(n) X_ALSO(n, NULL)
/* Of v8 to v15, a call preserves the low half. */
#define V(n) \
	[AARCH64_V0 + (n)] = { .name = "v" #n, \
		               .dwarf_number = 64 + (n), \
		               .parts = { "d" #n, "s" #n, "h" #n, "b" #n }, \
		               .preserved = (n) >= 8 && (n) <= 15, \
		               .carries_arguments = (n) < 8 }

const struct register_info aarch64_registers[AARCH64_REGISTER_COUNT] = {
	/* clang-format off */
	X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13), X(14), X(15), X(16),
	X(17), X(18), X(19), X(20), X(21), X(22), X(23), X(24), X(25), X(26), X(27), X(28),
	X_ALSO(29, "fp"), X_ALSO(30, "lr"),
	V(0), V(1), V(2), V(3), V(4), V(5), V(6), V(7), V(8), V(9), V(10), V(11), V(12), V(13), V(14), V(15), V(16),
	V(17), V(18), V(19), V(20), V(21), V(22), V(23), V(24), V(25), V(26), V(27), V(28), V(29), V(30), V(31),
	/* clang-format on */
	[AARCH64_SP] = { "sp", 31, { NULL, "wsp" }, .fetchable = true, .preserved = true, .sample_bit = 31 },
	[AARCH64_PC] = { "pc", 32, .fetchable = true, .sample_bit = 32 },
	[AARCH64_PSTATE] = { "pstate", NO_DWARF_NUMBER, .fetchable = true, .sample_bit = NOT_SAMPLED },
	[AARCH64_TPIDR] = { .name = "tpidr_el0", .dwarf_number = 36 },
};
