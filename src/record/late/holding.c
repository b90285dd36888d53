#include "record/late/holding.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/proc.h"
#include "record/engine/signals.h"
#include "record/inferior/attach.h"
#include "record/late/mapped.h"
#include "record/late/ptrace_users.h"
#include "record/ptrace/leave.h"
#include "record/ptrace/ptrace_engine.h"

struct holding {
	struct load_watcher watcher;
	struct tracer *tracer;
	int channel;
	struct arena arena;
	struct map uses_ptrace; /* by a file's version */
	struct map started;     /* the programs that have got as far as having their libraries */
	struct map told;        /* the pairs of a program and a file that the recorder has seen together */
};

static void tell(const struct holding *holding, enum holder_event event, int32_t pid, const char *text)
{
	struct holder_message message = { .event = event, .pid = pid };
	snprintf(message.text, sizeof(message.text), "%s", text);
	while (send(holding->channel, &message, sizeof(message), MSG_NOSIGNAL) < 0 && errno == EINTR &&
	       !signals_received().count)
		;
}

/* The ptrace engine's notes speak of hits and cures that do not apply here. All say that it may miss some library. */
static void on_note(void *holding, const char *text)
{
	(void)text;
	enum { SOME_PROCESS = -1 };
	tell(holding, HOLDER_LETS_GO, SOME_PROCESS, "its loader cannot be stopped");
}

static struct file_version program_of(int32_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct stat status = { 0 };
	if (stat(proc_path(&arena, pid, "exe"), &status) != 0)
		stat(proc_path(&arena, proc_living_thread(pid), "exe"), &status);
	return file_version_of(&status);
}

static bool has_new_files(struct holding *holding, struct file_version program, const code_files *files)
{
	bool is_new = false;
	FOR_EACH(file, files) {
		struct {
			struct file_version program, file;
			uint64_t changed_at;
		} pair = { program, file->version, file->changed_at };
		is_new |= map_add(&holding->arena, &holding->told, KEY(pair));
	}
	return is_new;
}

static const struct code_file *find_ptrace_user(struct holding *holding, int32_t pid, const code_files *files)
{
	FOR_EACH(file, files) {
		bool is_new;
		bool *uses =
			map_enter(&holding->arena, &holding->uses_ptrace, KEY(file->version), sizeof(*uses), &is_new);
		if (is_new) {
			CLEANUP(image_set_free) struct image_set set = { 0 };
			struct image *image = code_file_open(file, pid, &set);
			*uses = image && image_uses_ptrace(image);
		}
		if (*uses)
			return file;
	}
	return NULL;
}

/* As in `strace -p 12` or `gdb --pid=12`. */
static bool names_a_tracee(const struct tracer *tracer, int32_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	string_list words = proc_arguments(&arena, pid);
	for (size_t i = 1; i < words.count; i++) {
		const char *digits = strpbrk(words.items[i], "0123456789");
		if (digits && task_find(tracer, (pid_t)strtol(digits, NULL, 10)))
			return true;
	}
	return false;
}

static void let_go_if_it_uses_ptrace(struct holding *holding, struct task *task, const code_files *files)
{
	struct tracer *tracer = holding->tracer;
	int32_t pid = task->pid;
	const struct code_file *user = task->is_to_be_left ? NULL : find_ptrace_user(holding, pid, files);
	if (!user)
		return;
	AUTO_FREE char *why = xprintf("%s uses ptrace itself", base_name(user->line.path));
	if (task->space->users == 1 && !names_a_tracee(tracer, pid)) {
		tell(holding, HOLDER_LETS_GO, pid, why);
		task_leave_at_next_stop(task);
		return;
	}
	tell(holding, HOLDER_LETS_GO, 0, why);
	tracer->is_holding = true; /* so that it does not run before the others are free too */
	raise(SIGTERM);
}

static void on_hold(struct load_watcher *watcher, int32_t pid, const maps_lines *lines)
{
	struct holding *holding = CONTAINER_OF(watcher, struct holding, watcher);
	AUTO_ARENA struct arena arena = { 0 };
	code_files files = code_files_of_process(&arena, pid, lines);
	struct file_version program = program_of(pid);
	const struct space *space = tracer_space_of(holding->tracer, pid);
	if (has_new_files(holding, program, &files) || holding->tracer->engine.options->watches_variables) {
		char answer;
		tell(holding, space && space->is_probed ? HOLDER_HOLDS : HOLDER_HOLDS_AT_EXEC, pid, "");
		while (!signals_received().count && recv(holding->channel, &answer, 1, 0) < 0 && errno == EINTR)
			;
	}
	struct task *task = task_find(holding->tracer, pid);
	bool has_only_its_loader = files.count <= 2;
	if (!task || !task->space ||
	    (has_only_its_loader && !task->space->is_probed && proc_auxiliary_value(pid, AT_BASE)))
		return;
	if (task->is_loading) {
		/*
		 * Stopping after each library is most of the cost, and gains only the hits of IFUNC resolvers. A
		 * program that has started before most likely gets the same libraries, and stops before their
		 * constructors anyway.
		 */
		task->is_loading = !has_only_its_loader || !map_find(&holding->started, KEY(program));
		return;
	}
	map_add(&holding->arena, &holding->started, KEY(program));
	let_go_if_it_uses_ptrace(holding, task, &files);
}

/* Whoever reads the recorder's output, or waits for its lock, must not have to wait for us. */
static int keep_only(int channel)
{
	enum { KEPT = STDERR_FILENO + 1 };
	dup2(channel, KEPT);
	closefrom(KEPT + 1);
	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	for (int fd = 0; fd < KEPT; fd++)
		dup2(nothing, fd);
	return KEPT;
}

static struct error *begin(struct engine *engine, struct tracer *tracer, pid_t command)
{
	TRY(engine->prepare(engine));
	if (command)
		TRY(tracer_seize_command(tracer, command));
	return engine->arm(engine);
}

_Noreturn void holding_main(int channel, pid_t recorder, const struct run_options *options, pid_t command)
{
	struct engine *engine = ptrace_engine_new();
	struct holding holding = { .watcher = { .on_hold = on_hold, .wake_fd = -1 },
		                   .tracer = CONTAINER_OF(engine, struct tracer, engine),
		                   .channel = keep_only(channel) };
	struct notes notes = { .say = on_note, .context = &holding };
	struct image_set images = { .notes = &notes, .avoids_debuginfod = true };
	struct plan plan = { .images = &images };
	struct session session;
	session_init(&session, &plan);
	holding.tracer->only_holds = true;
	engine->options = options;
	engine->plan = &plan;
	engine->session = &session;
	engine->watcher = &holding.watcher;
	engine->coverage = coverage_of(&holding.arena, &plan);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	struct error *error =
		getppid() == recorder ? begin(engine, holding.tracer, command) : error_new("the recorder has ended");
	tell(&holding, error ? HOLDER_LETS_GO : HOLDER_IS_READY, 0, error ? error->message : "");
	while (!error && holding.tracer->tasks && !signals_received().count)
		error = engine->poll(engine);
	engine->halt(engine);
	while (engine->tend(engine))
		;
	_exit(EXIT_SUCCESS);
}
