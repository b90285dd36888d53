#include "record/bpf/followed.h"

#include <bpf/bpf.h>
#include <errno.h>

static uint64_t *word_of(const struct followed_processes *followed, uint64_t pid)
{
	return (uint64_t *)followed->bits.memory + pid % MOST_PIDS / 64;
}

void followed_add(struct followed_processes *followed, const number_list *pids)
{
	FOR_EACH(pid, pids)
		if (followed->bits.memory)
			__atomic_fetch_or(word_of(followed, *pid), UINT64_C(1) << *pid % 64, __ATOMIC_SEQ_CST);
}

/* A raw tracepoint's program has no say in what other tools see of it. */
struct error *followed_open(struct followed_processes *followed, struct kernel_structs *structs, uint64_t pid_namespace,
                            const number_list *pids)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct assembly code = fork_follower_compile(&arena, structs, pid_namespace);
	if (structs->problem)
		return error_new("%s", structs->problem);
	TRY(loader_make_array(MOST_PIDS / 8, 1, &followed->map, &followed->bits));
	followed_add(followed, pids);
	const int maps[MOST_MAPS] = { [MAP_FAMILY] = followed->map };
	AUTO_CLOSE int program = -1;
	TRY(loader_load(&code, PROGRAM_RAW_TRACEPOINT, maps, &program));
	followed->link = bpf_raw_tracepoint_open("sched_process_fork", program);
	return followed->link < 0 ? error_errno(errno, "cannot follow new processes with BPF") : NULL;
}

void followed_remove(struct followed_processes *followed, const number_list *pids)
{
	FOR_EACH(pid, pids)
		if (followed->bits.memory)
			__atomic_fetch_and(word_of(followed, *pid), ~(UINT64_C(1) << *pid % 64), __ATOMIC_SEQ_CST);
}

void followed_close(struct followed_processes *followed)
{
	close_descriptor(&followed->link);
	shared_array_free(&followed->bits);
	close_descriptor(&followed->map);
}
