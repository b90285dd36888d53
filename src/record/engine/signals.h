/* The signals that end a run. Their handlers only take note, and interrupt whatever waits. */
#pragma once

#include <signal.h>

#include "base/error.h"

struct stop_request {
	int signal; /* the latest, or 0 */
	unsigned count;
	bool from_terminal; /* then the command has had it too */
	bool time_is_up;
};

/* Under nohup, SIGHUP stays ignored. Call it after the command is forked, which keeps what it inherited. */
void signals_catch(void);
void signals_set_deadline(uint64_t ns_from_now);
struct stop_request signals_received(void);
/* For each slow step of setting up: an error, once a signal has asked for the end. */
struct error *signals_check_stop(void);
/* For a handler of SIGBUS. A read past the end of a file that was truncated gets zeros; image/changes.h notices. */
bool signals_absorb_cut_file(const siginfo_t *info);
/* Sends a signal on to another process of ours, which can still tell whether it came from the terminal. */
void signals_relay(pid_t pid, const siginfo_t *info);
/* Ends the reminders that break a wait which began just after a signal. */
void signals_acknowledge(void);
