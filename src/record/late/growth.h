/* From what is found in a process to plans that the engine has. */
#pragma once

#include "record/late/state.h"

enum timing {
	BEFORE_START, /* where a mistake in the user's own program is an error */
	WHILE_HELD,
	AFTER_IT_RAN,
};

/* Searches the process, and has the engine set what is new. Only BEFORE_START can it fail. */
struct error *late_take(struct late *late, const struct loaded_process *process, enum timing timing);
/* Notes which file, unless that is obvious. */
void late_note_source(const struct late *late, const struct find *find, const struct notes *notes);
/* Notes what each of its probes is for, and has later plans go on from its numbers. `made` is NULL for the first. */
void late_enter_plan(struct late *late, const struct plan *plan, const find_list *finds, struct late_plan *made);
struct purpose late_purpose_of(const struct late *late, const struct probe *probe);
/* Has what was in reserve be an ordinary plan from now on. */
void late_reveal(struct late *late, struct late_plan *plan);
/* Once the engine has its probes. */
void late_tell_presence(struct late *late, const struct plan *plan, enum timing timing);
/* Says why the find is not probed, and keeps the error for the run's end. */
void late_give_up(struct late *late, const struct find *find, struct error *error);
/* Gives the finds up if a probe would kill the process. They stay untried, for one that can bear them. */
bool late_refuse_valgrind(struct late *late, const struct loaded_process *process, const find_list *finds);
/* With the cure. */
const char *late_why_not_held(const struct late *late);
/*
 * For presence.retire. While every process is held before it runs a new file, one that is overwritten in place is
 * simply another file. That takes a plan of its own, which the first is not.
 */
bool late_retire(void *late, const struct image *image);
