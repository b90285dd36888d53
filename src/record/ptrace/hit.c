#include "record/ptrace/hit.h"

#include <elf.h>
#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/proc.h"
#include "record/inferior/memory.h"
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
	size_t done = 0;
	while (done < size) {
		size_t into = (address + done) % CACHE_BLOCK_SIZE, step = MIN(size - done, CACHE_BLOCK_SIZE - into);
		const struct cache_block *block = block_around(machine->context, address + done);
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
	return tls_block(stopped->tracer, stopped->task, stopped->loaded, machine, address);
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

static int32_t cpu_if_asked_for(const struct session *session, const struct task *task,
                                const struct breakpoint *breakpoint)
{
	bool is_asked_for =
		string_list_has(&session->needs.keys, "cpu") || string_list_has(&session->needs.keys, "$cpu");
	FOR_EACH(site, &breakpoint->sites)
		is_asked_for |= (*site)->capture->asks_for_cpu;
	if (!is_asked_for)
		return -1;
	struct proc_stat stat = proc_stat(task->tid);
	return stat.state ? stat.cpu : -1;
}

struct error *tracer_fire(struct tracer *tracer, struct task *task, struct loaded_file *loaded,
                          const struct breakpoint *breakpoint, const struct thread_registers *general)
{
	struct session *session = tracer->engine.session;
	struct cache_block blocks[CACHE_BLOCKS];
	struct stopped stopped = {
		.tracer = tracer, .task = task, .loaded = loaded, .general = *general, .blocks = blocks
	};
	struct machine machine = { .read_register = read_register,
		                   .read_memory = read_memory,
		                   .thread_local_block = thread_local_block,
		                   .bias = loaded->bias,
		                   .context = &stopped };
	struct machine for_stack = machine;
	if (task->space->memory < 0) /* or its values would pass for faults */
		machine.read_memory = NULL;
	struct stack_source stack = { .user = &for_stack, .if_unreadable = TRUNCATED("the next frame cannot be read") };
	struct firing firing = { .time = monotonic_ns(),
		                 .thread = processes_thread(&session->processes, task->pid, task->tid),
		                 .cpu = cpu_if_asked_for(session, task, breakpoint),
		                 .stack = &stack };
	read_name(tracer, task, firing.thread);
	ptrace_engine_of(tracer)->firing = task;
	struct interpreter interpreter = interpreter_of(&machine);
	struct error *error = NULL;
	/* The sink may have the tracer leave. The other sites would then read a thread that has moved on. */
	for (size_t i = 0; i < breakpoint->sites.count && !error && !tracer->has_left; i++)
		if (!engine_hides(&tracer->engine, breakpoint->sites.items[i], firing.thread->process) &&
		    !tracer->has_left)
			error = site_fire(session, breakpoint->sites.items[i], &firing, &interpreter.reader,
			                  loaded->bias);
	ptrace_engine_of(tracer)->firing = NULL;
	return error;
}
