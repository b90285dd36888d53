#include "record/ptrace/ptrace_type.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "record/ptrace/ptrace_engine.h"
#include "record/ptrace/supervisor.h"

/* What cannot run in a detour cannot run under a uprobe either, and for the same reason. */
static const char *refusal(const struct image *image, const struct instruction *instruction)
{
	if (instruction->hazard || image->arch->can_displace(instruction))
		return instruction->hazard;
	return image->arch->uprobe_refusal(instruction);
}

static bool all_cost_the_same(const struct image *image, const struct instruction *instruction)
{
	(void)image, (void)instruction;
	return true;
}

static bool reads_all_registers(const struct arch *arch, unsigned number)
{
	(void)arch, (void)number;
	return true;
}

#define ABILITIES(engine) \
	{ \
		.name = (engine), .has_recorder = true, .finds_thread_locals = true, .refusal = refusal, \
		.is_cheap = all_cost_the_same, .reads_register = reads_all_registers \
	}

static const struct abilities abilities = ABILITIES("ptrace");
const struct abilities jump_abilities = ABILITIES("jump");

static struct error *check(const struct run_options *options, const struct planner *planner)
{
	(void)options, (void)planner;
	return proc_check();
}

static struct error *try_ptrace(void)
{
	pid_t child = fork();
	if (child == 0)
		_exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0 ? 0 : errno);
	int status = 0;
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return error_errno(errno, "cannot start a process to try ptrace on");
	if (status == 0)
		return NULL;
	return error_errno(WIFEXITED(status) ? WEXITSTATUS(status) : EPERM, "ptrace is refused");
}

static bool examine(struct checkup *checkup)
{
	enum { ONLY_CHILDREN = 1, ONLY_ROOT, NOBODY };
	long scope = file_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);
	if (!proc_is_ours())
		return checkup_add_outcome(checkup, "ptrace", proc_check(), NULL);
	struct error *error = try_ptrace();
	if (error)
		error = error_hint(error, "%s",
		                   scope == NOBODY ? "kernel.yama.ptrace_scope is 3, which only a reboot lowers"
		                   : scope == ONLY_ROOT
		                           ? "sudo sysctl kernel.yama.ptrace_scope=1"
		                           : "leave any debugger; start a container with --cap-add SYS_PTRACE");
	bool works = checkup_add_outcome(checkup, "ptrace", error, "--engine ptrace can run programs");
	if (works && scope >= ONLY_CHILDREN && geteuid() != 0)
		checkup_add(checkup, "attaching", VERDICT_LIMITED, "Yama keeps --engine ptrace from attaching with -p",
		            "use sudo, or: sudo sysctl kernel.yama.ptrace_scope=0");
	return works;
}

static struct error *describe(struct arena *arena, const struct run_options *options, struct coverage *coverage,
                              string_list *lines)
{
	(void)options;
	const struct plan *plan = coverage->plan;
	for (size_t i = 0; i < plan->sites.count; i += plan_sites_at(plan, i).count) {
		const struct site *site = plan->sites.items[i];
		PUSH(arena, lines,
		     arena_printf(arena, "breakpoint %s:0x%" PRIx64 " %s", site_image(site)->path, site->address,
		                  site_describe(arena, site)));
	}
	return NULL;
}

static struct error *create(const struct plan *plan, struct engine **engine)
{
	TRY(supervisor_split(plan));
	*engine = ptrace_engine_new();
	return NULL;
}

const struct engine_type ptrace_engine_type = {
	.abilities = &abilities,
	.holds_at_load = true,
	.fatal_trap_cure = "probe a later line of that function, and record to the end",
	.check = check,
	.examine = examine,
	.describe = describe,
	.create = create,
};
