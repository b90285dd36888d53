#include "record/kernel/watches.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "arch/live.h"
#include "image/kernel/kernel.h"
#include "record/perf/records.h"
#include "record/perf/sources.h"
#include "record/perf/targets.h"
#include "tracefs/bpf/loader.h"
#include "tracefs/bpf/write_program.h"
#include "tracefs/perf_event.h"

#define NO_BPF UNREACHABLE("it takes BPF, or --engine ptrace")
#define NOT_AT_A_WRITE UNREACHABLE("at a write, only --engine ptrace reads other memory")

/* A sample's time is taken after the write, by as long as the trap takes. */
enum { LONGEST_TRAP_NS = 1000 * 1000 };

struct watch_event {
	size_t index;            /* of the watchpoint */
	uint64_t address;        /* 0 once it is closed */
	int fd;                  /* with BPF; else -1 */
	size_t first_descriptor; /* without BPF: it and the next ones that have its serial */
};

/*
 * A sample would have the bytes from before the write. Worse, the kernel steps the thread over it, and a
 * store-exclusive that is stepped fails, so that the program tries again for ever.
 */
struct error *kernel_watches_check(void)
{
	if (!live_arch_of_host()->traps_before_write)
		return NULL;
	return error_hint(error_new("on %s the kernel engine cannot watch variables: it would not see the new value, "
	                            "and an atomic write could hang the program",
	                            arch_of_host()->name),
	                  "%%write works with --engine ptrace");
}

static const site_list *sites_of(const struct kernel_watches *watches)
{
	return &watches->perf->engine->watchpoints.sites;
}

static struct source *source_of(const struct kernel_watches *watches)
{
	return &watches->perf->sources.items[watches->source];
}

/* That of a plan which could not be set has gone with it. */
static bool has_source(const struct kernel_watches *watches)
{
	return watches->source < watches->perf->sources.count && source_of(watches)->kind == SOURCE_WRITES;
}

static void make_output_map(struct kernel_watches *watches)
{
	struct perf_events *perf = watches->perf;
	struct map_shape shape = { BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(uint32_t), sizeof(uint32_t), perf->cpu_count };
	watches->outputs = -1;
	if (perf->engine->options->avoids_bpf || !loader_is_likely_to_work())
		return;
	error_free(loader_make_map(shape, &watches->outputs));
	PUSH(&perf->arena, &watches->maps, watches->outputs);
}

static void add_source(struct kernel_watches *watches)
{
	struct perf_events *perf = watches->perf;
	const struct run_options *options = perf->engine->options;
	make_output_map(watches);
	bool has_bpf = watches->outputs >= 0;
	struct source *source = sources_add(perf, SOURCE_WRITES, "a watchpoint", PERF_TYPE_SOFTWARE,
	                                    has_bpf ? PERF_COUNT_SW_BPF_OUTPUT : 0);
	struct perf_event_attr *attributes = &source->attributes;
	attributes->disabled = attributes->enable_on_exec = attributes->inherit = 0;
	attributes->sample_type |= PERF_SAMPLE_REGS_USER | (has_bpf ? PERF_SAMPLE_RAW : 0);
	attributes->sample_regs_user = sampled_registers();
	source->largest_record += sizeof(struct logged_write) + MAX_REGISTERS * sizeof(uint64_t);
	if (options->takes_stacks || options->needs.stack != STACK_UNUSED)
		source_take_stacks(perf, source, false);
	watches->source = source->index;
}

static step_gaps unreadable_steps(const struct kernel_watches *watches, const struct capture *capture)
{
	const struct reason **gaps = ARENA_ARRAY(&watches->perf->arena, const struct reason *, capture->last + 1);
	for (step_id id = 1; id <= capture->last; id++) {
		const struct step *step = &capture->steps[id];
		bool is_bytes = step->kind == STEP_REGISTER &&
		                (step->reg.number == REGISTER_OLD_BYTES || step->reg.number == REGISTER_NEW_BYTES);
		if (step_access(step) || step->kind == STEP_CALL)
			gaps[id] = NOT_AT_A_WRITE;
		else if (is_bytes && watches->outputs < 0)
			gaps[id] = NO_BPF;
	}
	return gaps;
}

void kernel_watches_add(struct kernel_watches *watches, struct coverage *coverage)
{
	if (coverage->plan->watchpoints.count && !has_source(watches))
		add_source(watches);
	FOR_EACH(site, &coverage->plan->watchpoints)
		coverage->unreadable[(*site)->id] = unreadable_steps(watches, (*site)->capture);
}

struct error *kernel_watches_open_outputs(struct kernel_watches *watches)
{
	struct perf_events *perf = watches->perf;
	size_t first = perf->descriptors.count;
	if (!has_source(watches) || watches->source < perf->first_new_source || watches->outputs < 0)
		return NULL;
	TRY(targets_open_writes(perf, source_of(watches), -1, 0));
	for (const struct descriptor *each = perf->descriptors.items + first;
	     each < perf->descriptors.items + perf->descriptors.count; each++) {
		uint32_t cpu = (uint32_t)((each->ring - perf->rings.items) / RING_KINDS);
		if (bpf_map_update_elem(watches->outputs, &cpu, &each->fd, BPF_ANY) != 0)
			return error_hint(error_errno(errno, "cannot give BPF a watchpoint's output"), "try --no-bpf");
	}
	return NULL;
}

static void aim(struct perf_event_attr *attributes, const struct site *site, uint64_t address)
{
	attributes->type = PERF_TYPE_BREAKPOINT;
	attributes->bp_type = HW_BREAKPOINT_W;
	attributes->bp_addr = address;
	attributes->bp_len = site->watched_size;
	attributes->inherit = 1;
	/* Where it outlasts an exec, its samples are known by their address, and dropped. */
	attributes->remove_on_exec = kernel_is_at_least(5, 13);
}

static struct error *open_with_program(struct kernel_watches *watches, const struct site *site, uint64_t address,
                                       int32_t tid)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct watch_event *event = &watches->events.items[watches->events.count - 1];
	struct perf_event_attr attributes = { .sample_period = 1 };
	struct assembly code =
		write_program_compile(&arena, (uint32_t)watches->events.count, address, site->watched_size);
	AUTO_CLOSE int program = -1;
	TRY(loader_load(&code, PROGRAM_PERF_EVENT, &watches->outputs, &program));
	aim(&attributes, site, address);
	event->fd = perf_open(&attributes, tid, -1);
	if (event->fd < 0)
		return error_errno(errno, "cannot open a watchpoint");
	return ioctl(event->fd, PERF_EVENT_IOC_SET_BPF, program) == 0 ? NULL
	                                                              : error_errno(errno, "cannot attach its program");
}

static void open_for_thread(struct kernel_watches *watches, size_t index, uint64_t address, int32_t tid)
{
	struct perf_events *perf = watches->perf;
	const struct site *site = sites_of(watches)->items[index];
	PUSH(&perf->arena, &watches->events, { index, address, -1, perf->descriptors.count });
	PUSH(&perf->arena, &watches->open_serials, watches->events.count);
	if (watches->outputs < 0)
		aim(&source_of(watches)->attributes, site, address);
	struct error *error = watches->outputs < 0 ? targets_open_writes(perf, source_of(watches), tid,
	                                                                 (uint32_t)watches->events.count)
	                                           : open_with_program(watches, site, address, tid);
	if (error)
		watchpoints_note_refusal(perf->engine, error->code ? error->code : EINVAL);
	error_free(error);
}

static void close_event(struct kernel_watches *watches, uint64_t serial)
{
	struct perf_events *perf = watches->perf;
	struct watch_event *event = &watches->events.items[serial - 1];
	for (size_t i = event->first_descriptor;
	     i < perf->descriptors.count && perf->descriptors.items[i].serial == serial; i++)
		descriptor_close(perf, &perf->descriptors.items[i]);
	close_descriptor(&event->fd);
	event->address = 0;
}

/*
 * An event keeps a descriptor after its process has ended, and a debug register after its library is unloaded. Closing
 * it takes it from its heirs too, so it stays while any process has the variable at that address.
 */
static void close_unused_events(struct kernel_watches *watches, size_t index)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct map in_use = { 0 };
	const struct processes *processes = &watches->perf->engine->session->processes;
	for (const struct process *process = processes->by_pid; process; process = process->hh.next)
		map_add(&arena, &in_use, KEY(process->watched[index].address));
	FOR_EACH(serial, &watches->open_serials) {
		const struct watch_event *event = &watches->events.items[*serial - 1];
		if (event->index == index && !map_find(&in_use, KEY(event->address)))
			close_event(watches, *serial);
	}
	KEEP_IF(serial, &watches->open_serials, watches->events.items[*serial - 1].address);
}

static const struct watch_place *places_in(struct kernel_watches *watches, int32_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	bool is_new;
	struct watch_place *places = map_enter(&watches->perf->arena, &watches->places, KEY(pid),
	                                       MOST_WATCHPOINTS * sizeof(*places), &is_new);
	maps_lines lines = { 0 };
	if (is_new)
		error_free(maps_read(&arena, pid, &lines));
	for (size_t i = 0; is_new && i < sites_of(watches)->count; i++)
		places[i] = watchpoint_place(watches->perf->engine, i, proc_living_thread(pid), &lines);
	return places;
}

void kernel_watches_attach_thread(struct kernel_watches *watches, int32_t tid)
{
	struct engine *engine = watches->perf->engine;
	if (!sites_of(watches)->count || watches->perf->first_new_source || engine->command)
		return;
	if (tid < 0) {
		session_note(engine->session, "not every thread could be given the watchpoints, so writes will be "
		                              "missing; use --engine ptrace");
		return;
	}
	watches->known_at_attaching = sites_of(watches)->count;
	const struct watch_place *places = places_in(watches, (int32_t)proc_status_field(tid, "Tgid", 10));
	for (size_t i = 0; i < sites_of(watches)->count; i++)
		if (places[i].address)
			open_for_thread(watches, i, places[i].address, tid);
}

static void begin(struct kernel_watches *watches, size_t index, struct process *process, struct watch_place place,
                  bool may_be_written)
{
	struct engine *engine = watches->perf->engine;
	uint64_t bytes = 0;
	size_t size = sites_of(watches)->items[index]->watched_size;
	AUTO_CLOSE int memory = proc_open_memory(proc_living_thread(process->pid), O_RDONLY);
	bool is_read = pread(memory, &bytes, size, (off_t)place.address) == (ssize_t)size;
	watchpoint_begin(engine, index, process, place, is_read ? &bytes : NULL);
	process->watched[index].sure_from = may_be_written ? session_clock(engine->session) + LONGEST_TRAP_NS : 0;
}

/* A thread that is being made meanwhile is neither listed nor an heir, so the threads are listed again later. */
static void open_for_process(struct kernel_watches *watches, size_t index, uint64_t address, int32_t pid)
{
	enum { LONGEST_CLONE_US = 2000 };
	AUTO_ARENA struct arena arena = { 0 };
	number_list first = proc_threads(&arena, pid);
	FOR_EACH(tid, &first)
		open_for_thread(watches, index, address, (int32_t)*tid);
	if (first.count <= 1)
		return;
	usleep(LONGEST_CLONE_US);
	number_list later = proc_threads(&arena, pid);
	FOR_EACH(tid, &later)
		if (!number_list_has(&first, *tid))
			open_for_thread(watches, index, address, (int32_t)*tid);
}

/* Those of a later plan, as of a library that --late has found, were not known while the threads were attached to. */
void kernel_watches_begin(struct kernel_watches *watches, int32_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct engine *engine = watches->perf->engine;
	struct process *process = processes_find(&engine->session->processes, pid);
	maps_lines lines = { 0 };
	if (watches->known_at_attaching < sites_of(watches)->count)
		error_free(maps_read(&arena, pid, &lines));
	for (size_t i = 0; process && i < sites_of(watches)->count; i++) {
		bool is_open = i < watches->known_at_attaching;
		struct watch_place place = is_open ? places_in(watches, pid)[i]
		                                   : watchpoint_place(engine, i, proc_living_thread(pid), &lines);
		if (!is_open && place.address)
			open_for_process(watches, i, place.address, pid);
		begin(watches, i, process, place, true);
	}
}

bool kernel_watches_differ(const struct kernel_watches *watches, int32_t pid, const maps_lines *lines)
{
	struct engine *engine = watches->perf->engine;
	const struct process *process = processes_find(&engine->session->processes, pid);
	for (size_t i = 0; i < sites_of(watches)->count; i++)
		if (watchpoint_place(engine, i, proc_living_thread(pid), lines).address !=
		    (process ? process->watched[i].address : 0))
			return true;
	return false;
}

bool kernel_watches_follow(struct kernel_watches *watches, int32_t pid, const maps_lines *lines)
{
	bool has_set = false;
	struct engine *engine = watches->perf->engine;
	struct process *process = processes_find(&engine->session->processes, pid);
	for (size_t i = 0; process && i < sites_of(watches)->count; i++) {
		struct watch_place place = watchpoint_place(engine, i, proc_living_thread(pid), lines);
		if (place.address == process->watched[i].address)
			continue;
		process->watched[i].address = 0;
		close_unused_events(watches, i);
		if (place.address)
			open_for_process(watches, i, place.address, pid);
		begin(watches, i, process, place, proc_stat(pid).state != 't');
		has_set |= place.address != 0;
	}
	return has_set;
}

/* A thread may have inherited a watchpoint and been given it too. The first of the two to report is listened to. */
static bool is_listened_to(const struct kernel_watches *watches, uint32_t serial, struct thread *thread)
{
	const struct watch_event *event = &watches->events.items[serial - 1];
	uint32_t *first = &thread->watch_serials[event->index];
	if (!event->address || event->address != thread->process->watched[event->index].address)
		return false;
	if (!*first || watches->events.items[*first - 1].address != event->address)
		*first = serial;
	return *first == serial;
}

struct error *kernel_watches_fire(struct kernel_watches *watches, const struct descriptor *descriptor,
                                  const struct sample *sample, const struct firing *firing)
{
	struct logged_write logged = { .serial = descriptor->serial };
	if (sample->raw_size >= sizeof(logged))
		memcpy(&logged, sample->raw, sizeof(logged));
	if (!sample->registers || logged.serial - 1 >= watches->events.count ||
	    !is_listened_to(watches, logged.serial, firing->thread))
		return NULL;
	struct write write = { .index = watches->events.items[logged.serial - 1].index,
		               .bytes = logged.bytes,
		               .why_unknown = !sample->raw     ? NO_BPF
		                              : logged.failure ? &reason_fault
		                                               : NULL };
	machine_register(&sample->machine, arch_of_host()->pc, 0, &write.pc);
	return watchpoint_fire(watches->perf->engine, &write, firing, &sample->machine);
}

void kernel_watches_close(struct kernel_watches *watches)
{
	FOR_EACH(event, &watches->events)
		close_descriptor(&event->fd);
	FOR_EACH(fd, &watches->maps)
		close_descriptor(fd);
}
