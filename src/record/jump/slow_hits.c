#include "record/jump/slow_hits.h"

#include "base/proc.h"
#include "record/inferior/memory.h"
#include "record/jump/patch/interceptions.h"
#include "record/jump/stub_hits.h"
#include "record/jump/thread_names.h"
#include "record/ptrace/hit.h"

static void count(struct tracer *tracer, struct slow_hits *hits, const struct breakpoint *breakpoint)
{
	uint64_t own = ++*MAP_ENTER(&tracer->arena, &hits->counts, POINTER_KEY(breakpoint), uint64_t);
	hits->count++;
	if (own > hits->most) {
		hits->most = own;
		hits->busiest = breakpoint->sites.items[0];
	}
}

static void explain(struct tracer *tracer, const struct slow_hits *hits, const char *what, const char *cure)
{
	enum { WORTH_A_NOTE = 10000 };
	if (hits->count >= WORTH_A_NOTE)
		session_note(tracer->engine.session, "%" PRIu64 " hits %s, %" PRIu64 " of them at %s; %s", hits->count,
		             what, hits->most, site_describe(&tracer->arena, hits->busiest), cure);
}

void slow_hits_explain(struct tracer *tracer)
{
	const struct jump_engine *engine = jump_engine_of(tracer);
	explain(tracer, &engine->at_breakpoints, "were at breakpoints", "leave that out, or use --engine kernel");
	explain(tracer, &engine->at_jumps, "at a jump had to wait for probectl",
	        engine->options.has_clock
	                ? "a stack beyond --stack-size, a read through a value from the effects's entry and a seccomp "
	                  "filter are the usual causes: ask for less there"
	                : "the kernel does not trust this machine's time-stamp counter, so only a false condition is "
	                  "cheap");
}

/* Its earlier records have been handled. */
static struct error *answer(struct tracer *tracer, struct task *task)
{
	struct thread_block *block = task->source->ring.block;
	struct thread_registers general = block->general, floats = block->floats;
	uint64_t place = SHARED_GET(block->asked_place);
	struct loaded_file *loaded = space_file_of_place(task->space, place);
	struct error *error = NULL;
	if (loaded) {
		const struct breakpoint *breakpoint = &loaded->file->breakpoints.items[place_index((uint32_t)place)];
		*pc_of(tracer, &general) = loaded->bias + breakpoint->address;
		space_open(tracer, task->space, task->tid);

		error = tracer_fire(tracer, task, loaded, breakpoint, &general, &floats);
	} else {
		stub_hits_note_damage(tracer->engine.session, task->source);
	}
	if (!tracer->is_leaving) {
		SHARED_PUT(block->is_asking, false);
		thread_block_wake(block);
	}
	return error;
}

struct error *slow_hits_serve(struct tracer *tracer)
{
	struct recorder *recorder = &jump_engine_of(tracer)->recorder;
	AUTO_ARENA struct arena arena = { 0 };
	VEC(struct task *) asking = { 0 };
	recorder->has_asks = false;
	for (struct task *task = tracer->tasks; task; task = task->hh.next)
		if (task->source && SHARED_GET(task->source->ring.block->is_asking))
			PUSH(&arena, &asking, task);
	if (asking.count)
		TRY(recorder_catch_up(recorder));
	for (size_t i = 0; i < asking.count && !tracer->is_leaving; i++)
		TRY(answer(tracer, asking.items[i]));
	return NULL;
}

/* For a stub that may not try a page itself. */
static void try_missed_page(const struct task *task, const struct machine *machine)
{
	uint64_t *missed = &task->source->ring.block->missed_page, last = SHARED_GET(*missed), byte;
	SHARED_PUT(*missed, 0);
	if (last && !machine_load(machine, last, 1, &byte))
		SHARED_PUT(task->space->patched->area->header->readable_pages[last / STUB_PAGE_SIZE % CACHED_PAGES],
		           last);
}

static void rename_thread(struct tracer *tracer, struct task *task, const struct call_effects *effects,
                          const struct machine *machine)
{
	char name[COMM_SIZE] = "";
	uint64_t own_pointer = 0;
	size_t size = machine->read_memory ? machine->read_memory(machine, effects->new_name, name, sizeof(name)) : 0;
	bool is_whole = memchr(name, 0, size), is_cut = size >= sizeof(name) - 1 && effects->cuts_name;
	name[sizeof(name) - 1] = 0;
	machine_register(machine, tracer->arch->thread_pointer, 0, &own_pointer);
	if (is_whole || is_cut)
		thread_names_change(tracer, task, own_pointer, effects->renamed_thread, name);
}

void slow_hits_on_hit(struct tracer *tracer, struct task *task, const struct loaded_file *loaded,
                      const struct breakpoint *breakpoint, const struct machine *machine)
{
	const struct patched_space *patched = task->space->patched;
	struct jump_engine *engine = jump_engine_of(tracer);
	if (breakpoint->sites.count)
		count(tracer, breakpoint_has_jump(loaded, breakpoint) ? &engine->at_jumps : &engine->at_breakpoints,
		      breakpoint);
	if (!patched || !patched->area || patched->borrows_area)
		return;
	struct area_header *header = patched->area->header;
	if (task->source && (SHARED_GET(header->has_filter) || SHARED_GET(header->has_userfaultfd)))
		try_missed_page(task, machine);
	if (!breakpoint->interception)
		return;
	struct call_effects effects = interception_read(breakpoint->interception, machine);
	if (effects.forgets_pages)
		area_forget_pages(patched->area);
	if (effects.installs_filter)
		SHARED_PUT(header->has_filter, true);
	if (effects.opens_userfaultfd)
		SHARED_PUT(header->has_userfaultfd, true);
	if (effects.new_name)
		rename_thread(tracer, task, &effects, machine);
}

void slow_hits_on_tls_block(const struct task *task, const struct loaded_file *loaded, uint64_t thread_pointer,
                            uint64_t block)
{
	if (task->source && loaded->stubs->tls_slot < TLS_SLOTS)
		task->source->ring.block->tls[loaded->stubs->tls_slot] = (struct known_tls){ thread_pointer, block };
}
