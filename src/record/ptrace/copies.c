#include "record/ptrace/copies.h"

#include "record/inferior/memory.h"

enum { BYTES_BEFORE = 8, BYTES_AFTER = 16 };
/* The least that must be alike besides the breakpoint itself: in a copy of a function, and in a hook's. */
enum { FEWEST_BYTES = 3, HOOK_BYTES = 4 };

/* Of its neighbours' breakpoints, the copy may have some and not others. */
static bool has_same_code(const struct space *space, const struct loaded_file *loaded, uint64_t linked,
                          uint64_t address, size_t size)
{
	const struct live_arch *live = live_arch_of_host();
	uint8_t in_file[BYTES_AFTER + MAX_INSTRUCTION_SIZE], with_breakpoints[sizeof(in_file) + MAX_BREAKPOINT_SIZE],
		copy[sizeof(in_file)];
	if (!space_read(space, address, copy, size) || !image_read(loaded->file->image, linked, in_file, size))
		return false;
	memcpy(with_breakpoints, in_file, size);
	const struct breakpoint *all = loaded->file->breakpoints.items;
	for (size_t i = COUNT_UP_TO(&loaded->file->breakpoints, linked + size - 1);
	     i > 0 && all[i - 1].address >= linked; i--)
		memcpy(with_breakpoints + (all[i - 1].address - linked), live->breakpoint, live->breakpoint_size);
	for (size_t i = 0; i < size; i++)
		if (copy[i] != in_file[i] && copy[i] != with_breakpoints[i])
			return false;
	return true;
}

/* The code around the two must be the same, as far as it is the function's. */
static bool is_copy(const struct space *space, const struct loaded_file *loaded, const struct breakpoint *breakpoint,
                    uint64_t address)
{
	if (!breakpoint->sites.count)
		return false;
	const struct host_function *host = &breakpoint->sites.items[0]->host;
	if (!host->end)
		return false;
	size_t before = MIN(breakpoint->address - host->start, BYTES_BEFORE);
	size_t size = before + MIN(host->end - breakpoint->address, BYTES_AFTER);
	return size >= live_arch_of_host()->breakpoint_size + FEWEST_BYTES &&
	       has_same_code(space, loaded, breakpoint->address - before, address - before, size);
}

/* A hook saves only the first instructions of a function, which its jump replaces, in memory of its own. */
static bool is_hooks_copy(const struct space *space, const struct loaded_file *loaded,
                          const struct breakpoint *breakpoint, uint64_t address)
{
	uint64_t entry = breakpoint->sites.count ? breakpoint->sites.items[0]->host.entry : 0,
		 into = breakpoint->address - entry;
	return entry && into < BYTES_AFTER &&
	       has_same_code(space, loaded, entry, address - into,
	                     MAX(into + breakpoint->length, live_arch_of_host()->breakpoint_size + HOOK_BYTES));
}

/*
 * A hook may have saved one instruction alone, and the breakpoint may hide all of that. Then only what follows tells: a
 * jump back to the next instruction, directly or through its address.
 */
static bool leads_back(const struct space *space, const struct loaded_file *loaded, const struct breakpoint *breakpoint,
                       uint64_t address)
{
	uint64_t next = loaded->bias + breakpoint->address + breakpoint->length, after = address + breakpoint->length;
	uint8_t code[BYTES_AFTER];
	struct instruction jump;
	if (!breakpoint->sites.count || breakpoint->length != live_arch_of_host()->breakpoint_size ||
	    !space_read(space, after, code, sizeof(code)))
		return false;
	return memmem(code, sizeof(code), &next, sizeof(next)) ||
	       (arch_of_host()->decode(code, sizeof(code), after, &jump) && jump.flow == FLOW_JUMP &&
	        jump.target == next);
}

/* Two functions may differ in nothing but the byte that the breakpoints hide. Then it is not known, and NULL. */
static const struct breakpoint *find_original(const struct tracer *tracer, const struct task *task, uint64_t address)
{
	struct processes *processes = &tracer->engine.session->processes;
	struct process *process = processes_find(processes, task->pid);
	const struct mapping *mapping = process ? process_mapping(processes, process, address) : NULL;
	const struct space *space = task->space;
	const struct breakpoint *found = NULL;
	bool is_generated = mapping && !mapping->file;
	FOR_EACH(loaded, &space->loaded_files) {
		FOR_EACH(breakpoint, &loaded->file->breakpoints) {
			bool matches = is_copy(space, loaded, breakpoint, address) ||
			               (is_generated && (is_hooks_copy(space, loaded, breakpoint, address) ||
			                                 leads_back(space, loaded, breakpoint, address)));
			if (!loaded->detours || !matches)
				continue;
			if (found && memcmp(found->bytes, breakpoint->bytes, tracer->live->breakpoint_size) != 0)
				return NULL;
			found = breakpoint;
		}
	}
	return found;
}

bool copied_breakpoint_remove(struct tracer *tracer, struct task *task, struct thread_registers *general)
{
	uint64_t address = *pc_of(tracer, general) - tracer->live->trap_advance;
	uint8_t bytes[MAX_BREAKPOINT_SIZE];
	size_t size = tracer->live->breakpoint_size;
	/* Another thread may have been here first. */
	bool is_removed = number_list_has(&ptrace_engine_of(tracer)->removed_copies, address) &&
	                  space_read(task->space, address, bytes, size) &&
	                  memcmp(bytes, tracer->live->breakpoint, size) != 0;
	if (!is_removed) {
		const struct breakpoint *original = find_original(tracer, task, address);
		if (!original || !space_write(task->space, address, original->bytes, size))
			return false;
		if (!number_list_has(&ptrace_engine_of(tracer)->removed_copies, address))
			PUSH(&tracer->arena, &ptrace_engine_of(tracer)->removed_copies, address);
		session_note(tracer->engine.session,
		             "the program runs a copy of probed code in %s, which had the breakpoint too; "
		             "that is taken out, and hits in the copy are missing",
		             site_image(original->sites.items[0])->path);
	}
	*pc_of(tracer, general) = address;
	task_set_registers(tracer, task, general);
	task_resume(tracer, task, 0);
	return true;
}
