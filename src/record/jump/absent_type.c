/* The jump engine's row in a build for a processor that has no stub compiler. It only says so. */
#include "record/jump/jump_type.h"
#include "record/ptrace/ptrace_type.h"

static struct error *absence(void)
{
	return error_hint(error_new("there is no jump engine for %s", arch_of_host()->name),
	                  "use --engine kernel or --engine ptrace");
}

static struct error *check(const struct run_options *options, const struct planner *planner)
{
	(void)options, (void)planner;
	return absence();
}

static bool examine(struct checkup *checkup)
{
	return checkup_add_outcome(checkup, "jumps", absence(), NULL);
}

static struct error *describe(struct arena *arena, const struct run_options *options, struct coverage *coverage,
                              string_list *lines)
{
	(void)arena, (void)options, (void)coverage, (void)lines;
	return absence();
}

static struct error *create(const struct plan *plan, struct engine **engine)
{
	(void)plan, (void)engine;
	return absence();
}

const struct engine_type jump_engine_type = {
	.abilities = &jump_abilities,
	.is_only_on_request = true,
	.check = check,
	.examine = examine,
	.describe = describe,
	.create = create,
};
