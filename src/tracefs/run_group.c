#include "tracefs/run_group.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"
#include "tracefs/perf_event.h"

#define RUNS_DIRECTORY STATE_DIRECTORY "/runs"

enum { FILE_SIZE = 4096, SENTINEL_OFFSET = 2048, PATIENCE_MS = 3000, RETRY_MS = 5 };

struct error *state_directory_open(const char *path, unsigned mode, int *fd)
{
	struct stat status;
	if (mkdir(path, mode) == 0)
		chmod(path, mode);
	*fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (*fd < 0 || fstat(*fd, &status) != 0)
		return error_errno(errno == ENOENT ? EACCES : errno, "cannot use %s", path);
	if ((status.st_uid == 0 || status.st_uid == geteuid()) && !(status.st_mode & (S_IWGRP | S_IWOTH)))
		return NULL;
	close_descriptor(fd);
	return error_hint(error_new("%s can be written by others than root", path), "remove it, or chown and chmod it");
}

static struct error *create_file(struct run_group *group)
{
	AUTO_CLOSE int state = -1, runs = -1;
	TRY(state_directory_open(STATE_DIRECTORY, 0755, &state));
	TRY(state_directory_open(RUNS_DIRECTORY, 0700, &runs));
	/* Until the file is locked, a cleaner must not take it for a dead run's. */
	flock(runs, LOCK_SH);
	group->fd = openat(runs, group->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (group->fd < 0)
		return error_errno(errno, "cannot write in " RUNS_DIRECTORY);
	flock(group->fd, LOCK_EX);
	group->is_filed = true;
	return NULL;
}

struct error *run_group_begin(struct run_group *group, const struct notes *notes)
{
	uint32_t chance;
	if (getrandom(&chance, sizeof(chance), GRND_NONBLOCK) != sizeof(chance))
		chance = (uint32_t)monotonic_ns();
	*group = (struct run_group){ .fd = -1 };
	snprintf(group->name, sizeof(group->name), RUN_GROUP_PREFIX "%d_%08" PRIx32, getpid(), chance);
	struct error *error = create_file(group);
	if (error) {
		note_error(notes, error_hint(error, "if this run is killed, nothing will remove its probes in group %s",
		                             group->name));
		group->fd = memfd_create(group->name, MFD_CLOEXEC);
	}
	if (group->fd < 0 || ftruncate(group->fd, FILE_SIZE) != 0)
		return error_errno(errno, "cannot make the run's file");
	return NULL;
}

struct error *run_group_define(struct run_group *group, enum event_family family, const char *name, const char *line)
{
	struct defined_event *event = NULL;
	FOR_EACH(known, &group->events)
		event = same_text(known->name, name) ? known : event;
	if (!event) {
		PUSH(&group->arena, &group->events,
		     { group->name, arena_strdup(&group->arena, name), NULL, 0, family });
		event = &group->events.items[group->events.count - 1];
	}
	if (!event->addresses && family == FAMILY_UPROBE) {
		const char *fields = strchrnul(strchr(line, ' ') + 1, ' ');
		AUTO_FREE char *sentinel = xprintf("p:%s/%s /proc/self/fd/%d:0x%x%s", group->name, name, group->fd,
		                                   SENTINEL_OFFSET, fields);
		TRY(event_define(family, sentinel));
		event->addresses++;
	}
	TRY(event_define(family, line));
	event->addresses++;
	return NULL;
}

enum use { UNUSED, USED_FOR_NOW, USED_BY_FTRACE };

/* The run's file must have been cut short. */
static enum use use_of(const struct defined_event *event)
{
	uint64_t id;
	struct error *error = event_id(event->group, event->name, &id);
	if (error) {
		error_free(error);
		return USED_FOR_NOW;
	}
	AUTO_CLOSE int fd = perf_open_on_self(id);
	if (fd < 0 && errno == EINVAL)
		return UNUSED;
	return fd < 0 && errno == EINTR ? USED_BY_FTRACE : USED_FOR_NOW;
}

/* The kernel may go on using an event for a moment after its last descriptor is closed. */
static struct error *remove_event(const struct defined_event *event, unsigned *patience_ms)
{
	while (event_exists(event->group, event->name)) {
		enum use use = event->family == FAMILY_UPROBE ? use_of(event) : UNUSED;
		struct error *error = use == UNUSED
		                              ? event_delete(event->family, event->group, event->name)
		                              : error_errno(EBUSY, "cannot remove %s:%s", event->group, event->name);
		if (!error || error->code != EBUSY)
			return error;
		/* Each try against ftrace adds a line to the kernel's log. */
		if (*patience_ms < RETRY_MS || use == USED_BY_FTRACE)
			return error_hint(error,
			                  "another tool is recording it; the next probectl command will try again");
		error_free(error);
		*patience_ms -= RETRY_MS;
		usleep(RETRY_MS * 1000);
	}
	return NULL;
}

struct error *run_group_end(struct run_group *group)
{
	struct error *errors = NULL;
	unsigned patience_ms = PATIENCE_MS;
	if (group->fd >= 0 && ftruncate(group->fd, 0) != 0)
		errors = error_errno(errno, "cannot release the probes in group %s", group->name);
	FOR_EACH(event, &group->events)
		if (event->addresses)
			errors = error_join(errors, remove_event(event, &patience_ms));
	AUTO_FREE char *path = xprintf(RUNS_DIRECTORY "/%s", group->name);
	if (group->is_filed && !errors)
		unlink(path);
	close_descriptor(&group->fd);
	arena_free(&group->arena);
	*group = (struct run_group){ .fd = -1 };
	return errors;
}

static int lock_if_dead(int runs, const char *name)
{
	flock(runs, LOCK_EX);
	int fd = openat(runs, name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0)
		close_descriptor(&fd);
	flock(runs, LOCK_UN);
	return fd;
}

/*
 * The folder of events is a surer list than uprobe_events, in which a change while it is read can hide a line. Returns
 * false if it cannot tell: the run's file must then stay, as nothing else leads to its events.
 */
static bool adopt_events(struct run_group *group)
{
	struct statfs mounted;
	if (statfs(tracefs_path(&group->arena, "events"), &mounted) != 0 || mounted.f_type != TRACEFS_MAGIC)
		return false;
	defined_list listed = { 0 };
	error_free(events_list(&group->arena, &listed));
	DIR *folder = opendir(tracefs_path(&group->arena, arena_printf(&group->arena, "events/%s", group->name)));
	if (!folder)
		return errno == ENOENT;
	for (struct dirent *entry; (entry = readdir(folder));) {
		if (!starts_with(entry->d_name, group->name))
			continue;
		const struct defined_event *known = events_find(&listed, group->name, entry->d_name);
		PUSH(&group->arena, &group->events,
		     { group->name, arena_strdup(&group->arena, entry->d_name), NULL, 1,
		       known ? known->family : FAMILY_UPROBE });
	}
	closedir(folder);
	return true;
}

void run_groups_clean(const struct notes *notes)
{
	DIR *runs = opendir(RUNS_DIRECTORY);
	for (struct dirent *entry; runs && (entry = readdir(runs));) {
		struct run_group group = { .is_filed = true };
		if (!starts_with(entry->d_name, RUN_GROUP_PREFIX) || strlen(entry->d_name) >= sizeof(group.name) ||
		    !tracefs_is_ours())
			continue;
		group.fd = lock_if_dead(dirfd(runs), entry->d_name);
		if (group.fd < 0)
			continue;
		strcpy(group.name, entry->d_name);
		if (!adopt_events(&group)) {
			close_descriptor(&group.fd);
			arena_free(&group.arena);
			continue;
		}
		size_t count = group.events.count;
		struct error *error = run_group_end(&group);
		if (count && !error)
			note(notes, "removed %zu event%s that a killed run had left (%s)", count, plural(count),
			     entry->d_name);
		note_error(notes, error);
	}
	if (runs)
		closedir(runs);
}
