#include "record/engine.h"

struct engine *ptrace_engine_new(void)
{
	return NULL;
}
