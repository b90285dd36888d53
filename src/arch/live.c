#include "arch/live.h"

const struct live_arch *live_arch_of_host(void)
{
	return &host_live_arch;
}

bool live_is_breakpoint(const uint8_t *code)
{
	const struct live_arch *live = &host_live_arch;
	return memcmp(code, live->breakpoint, live->breakpoint_size) == 0 ||
	       memcmp(code, live->uprobe_breakpoint, live->breakpoint_size) == 0;
}
