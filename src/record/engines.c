#include "record/engines.h"

#include "record/jump/jump_type.h"
#include "record/kernel/kernel_type.h"
#include "record/ptrace/ptrace_type.h"

/* Each NAME has a NAME_engine_type. */
#define EACH_ENGINE(row) row(kernel) row(ptrace) row(jump)

#define TYPE_OF(name) &name##_engine_type,
#define NAME_OF(name) #name,
const struct engine_type *const engine_types[] = { EACH_ENGINE(TYPE_OF) NULL };
const char *const engine_choices[] = { "auto", EACH_ENGINE(NAME_OF) NULL };

abilities_list engines_abilities(struct arena *arena)
{
	abilities_list list = { 0 };
	for (const struct engine_type *const *type = engine_types; *type; type++)
		if (!(*type)->is_only_on_request)
			PUSH(arena, &list, (*type)->abilities);
	return list;
}

/* What the run asks for that is beyond the engine, or NULL. */
static const char *beyond(const struct engine_type *type, const struct run_options *options,
                          const struct planner *planner)
{
	if (!type->has_perf_events && options->is_system_wide)
		return "watch the whole system (-a)";
	if (!type->has_perf_events && options->events.count)
		return "record tracepoints or other existing events";
	if (!type->has_perf_events && options->sample_hz)
		return "take samples (--sample)";
	FOR_EACH(located, &planner->located)
		if (!type->abilities->probes_kernel && (*located)->probe.image->kind != IMAGE_PROGRAM)
			return "probe the kernel or its modules";
	return NULL;
}

/* The next in the table that could do the run, or NULL. */
static const struct engine_type *successor(const struct engine_type *type, const struct run_options *options,
                                           const struct planner *planner)
{
	bool is_later = false;
	for (const struct engine_type *const *each = engine_types; *each; each++) {
		if (is_later && !(*each)->is_only_on_request && !beyond(*each, options, planner))
			return *each;
		is_later |= *each == type;
	}
	return NULL;
}

static struct error *check(const struct engine_type *type, const struct run_options *options,
                           const struct planner *planner)
{
	struct error *error = type->check(options, planner);
	if (!error)
		return type->foresee_harm ? type->foresee_harm(options, planner) : NULL;
	const struct engine_type *other = options->pids.count ? successor(type, options, planner) : NULL;
	if (!other || (error->hint && strstr(error->hint, "--engine")))
		return error;
	return error_hint(error, "%s. Or attach without the kernel's help: --engine %s",
	                  error->hint ? error->hint : "see 'probectl doctor'", other->abilities->name);
}

struct engine_choice engine_choose(const struct run_options *options, const struct planner *planner, bool is_dry_run)
{
	struct engine_choice choice = { .type = options->engine ? options->engine : engine_types[0] };
	if (planner->error_count)
		return choice;
	const char *lack = beyond(choice.type, options, planner);
	if (lack)
		choice.error = error_hint(error_new("the %s engine cannot %s", choice.type->abilities->name, lack),
		                          "only --engine %s can, which needs root", engine_types[0]->abilities->name);
	else if (!is_dry_run)
		choice.error = check(choice.type, options, planner);
	/* A running process is stopped by a slower engine only if the user says so. */
	while (choice.error && !options->engine && options->command.argv && successor(choice.type, options, planner)) {
		choice.fallback_cause = error_join(choice.fallback_cause, choice.error);
		choice.type = successor(choice.type, options, planner);
		choice.error = check(choice.type, options, planner);
	}
	return choice;
}
