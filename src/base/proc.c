#include "base/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

static const char *find_field(struct buf *status, const char *path, const char *name)
{
	AUTO_FREE char *label = xprintf("\n%s:", name);
	error_free(file_read(path, 1 << 20, status));
	const char *field = strstr(buf_string(status), label);
	return field ? field + strlen(label) : NULL;
}

/* NSpid has one id for each namespace from that of /proc down to ours. */
static bool has_one_id(void)
{
	AUTO_BUF struct buf status = { 0 };
	char *rest = (char *)find_field(&status, "/proc/self/status", "NSpid");
	if (!rest)
		return status.length > 0;
	return strtol(rest, &rest, 10) > 0 && *rest == '\n';
}

bool proc_is_ours(void)
{
	static bool is_known, is_ours;
	if (!is_known)
		is_ours = has_one_id();
	is_known = true;
	return is_ours;
}

struct error *proc_check(void)
{
	if (proc_is_ours())
		return NULL;
	return error_hint(error_new("/proc is missing or belongs to another PID namespace, so it does not show "
	                            "the processes that probectl means"),
	                  "mount this namespace's own, as 'unshare --mount-proc probectl ...' does");
}

const char *proc_path(struct arena *arena, pid_t pid, const char *entry)
{
	return arena_printf(arena, "/proc/%s%d/%s", proc_is_ours() ? "" : "foreign-", pid, entry);
}

bool proc_is_in_first_pid_namespace(void)
{
	const ino_t first_namespace = 0xeffffffc; /* the kernel's PROC_PID_INIT_INO */
	return proc_pid_namespace() == first_namespace;
}

uint64_t proc_pid_namespace(void)
{
	struct stat status;
	return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

uint64_t proc_status_field(pid_t tid, const char *name, int base)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf status = { 0 };
	const char *field = find_field(&status, proc_path(&arena, tid, "status"), name);
	return field ? strtoull(field, NULL, base) : 0;
}

/* Of the numbers in a field of the status; -1 if there is none. */
static long last_status_number(pid_t pid, const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf status = { 0 };
	char *at = (char *)find_field(&status, proc_path(&arena, pid, "status"), name);
	long number = -1;
	while (at && *at == '\t')
		number = strtol(at, &at, 10);
	return number;
}

/* The rest of the process's stat file, from that many fields after its name; or NULL. */
static const char *stat_field(pid_t pid, int fields_from_name, struct buf *text)
{
	AUTO_ARENA struct arena arena = { 0 };
	error_free(file_read(proc_path(&arena, pid, "stat"), 1 << 16, text));
	const char *at = strrchr(buf_string(text), ')');
	for (int i = 0; at && i < fields_from_name; i++)
		at = strchr(at + 1, ' ');
	return at;
}

bool proc_identity(pid_t pid, struct proc_identity *identity)
{
	enum { FIELDS_FROM_NAME_TO_START = 20, NS_PER_SECOND = 1000000000 };
	AUTO_BUF struct buf text = { 0 };
	long own_pid = last_status_number(pid, "NSpid"), user = last_status_number(pid, "Uid");
	const char *at = stat_field(pid, FIELDS_FROM_NAME_TO_START, &text);
	struct timespec uptime;
	if (!at || user < 0 || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0)
		return false;
	uint64_t booted_at = realtime_ns() - (uint64_t)uptime.tv_sec * NS_PER_SECOND - (uint64_t)uptime.tv_nsec;
	uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	*identity = (struct proc_identity){ .own_pid = own_pid > 0 ? (pid_t)own_pid : pid,
		                            .user = (uid_t)user,
		                            .started_at = booted_at + strtoull(at, NULL, 10) * tick_ns };
	return true;
}

struct proc_stat proc_stat(pid_t tid)
{
	enum { FIELDS_FROM_PARENT_TO_FLAGS = 5, FIELDS_FROM_FLAGS_TO_CPU = 30, PF_EXITING = 4 };
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf text = { 0 };
	/* The process's own file would add up all its threads first. */
	error_free(file_read(proc_path(&arena, tid, arena_printf(&arena, "task/%d/stat", tid)), 1 << 16, &text));
	char *at = strrchr(buf_string(&text), ')');
	if (!at || strlen(at) < strlen(") R 0"))
		return (struct proc_stat){ 0 };
	struct proc_stat stat = { .state = at[2] };
	stat.parent = (pid_t)strtol(at + 3, &at, 10);
	long flags = 0;
	for (int i = 0; i < FIELDS_FROM_PARENT_TO_FLAGS; i++)
		flags = strtol(at, &at, 10);
	stat.is_exiting = flags & PF_EXITING;
	for (int i = 0; i < FIELDS_FROM_FLAGS_TO_CPU; i++)
		stat.cpu = (int)strtol(at, &at, 10);
	return stat;
}

int proc_exit_status(pid_t pid)
{
	enum { FIELDS_FROM_NAME_TO_STATUS = 50 };
	AUTO_BUF struct buf text = { 0 };
	if (!proc_stat(pid).is_exiting)
		return -1;
	const char *at = stat_field(pid, FIELDS_FROM_NAME_TO_STATUS, &text);
	return at ? (int)strtol(at, NULL, 10) : -1;
}

bool proc_exists(pid_t tid)
{
	return kill(tid, 0) == 0 || errno == EPERM;
}

static bool is_running(pid_t tid)
{
	struct proc_stat stat = proc_stat(tid);
	return stat.state && !stat.is_exiting;
}

bool proc_is_alive(pid_t pid)
{
	if (pid <= 0 || !proc_exists(pid))
		return false;
	struct proc_stat leader = proc_stat(pid);
	/* One that is there and cannot be read, as when descriptors run out, has not died of that. */
	if (!leader.state || !leader.is_exiting)
		return proc_exists(pid);
	AUTO_ARENA struct arena arena = { 0 };
	number_list tids = proc_threads(&arena, pid);
	FOR_EACH(tid, &tids)
		if (is_running((pid_t)*tid) || !proc_exists((pid_t)*tid)) /* one that has gone may hide a successor */
			return proc_exists(pid);
	return proc_status_field(pid, "Threads", 10) > tids.count;
}

pid_t proc_living_thread(pid_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	number_list tids = is_running(pid) ? (number_list){ 0 } : proc_threads(&arena, pid);
	FOR_EACH(tid, &tids)
		if (is_running((pid_t)*tid))
			return (pid_t)*tid;
	return pid;
}

static number_list ids_in(struct arena *arena, const char *folder)
{
	number_list ids = { 0 };
	DIR *listing = opendir(folder);
	for (struct dirent *entry; listing && (entry = readdir(listing));)
		if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
			PUSH(arena, &ids, strtoull(entry->d_name, NULL, 10));
	if (listing)
		closedir(listing);
	return ids;
}

number_list proc_processes(struct arena *arena)
{
	return proc_is_ours() ? ids_in(arena, "/proc") : (number_list){ 0 };
}

string_list proc_arguments(struct arena *arena, pid_t pid)
{
	AUTO_BUF struct buf text = { 0 };
	string_list words = { 0 };
	error_free(file_read(proc_path(arena, pid, "cmdline"), 4 << 20, &text));
	for (size_t at = 0; at < text.length; at += strlen(buf_string(&text) + at) + 1)
		PUSH(arena, &words, arena_strdup(arena, buf_string(&text) + at));
	return words;
}

/* The kernel cuts a name short. A script has its own there, and its interpreter's before that in the command line. */
static bool has_name(pid_t pid, const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };
	char comm[COMM_SIZE + 1] = "", program[PATH_MAX] = "";
	AUTO_CLOSE int comm_file = proc_open_comm(pid, pid);
	proc_read_comm(comm_file, comm);
	if (same_text(comm, name))
		return true;
	if (readlink(proc_path(&arena, proc_living_thread(pid), "exe"), program, sizeof(program) - 1) > 0 &&
	    (same_text(base_name(program), name) ||
	     same_text(base_name(program), arena_printf(&arena, "%s (deleted)", name))))
		return true;
	if (strlen(comm) != COMM_SIZE - 1 || !starts_with(name, comm))
		return false;
	string_list words = proc_arguments(&arena, pid);
	FOR_EACH(word, &words)
		if (same_text(base_name(*word), name))
			return true;
	return false;
}

static bool runs_file(pid_t pid, const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct stat named, running;
	return stat(path, &named) == 0 && stat(proc_path(&arena, proc_living_thread(pid), "exe"), &running) == 0 &&
	       file_is_same(&named, &running);
}

number_list proc_named(struct arena *arena, const char *name)
{
	number_list pids = proc_processes(arena);
	KEEP_IF(pid, &pids,
	        (pid_t)*pid != getpid() &&
	                (has_name((pid_t)*pid, name) || (strchr(name, '/') && runs_file((pid_t)*pid, name))) &&
	                proc_is_alive((pid_t)*pid));
	return pids;
}

number_list proc_threads(struct arena *arena, pid_t pid)
{
	return ids_in(arena, proc_path(arena, pid, "task"));
}

bool proc_has_open(pid_t pid, const char *target)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *folder = proc_path(&arena, pid, "fd");
	number_list descriptors = ids_in(&arena, folder);
	PUSH(&arena, &descriptors, 0);
	size_t size = strlen(target);
	char *link = arena_alloc(&arena, size + 1);
	FOR_EACH(descriptor, &descriptors)
		if (readlink(arena_printf(&arena, "%s/%" PRIu64, folder, *descriptor), link, size + 1) ==
		            (ssize_t)size &&
		    memcmp(link, target, size) == 0)
			return true;
	return false;
}

/* Not every kernel has the lists of children, so each process is asked for its parent. */
number_list proc_descendants(struct arena *arena, const number_list *roots)
{
	struct kinship {
		uint64_t parent, child;
	};
	VEC(struct kinship) kinships = { 0 };
	number_list pids = proc_processes(arena), found = { 0 };
	FOR_EACH(pid, &pids)
		if (!number_list_has(roots, *pid) && (pid_t)*pid != getpid())
			PUSH(arena, &kinships, { (uint64_t)proc_stat((pid_t)*pid).parent, *pid });
	SORT(&kinships, compare_leading_u64);
	for (size_t i = 0; i < roots->count + found.count; i++) {
		uint64_t parent = i < roots->count ? roots->items[i] : found.items[i - roots->count];
		for (size_t at = COUNT_UP_TO(&kinships, parent - 1);
		     at < kinships.count && kinships.items[at].parent == parent; at++)
			if (proc_is_alive((pid_t)kinships.items[at].child))
				PUSH(arena, &found, kinships.items[at].child);
	}
	return found;
}

bool proc_sleeping_call(pid_t tid, long *number, uint64_t *arguments)
{
	enum { ARGUMENTS = 6 };
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf line = { 0 };
	error_free(file_read(proc_path(&arena, tid, "syscall"), 1 << 10, &line));
	char *rest;
	*number = strtol(buf_string(&line), &rest, 10);
	if (rest == buf_string(&line) || *number < 0)
		return false;
	for (size_t i = 0; i < ARGUMENTS; i++)
		arguments[i] = strtoull(rest, &rest, 16);
	return true;
}

uint64_t proc_auxiliary_value(pid_t pid, uint64_t type)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf vector = { 0 };
	error_free(file_read(proc_path(&arena, pid, "auxv"), 1 << 16, &vector));
	for (size_t at = 0; at + 16 <= vector.length; at += 16)
		if (read_number(vector.data + at, 8) == type)
			return read_number(vector.data + at + 8, 8);
	return 0;
}

int proc_open_memory(pid_t tid, int access)
{
	char path[32];
	if (!proc_is_ours()) {
		errno = ENOENT;
		return -1;
	}
	snprintf(path, sizeof(path), "/proc/%d/mem", tid);
	return open(path, access | O_CLOEXEC);
}

int proc_open_comm(pid_t pid, pid_t tid)
{
	AUTO_ARENA struct arena arena = { 0 };
	return open(proc_path(&arena, pid, arena_printf(&arena, "task/%d/comm", tid)), O_RDONLY | O_CLOEXEC);
}

void proc_read_comm(int fd, char name[COMM_SIZE + 1])
{
	char line[COMM_SIZE + 1];
	ssize_t length = pread(fd, line, sizeof(line), 0);
	if (length <= 0)
		return;
	memset(name, 0, COMM_SIZE + 1);
	memcpy(name, line, (size_t)length - 1);
}

/* The kernel escapes a newline, and nothing else. */
static char *with_newlines(char *path)
{
	static const char escaped[] = "\\012";
	for (char *at = path; (at = strstr(at, escaped));) {
		*at++ = '\n';
		const char *rest = at + strlen(escaped) - 1;
		memmove(at, rest, strlen(rest) + 1);
	}
	return path;
}

static struct proc_mapping parse_mapping(struct arena *arena, char *text)
{
	static const char deleted[] = " (deleted)";
	struct proc_mapping line = { 0 };
	line.start = strtoull(text, &text, 16);
	line.end = strtoull(text + 1, &text, 16);
	line.readable = text[1] == 'r';
	line.writable = text[2] == 'w';
	line.executable = text[3] == 'x';
	line.shared = text[4] == 's';
	line.file_offset = strtoull(text + 5, &text, 16);
	unsigned long major = strtoul(text, &text, 16), minor = strtoul(text + 1, &text, 16);
	line.device = makedev(major, minor);
	line.inode = strtoull(text, &text, 10);
	text += strspn(text, " ");
	line.deleted = ends_with(text, deleted);
	line.path = with_newlines(arena_strndup(arena, text, strlen(text) - (line.deleted ? strlen(deleted) : 0)));
	return line;
}

static struct error *read_maps(struct arena *arena, const char *path, proc_mappings *mappings)
{
	AUTO_BUF struct buf text = { 0 };
	TRY(file_read(path, SIZE_MAX, &text));
	buf_string(&text);
	char *rest;
	for (char *line = strtok_r(text.data, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		PUSH(arena, mappings, parse_mapping(arena, line));
	return NULL;
}

/* A main thread that has called pthread_exit shows no mappings, but the others do. */
struct error *proc_maps(struct arena *arena, pid_t pid, proc_mappings *mappings)
{
	*mappings = (proc_mappings){ 0 };
	struct error *error =
		read_maps(arena, pid == getpid() ? "/proc/self/maps" : proc_path(arena, pid, "maps"), mappings);
	if (error && error->code == ENOENT) {
		error_free(error);
		return error_errno(ESRCH, "cannot read process %d", pid);
	}
	number_list tids = mappings->count ? (number_list){ 0 } : proc_threads(arena, pid);
	for (size_t i = 0; i < tids.count && !mappings->count; i++) {
		error_free(error);
		error = read_maps(arena, proc_path(arena, (pid_t)tids.items[i], "maps"), mappings);
	}
	return error;
}
