/* What the commands share. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum { EXIT_USAGE = 2, EXIT_RECORD_FAILED = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Each gets its own name as argv[0], and returns the exit status. */
int command_record(int argc, char **argv);
int command_add(int argc, char **argv);
int command_list(int argc, char **argv);
int command_del(int argc, char **argv);
int command_funcs(int argc, char **argv);
int command_lines(int argc, char **argv);
int command_vars(int argc, char **argv);
int command_script(int argc, char **argv);
int command_report(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_probe(int argc, char **argv);
int command_complete(int argc, char **argv);
