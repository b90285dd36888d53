/*
 * The group that holds one run's private events, and its file in /run/probectl/runs. The run keeps the file
 * locked, which shows that it lives, whatever its PID namespace.
 *
 * The file is also the first address of each of its uprobe events. Cutting the file short makes
 * that address invalid, so that nobody can take the event up again; and only while someone still has the event
 * does opening it succeed. That is the proof, free of races, which deleting an event of several addresses needs.
 */
#pragma once

#include "tracefs/tracefs.h"

#define STATE_DIRECTORY "/run/probectl"
#define RUN_GROUP_PREFIX "probectl_"

struct run_group {
	char name[40];
	int fd;
	bool is_filed; /* else the file is in memory, and nobody can clean up after a kill -9 */
	VEC(struct defined_event) events;
	struct arena arena;
};

struct error *run_group_begin(struct run_group *group, const struct notes *notes);
/* `line` defines an address of the event `name`. */
struct error *run_group_define(struct run_group *group, enum event_family family, const char *name, const char *line);
/* Removes its events and its file. All descriptors of the events must be closed. */
struct error *run_group_end(struct run_group *group);
/* Removes what dead runs left. Does nothing without the privilege. */
void run_groups_clean(const struct notes *notes);
/* Makes the folder, for root alone to write, and opens it. */
struct error *state_directory_open(const char *path, unsigned mode, int *fd);
