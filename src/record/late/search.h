/*
 * Which of a process's files get which probes. Each file is searched for each name once, and only the answer is kept.
 * For `-e parse -e malloc make`:
 *
 *     process   file         parse      malloc     so
 *     make      make         none       none
 *               libc.so.6    internal   exported   malloc is probed, and so is parse, in reserve
 *     gcc       gcc          none       none       it is a tool, so its libraries are not searched
 *     app       app          exported   none       parse is probed; in this process, libc's is hidden
 *               libc.so.6    -          tried
 *
 * A probe *in reserve* is on an installed library's own function, which most likely shares the name by chance. It is
 * set only while nothing better is known, and nothing is said of it unless it fires or nothing better comes.
 */
#pragma once

#include "base/map.h"
#include "probe/config/config.h"
#include "record/late/fit.h"
#include "record/late/mapped.h"
#include "record/process/processes.h"

/* A spec's place, or a function in its within(). */
struct sought {
	size_t index;
	const struct request *request;
	const struct term *within; /* of such a function; else NULL */
	const struct place *place;
	VEC(struct sought *) scopes;
	struct map programs; /* that have it: from an inode to its struct seen_file */
	bool is_found;       /* and not just in reserve */
	bool is_exported;    /* by a library, so that a loose fit elsewhere is not what was meant */

	/* For whoever plans it. */
	bool is_probed;
	size_t scope_number;   /* once it is: that of its first scope, which those in later files share */
	struct error *failure; /* in a file that has it */
};

struct seen_file {
	struct file_version version;
	const char *path;
	const char *why_not_searched; /* of a program that is not readable, with the cure */
	bool is_readable, is_program, is_tool, is_installed;
	bool is_subject; /* the command names it, or -p does */
	bool is_probed;  /* then it is kept open, so no other file can get its inode */
	bool is_overwritten;
	struct answer {
		enum fit fit;
		bool is_tried;
	} * answers; /* by the index of what is sought */
};

struct search {
	struct arena arena;
	const struct image_set *images; /* the command's, for where to find debug files */
	bool skips_inlined;
	VEC(struct sought *) sought;
	struct map by_id;              /* to the latest struct seen_file with that id */
	VEC(struct seen_file *) files; /* in the order in which they came */
};

/* One process, as it is at one moment. */
struct loaded_process {
	int32_t pid;
	code_files files;
	bool is_subject;
	/* It has not started yet. So debuginfod may be asked, and even a tool's libraries are searched. */
	bool is_foreseen;
};

/* A place to be probed in a file. */
struct find {
	struct sought *sought;
	struct seen_file *file;
	enum fit fit;
	bool is_in_reserve;
};

typedef VEC(struct find) find_list;

/* All of them come before the first look. */
void search_add(struct search *search, const struct request *request);
const char *sought_name(const struct sought *sought);
/* By -x. */
bool sought_is_in_named_file(const struct sought *sought);
/* What is to be probed in the process, and has not been tried yet. A spec comes after its scopes. */
find_list search_look(struct search *search, struct arena *arena, const struct loaded_process *process);
/* So that it is not found again, whatever comes of it. */
void find_mark_tried(const struct find *find);
/* Whether the process runs a program that has the name too, and so wins over the library in which it was found. */
bool find_is_hidden(const struct find *find, const struct process *process);
/* An empty set, which finds debug files and sources as the command's does. */
struct image_set search_new_images(const struct search *search);
void search_free(struct search *search);
