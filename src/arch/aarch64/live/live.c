/* A stopped thread on arm64 Linux. */
#include "arch/live.h"

static const uint8_t breakpoint[] = { 0x00, 0x00, 0x20, 0xd4 }; /* brk #0 */

const struct live_arch host_live_arch = {
	.breakpoint = breakpoint,
	.breakpoint_size = sizeof(breakpoint),
};
