#include "record/engine/targets.h"

#include "base/proc.h"

number_list run_targets(struct arena *arena, const struct run_options *options)
{
	number_list pids = { 0 };
	number_list descendants =
		options->takes_children ? proc_descendants(arena, &options->pids) : (number_list){ 0 };
	FOR_EACH(pid, &options->pids)
		PUSH(arena, &pids, *pid);
	FOR_EACH(pid, &descendants)
		PUSH(arena, &pids, *pid);
	return pids;
}
