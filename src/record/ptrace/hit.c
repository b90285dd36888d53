#include "record/ptrace/hit.h"

#include <elf.h>
#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/proc.h"
#include "record/inferior/memory.h"
#include "record/ptrace/lookup.h"
#include "record/ptrace/tls.h"
#include "record/session/pairing.h"
#include "value/capture/interpreter.h"

/* A block never spans pages, so it can be read wholly or not at all. */
enum { CACHE_BLOCK_SIZE = 1024, CACHE_BLOCKS = 16 };

struct cache_block {
	uint64_t address;
	bool is_readable;
	uint8_t bytes[CACHE_BLOCK_SIZE];
};

struct stopped {
	struct tracer *tracer;
	struct task *task;
	struct loaded_file *loaded;
	struct thread_registers general, floats;
	bool has_floats;
	size_t blocks_read;
	struct cache_block *blocks;
};

#define LET_GO UNREACHABLE("the recording has ended")

static const struct reason *read_thread_pointer(const struct stopped *stopped, uint64_t *value)
{
	struct iovec vector = { value, sizeof(*value) };
	return task_request(stopped->task, PTRACE_GETREGSET, stopped->tracer->live->thread_pointer_set,
	                    (uintptr_t)&vector) == 0
	               ? NULL
	               : UNREACHABLE("the thread pointer cannot be read");
}

static const struct reason *read_register(const struct machine *machine, unsigned number, unsigned word,
                                          uint64_t *value)
{
	struct stopped *stopped = machine->context;
	const struct live_arch *live = stopped->tracer->live;
	const uint64_t *general = live->general(&stopped->general, number);
	if (general) {
		*value = *general;
		return word ? &reason_unreachable : NULL;
	}
	if (stopped->tracer->has_left)
		return LET_GO;
	if (number == stopped->tracer->arch->thread_pointer)
		return word ? &reason_unreachable : read_thread_pointer(stopped, value);
	struct iovec vector = { &stopped->floats, sizeof(stopped->floats) };
	if (!stopped->has_floats)
		stopped->has_floats =
			task_request(stopped->task, PTRACE_GETREGSET, NT_PRFPREG, (uintptr_t)&vector) == 0;
	return stopped->has_floats && live->read_float(&stopped->floats, number, word, value)
	               ? NULL
	               : UNREACHABLE("it is in a register that this engine does not read");
}

static void hide_breakpoints(const struct stopped *stopped, struct cache_block *block)
{
	FOR_EACH(loaded, &stopped->task->space->loaded_files) {
		const struct traced_file *file = loaded->file;
		if (loaded->stubs) {
			jumps_of(stopped->tracer)->hide_patches(loaded, block->address, block->bytes, CACHE_BLOCK_SIZE);
			continue;
		}
		size_t count = COUNT_UP_TO(&file->breakpoints, block->address + CACHE_BLOCK_SIZE - 1 - loaded->bias);
		for (; count && loaded->detours; count--) {
			const struct breakpoint *breakpoint = &file->breakpoints.items[count - 1];
			uint64_t into = loaded->bias + breakpoint->address - block->address;
			if (into >= CACHE_BLOCK_SIZE)
				break;
			memcpy(block->bytes + into, breakpoint->bytes, stopped->tracer->live->breakpoint_size);
		}
	}
}

/*
 * /proc reads even pages that the program may not, and the system call waits for a userfaultfd's server, which may be
 * stopped. So the first goes ahead for one byte, and stands in where the second is forbidden.
 */
static bool read_block(const struct task *task, uint64_t wanted, struct cache_block *block)
{
	if (!space_read(task->space, wanted, block->bytes, 1))
		return false;
	struct iovec here = { block->bytes, CACHE_BLOCK_SIZE },
		     there = { (void *)(uintptr_t)block->address, CACHE_BLOCK_SIZE };
	ssize_t got = process_vm_readv(task->tid, &here, 1, &there, 1, 0);
	return got == CACHE_BLOCK_SIZE ||
	       (got < 0 && errno != EFAULT && space_read(task->space, block->address, block->bytes, CACHE_BLOCK_SIZE));
}

static const struct cache_block *block_around(struct stopped *stopped, uint64_t wanted)
{
	uint64_t address = wanted - wanted % CACHE_BLOCK_SIZE;
	for (size_t i = 0; i < MIN(stopped->blocks_read, CACHE_BLOCKS); i++)
		if (stopped->blocks[i].address == address)
			return &stopped->blocks[i];
	if (stopped->tracer->has_left)
		return NULL;
	struct cache_block *block = &stopped->blocks[stopped->blocks_read++ % CACHE_BLOCKS];
	block->address = address;
	block->is_readable = read_block(stopped->task, wanted, block);
	hide_breakpoints(stopped, block);
	return block;
}

static size_t read_memory(const struct machine *machine, uint64_t address, void *bytes, size_t size)
{
	struct stopped *stopped = machine->context;
	size_t done = 0;
	address &= stopped->tracer->arch->address_mask;
	while (done < size) {
		size_t into = (address + done) % CACHE_BLOCK_SIZE, step = MIN(size - done, CACHE_BLOCK_SIZE - into);
		const struct cache_block *block = block_around(stopped, address + done);
		if (!block || !block->is_readable)
			break;
		memcpy((uint8_t *)bytes + done, block->bytes + into, step);
		done += step;
	}
	return done;
}

static const struct reason *thread_local_block(const struct machine *machine, uint64_t *address)
{
	struct stopped *stopped = machine->context;
	if (stopped->tracer->has_left)
		return LET_GO;
	const struct reason *reason = tls_block(stopped->tracer, stopped->task, stopped->loaded, machine, address);
	uint64_t thread_pointer;
	if (!reason && stopped->loaded->stubs &&
	    !machine_register(machine, stopped->tracer->arch->thread_pointer, 0, &thread_pointer))
		jumps_of(stopped->tracer)->on_tls_block(stopped->task, stopped->loaded, thread_pointer, *address);
	return reason;
}

/* Nothing tells a tracer that a thread was renamed. */
static void read_name(const struct tracer *tracer, struct task *task, struct thread *thread)
{
	if (task->comm_file < 0)
		task->comm_file = proc_open_comm(task->pid, task->tid);
	proc_read_comm(task->comm_file, thread->comm);
	/* The memory of the processes needs the descriptors more. */
	if (task->comm_file >= tracer->descriptor_budget / 2)
		close_descriptor(&task->comm_file);
}

bool sites_want_cpu(const struct session *session, const site_list *sites)
{
	bool is_asked_for = hit_needs_key(&session->needs, "cpu");
	FOR_EACH(site, sites)
		is_asked_for |= (*site)->capture->asks_for_cpu;
	return is_asked_for;
}

static int32_t cpu_if_asked_for(const struct session *session, const struct task *task, const site_list *sites)
{
	if (!sites_want_cpu(session, sites))
		return -1;
	struct proc_stat stat = proc_stat(task->tid);
	return stat.state ? stat.cpu : -1;
}

/* It points into itself, and so stays where it is. */
struct visit {
	struct stopped stopped;
	struct machine machine, for_stack;
	struct stack_source stack;
	struct firing firing;
	struct cache_block blocks[CACHE_BLOCKS];
};

static void begin_visit(struct visit *visit, struct tracer *tracer, struct task *task, const site_list *sites,
                        const struct thread_registers *general)
{
	struct session *session = tracer->engine.session;
	visit->stopped =
		(struct stopped){ .tracer = tracer, .task = task, .general = *general, .blocks = visit->blocks };
	visit->for_stack = visit->machine = (struct machine){ .read_register = read_register,
		                                              .read_memory = read_memory,
		                                              .thread_local_block = thread_local_block,
		                                              .context = &visit->stopped };
	if (task->space->memory < 0) /* or its values would pass for faults */
		visit->machine.read_memory = NULL;
	visit->stack = (struct stack_source){ .user = &visit->for_stack,
		                              .if_unreadable = TRUNCATED("the next frame cannot be read") };
	visit->firing = (struct firing){ .time = tracer_now(tracer),
		                         .thread = processes_thread(&session->processes, task->pid, task->tid),
		                         .cpu = cpu_if_asked_for(session, task, sites),
		                         .stack = &visit->stack };
	read_name(tracer, task, visit->firing.thread);
	ptrace_engine_of(tracer)->firing = task;
}

struct error *tracer_fire(struct tracer *tracer, struct task *task, struct loaded_file *loaded,
                          const struct breakpoint *breakpoint, const struct thread_registers *general,
                          const struct thread_registers *floats)
{
	struct visit visit;
	begin_visit(&visit, tracer, task, &breakpoint->sites, general);
	if ((visit.stopped.has_floats = floats)) {
		visit.stopped.floats = *floats;
		ptrace_engine_of(tracer)->firing = NULL;
	}
	visit.stopped.loaded = loaded;
	visit.machine.bias = loaded->bias;
	struct interpreter interpreter = interpreter_of(&visit.machine);
	struct error *error = NULL;
	/* The sink may have the tracer leave. The other sites would then read a thread that has moved on. */
	for (size_t i = 0; i < breakpoint->sites.count && !error && !tracer->has_left; i++)
		if (!engine_hides(&tracer->engine, breakpoint->sites.items[i], visit.firing.thread->process) &&
		    !tracer->has_left)
			error = site_fire(tracer->engine.session, breakpoint->sites.items[i], &visit.firing,
			                  &interpreter.reader, loaded->bias);
	if (jumps_of(tracer) && !tracer->has_left)
		jumps_of(tracer)->on_hit(tracer, task, loaded, breakpoint, &visit.machine);
	ptrace_engine_of(tracer)->firing = NULL;
	return error;
}

static struct error *fire_write(struct visit *visit, size_t index)
{
	struct tracer *tracer = visit->stopped.tracer;
	const struct site *site = tracer->engine.watchpoints.sites.items[index];
	const struct watched_bytes *watched = &visit->firing.thread->process->watched[index];
	struct traced_file file = { .image = site_image(site) };
	struct loaded_file loaded = { .file = &file, .bias = watched->bias };
	struct write write = { .index = index, .pc = *pc_of(tracer, &visit->stopped.general), .has_memory = true };
	if (!watched->address) /* its library has gone */
		return NULL;
	visit->stopped.loaded = &loaded;
	write.why_unknown = machine_load(&visit->machine, watched->address, site->watched_size, &write.bytes);
	struct error *error = watchpoint_fire(&tracer->engine, &write, &visit->firing, &visit->machine);
	visit->stopped.loaded = NULL;
	return error;
}

struct error *tracer_fire_writes(struct tracer *tracer, struct task *task, unsigned written)
{
	const site_list *sites = &tracer->engine.watchpoints.sites;
	struct thread_registers general;
	if (!task_get_registers(tracer, task, &general))
		return NULL;
	leave_engines_code(tracer, task, &general); /* the instruction may have had a probe too */
	struct visit visit;
	begin_visit(&visit, tracer, task, sites, &general);
	visit.stack.is_after_write = true;
	struct error *error = NULL;
	for (size_t i = 0; i < sites->count && !error && !tracer->has_left; i++)
		if (written & 1U << i)
			error = fire_write(&visit, i);
	ptrace_engine_of(tracer)->firing = NULL;
	return error;
}
