/* Telling the user's programs from those that only start or build them. */
#pragma once

#include "base/arena.h"
#include "record/engine/command.h"

/* It came with the system or with a toolchain. The path is absolute, and has no links. */
bool file_is_installed(const char *path);
/* A shell, a launcher such as env or make, or a part of a compiler. A user's own ./make is none. */
bool file_is_tool(const char *path);
/* One of its tools, such as memcheck, which runs a translation of the program and of any breakpoint in it. */
bool file_is_valgrind(const char *path);

/* Whether it is a script or a launcher, and so most likely not the program that the user means. */
bool command_is_wrapper(const struct command_options *command);
/*
 * The program that the command comes down to, as far as its words tell: ./app for `nice timeout 5 ./app`, and python3
 * for a script in Python. NULL if that is a tool.
 */
const char *command_subject(struct arena *arena, const struct command_options *command);
