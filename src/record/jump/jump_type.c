#include "record/jump/jump_type.h"

#include "record/inferior/patched_pids.h"
#include "record/jump/jump_engine.h"
#include "record/ptrace/files.h"
#include "record/ptrace/ptrace_type.h"
#include "record/ptrace/supervisor.h"

static struct error *check(const struct run_options *options, const struct planner *planner)
{
	return ptrace_engine_type.check(options, planner);
}

/* Whether ptrace itself works is the other engine's finding. */
static bool examine(struct checkup *checkup)
{
	if (jump_engine_obstacle())
		checkup_add(checkup, "jumps", VERDICT_LIMITED, jump_engine_obstacle(),
		            "nothing: --engine jump sets breakpoints here, as --engine ptrace does");
	else if (!ticks_are_reliable())
		checkup_add(
			checkup, "jumps", VERDICT_LIMITED,
			"the kernel does not trust the time-stamp counter, so with --engine jump each hit that passes "
			"its condition waits for probectl",
			"in a virtual machine, give the guest an invariant TSC");
	return false;
}

static void describe_file(struct arena *arena, const struct traced_file *file, string_list *lines)
{
	window_list windows = windows_plan(arena, file);
	FOR_EACH(breakpoint, &file->breakpoints)
		if (breakpoint->sites.count)
			PUSH(arena, lines,
			     arena_printf(arena, "%s %s:0x%" PRIx64 " %s",
			                  window_containing(&windows, breakpoint->address) ? "jump" : "breakpoint",
			                  file->image->path, breakpoint->address,
			                  site_describe(arena, breakpoint->sites.items[0])));
}

static struct error *describe(struct arena *arena, const struct run_options *options, struct coverage *coverage,
                              string_list *lines)
{
	(void)options;
	FOR_EACH(site, &coverage->plan->sites)
		if (site_image(*site)->arch != arch_of_host())
			return error_hint(error_new("the jump engine cannot patch %s code, as in %s",
			                            site_image(*site)->arch->name, site_image(*site)->path),
			                  "use --engine kernel or --engine ptrace");
	struct engine *engine = jump_engine_new();
	struct tracer *tracer = CONTAINER_OF(engine, struct tracer, engine);
	struct error *error = files_from_plan(tracer, coverage->plan);
	FOR_EACH(file, &ptrace_engine_of(tracer)->files)
		describe_file(arena, *file, lines);
	engine->destroy(engine);
	return error;
}

static struct error *create(const struct plan *plan, struct engine **engine)
{
	TRY(supervisor_split(plan));
	patched_pids_set_jumped();
	*engine = jump_engine_new();
	return NULL;
}

const struct engine_type jump_engine_type = {
	.abilities = &jump_abilities,
	.holds_at_load = true,
	.is_only_on_request = true,
	.fatal_trap_cure = "probe a later line of that function, and record to the end",
	.check = check,
	.examine = examine,
	.describe = describe,
	.create = create,
};
