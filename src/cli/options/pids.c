#include "cli/options/pids.h"

#include <errno.h>
#include <signal.h>

#include "base/notebook.h"
#include "base/proc.h"
#include "base/text.h"
#include "cli/options/quantities.h"
#include "cli/terminal/diagnostics.h"

static void add_pid(struct arena *arena, number_list *pids, uint64_t pid)
{
	if (pids && !number_list_has(pids, pid))
		PUSH(arena, pids, pid);
}

static struct error *no_process_named(struct arena *arena, const char *name)
{
	struct nearest nearest = { .wanted = name };
	number_list all = proc_processes(arena);
	FOR_EACH(pid, &all) {
		char *comm = arena_alloc(arena, COMM_SIZE + 1);
		AUTO_CLOSE int comm_file = proc_open_comm((pid_t)*pid, (pid_t)*pid);
		proc_read_comm(comm_file, comm);
		if (*comm && !same_text(comm, name))
			nearest_offer(&nearest, comm);
	}
	return error_hint(error_usage("no process is called '%s'", name),
	                  "%s-p takes ids, or names as 'ps -e' shows them", nearest_question(arena, &nearest));
}

static bool is_another_users(uint64_t pid)
{
	return kill((pid_t)pid, 0) != 0 && errno == EPERM;
}

/* If all are other users', they stay, so that attaching says what it takes. */
static void add_named(struct arena *arena, const char *name, const number_list *named, number_list *pids)
{
	size_t foreign = 0;
	FOR_EACH(pid, named)
		foreign += is_another_users(*pid);
	bool has_own = foreign < named->count;
	FOR_EACH(pid, named)
		if (!has_own || !is_another_users(*pid))
			add_pid(arena, pids, *pid);
	if (has_own && foreign)
		note(&terminal_notes, "%zu of the processes called %s are other users', and are left out; use sudo",
		     foreign, name);
}

static struct error *add_word(struct arena *arena, const char *word, number_list *pids, number_list *by_id)
{
	if (!word[strspn(word, "0123456789+-.")]) {
		uint64_t pid;
		TRY(parse_count("-p", word, INT32_MAX, &pid));
		add_pid(arena, pids, pid);
		add_pid(arena, by_id, pid);
		return NULL;
	}
	TRY(proc_check());
	number_list named = proc_named(arena, word);
	add_named(arena, word, &named, pids);
	return named.count ? NULL : no_process_named(arena, word);
}

struct error *pids_parse(struct arena *arena, const char *text, number_list *pids, number_list *by_id)
{
	string_list words = text_split(arena, text, ", \t\n");
	KEEP_IF(word, &words, **word);
	if (!words.count)
		return error_usage("-p needs the id or the name of a process, and was given '%s'", text);
	/* A name may have blanks in it, as "Web Content" does. */
	bool may_be_one_name = words.count > 1 && text[strspn(text, "0123456789, \t\n")];
	number_list named = may_be_one_name ? proc_named(arena, text) : (number_list){ 0 };
	add_named(arena, text, &named, pids);
	for (size_t i = 0; i < words.count && !named.count; i++)
		TRY(add_word(arena, words.items[i], pids, by_id));
	return NULL;
}
