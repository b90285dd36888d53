#include "arch/live.h"

const struct live_arch *live_arch_of_host(void)
{
	return &host_live_arch;
}
